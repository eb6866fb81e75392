"""Transport delays are found from a historian and a lab sheet, and are not made up."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from simulated import START, kiln, wander

import softassay

DELAYS = {"coke": 120, "moisture": 45, "ore": 310, "speed": 6}


def plant(seed, memory=0.97, days=60):
    """Minute readings of four tags that matter and four that do not, and an assay every four hours."""
    rng, rows = np.random.default_rng(seed), days * 1440
    tags = {name: wander(rng, rows, memory) for name in (*DELAYS, "a", "b", "c", "d")}
    sampled = np.arange(480, rows, 240)
    grade = sum(
        gain * tags[name][sampled - delay]
        for gain, (name, delay) in zip((1, -0.7, 0.5, 0.5), DELAYS.items(), strict=True)
    )
    grade += 0.2 * rng.normal(size=len(sampled)) + 0.3 * wander(rng, len(sampled), 0.98)
    clock = pl.datetime_range(START, START + timedelta(minutes=rows - 1), "1m", eager=True)
    readings = {name: values + 0.1 * rng.normal(size=rows) for name, values in tags.items()}
    return [
        pl.DataFrame({"time": clock, **readings}),
        pl.DataFrame({"time": clock.gather(sampled), "grade": grade}),
    ]


def influences(data, **settings):
    sensor = softassay.fit(data, **{"target": "grade", "model": "linear", **settings})
    return {each.name: each for each in sensor.result.targets[0].influences}


@pytest.mark.parametrize("seed", range(3))
def test_delays_are_found_among_irrelevant_tags(seed):
    found = influences(plant(seed), lab_delay="4h")
    for name, delay in DELAYS.items():
        assert np.mean(found[name].lags) == pytest.approx(delay, abs=max(2, delay / 10))
    assert {found[name].timing.code for name in "abcd"} == {"verdict.no_delay_shown"}


def test_a_stated_delay_and_window_are_used_as_stated():
    found = influences(plant(0, days=20), delay={"coke": "2h"}, window={"coke": "3min"})
    assert found["coke"].lags == (120, 121, 122)
    assert str(found["coke"].timing) == "after 121 min (from 2 h to 122 min), as stated"


def test_the_tags_that_matter_are_kept_from_among_hundreds(rng):
    frame = pl.concat([pl.DataFrame(rng.normal(size=(300, 150))), kiln(300)], how="horizontal")
    sensor = softassay.fit(frame, target="lime", model="linear")
    assert len(sensor.inputs) <= 60 and {"fuel", "feed", "ore"} <= {*sensor.inputs}
    assert sensor.result.targets[0].sensor.rmse < 0.2


def test_outliers_that_happen_to_coincide_are_no_delay(rng):
    addition, grade = rng.normal(size=(2, 600))
    addition[[100, 300]] = grade[[109, 309]] = 14
    frame = pl.DataFrame({"addition": addition, "other": rng.normal(size=600), "grade": grade})
    assert influences(frame)["addition"].timing.code == "verdict.no_delay_shown"
