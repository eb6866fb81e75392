import numpy as np
import polars as pl
import pytest
from simulated import changed, error, kiln, times

import softassay

MODELS = ["auto", "linear", "pls", "trees", "lm", "bp", "adaptive-bp", "ga-bp", "rbf", "wavelet"]


@pytest.mark.parametrize("model", MODELS)
def test_every_model_beats_the_mean_on_new_rows(model):
    frame = kiln(400)
    sensor = softassay.fit(frame[:300], target="lime", model=model)
    assert sensor.result.targets[0].skill
    assert error(sensor.predict(frame)[300:], frame[300:]) < (
        0.13 if model in MODELS[:2] else 0.5 * frame["lime"].std()
    )


def test_the_network_learns_a_curve_that_a_line_cannot(rng):
    a, b = rng.uniform(-2, 2, (2, 400))
    frame = pl.DataFrame({"a": a, "b": b, "yield": np.sin(2 * a) + a * b + 0.05 * rng.normal(size=400)})
    scores = {
        model: softassay.fit(frame, target="yield", unordered=True, model=model).result.targets[0].sensor.rmse
        for model in ("linear", "lm")
    }
    assert scores["lm"] < 0.1 < 1 < scores["linear"]


def test_a_tank_that_overflows_is_followed_from_its_inflow_alone(rng):
    inflow, level = np.repeat(rng.uniform(0, 2, 60), 25), [0.5]
    for now in inflow[1:]:
        level.append(min(level[-1] + 0.03 * (now - np.sqrt(max(level[-1], 0))), 1.3))
    frame = pl.DataFrame({"inflow": inflow, "level": level + 0.005 * rng.normal(size=1500)})
    errors = [
        error(
            softassay.fit(frame[:1000], target="level", model=model).predict(frame)[1000:],
            frame[1000:],
            "level",
        )
        for model in ("auto", "linear")
    ]
    assert errors[0] < 0.3 * errors[1]


def test_auto_ranks_the_published_methods_but_keeps_only_what_it_uses():
    sensor = softassay.fit(kiln(150), target="lime")
    board = sensor.result.targets[0].leaderboard
    published = {"pls", "bp", "adaptive-bp", "wavelet", "rbf", "ga-bp"}
    assert published < {each.name.split("/")[0] for each in board}
    assert sum(each.weight for each in board) == pytest.approx(1)
    assert not published & {each.name.split("/")[0] for each in sensor.estimators[0].members}


def test_it_tells_which_inputs_matter_which_way_and_when():
    found = softassay.fit(kiln(), target="lime").result.targets[0].influences
    assert [(each.name, each.direction, each.lags) for each in found] == [
        ("fuel", "up", (3,)),
        ("feed", "down", (0,)),
        ("ore", "category", (0,)),
        ("fan", "none", (0,)),
    ]
    fuel, _, ore, _ = found
    assert np.polyfit(fuel.levels, fuel.response, 1)[0] == pytest.approx(2, abs=0.05)
    assert (ore.levels, ore.response[1] - ore.response[0]) == (("A", "B"), pytest.approx(1, abs=0.05))


@pytest.mark.parametrize("settings", [{"lab_delay": 1}, {"unordered": True}])
def test_a_stated_direction_holds_even_against_the_data(settings):
    sensor = softassay.fit(kiln(200), target="lime", direction={"feed": "up", "fan": "down"}, **settings)
    rows = kiln(60, seed=1)
    for name, sign in (("feed", 1), ("fan", -1)):
        more = sensor.predict(changed(rows, name, 59, rows[name][59] + 1))["lime_estimate"][59]
        assert sign * (more - sensor.predict(rows)["lime_estimate"][59]) >= -1e-12


def test_a_horizon_estimates_the_later_result():
    frame = kiln(400).with_columns(pl.col("lime") + (pl.col("feed") - 100) / 5 - (pl.col("ore") == "B"))
    sensor = softassay.fit(frame[:300], target="lime", horizon=3, model="linear")
    assert error(sensor.predict(frame)[300:-3], frame[303:]) < 0.13


def test_several_targets_have_their_own_columns_and_a_joint_hit_rate():
    frame = kiln(200).with_columns(slag=pl.col("fan") * 3 + pl.col("lime") / 10)
    sensor = softassay.fit(frame, target="lime,slag", hit=["lime=0.1", "slag=5"], model="linear")
    assert sensor.predict(frame).columns[:6] == [
        f"{t}_{p}" for t in ("lime", "slag") for p in ("estimate", "low", "high")
    ]
    assert sensor.result.joint_hit == sensor.result.targets[0].sensor.hits[0].rate < 1


def test_a_mistyped_result_is_listed_and_a_real_excursion_is_kept():
    frame = kiln(200).with_columns(pl.col("lime") + 60 * pl.int_range(pl.len()).is_between(170, 171))
    frame = changed(frame, "lime", 120, frame["lime"][120] * 10)
    target = softassay.fit(frame, target="lime", model="linear").result.targets[0]
    assert [(str(each.name), each.reason.code) for each in target.dropped_assays] == [
        ("row 121", "dropped.assay_mistyped")
    ]
    assert target.sensor.max_error == pytest.approx(60, abs=1)


@pytest.mark.parametrize("settings", [{}, {"lab_delay": 2}, {"unordered": True}])
def test_twenty_results_are_enough_and_called_rough(settings):
    target = softassay.fit(kiln(20), target="lime", **settings).result.targets[0]
    assert np.isfinite(target.trace.high).all()
    assert "verdict.few_scored" in {note.code for note in target.notes}


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_units_make_no_difference(scale):
    frame = kiln(200)
    plain, scaled = (
        softassay.fit(rows, target="lime", lab_delay=1, effort="quick").result.targets[0].sensor.rmse
        for rows in (frame, frame.with_columns(pl.col("lime", "fuel") * scale))
    )
    assert scaled / scale == pytest.approx(plain, rel=1e-3)


def test_a_noiseless_target_is_fitted_exactly():
    frame = kiln(200, noise=0)
    assert (
        error(softassay.fit(frame[:150], target="lime", lab_delay=1).predict(frame)[150:], frame[150:]) < 0.01
    )


@pytest.mark.parametrize(
    ("frame", "settings", "message"),
    [
        (kiln(50), {"target": "limme"}, "no column “limme”.*Did you mean “lime”"),
        (kiln(50), {"ignore": "fuell"}, "Did you mean “fuel”"),
        (
            kiln(50).with_columns(ore=pl.format("lot {}", pl.int_range(50))),
            {"target": "ore"},
            "holds text such as",
        ),
        (kiln(50).with_columns(lime=7.5), {}, "is 7.5 in every lab result"),
        (kiln(50).with_columns(lime=None), {}, "no usable values"),
        *((kiln(rows), {}, f"too few lab results: {rows}, where at least 20") for rows in (2, 5, 12)),
        *(
            (changed(kiln(200), "lime", range(count, 200), None), {}, f"too few lab results: {count},")
            for count in (1, 2, 5, 12)
        ),
        (kiln(50).select("lime"), {}, "no column to estimate from"),
        (kiln(50).select("lime", copy="lime"), {}, "No column is left.*“copy”"),
        (kiln(50), {"lab_delay": "4h"}, "no time column was found.*number of rows"),
        (kiln(50), {"lab_delay": 45}, "too few are reported early enough"),
        (kiln(50), {"test_from": 49}, "48 lab results.*before it and 2 after"),
        (kiln(50).insert_column(0, times(50)), {"target": "time"}, "is the time column"),
        (kiln(50), {"model": "bp", "network": {"rate": 1000, "step": "fixed"}}, "diverged"),
    ],
)
def test_bad_input_is_refused_with_its_cause(frame, settings, message):
    with pytest.raises(softassay.InputError, match=message):
        softassay.fit(frame, **{"target": "lime", **settings})
