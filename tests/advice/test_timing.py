"""Advice from sensors with delays, lab feedback and logs of heats."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import softassay
from softassay.advice import Request, Situation, advise, recommend, what_if
from softassay.plants.simulation import clock, delayed, set_points, settled, wander
from softassay.sensor.runner import Runner


@pytest.fixture(scope="module")
def tank():
    """y settles at 3 valve + feed, with a dead time of 4 rows and a time constant of 3."""
    rng, rows = np.random.default_rng(0), 1500
    valve, feed = 10 + set_points(rng, rows, 1, 12), wander(rng, rows, 1, 30)
    y = settled(3 * delayed(valve, 4) + feed, 3) + rng.normal(0, 0.05, rows)
    table = pl.DataFrame({"time": clock(rows, timedelta(minutes=2)), "valve": valve, "feed": feed, "y": y})
    settings = {"model": "linear", "effort": "quick", "lab_delay": 1, "downtime": "feed < -20"}
    return softassay.fit(table[:1300], target="y", **settings), table[1300:]


def test_a_held_set_point_settles_at_the_aim(tank):
    sensor, recent = tank
    advice = advise(sensor, recent, {"valve": (5, 15)}, {"y": 31})
    assert 3 * advice.settings["valve"] + recent["feed"][-1] == pytest.approx(31, abs=0.4)
    assert 10 <= advice.steps <= 22 and f"{2 * advice.steps} min" in str(advice.when)


def test_the_path_is_what_forecast_gives(tank):
    sensor, recent = tank
    advice = advise(sensor, recent, {"valve": (5, 15)}, {"y": 30.5}, horizon="16min")
    planned, held = (sensor.forecast(recent, 8, plan) for plan in (pl.DataFrame(advice.settings), None))
    expected = advice.expected["y"]
    assert [each.estimate for each in expected.path] == pytest.approx(planned["y_estimate"].to_list())
    assert (expected.estimate, expected.unmoved.low) == pytest.approx((30.5, held["y_low"][-1]), abs=0.02)


def test_nothing_can_be_done_within_the_dead_time(tank):
    sensor, recent = tank
    advice = advise(sensor, recent, {"valve": ""}, {"y": recent["y"][-1] + 3}, horizon=2)
    assert not advice.reached and not advice.moved


def test_a_running_sensor_gets_the_same_advice_as_a_file(tank):
    sensor, recent = tank
    runner, request = Runner(sensor), Request.checked(move={"valve": ""}, aim={"y": 31})
    for row in recent.with_columns(clock=pl.col("time").dt.epoch("us")).to_dicts():
        runner.push_row(row["clock"], np.array([row[name] for name in sensor.inputs]))
        runner.report("y", row["y"], row["clock"])
    situations = Situation(sensor, runner.state, runner.coming()), Situation.at_end_of(sensor, recent)
    live, filed = (recommend(each, request) for each in situations)
    assert live.settings == pytest.approx(filed.settings, abs=0.002)
    assert what_if(situations[0], live.settings).expected["y"].estimate == live.expected["y"].estimate


@pytest.mark.parametrize(("feed", "code"), [(-30.0, "advice.down"), (12.0, "advice.foreign")])
def test_a_plant_that_is_down_or_far_from_its_data(tank, feed, code):
    with pytest.raises(softassay.InputError) as caught:
        advise(tank[0], tank[1].with_columns(feed=feed), {"valve": ""}, {"y": 31})
    assert caught.value.message.code == code


def test_a_heat_in_progress(rng):
    """A heat ends 2 degrees hotter than its first dip for each unit of power."""
    count, minute = 150, timedelta(minutes=1)
    first, power = rng.normal(1580, 10, count), rng.uniform(2, 10, (count, 2))
    last = first + 2 * power.sum(axis=1) + rng.normal(0, 0.3, count)

    def log(name, minutes, values):
        times = [
            datetime(2026, 1, 1) + (60 * heat + each) * minute for heat in range(count) for each in minutes
        ]
        return pl.DataFrame({"heat": np.arange(count).repeat(2), "time": times, name: values.ravel()})

    dips, arcs = log("dip", (0, 30), np.column_stack([first, last])), log("power", (5, 15), power)
    totals = {"end": "last(dip)", "start": "first(dip)", "energy": "sum(power)"}
    recipe = {
        "key": "heat",
        "estimate_at": "last(dip)",
        "per_heat": totals,
        "model": "linear",
        "effort": "quick",
    }
    sensor = softassay.fit([dips[:-20], arcs[:-20]], target="end", inputs=["start", "energy"], **recipe)
    advice = advise(sensor, [dips[-20:-1], arcs[-20:-1]], {"energy": ""}, {"end": first[-1] + 30})
    assert advice.moves[0].present == pytest.approx(power[-1, 0]) and advice.steps == 0
    assert advice.settings["energy"] == pytest.approx(15, abs=0.3)


def test_a_range_is_not_overshot_for_moves_that_will_not_be_made(tank):
    """The forecast's interval is some units wide, since operators went on moving the valve."""
    sensor, recent = tank
    feed = recent["feed"][-1]
    least = 3 * recent["valve"][-1] + feed + 1
    advice = advise(sensor, recent, {"valve": ""}, {"y": (least, None)})
    assert least < 3 * advice.settings["valve"] + feed < least + 1


@pytest.mark.parametrize(("horizon", "early"), [(7, True), (40, False), (None, False)])
def test_a_horizon_that_ends_before_the_move_has_acted_is_noted(tank, horizon, early):
    advice = advise(*tank, {"valve": ""}, {"y": 31}, horizon=horizon)
    assert advice.moved and any(note.code == "advice.early" for note in advice.notes) == early
