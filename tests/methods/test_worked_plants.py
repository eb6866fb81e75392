import numpy as np
import polars as pl
import pytest
from simulated import kiln

import softassay
from softassay.plants import calciner, magnesium, write_plant


def test_the_calciner_shows_its_true_delays(tmp_path):
    target = softassay.fit(write_plant("calciner", tmp_path)).result.targets[0]
    delays = [each.lags[0] if each.lags else None for each in target.lag_tests]
    assert delays == [1, *calciner.DELAYS.values(), None] and target.skill


def test_the_reduction_degree_is_worked_out_and_the_best_size_is_kept(tmp_path):
    sensor = softassay.fit(write_plant("magnesium", tmp_path), network={"epochs": 20, "generations": 5})
    target, trials = sensor.result.targets[0], pl.read_csv(tmp_path / "trials.csv")
    assert target.trace.actual == pytest.approx(magnesium.steady(*trials[:, :6].to_numpy().T), abs=1.5)
    assert sensor.inputs == tuple(trials.columns[:6])
    (training,) = target.trainings
    assert list(training.sizes) == list(range(4, 14)) and "fitness" in training.curves
    assert sensor.estimators[0].stages[0].model.hidden == min(training.sizes, key=training.sizes.get)
    genetic, at_random = target.starts
    assert genetic.rmse == pytest.approx(target.sensor.rmse) != at_random.rmse


def test_the_converter_learns_from_every_heat(tmp_path):
    sensor = softassay.fit(write_plant("converter", tmp_path))
    new = pl.read_csv(tmp_path / "new_readings.csv")
    state, _ = sensor.step(sensor.start(), new)
    for estimator, own in zip(sensor.estimators, state.estimators, strict=True):
        learned = estimator.taught(own).learned
        heads = [learned.heads[index] for index in learned.modes[-1].blend.members]
        assert all(head.updates >= len(new) - 2 for head in heads)
    carbon, temperature = (np.abs(each.trace.estimate - each.trace.actual) for each in sensor.result.targets)
    assert sensor.result.joint_hit == np.mean((carbon <= 0.02) & (temperature <= 12)) > 0.6


def test_the_test_curve_ends_near_the_scored_error():
    target = softassay.fit(kiln(400), target="lime", model="bp", test_from=301).result.targets[0]
    curves = target.trainings[-1].curves
    assert curves["test"][np.argmin(curves["validation"])] == pytest.approx(target.sensor.rmse, rel=1e-3)


def test_an_estimate_far_outside_the_results_is_not_good_though_each_input_is_in_range(rng):
    a = rng.normal(size=200)
    b = a + 0.1 * rng.normal(size=200)
    sensor = softassay.fit(
        pl.DataFrame({"a": a, "b": b, "y": a - b}), target="y", unordered=True, model="linear"
    )
    said = sensor.predict(pl.DataFrame({"a": [1.0, 1.0], "b": [1.0, -1.0]}))
    assert said["status"].to_list() == ["good", "uncertain"] and "far outside" in said["reason"][1]
