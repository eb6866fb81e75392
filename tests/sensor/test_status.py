import numpy as np
import pandas as pd
import polars as pl
import pytest
from simulated import changed, error, kiln, numbers, times, wander

import softassay


@pytest.fixture(scope="module")
def sensor():
    return softassay.fit(kiln(), target="lime", effort="quick")


@pytest.fixture
def rows():
    return kiln(80, seed=1)


def test_sound_rows_are_good_once_the_lags_are_filled(sensor, rows):
    estimates = sensor.predict(rows)
    assert estimates.columns == ["lime_estimate", "lime_low", "lime_high", "status", "reason"]
    assert estimates["status"].to_list() == ["uncertain"] * 3 + ["good"] * 77
    assert estimates["reason"][0] == "too few earlier rows yet"
    assert error(estimates[3:], rows[3:]) < 0.13


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("fan", None, "missing: fan"),
        ("ore", None, "missing: ore"),
        ("feed", -999.0, "missing: feed"),
        ("feed", 2.4e30, "missing: feed"),
        ("feed", 125.0, "outside the training range: feed"),
        ("feed", 1000.0, "implausible, so not used: feed"),
        ("ore", "C", "category not seen in training: ore"),
    ],
)
def test_a_faulty_input_is_named_and_never_good(sensor, rows, column, value, reason):
    estimates = sensor.predict(changed(rows, column, 40, value))
    assert (estimates["status"][40], estimates["reason"][40]) == ("uncertain", reason)
    assert 40 < estimates["lime_estimate"][40] < 60
    assert estimates["status"][41] == "good"


def held_by(estimates, frame):
    return ((estimates["lime_low"] <= frame["lime"]) & (frame["lime"] <= estimates["lime_high"])).mean()


def test_a_missing_reading_is_flagged_again_when_its_effect_is_due(sensor, rows):
    estimates = sensor.predict(changed(rows, "fuel", range(40, 45), None))
    assert set(estimates["reason"][45:48]) == {"missing or unusual on the earlier rows that matter: fuel"}
    assert estimates["status"][48] == "good"
    assert held_by(estimates[43:48], rows[43:48]) >= 0.8


@pytest.mark.parametrize("every", [2, 5])
def test_rows_further_apart_than_in_training_are_not_good(every):
    frame = kiln(900).insert_column(0, times(900))
    sparse = frame[300:].gather_every(every)
    estimates = softassay.fit(frame[:300], target="lime", model="linear").predict(sparse)
    assert "good" not in estimates["status"]
    assert held_by(estimates, sparse) > 0.8


@pytest.mark.parametrize(("value", "count"), [(5000.0, 9), (0.0, 12), (180.0, 1)])
def test_a_few_wild_training_readings_do_not_widen_the_range(rng, rows, value, count):
    sensor = softassay.fit(
        changed(kiln(600), "feed", rng.choice(600, count), value), target="lime", model="linear"
    )
    assert "feed" in sensor.predict(changed(rows, "feed", 40, value))["reason"][40]
    assert value != 5000 or error(sensor.predict(rows)[3:], rows[3:]) < 0.15


@pytest.mark.parametrize("factor", [10, 0.5, 0.01])
def test_lab_results_in_another_unit_never_give_good_estimates(factor):
    sensor, rows = softassay.fit(kiln(300), target="lime", lab_delay=1, effort="quick"), kiln(80, seed=1)
    estimates = sensor.predict(rows.with_columns(pl.col("lime") * factor))
    wrong = (estimates["lime_estimate"] - rows["lime"]).abs() > 0.6 * (
        rows["lime"].max() - rows["lime"].min()
    )
    assert "good" not in estimates.filter(wrong)["status"]
    assert "the last lab result looks wrong" in estimates["reason"][1]


def test_a_target_that_rests_at_zero_is_never_estimated_below_it():
    frame = kiln(400).with_columns((pl.col("lime") - 51).clip(0))
    estimates = softassay.fit(frame[:300], target="lime", model="linear").predict(frame[300:])
    assert estimates["lime_estimate"].min() == estimates["lime_low"].min() == 0


def test_a_stuck_tag_is_named(sensor, rows):
    assert sensor.predict(changed(rows, "feed", range(20, 80), 101.5))["reason"][70] == "not changing: feed"


def test_with_no_readings_there_is_no_estimate(sensor, rows):
    for column in sensor.inputs:
        rows = changed(rows, column, 40, None)
    assert sensor.predict(rows).row(40)[:4] == (None, None, None, "bad")


def test_a_dead_tag_is_made_up_from_its_companion_and_widens_the_interval(rng):
    heat = wander(rng, 900)
    frame = pl.DataFrame(
        {"left": heat + 0.1 * rng.normal(size=900), "right": heat + 0.1 * rng.normal(size=900)}
    )
    frame = frame.with_columns(other=wander(rng, 900), lime=pl.col("left") + 0.05 * rng.normal(size=900))
    sensor, rows = softassay.fit(frame[:600], target="lime", model="linear"), frame[600:]
    sound, dead = sensor.predict(rows), sensor.predict(changed(rows, "left", range(10, 300), None))
    assert error(dead, rows) < 0.4 * rows["lime"].std()
    assert (dead["lime_high"] - dead["lime_low"])[100] > 2 * (sound["lime_high"] - sound["lime_low"])[100]
    assert set(dead["reason"][10:]) == {"missing: left"}


def test_columns_are_matched_by_name(sensor, rows):
    expected = sensor.predict(rows)
    assert sensor.predict(rows.select(reversed(rows.columns)).with_columns(extra=1)).equals(expected)
    assert sensor.predict(rows.rename(str.upper)).equals(expected)
    with pytest.raises(softassay.InputError, match=r"needs “fuel”.*If “fuel rate” is the same"):
        sensor.predict(rows.rename({"fuel": "fuel rate"}))


def test_rows_come_back_in_the_order_given():
    frame = kiln(200).insert_column(0, times(200))
    sensor = softassay.fit(frame[:150], target="lime", model="linear")
    assert sensor.predict(frame[150:].reverse()).equals(sensor.predict(frame[150:]).reverse())


def test_a_pandas_frame_comes_back_with_its_index(sensor, rows):
    frame = pd.DataFrame(rows.to_dict(as_series=False), index=np.arange(80) * 3)
    frame.loc[30] = None
    estimates = sensor.predict(frame)
    assert estimates.index.equals(frame.index)
    assert estimates["status"][30] == "bad"
    assert estimates["lime_estimate"][6] == pytest.approx(numbers(sensor.predict(rows))[2, 0], abs=1e-12)
