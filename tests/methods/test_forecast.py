import json
import subprocess
import sys
from datetime import timedelta
from functools import cache, partial

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from simulated import calciner, changed, kiln, times, wander

import softassay
from softassay import InputError
from softassay.models.recursion import settle
from softassay.sensor import rollout

NOISE = 0.1


@cache
def tank(lab_delay=1):
    """level = 0.8 · its last value + valve two rows earlier."""
    rng = np.random.default_rng(0)
    valve = wander(rng, 1500, 0.7)
    level = lfilter([1], [1, -0.8], np.roll(valve, 2) + NOISE * rng.normal(size=1500))
    frame = pl.DataFrame({"time": times(1500), "valve": valve, "level": level})
    return softassay.fit(
        frame[:1400], target="level", lab_delay=lab_delay, model="linear", lag_search="f-test"
    ), frame


def true_course(frame, valves):
    drive = np.append(frame["valve"][-2:], valves)[: len(valves)]
    return lfilter([1], [1, -0.8], drive, zi=[0.8 * frame["level"][-1]])[0]


def test_held_inputs_give_the_true_course():
    sensor, frame = tank()
    said = sensor.forecast(frame[1400:], 12)
    assert_allclose(said["level_estimate"], true_course(frame, [frame["valve"][-1]] * 12), atol=0.2)
    assert said["time"].to_list() == [frame["time"][-1] + timedelta(minutes=10 * n) for n in range(1, 13)]
    gained = [each.rmse < 0.98 * each.held_rmse for each in sensor.result.targets[0].horizons]
    assert (said["status"] == "good").to_list() == gained and all(gained[:6])


@pytest.mark.parametrize("lab_delay", [1, 3])
def test_a_long_forecast_is_the_step_by_step_one(lab_delay, monkeypatch):
    (sensor, frame), settled = tank(lab_delay), []
    ahead = partial(sensor.forecast, frame[1400:], 600, frame.select("valve")[:600])
    monkeypatch.setattr(rollout, "settle", lambda *task: settled.append(settle(*task)) or settled[-1])
    together = ahead()["level_estimate"]
    monkeypatch.setattr(rollout, "settle", lambda *task: 0)
    assert settled[0] > 590
    assert_allclose(together, ahead()["level_estimate"], atol=1e-4 * frame["level"].std())


@pytest.mark.parametrize("by", ["row", "step", "time"])
def test_a_plan_is_followed_and_its_targets_are_not_read(by):
    sensor, frame = tank()
    plan = {
        "row": {"valve": [None, None, 1.0, None, -1.0], "level": [99.0] * 5},
        "step": {"step": [3, 5], "valve": [1.0, -1.0]},
        "time": {"time": times(1505)[[1502, 1504]], "valve": [1.0, -1.0]},
    }[by]
    valves = [*[frame["valve"][-1]] * 2, 1, 1, *[-1] * 8]
    said = sensor.forecast(frame[1400:], 12, plan=pl.DataFrame(plan))
    assert_allclose(said["level_estimate"], true_course(frame, valves), atol=0.2)


def test_the_measured_errors_are_those_of_real_forecasts():
    sensor, frame = tank()
    horizons = sensor.result.targets[0].horizons
    # For two steps the valve's moves are already known, so only the noise is left.
    assert [each.rmse for each in horizons[:2]] == pytest.approx([NOISE, NOISE * np.sqrt(1.64)], rel=0.25)
    ends = range(1420, 1495, 2)
    said = [sensor.forecast(frame[1400:end], 6)[-1] for end in ends]
    errors = [
        each["level_estimate"][0] - frame["level"][end + 5] for each, end in zip(said, ends, strict=True)
    ]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(horizons[5].rmse, rel=0.35)
    assert horizons[5].rmse < horizons[5].held_rmse


def test_results_that_are_not_yet_reported_are_not_read():
    sensor, frame = tank(lab_delay=4)
    other = changed(frame[1400:], "level", [97, 98, 99], 3.0)
    assert sensor.forecast(other, 10).equals(sensor.forecast(frame[1400:], 10))


@pytest.mark.parametrize(
    "settings",
    [
        {"lab_delay": 1},
        {"lab_delay": 3, "model": "rbf"},
        {"lab_delay": 1, "horizon": 2, "model": "wavelet"},
        {},
    ],
)
def test_it_starts_as_predict_does_and_stays_bounded(settings):
    frame = calciner(rows=330).drop("pressure")
    sensor = softassay.fit(frame[:250], target="T", **settings)
    said = sensor.forecast(frame[250:300], 400, plan=frame[300:])
    assert said["T_estimate"][0] == pytest.approx(sensor.predict(frame[250:301])["T_estimate"][-1], abs=1e-6)
    if not settings:
        assert_allclose(said["T_estimate"][:30], sensor.predict(frame[250:])["T_estimate"][50:])
    assert np.abs(said["T_estimate"] - 1000).max() < 2 * np.ptp(frame["T"].to_numpy())
    assert (np.diff(said["T_high"] - said["T_low"]) >= -1e-9).all()
    assert said["status"][-1] == "uncertain" and "extrapolated" in said["reason"][-1]


def test_a_runaway_is_held_at_its_bound_and_says_so(rng):
    feed = rng.normal(size=400)
    frame = pl.DataFrame({"feed": feed, "stock": feed.cumsum() + 0.01 * rng.normal(size=400)})
    sensor = softassay.fit(frame, target="stock", lab_delay=1, model="linear", lag_search="f-test")
    said = sensor.forecast(frame, 300, plan=pl.DataFrame({"feed": [2.0]}))
    assert said["stock_estimate"][-1] == pytest.approx(
        frame["stock"].max() + np.ptp(frame["stock"].to_numpy()) / 2
    )
    assert "bound" in said["reason"][-1]


@pytest.mark.parametrize(
    ("steps", "plan", "message"),
    [
        (0, None, "from 1 to"),
        (3, {"vlave": [1.0]}, "valve"),
        (3, {"level": [1.0]}, "sets none"),
        (3, {"valve": ["open", "shut"]}, "no number"),
        (3, {"step": [2, 1], "valve": [1.0, 2.0]}, "rising whole numbers"),
        (3, {"time": times(1600)[-2:], "valve": [1.0, 2.0]}, "starts after"),
        (3, {"time": times(2), "valve": [1.0, 2.0]}, "before the data does"),
        (3, {"time": ["10:02", "10:08"], "valve": [1.0, 2.0]}, "no full date and time"),
        (3, {"step": [30], "valve": [1.0]}, "nothing before step 30"),
        (3, {"step": [1], "valve": [">1"]}, "no number"),
        (3, {"step": [1], "valve": ["<1"]}, "no number"),
        (3, {"step": [1], "valve": [""]}, "blank on every row"),
    ],
)
def test_bad_input_is_explained(steps, plan, message):
    sensor, frame = tank()
    with pytest.raises(InputError, match=message):
        sensor.forecast(frame[1400:], steps, plan=plan and pl.DataFrame(plan))


def test_independent_rows_have_no_future():
    with pytest.raises(InputError, match="no future"):
        softassay.fit(kiln(60), target="lime", unordered=True, model="linear").forecast(kiln(60), 3)


def test_the_command_writes_what_it_prints_without_scikit_learn(tmp_path):
    sensor, frame = tank()
    sensor.save(tmp_path / "tank.sensor")
    frame[1400:].write_csv(tmp_path / "now.csv")
    (tmp_path / "plan.csv").write_text("valve\n1\n")
    words = [
        "forecast",
        "tank.sensor",
        "now.csv",
        "--steps",
        "4",
        "--plan",
        "plan.csv",
        "-o",
        "out.csv",
        "--json",
    ]
    command = [sys.executable, "-X", "importtime", "-m", "softassay", *words]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    printed = [row["level_estimate"] for row in json.loads(done.stdout)["forecast"]]
    assert_allclose(printed, true_course(frame, [1] * 4), atol=0.2)
    assert_allclose(pl.read_csv(tmp_path / "out.csv")["level_estimate"], printed)
    assert "sklearn" not in done.stderr


def test_what_a_plan_cannot_do_is_said():
    frame = tank()[1].with_columns(air=pl.lit(1.0))
    sensor = softassay.fit(frame[:400], target="level", lab_delay=1, model="linear")
    plan = pl.DataFrame({"step": [1, 9], "valve": [0.5, 1.0], "level": [1.0, 1.0]})
    said = sensor.forecast(frame[400:450], 3, plan=plan)
    assert "not read: level" in said["reason"][0] and "not applied: valve" in said["reason"][2]
    assert set(said["status"]) == {"good"}
    said = sensor.forecast(frame[400:450], 3, plan=plan.with_columns(air=2.0))
    assert set(said["status"]) == {"uncertain"} and "not shown: air" in said["reason"][1]


def test_a_stuck_input_is_flagged_until_a_plan_moves_it():
    sensor, frame = tank()
    stuck = frame[1400:].with_columns(valve=0.3)
    assert sensor.forecast(stuck, 6)["reason"].str.contains("not changing: valve").sum() == 6
    reasons = sensor.forecast(stuck, 6, plan=pl.DataFrame({"step": [4], "valve": [0.5]}))["reason"]
    assert ["not changing" in (reason or "") for reason in reasons] == [True] * 3 + [False] * 3


def test_steps_that_gained_nothing_in_validation_are_uncertain(rng):
    """The next value follows from a known feed. After that it is a random walk."""
    feed = rng.normal(size=600)
    stock = np.roll(feed, 1).cumsum() + 0.05 * rng.normal(size=600)
    frame = pl.DataFrame({"feed": feed, "stock": stock})
    sensor = softassay.fit(frame, target="stock", lab_delay=1, model="linear", lag_search="f-test")
    said = sensor.forecast(frame, 12)
    assert said["status"][0] == "good"
    assert said["status"][-1] == "uncertain" and "no better than the last value" in said["reason"][-1]
