import json
from dataclasses import replace

import numpy as np
import pytest
from report import examples

from softassay.report.charts import accuracy, influences, training
from softassay.report.charts.series import MOST_POINTS, Course, extremes, numbers
from softassay.report.charts.style import literal


def named(chart, name):
    return next(part for part in chart["data"] if part.get("name") == name)


def test_lines_break_at_a_gap_and_a_lone_value_is_a_dot():
    clock = np.array([*range(20), 100, *range(200, 220)])
    values = clock.astype(float)
    line, dots = Course.along(clock, False, values).line(values, "blue", 1)
    assert line["y"] == [*range(20), None, *range(200, 220), None]
    assert (dots["x"], dots["y"]) == ([100], [100])


def test_one_missed_sample_is_no_gap():
    clock = np.delete(np.arange(30), 10)
    assert not Course.along(clock, False, clock.astype(float)).follows_gap.any()


def test_the_band_closes_before_a_gap_and_skips_unknown_limits():
    clock = np.array([*range(12), 100, 101])
    low = np.array([-np.inf] * 10 + [1, 2, 3, 4])
    band = Course.along(clock, False, low).band(low, low + 10, "blue")
    assert band["x"] == [10, 11, 11, 10, None, 100, 101, 101, 100, None]
    assert band["y"] == [11, 12, 2, 1, None, 13, 14, 4, 3, None]


def test_thinning_keeps_spikes_ends_and_long_gaps(rng):
    values = rng.normal(size=100_000)
    values[[777, 54_321]] = 50, -50
    clock = np.arange(100_000) + 5000 * (np.arange(100_000) >= 60_000)
    course = Course.along(clock, False, values, most=500)
    assert len(course.rows) <= 500
    assert {0, 777, 54_321, 99_999} <= set(course.rows.tolist())
    assert course.rows[course.follows_gap].tolist() == [course.rows[course.rows >= 60_000][0]]


def test_a_short_series_is_not_thinned():
    assert extremes(np.zeros(5), most=5).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "values", [[101325.01, 101325.48, 101324.6], [1.5e-9, 2.5e-9, 3.5e-9], [*np.arange(30) / 8, 2.4e30]]
)
def test_rounding_keeps_what_a_chart_could_show(values):
    assert numbers(np.array(values)) == list(values)


def test_independent_rows_are_ranked_by_estimate_and_keep_their_lab_values():
    target = examples.target(trace=examples.trace(50))
    chart = accuracy.estimates(examples.result(target, ordered=False), target)
    order = np.argsort(target.trace.estimate)
    assert named(chart, "Lab value")["x"] == list(range(1, 51))
    assert named(chart, "Lab value")["y"] == pytest.approx(target.trace.actual[order], abs=1e-3)


def test_the_hit_band_lies_one_tolerance_from_the_diagonal():
    band = named(accuracy.parity(examples.target()), "Within ±0.5 &#37;")
    assert np.subtract(band["y"], band["x"]) == pytest.approx([-0.5, -0.5, 0.5, 0.5])


def test_a_wild_error_is_counted_and_plotted_among_very_many():
    trace = examples.trace(100_000)
    trace.actual[12_345] = -1000
    target = examples.target(trace=trace)
    counts = named(accuracy.error_spread(target), "Sensor")["y"]
    cloud = accuracy.parity(target)["data"][-1]
    assert sum(counts) == 100_000 and counts[-1] == 1
    assert len(cloud["x"]) <= MOST_POINTS and -1000 in cloud["x"]


def test_delays_are_shown_in_a_unit_that_suits_them():
    scanned = examples.influences()[0]
    chart = influences.delay_scan(scanned, timed=True)
    assert (chart["data"][0]["x"], chart["layout"]["xaxis"]["title"]["text"]) == ([0, 2, 4], "Delay (h)")
    assert influences.delay_scan(scanned, timed=False)["data"][0]["x"] == [0, 7200, 14400]


def test_response_curves_share_one_scale():
    both = examples.influences()
    strong, weak = (influences.response(each, both, "%")["layout"]["yaxis"]["range"] for each in both)
    assert strong == weak == pytest.approx([-1.1, 1.1])


def test_a_diverged_training_curve_is_still_valid_json():
    run = replace(examples.target().trainings[0], curves={"training": (1, 2, np.inf, np.nan)})
    (chart,) = json.loads(json.dumps(training.curves(run, "%"), allow_nan=False))
    assert chart["data"][0]["y"] == [1, 2, None]


def test_long_names_are_cut_by_the_room_they_take():
    assert literal("abcdefgh", 6) == "abcde…"
    assert literal("烧结矿转鼓指数", 6) == "烧结…"


@pytest.mark.parametrize(
    ("utc", "zone", "title", "shown"),
    [
        (True, "Europe/Berlin", "Time (Europe/Berlin)", ["01:30", "03:30"]),
        (True, None, "Time (UTC)", ["00:30", "01:30"]),
        (False, "Europe/Berlin", "", ["00:30", "01:30"]),
    ],
)
def test_times_are_drawn_in_the_stated_zone_across_a_change_of_clocks(utc, zone, title, shown):
    clock = np.array(["2026-03-29T00:30", "2026-03-29T01:30"], "datetime64[us]").astype(np.int64)
    target = examples.target(trace=examples.trace(2, clock))
    result = examples.result(target, timed=True, utc=utc)
    for chart in (accuracy.estimates(result, target, zone), accuracy.errors(result, target, zone)):
        assert chart["data"][-1]["x"] == [f"2026-03-29T{time}" for time in shown]
        assert chart["layout"]["xaxis"]["title"]["text"] == title
