import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.signal import lfilter
from simulated import changed, error, kiln, wander

import softassay
from softassay.sensor.blend import _DOUBT, _OWN_PART, _SELFISHNESS, Blend
from softassay.sensor.interval import Interval


@pytest.fixture(scope="module", params=["auto", "lm"])
def sensor(request):
    return softassay.fit(kiln(400, noise=0.2), target="lime", lab_delay=1, model=request.param)


def test_one_wild_assay_does_not_throw_the_sensor(sensor):
    rows = kiln(100, seed=1, noise=0.2)
    for wild in (rows["lime"][50] + 4, 75.0, 500.0):
        moved = (
            sensor.predict(changed(rows, "lime", 50, wild))["lime_estimate"]
            - sensor.predict(rows)["lime_estimate"]
        )
        assert moved.abs().max() < 0.3


@pytest.mark.parametrize("size", [2, 30])
def test_a_true_step_is_followed_within_a_few_assays(sensor, size):
    rows = kiln(100, seed=1, noise=0.2).with_columns(pl.col("lime") + size * (pl.int_range(pl.len()) >= 50))
    assert error(sensor.predict(rows)[56:70], rows[56:70]) < 0.25 * size


def test_the_interval_widens_as_the_last_assay_ages():
    frame = kiln(700, drift=0.2)
    sensor = softassay.fit(frame[:500], target="lime", lab_delay=1, effort="quick")
    estimates = sensor.predict(changed(frame, "lime", range(550, 700), None)[450:])
    widths = (estimates["lime_high"] - estimates["lime_low"]).to_numpy()[100:]
    assert 1.5 * widths[0] < widths[4:8].mean() < widths[-50:].mean()
    assert estimates["reason"][-1] == "no recent lab result: lime"


def test_the_interval_follows_a_rise_in_the_noise(sensor):
    rows = kiln(600, seed=2, noise=0.8)
    inside = (rows["lime"] >= sensor.predict(rows)["lime_low"]) & (
        rows["lime"] <= sensor.predict(rows)["lime_high"]
    )
    assert 0.85 < inside[50:].mean() < 0.95


@pytest.mark.parametrize("level", [0.8, 0.9])
def test_a_fixed_interval_is_the_conformal_quantile(rng, level):
    errors = rng.normal(size=99)
    assert Interval.fitted(errors, level, agile=False).widths[1] == pytest.approx(
        np.sort(np.abs(errors))[round(100 * level) - 1]
    )


def test_blend_weights_are_those_that_a_general_solver_finds(rng):
    errors = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5)) + rng.normal(size=(200, 1))
    moments = errors.T @ errors
    own = np.diag(moments).copy()
    moments += np.diag(own) * (_OWN_PART + _DOUBT / 200)
    best = minimize(
        lambda w: (w @ moments @ w + _SELFISHNESS * own @ w) / 200,
        np.full(5, 0.2),
        bounds=[(0, 1)] * 5,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    assert_allclose(Blend.fitted(np.arange(5), errors, 1.0).weights, best.x, atol=1e-4)


def test_the_interval_is_wider_where_the_errors_are(rng):
    load = rng.uniform(0, 1, 1500)
    frame = pl.DataFrame({"load": load, "dust": 10 * load + (0.1 + load) * rng.normal(size=1500)})
    estimates = softassay.fit(frame[:1000], target="dust", effort="quick").predict(frame[1000:])
    inside = (
        (estimates["dust_low"] <= frame["dust"][1000:]) & (frame["dust"][1000:] <= estimates["dust_high"])
    ).to_numpy()
    for part in (load[1000:] < 0.4, load[1000:] > 0.6):
        assert 0.83 < inside[part].mean() < 0.99


def test_a_few_missing_results_widen_the_interval_of_a_sensor_that_leans_on_them(rng):
    push = wander(rng, 1600, 0.8)
    level = lfilter([1], [1, -1.7, 0.72], 0.3 * push + wander(rng, 1600, 0.5))
    frame = pl.DataFrame({"push": push, "level": level})
    sensor = softassay.fit(frame[:800], target="level", lab_delay=1, model="linear")
    rows = changed(frame[800:], "level", np.flatnonzero(np.arange(800) % 20 >= 16), None)
    stale, truth = sensor.predict(rows)[19::20], frame["level"][819::20]
    assert ((stale["level_low"] <= truth) & (truth <= stale["level_high"])).mean() > 0.75
    assert all("no recent lab result" in reason for reason in stale["reason"])
