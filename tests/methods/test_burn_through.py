import numpy as np
import polars as pl
import pytest
from simulated import wander

import softassay
from softassay import InputError
from softassay.signals.burn_through import peak

METRES = np.array([60.0, 68, 73, 76, 80, 86])


def profile(position):
    return 420 - 0.2 * (METRES - np.reshape(position, (-1, 1))) ** 2


@pytest.mark.parametrize("position", [55, 61.5, 74.2, 79, 85, 90])
def test_a_parabola_is_found_exactly_even_beyond_the_end_boxes(position):
    assert np.ravel(peak(profile(position), METRES)) == pytest.approx([position, 420])
    assert np.ravel(peak(profile(position)[:, ::-1], METRES[::-1])) == pytest.approx([position, 420])


@pytest.mark.parametrize("reading", [np.nan, 0, -9999, 25, 1372])
@pytest.mark.parametrize("box", [0, 3, 4, 5])
def test_a_dead_thermocouple_is_passed_over(box, reading):
    temperatures = profile(79)
    temperatures[0, box] = reading
    assert np.ravel(peak(temperatures, METRES)) == pytest.approx([79, 420])


def test_a_peak_that_is_not_in_sight_is_put_one_box_beyond_the_last():
    rising = np.array([[70.0, 72, 80, 110, 170, 300]])
    assert np.ravel(peak(rising, METRES)) == pytest.approx([92, 300])


def test_there_is_no_peak_without_three_boxes_or_in_a_flat_profile():
    rows = np.array([[np.nan] * 6, [np.nan] * 4 + [300, 350], [80] * 6])
    assert np.isnan(peak(rows, METRES)).all()


@pytest.mark.parametrize("box", range(6))
def test_a_box_that_is_stuck_high_is_not_the_peak(box):
    temperatures = profile(76)
    temperatures[0, box] = 850
    assert np.ravel(peak(temperatures, METRES)) == pytest.approx([76, 420])


@pytest.mark.parametrize("reading", [25, 70])
def test_two_dead_neighbours_do_not_vouch_for_each_other(reading):
    temperatures = profile(81)
    temperatures[0, 1:3] = reading
    assert np.ravel(peak(temperatures, METRES)) == pytest.approx([81, 420])


@pytest.mark.parametrize(
    "temperatures",
    [
        [120, 200, 310, 25, 25, 300],
        [90, 120, 200, 310, 25, 25],
        [70, 80, 95, 120, 160, 28],
        [25, 26, 24, 25.5, 25, 24],
        [60, 62, 70, 75, 72, 66],
    ],
)
def test_there_is_no_peak_where_dead_boxes_hide_it_or_on_a_cold_strand(temperatures):
    assert np.isnan(peak(np.array([temperatures], float), METRES)).all()


def strand(rng):
    """The position follows the speed of four rows earlier. One thermocouple is dead throughout."""
    speed = 2.2 + 0.05 * wander(rng, 404, 0.8)
    position = 35 * speed[:-4]
    boxes = {f"WB{box} (°C)": column for box, column in enumerate(profile(position).T)}
    frame = pl.DataFrame(boxes | {"speed": speed[4:]}).with_columns(pl.lit(None, float).alias("WB3 (°C)"))
    return frame, position, {"windboxes": {f"WB{box}": at for box, at in enumerate(METRES)}, "speed": "speed"}


def test_the_position_and_the_time_are_targets_ahead(rng):
    frame, position, boxes = strand(rng)
    targets = ["Burn-through position", "Burn-through time"]
    sensor = softassay.fit(frame, target=targets, burn_through=boxes, horizon=3, lab_delay=1, model="linear")
    where, when = sensor.result.targets
    assert where.trace.actual == pytest.approx(position[where.trace.clock - 1])
    assert when.trace.actual == pytest.approx((position / frame["speed"].to_numpy())[when.trace.clock - 1])
    assert (where.unit, when.unit) == ("m", "min") and "WB4 (°C)" in sensor.inputs
    assert sensor.predict(frame)["Burn-through position (m)_estimate"][-50:-3].to_numpy() == pytest.approx(
        position[-47:], abs=0.1
    )


def test_the_position_is_an_input_for_another_target(rng):
    frame, position, boxes = strand(rng)
    frame = frame.with_columns(strength=position + 0.05 * rng.normal(size=400))
    sensor = softassay.fit(
        frame, target="strength", inputs="Burn-through position", burn_through=boxes, model="linear"
    )
    assert sensor.predict(frame)["strength_estimate"].to_numpy() == pytest.approx(position, abs=0.1)


def test_without_a_horizon_the_windboxes_would_give_the_answer_away(rng):
    frame, _, boxes = strand(rng)
    assert softassay.fit(
        frame, target="Burn-through position", burn_through=boxes, model="linear"
    ).inputs == ("speed",)


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ({"windboxes": ["WB1", "WB2", "WB3"]}, "WB3 .* have no readings"),
        ({"windboxes": {"WB0": 1, "WB1": 2, "WB2": 2}}, "position of its own"),
        ({"windboxes": ["WB0", "WB1", "WB2"], "speed": "speed"}, "no distances"),
        ({"windboxes": ["WB0", "WB1", "WB9"]}, "WB9"),
    ],
)
def test_bad_input_is_explained(boxes, message, rng):
    with pytest.raises(InputError, match=message):
        softassay.fit(strand(rng)[0], target="Burn-through position", burn_through=boxes)


def test_the_speed_is_no_leak_for_the_time(rng):
    frame, _, boxes = strand(rng)
    sensor = softassay.fit(frame, target="Burn-through time", burn_through=boxes, model="linear")
    assert sensor.inputs == ("speed",)


def test_a_windbox_beyond_its_limits_takes_no_part_in_the_target(rng):
    frame, position, boxes = strand(rng)
    frame = frame.with_columns(pl.lit(480.0).alias("WB0 (°C)"))
    settings = {"burn_through": boxes, "limits": {"WB0": ":450"}, "model": "linear"}
    trace = softassay.fit(frame, target="Burn-through position", **settings).result.targets[0].trace
    assert trace.actual == pytest.approx(position[trace.clock - 1])


def test_a_strand_that_never_burns_is_named_as_the_cause(rng):
    frame, _, boxes = strand(rng)
    with pytest.raises(InputError, match=r"shows a burn-through point.* from 0 to 0"):
        softassay.fit(
            frame.with_columns(pl.col("^WB.*$") * 0), target="Burn-through time", burn_through=boxes
        )
