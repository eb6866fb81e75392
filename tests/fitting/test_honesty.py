"""Skill is claimed when it is there and only then, from rows that chose nothing."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from simulated import changed, kiln, times, wander
from sklearn import metrics

import softassay
from softassay.fitting.scores import gain


def random_walk(seed, explained):
    """With a lab delay of 2 the last value errs by a variance of 2. `a` can add as much again."""
    rng = np.random.default_rng(seed)
    inputs = {name: rng.normal(size=500) for name in "abcd"}
    return pl.DataFrame({**inputs, "level": rng.normal(size=500).cumsum() + explained * inputs["a"]})


@pytest.mark.parametrize("explained", [False, True])
def test_skill_on_a_random_walk_is_claimed_only_if_an_input_explains_it(explained):
    sensors = (softassay.fit(random_walk(seed, explained), target="level", lab_delay=2) for seed in range(20))
    assert sum(sensor.result.targets[0].skill == explained for sensor in sensors) >= 19


@pytest.mark.parametrize("settings", [{"unordered": True}, {}])
def test_many_noise_inputs_on_few_rows_show_no_skill(rng, settings):
    frame = pl.DataFrame(rng.normal(size=(60, 81))).rename({"column_80": "yield"})
    target = softassay.fit(frame, target="yield", **settings).result.targets[0]
    assert not target.skill
    assert "no better than the baseline" in str(target.headline)


def test_the_range_of_a_gain_holds_the_truth_although_errors_persist(rng):
    ranges = [gain(0.8 * wander(rng, 400, 0.8), wander(rng, 400, 0.8), ordered=True) for _ in range(400)]
    assert 0.9 < np.mean([low < 0.2 < high for _, low, high in ranges]) < 0.98


def test_scores_and_baselines_equal_an_independent_reckoning():
    frame = kiln(300, drift=0.8)
    target = softassay.fit(frame, target="lime", lab_delay=3, hit=[0.5, 1], effort="quick").result.targets[0]
    lime, trace = frame["lime"].to_numpy(), target.trace
    rows = trace.clock - 1
    assert_allclose(rows, np.arange(150, 300))
    assert_allclose(trace.actual, lime[rows])
    means = np.array([lime[: row - 2].mean() for row in rows])
    for scores, estimate in (
        (target.sensor, trace.estimate),
        (target.last_lab_value, lime[rows - 3]),
        (target.mean, means),
    ):
        assert scores.rmse == pytest.approx(metrics.root_mean_squared_error(trace.actual, estimate))
        assert scores.mae == pytest.approx(metrics.mean_absolute_error(trace.actual, estimate))
        assert scores.r2 == pytest.approx(metrics.r2_score(trace.actual, estimate))
        assert scores.max_error == pytest.approx(metrics.max_error(trace.actual, estimate))
        assert scores.hits[1].rate == np.mean(np.abs(estimate - trace.actual) <= 1)
    assert target.sensor.coverage == np.mean((trace.low <= trace.actual) & (trace.actual <= trace.high))
    assert target.gain.value == pytest.approx(1 - target.sensor.rmse / target.last_lab_value.rmse)


@pytest.mark.parametrize("lab_delay", [None, 2])
def test_no_scored_estimate_depends_on_what_came_after_it(lab_delay):
    frame = kiln(240, drift=0.1)
    later = kiln(240, seed=9, drift=0.1).with_columns(pl.col("fuel", "lime") * 1.05)
    first, second = (
        softassay.fit(rows, target="lime", lab_delay=lab_delay).result.targets[0].trace
        for rows in (frame, pl.concat([frame[:200], later[200:]]))
    )
    early = first.clock <= 200
    assert_allclose(first.estimate[early], second.estimate[early], atol=1e-9)
    assert_allclose(first.high[early], second.high[early], atol=1e-9)


def test_an_unordered_row_has_no_say_in_its_own_estimate():
    frame = kiln(80)
    first, second = (
        softassay.fit(rows, target="lime", unordered=True, effort="quick").result.targets[0].trace
        for rows in (frame, changed(frame, "lime", 17, frame["lime"][17] + 1e-3))
    )
    assert (first.estimate[17], first.high[17]) == (second.estimate[17], second.high[17])
    assert not np.array_equal(first.estimate, second.estimate)


@pytest.mark.parametrize("settings", [{}, {"key": "heat"}])
def test_repeated_rows_stay_on_one_side_of_a_fold(rng, settings):
    frame = pl.DataFrame(rng.normal(size=(40, 4)), schema=["a", "b", "c", "yield"]).with_row_index("heat")
    frame = pl.concat([frame] * 4)
    if settings:
        frame = frame.with_columns(pl.col("a") + 1e-3 * rng.normal(size=160))
    target = softassay.fit(frame, target="yield", unordered=True, ignore="heat", **settings).result.targets[0]
    assert target.sensor.rmse > 0.9 * target.mean.rmse


def test_the_acceptance_period_is_scored_as_a_sensor_fitted_before_it_would_do():
    frame = kiln(300).insert_column(0, times(300, minutes=60))
    sensor = softassay.fit(frame, target="lime", test_from="2026-03-11", model="linear")
    trace, earlier = sensor.result.targets[0].trace, softassay.fit(frame[:240], target="lime", model="linear")
    assert_allclose(trace.estimate, earlier.predict(frame)["lime_estimate"][240:], atol=1e-9)
    assert sensor.result.targets[0].assays == 300


def test_it_says_when_the_previous_result_or_smoothing_alone_would_do(rng):
    frame = random_walk(1, False)
    notes = softassay.fit(frame, target="level", effort="quick").result.targets[0].notes
    assert {"verdict.state_lab_delay", "verdict.previous_is_better"} <= {note.code for note in notes}
    noisy = frame.with_columns(pl.col("level") + 3 * rng.normal(size=500))
    target = softassay.fit(noisy, target="level", lab_delay=1, effort="quick").result.targets[0]
    assert "not proven that the inputs add" in str(target.headline)
    assert {each.direction for each in target.influences} == {"none"}


@pytest.mark.parametrize("noise", [0.01, 0.3])
def test_an_error_too_small_to_believe_is_pointed_out(noise):
    notes = softassay.fit(kiln(150, noise=noise), target="lime", model="linear").result.targets[0].notes
    assert ("Check that fuel, feed" in str(notes[0])) == (noise < 0.1)
