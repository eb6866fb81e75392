"""One row at a time, with results that come as a real lab sends them."""

from datetime import UTC, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from simulated import changed, kiln, numbers, times
from stepping import CASES, case

import softassay
from softassay import BiasRules, InputError, Runner

EVERY, DELAY = 3, timedelta(minutes=45)


@cache
def plant(feedback=True):
    """A sensor, and later rows with a result on every third."""
    frame = kiln(800, drift=0.05).insert_column(0, times(800))
    frame = changed(frame, "lime", np.flatnonzero(np.arange(800) % EVERY), None)
    settings = {"lab_delay": "45min"} if feedback else {}
    return softassay.fit(frame[:600], target="lime", effort="quick", **settings), frame[600:]


def run(runner, frame, events=None):
    """`events` are called with the runner, before the row of their number."""
    found = []
    for place, row in enumerate(frame.drop("lime").iter_rows(named=True)):
        for event in (events or {}).get(place, ()):
            event(runner)
        found.append(runner.push(row, row.get("time")).values["lime"])
    return np.array(found)


def report(frame, row, value=None, **options):
    value = frame["lime"][row] if value is None else value
    return lambda runner: runner.report("lime", value, frame["time"][row], sample=f"S{row}", **options)


def on_time(frame, rows=range(0, 150, EVERY), **values):
    return {row + 5: [report(frame, row, values.get(f"S{row}"))] for row in rows}


@pytest.mark.parametrize("name", CASES)
def test_a_runner_gives_what_predict_gives_also_across_a_restart(name):
    sensor, frame = case(name)
    if name == "heats":
        frame = frame.unique("time", keep="first", maintain_order=True)
    runner, found = Runner(sensor), []
    for place, row in enumerate(frame.iter_rows(named=True)):
        runner = Runner(sensor, memory=runner.dump()) if place % 37 == 20 else runner
        found.append(runner.push(row, row.get("time")))
    expected = sensor.predict(frame)
    assert_allclose([each.values["lime"] for each in found], numbers(expected), rtol=0, atol=1e-8)
    assert [each.status.name.lower() for each in found] == expected["status"].to_list()
    assert ["; ".join(map(str, each.reasons)) or None for each in found] == expected["reason"].to_list()


@pytest.mark.parametrize("rules", [None, BiasRules(gain=0.4, rate=0.2)], ids=["own", "filter"])
@given(st.integers(0, 10_000))
def test_any_delivery_ends_as_the_right_sequence_does(rules, seed):
    (sensor, frame), rng = plant(), np.random.default_rng(seed)
    events, kept = {}, []
    for row in range(0, 120, EVERY):
        kind, value = rng.integers(6), frame["lime"][row]
        calls = [report(frame, row)] * (1 + (kind == 1))
        if kind == 2:
            calls = [report(frame, row, value + rng.choice([0.4, 5, 400])), *calls]
        if kind == 3:
            calls += [lambda runner, row=row: runner.withdraw("lime", f"S{row}")]
        kept += [row] * int(kind != 3)
        for place, call in zip(np.sort(rng.integers(row, row + 40, len(calls))), calls, strict=True):
            events.setdefault(int(place), []).append(call)
    messy, right = (run(Runner(sensor, rules), frame, each) for each in (events, on_time(frame, kept)))
    assert np.abs(messy[:150] - right[:150]).max() > 1e-3
    assert_allclose(messy[160:], right[160:], rtol=0, atol=1e-8)


def test_a_retest_or_withdrawal_in_a_lab_file_ends_as_the_right_file_does():
    sensor, frame = plant()
    lab = frame.drop_nulls("lime")[:40].select(
        sample=pl.format("S{}", pl.int_range(pl.len())),
        sampled="time",
        reported=pl.col("time") + DELAY,
        quantity=pl.lit("lime"),
        value=pl.col("lime").cast(pl.String),
    )
    later = lab[[10, 20]].with_columns(pl.col("reported") + timedelta(hours=5))
    messy = pl.concat(
        [
            changed(lab, "value", 10, str(float(lab["value"][10]) + 0.7)),
            changed(later, "value", 1, "withdrawn"),
        ]
    )
    found, right = (
        numbers(sensor.predict([frame.drop("lime"), each])) for each in (messy, lab[:20].vstack(lab[21:]))
    )
    assert_allclose(found[:35], right[:35], rtol=0, atol=1e-8)
    assert abs(found[36, 0] - right[36, 0]) > 0.01
    assert_allclose(found[96:], right[96:], rtol=0, atol=1e-8)


def test_a_result_given_to_step_twice_is_learned_once():
    sensor, frame = plant()
    readings, lab = frame.drop("lime"), frame.drop_nulls("lime").select("time", "lime")
    state = sensor.step(sensor.start(), [readings[:60], lab[:20]])[0]
    once, twice = (sensor.step(state, [readings[60:], each])[1] for each in (lab[20:], lab[10:]))
    assert_allclose(numbers(twice), numbers(once), rtol=0, atol=1e-9)


def test_an_implausible_result_is_held_until_it_is_confirmed():
    sensor, frame = plant()
    runner, wild = Runner(sensor), frame["lime"][60] + 25
    held = run(runner, frame[:70], on_time(frame, range(0, 63, EVERY), S60=wild))
    assert_allclose(held, run(Runner(sensor), frame[:70], on_time(frame, range(0, 60, EVERY))), atol=1e-9)
    assert (runner.fate("lime", "S57"), runner.fate("lime", "S60")) == ("used", "held")
    report(frame, 60, wild, confirmed=True)(runner)
    assert runner.fate("lime", "S60") == "used"
    run(runner, frame[70:71])
    assert runner.bias("lime") > 0.5


def test_a_held_result_that_the_next_bears_out_is_used_too():
    sensor, frame = plant()
    runner, frame = Runner(sensor), frame.with_columns(pl.col("lime") + 25 * (pl.int_range(pl.len()) >= 60))
    run(runner, frame[:67], on_time(frame))
    assert runner.fate("lime", "S60") == "held"
    report(frame, 63)(runner)
    run(runner, frame[67:69])
    assert (runner.fate("lime", "S60"), runner.fate("lime", "S63")) == ("used", "used")


def test_each_result_has_a_fate():
    sensor, frame = plant()
    runner, start = Runner(sensor), frame["time"][0]
    run(runner, frame[:100])
    for sample, value, sampled, fate in [
        ("soon", 50, frame["time"][99], "waiting"),
        ("code", -999, frame["time"][30], "rejected"),
        ("before", 50, start - timedelta(hours=2), "unpaired"),
        ("ancient", 50, start - timedelta(days=30), "too_late"),
    ]:
        runner.report("lime", value, sampled, sample=sample)
        assert runner.fate("lime", sample) == fate
    runner.withdraw("lime", "soon")
    assert (runner.fate("lime", "soon"), runner.fate("lime", "other")) == ("withdrawn", "unknown")
    plain = Runner(plant(feedback=False)[0])
    plain.report("lime", 50, start)
    assert plain.fate("lime", start) == "no_feedback"


@pytest.mark.parametrize("feedback", [False, True])
def test_the_plain_filter_is_the_textbook_one(feedback):
    sensor, frame = plant(feedback)
    frame = frame.with_columns(pl.col("lime") + 1.5)
    base = run(Runner(sensor), frame)[:, 0]
    runner = Runner(sensor, BiasRules(gain=0.5, rate=0.3, clamp=1.2))
    found = run(runner, frame, on_time(frame))[:, 0]
    bias = 0
    for row in range(0, 150, EVERY):
        bias = np.clip(bias + np.clip(0.5 * (frame["lime"][row] - base[row] - bias), -0.3, 0.3), -1.2, 1.2)
        assert found[row + 5] - base[row + 5] == pytest.approx(bias, abs=1e-5)
    assert runner.bias("lime") == pytest.approx(bias, abs=1e-5)


def test_each_product_keeps_its_own_bias():
    sensor, frame = plant()
    frame = frame.with_columns(product=pl.Series(["Q235", "HRB400"] * 100))
    offset = np.where(frame["product"] == "Q235", 1.0, -1.0)
    base = run(Runner(sensor), frame)[:, 0]
    frame = frame.with_columns(lime=base + offset)
    found = run(Runner(sensor, BiasRules(gain=0.5, per="product")), frame, on_time(frame))[:, 0]
    assert_allclose((found - base)[160:], offset[160:], atol=1e-4)


def test_a_clamp_holds_the_sensors_own_feedback_and_says_so():
    sensor, frame = plant()
    frame = frame.with_columns(pl.col("lime") + 3)
    runner = Runner(sensor, BiasRules(clamp={"lime": 0.5}))
    run(runner, frame[:150], on_time(frame))
    last = runner.push(frame.drop("lime").row(150, named=True), frame["time"][150])
    assert runner.bias("lime") == 0.5
    assert "status.limited" in [reason.code for reason in last.reasons]
    assert last.values["lime"][1] < frame["lime"][150] < last.values["lime"][2] + 0.5


@pytest.mark.parametrize("rules", [None, BiasRules(gain=0.5)], ids=["own", "filter"])
def test_freeze_and_reset(rules):
    sensor, frame = plant()
    frame, runner = frame.with_columns(pl.col("lime") + 2), Runner(sensor, rules)
    run(runner, frame[:90], on_time(frame))
    bias = runner.bias("lime")
    runner.freeze("lime")
    runner = Runner(sensor, rules, runner.dump())
    run(runner, frame[90:110], {10: [report(frame, 93, 55.0)]})
    assert runner.bias("lime") == pytest.approx(bias, abs=1e-5)
    assert (bias > 1, runner.fate("lime", "S93")) == (True, "frozen")

    runner.freeze("lime", False)
    runner.reset("lime")
    assert_allclose(run(runner, frame[110:]), run(Runner(sensor, rules), frame)[110:], atol=1e-5)
    assert runner.fate("lime", "S60") == "reset"


def test_new_rules_start_from_the_results_that_are_remembered():
    sensor, frame = plant()
    before, after = Runner(sensor, BiasRules(gain=0.1)), Runner(sensor, BiasRules(gain=0.6))
    for runner in (before, after):
        run(runner, frame[:160], on_time(frame))
    switched = Runner(sensor, BiasRules(gain=0.6), before.dump())
    assert_allclose(run(switched, frame[160:]), run(after, frame[160:]), atol=1e-9)


def test_a_runner_forecasts_as_the_sensor_does():
    sensor, frame = plant()
    runner = Runner(sensor)
    for row in frame[:80].iter_rows(named=True):
        runner.push(row, row["time"])
    assert_allclose(numbers(runner.forecast(8)), numbers(sensor.forecast(frame[:80], 8)), atol=1e-8)


def test_memory_stops_growing():
    sensor, _ = case("rows")
    runner, sizes = Runner(sensor), []
    for place, row in enumerate(kiln(1500, seed=3).iter_rows(named=True)):
        runner.push(row)
        sizes += [len(runner.dump())] if place % 100 == 99 else []
    assert max(sizes[8:]) < 1.3 * max(sizes[:8])


def test_bad_calls_are_refused_and_change_nothing():
    sensor, frame = plant()
    runner, row, time = Runner(sensor), frame.drop("lime").row(5, named=True), frame["time"][5]
    run(runner, frame[:5])
    before = runner.dump()
    for call, cause in [
        (lambda: runner.push(row), "needs its time"),
        (lambda: runner.push(row | {"lime": 50}, frame["time"][4]), "not later"),
        (lambda: runner.push(row | {"fuel": "high"}, time), "not a number"),
        (lambda: runner.push(row, "noon"), "not a time"),
        (lambda: runner.report("lme", 50, time), "lime"),
        (lambda: runner.report("lime", np.inf, time), "not a number"),
        (lambda: Runner(case("no lab")[0], memory=before), "another sensor"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
    assert runner.dump() == before
    assert (
        runner.push(row, time.replace(tzinfo=UTC)).values
        == Runner(sensor, memory=before).push(row, time).values
    )


def test_a_sensor_that_counts_rows_takes_results_by_their_times_however_long_the_delay():
    frame = kiln(900, drift=0.1)
    sensor = softassay.fit(frame[:600], target="lime", lab_delay=130, model="linear")
    frame = frame[600:].insert_column(0, times(300))
    events = {row + 130: [report(frame, row)] for row in range(170)}
    expected = numbers(sensor.predict(frame.drop("time")))
    assert_allclose(run(Runner(sensor), frame, events), expected, rtol=0, atol=1e-8)


def test_a_retest_that_overtakes_its_original_stays_in_force():
    sensor, frame = plant()
    first, second = (frame["time"][30] + hours * DELAY for hours in (1, 3))
    original, retest = report(frame, 30, 51.0, reported=first), report(frame, 30, reported=second)
    right = run(Runner(sensor), frame, on_time(frame))
    assert_allclose(
        run(Runner(sensor), frame, on_time(frame) | {35: [], 46: [retest, original]})[50:], right[50:]
    )
