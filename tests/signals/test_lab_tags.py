"""Lab results as historians and shift sheets keep them: interpolated, zero-filled, late, or dated only."""

from datetime import UTC, timedelta

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from simulated import START, changed, error, kiln, numbers, times, wander

import softassay
from softassay.errors import InputError
from softassay.fitting.bounds import plain_column
from softassay.fitting.study import spell_stamp
from softassay.history.table import Table
from softassay.history.write import iso_text
from softassay.signals.interpolation import line_spans, on_a_timetable

ROW = pl.int_range(pl.len())


def plant(rows=480):
    return kiln(rows).drop("ore").insert_column(0, times(rows, 60))


def fit(data, **settings):
    return softassay.fit(data, **{"target": "lime", "model": "linear", "effort": "quick", **settings})


def every(rows, otherwise=None):
    return pl.when(ROW % rows == 0).then("lime").otherwise(otherwise).alias("lime")


def notes(sensor):
    return {note.code for source in sensor.result.sources for note in source.notes}


@pytest.fixture(scope="module")
def sensor():
    return fit(plant().with_columns(every(4)).rename({"lime": "lime (%)"}), lab_delay="2h")


@pytest.mark.parametrize(("apart", "decimals"), [(2, 3), (8, 2), (7.3, 3), (240, 2), (60, 1), (8, 15)])
def test_interpolation_is_seen_through_rounding(rng, apart, decimals):
    rows = np.arange(int(60 * apart))
    values = np.interp(rows, np.arange(61) * apart, 9 + rng.normal(size=61))
    assert on_a_timetable(line_spans(values.round(decimals), rows))


@pytest.mark.parametrize("decimals", [1, 2, 3, 4, 15])
def test_honest_signals_are_not_taken_for_interpolated(rng, decimals):
    rows = np.arange(3000)
    smooth = np.convolve(wander(rng, 3099, 0.99), np.hanning(100) / 50, "valid")
    held, lagging = rng.normal(size=100).repeat(30), np.exp(-(rows % 100) / 20)
    for values in (np.sin(rows / 50), smooth, wander(rng, 3000), held, lagging, rows / 7):
        assert not len(line_spans(values.round(decimals), rows))


def test_a_compressed_trace_is_not_fed_back_before_its_lines_end(rng):
    corners = rng.geometric(0.1, 200).cumsum()
    rows = np.arange(corners[-1])
    values = np.interp(rows, corners, wander(rng, 200))
    frame = kiln(len(rows)).with_columns(lime=values)
    assert not fit(frame, lab_delay=40).layout.targets[0].compressed
    sensor = fit(frame, lab_delay=1)
    assert "lies on straight lines" in str(sensor.result.sources[0].notes[-1])
    nudged = frame.with_columns(pl.col("lime") + 0.01 * (ROW == 100))
    moved = sensor.predict(nudged[:200])["lime_estimate"] - sensor.predict(frame[:200])["lime_estimate"]
    assert 115 < (moved.abs() > 1e-9).arg_true()[0] < 125


def test_an_interpolated_target_is_refused_in_fit_and_predict(sensor):
    drawn = plant().with_columns(every(8).interpolate().round(3))
    for attempt in (fit, sensor.predict):
        with pytest.raises(InputError, match="straight lines"):
            attempt(drawn)
    fit(drawn, smooth_target=True, lab_delay=1).predict(drawn)


def test_zeros_between_samples_are_no_results():
    blank, zeros = (plant().with_columns(every(4, filler)) for filler in (None, 0))
    sister = zeros.with_columns(strength=(pl.col("lime") > 0) * (pl.col("lime") + pl.col("fan")))
    expected, found = fit(blank, lab_delay="2h"), fit(sister, lab_delay="2h")
    assert found.result.targets[0].assays == 120
    assert "strength" not in found.inputs
    assert "fitting.zero_results" in notes(found)
    assert_allclose(numbers(found.predict(zeros)), numbers(expected.predict(blank)))
    assert expected.predict(zeros).equals(expected.predict(blank))


def test_a_dropout_does_not_repeat_a_held_result():
    held = changed(plant().with_columns(every(8).forward_fill()), "lime", [100, 203], 0.0)
    assert fit(held).result.targets[0].assays == 60


@pytest.mark.parametrize(
    ("name", "centre", "is_result", "is_code"),
    [
        ("y", 1600, True, True),
        ("y", 20, True, False),
        ("Production (t/h)", 300, True, False),
        ("T", 900, False, True),
        ("x7", 1600, False, True),
        ("精矿品位", 65, False, True),
        ("CaO (kg)", 1600, False, False),
        ("Valve (%)", 65, False, False),
    ],
)
def test_which_zeros_are_real(rng, name, centre, is_result, is_code):
    values = np.abs(centre + 10 * rng.normal(size=300)) * (np.arange(300) % 9 > 0)
    table = Table("", pl.DataFrame({name: values}))
    assert plain_column(table, name, None, is_result).bounds.no_zero == is_code
    assert not plain_column(table, name, (0, np.inf), is_result).bounds.no_zero


@pytest.mark.parametrize("delay", ["4h", 4])
def test_a_tag_that_changes_when_the_result_is_reported(delay):
    truth = plant(800) if delay == "4h" else plant(800).drop("time")
    late = truth.with_columns(every(8).shift(4).forward_fill())
    assert "fitting.stamped_when_sampled" in notes(fit(late[:600], lab_delay=delay))
    sensor, new = fit(late[:600], lab_delay=delay, lab_stamp="reported"), late[600:]
    estimates = sensor.predict(new)
    assert error(estimates[10:], truth[610:]) < 0.7

    other = changed(new, "lime", range(44, 52), new["lime"][44] + 0.3)
    assert np.flatnonzero(numbers(sensor.predict(other))[:, 0] != numbers(estimates)[:, 0])[0] == 44
    state, first = sensor.step(sensor.start(), new[:44])
    assert_allclose(numbers(pl.concat([first, sensor.step(state, new[44:])[1]])), numbers(estimates))


def test_rows_of_one_time_do_not_serve_each_other_but_those_of_one_date_do(rng):
    thrice = plant(100).with_columns(lime=rng.normal(size=100))[np.arange(100).repeat(3)]
    thrice = thrice.with_columns(pl.col("lime") + 0.1 * rng.normal(size=300))
    assert fit(thrice, lab_delay=1).result.targets[0].last_lab_value.rmse > 1
    heats = plant().with_columns(pl.col("time").dt.date(), lime=rng.normal(size=480).cumsum())
    assert fit(heats, lab_delay=1).result.targets[0].last_lab_value.rmse < 1.2


def test_a_sheet_by_shift_needs_the_starts_and_is_then_a_composite_of_each():
    frame = plant(720)
    timed = frame.select("time", pl.col("lime").rolling_mean(8).shift(-7)).gather_every(8)
    sheet = timed.with_columns(pl.col("time").dt.date(), 班次=pl.Series(["夜班", "白班", "中班"] * 30))
    readings, starts = frame.drop("lime"), {"夜班": "0:00", "白班": "08:00", "中班": "16:00"}
    with pytest.raises(InputError, match="--shift 夜班="):
        fit([readings, sheet])
    with pytest.raises(InputError, match="no start is stated for the shift “中班”"):
        fit([readings, sheet], shifts={"夜班": "0:00", "白班": "08:00"})
    sensor = fit([readings, sheet], shifts=starts, lab_delay="1h")
    assert sensor.result.targets[0].skill
    assert sensor.layout.targets[0].sampled_after == 8 * 3600 * 10**6
    other = changed(sheet, "lime", 4, sheet["lime"][4] + 0.2)
    before, after = (numbers(sensor.predict([readings, lab]))[:, 0] for lab in (sheet, other))
    assert np.flatnonzero(before != after)[0] == 41

    evening = softassay.inspect(sheet, shifts=starts | {"夜班": "22:00-1d"}).tables[0]
    assert evening.times.stamps[0] == START - timedelta(hours=2)


def test_results_are_found_without_their_unit_but_not_in_another(sensor):
    new = plant(600)[480:]
    expected = sensor.predict(new.rename({"lime": "lime (%)"}))
    assert sensor.predict(new).equals(expected)
    assert sensor.predict([new.drop("lime"), new.select("time", "lime")]).equals(expected)
    with pytest.raises(InputError, match="is in ppm"):
        sensor.predict(new.rename({"lime": "lime (ppm)"}))
    with pytest.raises(InputError, match="no column that the sensor uses"):
        sensor.predict([new.drop("lime"), new.select("time", CaO="lime")])


def test_a_changed_row_of_units_is_refused(tmp_path):
    def write(name, unit, rows):
        body = plant()[rows].write_csv(include_header=False)
        (tmp_path / name).write_text(f"time,fuel,feed,fan,lime\n,{unit},t/h,kPa,%\n{body}", encoding="utf-8")
        return tmp_path / name

    first = write("a.csv", "t/h", slice(300))
    sensor, other = fit(first), write("b.csv", "kg/t", slice(300, None))
    sensor.predict(write("c.csv", "T/hr", slice(300, None)))
    with pytest.raises(InputError, match=r"“fuel” is in kg/t in b\.csv"):
        sensor.predict(other)
    with pytest.raises(InputError, match=r"but in kg/t in b\.csv"):
        fit([first, other])


def test_times_are_shown_in_the_stated_zone():
    sensor = fit(plant(), timezone="Asia/Shanghai")
    assert iso_text(sensor.predict(plant(5))["time"])[0] == "2026-03-01T00:00:00+08:00"
    assert iso_text(sensor.forecast(plant(5), 1)["time"])[0] == "2026-03-01T05:00:00+08:00"
    assert (
        spell_stamp(sensor.layout, (START.replace(tzinfo=UTC).timestamp() - 8 * 3600) * 1e6)
        == "2026-03-01 00:00"
    )


def test_empty_rows_of_an_untimed_file_keep_their_places(tmp_path):
    frame, path = kiln(200), tmp_path / "kiln.csv"
    sensor, lines = fit(frame, lab_delay=1), frame.write_csv().splitlines()
    for row in (0, 50, 51, 90):
        lines.insert(row + 1, ",,,,")
    path.write_text("\n".join([*lines, ",,,,", ""]))
    estimates = sensor.predict(path).with_row_index()
    empty = pl.col("reason").eq_missing("empty row")
    assert estimates.filter(empty, status="bad")["index"].to_list() == [0, 50, 51, 90]
    assert estimates.filter(~empty).drop("index").equals(sensor.predict(frame))


def test_a_totaliser_is_left_out_unless_kept_or_swept():
    frame = plant().with_columns(total=pl.col("feed").cum_sum(), setting=600.0 + 2 * ROW)

    def left_out(**settings):
        dropped = fit(frame, **settings).result.targets[0].dropped_columns
        return {each.name for each in dropped if each.reason.code in ("fitting.totaliser", "dropped.counter")}

    assert left_out() == {"total", "setting"}
    assert left_out(keep="Total") == {"setting"}
    assert not left_out(unordered=True)


def test_files_that_do_not_overlap_show_their_periods():
    lab = plant().select(pl.col("time").dt.offset_by("1y"), "lime").gather_every(4)
    with pytest.raises(InputError, match=r"2026-03-01 00:00 to 2026-03-20 23:00.*2027-03-01 00:00"):
        fit([plant().drop("lime"), lab])
