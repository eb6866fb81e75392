import numpy as np
import polars as pl
import pytest
from scipy import stats
from simulated import calciner, kiln

import softassay
from softassay.cli.summary import result_json
from softassay.fitting.f_test import identify

PUBLISHED = {"T": (1, 2, 3), "gas": (3, 4), "feed": (5,), "oxygen": (1,)}


def lags(data, target, **settings):
    return result_json(softassay.fit(data, target=target, **settings).result)["targets"][target]["lags"]


def test_the_published_lags_are_found_in_18_of_20_seeds():
    # The lags are found before the network trains, so it need not train for long.
    settings = {"lab_delay": 1, "model": "wavelet", "network": {"epochs": 5, "hidden": 2}}
    assert sum(lags(calciner(seed), "T", **settings) == PUBLISHED for seed in range(20)) >= 18


@pytest.mark.parametrize("lab_delay", [1, 5, None])
def test_the_gas_furnace_has_a_delay_of_3(lab_delay, shared):
    found = lags(shared / "yardstick/tables/gas-furnace.csv", "CO2", model="wavelet", lab_delay=lab_delay)
    assert found["gas"][0] == 3
    assert found.get("CO2", [None])[0] == lab_delay


def test_the_statistic_is_that_of_two_least_squares_fits(rng):
    X, given = rng.normal(size=(120, 8)), rng.normal(size=(120, 1))
    y = X[:, 2] + 0.8 * X[:, 3] + given[:, 0] + rng.normal(size=120)
    (term,), _ = identify([X], X[:, :0], y, given, {})
    fewer, more = (np.linalg.lstsq(np.c_[np.ones(120), given, own], y)[1][0] for own in (X[:, :0], X[:, 2:4]))
    assert term.lags == range(2, 4)
    assert term.statistic == pytest.approx((fewer - more) / 2 / (more / 116), rel=1e-5)
    assert term.critical == pytest.approx(stats.f.isf(0.05 / 20, 2, 116))


def test_any_model_can_use_it_and_an_idle_input_is_not_needed_again():
    frame = kiln(400)
    sensor = softassay.fit(frame, target="lime", model="linear", lag_search="f-test")
    target = sensor.result.targets[0]
    assert {each.name: each.lags for each in target.lag_tests} == {"fuel": (3,), "feed": (0,), "fan": ()}
    assert "F-test" in str(target.dropped_columns[0].reason) and target.sensor.rmse < 0.12
    assert sensor.predict(frame.drop("fan")).height == 400


def test_a_stated_delay_stands():
    assert lags(calciner(), "T", lab_delay=1, model="linear", lag_search="f-test", delay={"gas": 2})[
        "gas"
    ] == (2, 3, 4)


def test_noise_gives_no_lags_and_no_skill(rng):
    frame = pl.DataFrame(dict(zip("abcy", rng.normal(size=(4, 300)), strict=True)))
    target = softassay.fit(frame, target="y", lab_delay=1, model="wavelet").result.targets[0]
    assert not target.skill and not any(each.lags for each in target.lag_tests)
