"""However rows are cut into blocks, saved or reloaded, the numbers are the same, and none sees ahead."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from simulated import changed, kiln, numbers, times
from stepping import CASES, case

import softassay


def in_pieces(sensor, frame, cuts):
    state, parts = sensor.start(), []
    for first, end in zip([0, *cuts], [*cuts, len(frame)], strict=True):
        state, estimates = sensor.step(state, frame[first:end])
        parts.append(estimates)
    return pl.concat(parts)


def assert_same(estimates, expected, frame):
    assert_allclose(numbers(estimates), numbers(expected), rtol=0, atol=1e-9 * frame["lime"].std())
    assert estimates.select("status", "reason").equals(expected.select("status", "reason"))


@pytest.mark.parametrize("name", CASES)
def test_row_by_row_equals_one_block(name):
    sensor, frame = case(name)
    assert_same(in_pieces(sensor, frame, range(1, len(frame))), sensor.predict(frame), frame)


@settings(max_examples=30)
@given(st.sampled_from(list(CASES)), st.sets(st.integers(1, 125), min_size=1, max_size=6))
def test_any_cuts_equal_one_block(name, cuts):
    sensor, frame = case(name)
    assert_same(in_pieces(sensor, frame, sorted(cuts)), sensor.predict(frame), frame)


@pytest.mark.parametrize("name", CASES)
def test_a_reloaded_sensor_and_state_give_the_same_numbers(name, tmp_path):
    sensor, frame = case(name)
    sensor.save(tmp_path / "kiln.sensor")
    reloaded = softassay.load(tmp_path / "kiln.sensor")
    assert reloaded.predict(frame).equals(sensor.predict(frame))
    assert repr(reloaded) == repr(sensor)

    state = sensor.step(sensor.start(), frame[:70])[0]
    state.save(tmp_path / "kiln.state")
    resumed = reloaded.step(softassay.State.load(tmp_path / "kiln.state"), frame[70:])[1]
    assert resumed.equals(sensor.step(state, frame[70:])[1])


@pytest.mark.parametrize(("name", "delay"), [("rows", 2), ("clock", 5), ("heats", 1)])
def test_a_result_first_counts_after_exactly_the_lab_delay(name, delay):
    sensor, frame = case(name)
    row = next(row for row in range(25, 50) if frame["lime"][row] is not None)
    other = changed(frame, "lime", row, frame["lime"][row] + 0.5)
    moved = np.nan_to_num(np.abs(numbers(sensor.predict(other)) - numbers(sensor.predict(frame)))).max(axis=1)
    assert np.flatnonzero(moved > 1e-9)[0] == row + delay


@pytest.mark.parametrize("name", CASES)
def test_later_readings_change_no_earlier_estimate(name):
    sensor, frame = case(name)
    other = pl.concat([frame[:66], frame[66:].with_columns(pl.col("fuel", "feed", "fan", "ore").reverse())])
    assert_same(sensor.predict(other)[:66], sensor.predict(frame)[:66], frame)


def test_without_a_lab_delay_results_are_not_used():
    sensor, frame = case("no lab")
    assert sensor.predict(frame).equals(sensor.predict(frame.drop("lime")))


@pytest.mark.parametrize("timed", [False, True])
def test_training_assays_serve_as_lags_but_teach_nothing_again(timed):
    frame = kiln(260, drift=0.3)
    frame = frame.insert_column(0, times(260)) if timed else frame
    sensor = softassay.fit(frame[:200], target="lime", lab_delay=1, model="linear")
    start = sensor.estimators[0]

    def learned(rows):
        state = sensor.step(sensor.start(), rows)[0].estimators[0]
        now = start.taught(state).learned
        heads = [head.weights for head in now.heads if head]
        return state, np.concatenate([*heads, *(mode.blend.weights for mode in now.modes)])

    overlapping, weights = learned(frame[100:201])
    untaught = [head.weights for head in start.learned.heads if head]
    assert_array_equal(weights, np.concatenate([*untaught, *(m.blend.weights for m in start.learned.modes)]))
    assert overlapping.tracker.book.lessons.value[-1] == frame["lime"][199]
    assert not np.array_equal(learned(frame[100:203])[1], weights)


def test_a_step_leaves_its_state_and_the_sensor_as_they_were():
    sensor, frame = case("rows")
    state = sensor.step(sensor.start(), frame[:40])[0]
    assert sensor.step(state, frame[40:])[1].equals(sensor.step(state, frame[40:])[1])
    assert sensor.predict(frame).equals(sensor.predict(frame))


def test_memory_stays_bounded():
    sensor, _ = case("rows")
    state = sensor.step(sensor.start(), kiln(20_000, seed=5))[0].estimators[0]
    assert state.tracker.recent.count < 200
    assert len(state.tracker.book.lessons) < 3000


def test_rows_from_the_past_are_refused():
    sensor, frame = case("clock")
    with pytest.raises(softassay.InputError, match="before those already seen"):
        sensor.step(sensor.step(sensor.start(), frame[50:])[0], frame[:50])
