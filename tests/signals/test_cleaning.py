"""What is not believed in training is not believed in service either."""

from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from simulated import START, changed, kiln, numbers, times

import softassay
from softassay.signals.expressions import Expression

RULES = {"limits": {"fuel": "10:30"}, "spike": {"feed": 40}, "frozen": {"fan": "30min"}}


@cache
def clean_rows():
    frame = kiln(300).insert_column(0, times(300))
    return frame.with_columns(pl.Series("Steel temp", np.random.default_rng(1).normal(1600, 20, 300)))


def fit(frame, **settings):
    return softassay.fit(frame, **{"target": "lime", "model": "linear", **settings})


def target(frame, **settings):
    return fit(frame, **settings).result.targets[0]


@pytest.mark.parametrize(
    ("name", "rows", "value", "rejected", "code"),
    [
        ("fuel", [50, 200], -999.0, [50, 200], "sentinel"),
        ("feed", [50, 200], 2.4e30, [50, 200], "sentinel"),
        ("Steel temp", range(50, 250, 5), 0.0, range(50, 250, 5), "sentinel"),
        ("fuel", [70], 31.0, [70], "beyond_limits"),
        ("feed", [70, 71], 170.0, [70, 71], "spike"),
        ("fan", range(100, 110), 0.5, range(104, 110), "frozen"),
    ],
)
def test_a_bad_reading_is_a_blank_when_fitting_and_when_running(name, rows, value, rejected, code):
    dirty = changed(clean_rows(), name, rows, value)
    blank = changed(dirty, name, rejected, None)
    sensor, twin = fit(dirty, **RULES), fit(blank, **RULES)
    assert sensor.result.sources[0].unused[name] == {f"signals.{code}": len(rejected)}
    estimates = sensor.predict(dirty)
    assert_allclose(numbers(estimates), numbers(twin.predict(blank)), atol=1e-9)
    assert name not in sensor.inputs or "good" not in estimates["status"].gather(list(rejected))


def test_real_values_that_look_like_faults_are_kept():
    frame = changed(clean_rows(), "feed", range(50, 250, 5), 0.0)
    frame = changed(frame.with_columns(pl.col("Steel temp") - 600), "Steel temp", 40, 999.0)
    assert not any(fit(frame).result.sources[0].unused.values())
    stepped = clean_rows().with_columns(pl.col("feed") + 80 * (pl.int_range(pl.len()) >= 150))
    assert fit(stepped, **RULES).result.sources[0].unused["feed"] == {"signals.spike": 2}


@pytest.mark.parametrize(
    "settings",
    [
        {"downtime": "feed < 1"},
        {"exclude": [[START + timedelta(minutes=1000), START + timedelta(minutes=1200)]]},
    ],
)
def test_downtime_and_excluded_periods_teach_nothing_and_get_no_estimate(settings):
    down = changed(clean_rows(), "feed", range(100, 120), 0.0)
    sensor = fit(changed(down, "lime", range(100, 120), 45.0), lab_delay=1, **settings)
    result, estimates = sensor.result.targets[0], sensor.predict(down)
    assert result.assays == 280 and result.sensor.rmse < 0.6
    assert {each.reason.code for each in result.dropped_assays} == {"dropped.assay_in_downtime"}
    assert estimates["lime_estimate"].is_null().arg_true().to_list() == list(range(100, 120))
    assert fit(down, lab_delay=1, **settings).predict(down).equals(estimates)


def test_typing_errors_are_listed_and_an_excursion_is_kept():
    frame = changed(changed(clean_rows(), "lime", 200, 502.0), "lime", range(250, 254), 75.0)
    for settings, code in (({}, "assay_mistyped"), ({"limits": {"lime": "30:80"}}, "assay_rejected")):
        result = target(frame, **settings)
        listed = [(each.name, each.reason.code) for each in result.dropped_assays]
        assert listed == [("2026-03-02 09:20", f"dropped.{code}")]
        assert (result.trace.actual == 75).sum() == 4


def test_a_rejected_assay_gives_no_feedback():
    sensor = fit(clean_rows()[:200], lab_delay=1, limits={"lime": "30:80"})
    typed, blank = (changed(clean_rows(), "lime", 250, value) for value in (502.0, None))
    assert sensor.predict(typed).equals(sensor.predict(blank))


def test_a_derived_input_is_worked_out_again_in_service(rng):
    frame = pl.DataFrame({"a": rng.normal(size=200), "b (t/h)": rng.normal(size=200)})
    frame = frame.with_columns(lime=3 * pl.col("a") * pl.col("b (t/h)") + rng.normal(0, 0.1, 200))
    sensor = fit(frame, derived={"ab": "a × b"}, unordered=True)
    estimates = sensor.predict(pl.DataFrame({"a": [1.0, 1.0], "b (t/h)": [-0.5, None]}))
    assert estimates["lime_estimate"][0] == pytest.approx(-1.5, abs=0.1)
    assert estimates["status"][0] == "good" != estimates["status"][1]


def evaluated(text):
    columns = {
        "a": np.array([2.0, 0, np.nan]),
        "风量 (m3)": np.array([3.0, 1, 1]),
        "ore": np.array([0.0, 1, 1]),
    }
    formula = Expression(text)
    return formula.evaluate(dict.fromkeys(formula.names, columns["a"]) | columns, {"ore": ("A", "B")}, 3)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("（a＋1）× `风量 (m3)`", [9, 1, np.nan]),
        ("-a ^ 2 + 1e1", [6, 10, np.nan]),
        ("a ^ 0", [1, 1, np.nan]),
        ("1 / a", [0.5, np.nan, np.nan]),
        ("MAX(a, 1) if ore = 'a' else 7", [2, 7, 7]),
        ("a ≥ 1 OR ore <> 'A'", [1, 1, 1]),
        ("not a", [0, 1, np.nan]),
        ("9 ** 9 ** 9 ** 9", [np.nan] * 3),
    ],
)
def test_formulas(text, values):
    assert_allclose(evaluated(text), values)


@pytest.mark.parametrize(
    "text",
    [
        *("__import__('os').getcwd()", "a.__class__", "open('x', 'w')", "eval('1')", "(lambda: 1)()"),
        *(
            "[a for a in a]",
            "a[0]",
            "f'{a}'",
            "'a' * 9",
            "(a := 1)",
            "a; a",
            "",
            "a +",
            "abs()",
            "1j",
            "a @ a",
        ),
        *(
            "(" * 500 + "a" + ")" * 500,
            "-" * 1500 + "a",
            "a+" * 5000 + "a",
            "9" * 1000,
            "a\0",
            "_0()",
            "ore + 1",
        ),
        *("max(*a)", "abs(a, out=a)", "a == 'x'", "ore == 'Z'", "a # rest"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(softassay.InputError):
        evaluated(text)


def test_a_formula_cannot_bring_the_target_in():
    with pytest.raises(softassay.InputError, match="not known in time"):
        fit(clean_rows(), derived={"half": "lime / 2", "quarter": "half / 2"}, inputs="quarter")
