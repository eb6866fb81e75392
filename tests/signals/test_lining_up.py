"""Files on different clocks. Each test changes what is not yet known, and sees which estimates move."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from simulated import START, changed, kiln, numbers, times, wander

import softassay
from softassay.history.write import write_csv

TIME, ROW, HOUR = pl.col("time"), pl.int_range(pl.len()), timedelta(hours=1)
ROWS, SPLIT = 30 * 144, START + timedelta(days=24)


@cache
def plant():
    """FeO follows coke an hour earlier, a three-hourly moisture, and yesterday's ore."""
    rng = np.random.default_rng(0)
    coke, moisture, ore = wander(rng, ROWS), rng.normal(size=ROWS // 18), rng.normal(size=31)
    rows = np.arange(12, ROWS, 12)
    feo = 9 + coke[rows - 6] + 0.5 * moisture[rows // 18] + 0.5 * ore[rows // 144]
    clock = times(ROWS)
    return {
        "fast": pl.DataFrame({"time": clock, "coke": coke, "fan": wander(rng, ROWS)}),
        "slow": pl.DataFrame({"time": clock[::18], "moisture": moisture}),
        "daily": pl.DataFrame({"time": clock[::144], "ore": ore[1:]}),
        "lab": pl.DataFrame({"time": clock.gather(rows), "FeO": feo + rng.normal(0, 0.05, len(rows))}),
    }


def fit(data, **settings):
    return softassay.fit(data, **{"target": "FeO", "lab_delay": "3h", "model": "linear", **settings})


@cache
def fitted():
    return fit([frame.filter(TIME < SPLIT) for frame in plant().values()])


def later(**changes):
    return [frame.filter(frame[:, 0] >= SPLIT) for frame in (plant() | changes).values()]


def bumped(frame, name, when, by=0.4):
    return frame.with_columns(pl.col(name) + by * (frame[:, 0] == when).cast(pl.Float64))


def first_moved(sensor, data, other):
    before, after = sensor.predict(data), sensor.predict(other)
    return before.filter(np.nan_to_num(np.abs(numbers(before) - numbers(after))).max(axis=1) > 1e-9)[
        "time"
    ].min()


def rmse(sensor):
    return sensor.result.targets[0].sensor.rmse


@pytest.mark.parametrize(
    ("table", "name", "wait"),
    [("fast", "coke", 0), ("slow", "moisture", 0), ("daily", "ore", 24), ("lab", "FeO", 3)],
)
def test_each_value_first_counts_when_it_is_known(table, name, wait):
    when = SPLIT + 48 * HOUR
    moved = first_moved(fitted(), later(), later(**{table: bumped(plant()[table], name, when)}))
    assert when + wait * HOUR <= moved <= when + (wait + (name == "coke")) * HOUR
    assert rmse(fitted()) < 0.08


@pytest.mark.parametrize("rows", [1, 31, 200])
def test_stepping_through_several_tables_equals_one_block(rows):
    sensor, end = fitted(), SPLIT + (28 if rows == 1 else 80) * HOUR
    tables = [frame.filter(end > TIME) for frame in later()]
    tables[0] = tables[0].filter(TIME >= SPLIT + 22 * HOUR) if rows == 1 else tables[0]
    edges = [*tables[0]["time"][::rows], end]
    state, parts = sensor.start(), []
    for first, last in zip([SPLIT, *edges[1:]], edges[1:], strict=False):
        news = [frame.filter(TIME.is_between(first, last, "left")) for frame in tables]
        state, estimates = sensor.step(state, news)
        parts.append(estimates)
    whole = sensor.predict(tables)
    assert_allclose(numbers(pl.concat(parts)), numbers(whole), atol=1e-8)
    assert pl.concat(parts)["reason"].equals(whole["reason"])


def test_a_slow_tag_is_held_for_a_bounded_time():
    last = SPLIT + 48 * HOUR
    estimates = fitted().predict(later(slow=plant()["slow"].filter(last >= TIME)))
    lacking = estimates.filter(pl.col("reason").str.contains("missing: moisture"))
    assert last + 3 * HOUR < lacking["time"].min() <= last + 4 * HOUR
    assert "good" not in estimates.filter(lacking["time"].min() <= TIME)["status"]


def test_lags_do_not_reach_across_a_gap():
    stop, restart = SPLIT + 48 * HOUR, SPLIT + 54 * HOUR
    sensor = fit([plant()["fast"], plant()["lab"]], lab_delay=None)
    fast = plant()["fast"].filter(~TIME.is_between(stop, restart, "left"))
    after = sensor.predict(fast).filter(restart <= TIME)
    assert after.equals(sensor.predict(fast.filter(restart <= TIME)))
    assert "too few earlier rows" in after["reason"][0]


def test_one_row_of_readings_is_still_the_row_to_estimate():
    fast, slow, daily, _ = later()
    estimates = fitted().predict([slow, daily, fast[200]])
    assert estimates["time"].to_list() == [fast["time"][200]]
    assert estimates["status"][0] == "uncertain" and "missing" not in estimates["reason"][0]


@pytest.mark.parametrize("stamped", ["start", "end"])
def test_a_shift_composite_is_made_by_its_whole_shift(tmp_path, stamped):
    fast = plant()["fast"]
    lab = fast.group_by_dynamic("time", every="8h", closed="right").agg(FeO=9 + pl.col("coke").mean())[1:-1]
    lab = lab.with_columns(TIME + (8 * HOUR if stamped == "end" else 0 * HOUR), pl.col("FeO").round(2))
    write_csv(lab[:70], tmp_path / "lab.csv")
    sensor = fit([fast, {"path": tmp_path / "lab.csv", "period": "8h", "stamped": stamped}])
    assert rmse(sensor) < 0.01
    when = lab["time"][75]
    wait = 3 + 8 * (stamped == "start")
    assert first_moved(sensor, [fast, lab], [fast, bumped(lab, "FeO", when)]) == when + wait * HOUR


def lab_records(name="FeO", frame=None):
    """Every third sample takes so long that the next two overtake it."""
    frame = plant()["lab"] if frame is None else frame
    waits = pl.duration(hours=pl.when(ROW % 3 == 0).then(7).otherwise(1))
    return frame.select(
        Sampled=TIME, Reported=TIME + waits, Sample=pl.format("S{}", ROW), Analyte=pl.lit(name), Result=name
    )


def test_results_count_from_their_own_report_and_a_retest_from_its():
    lab = lab_records()
    others = list(plant().values())[:3]
    sensor = fit([*others, lab[:280]], lab_delay=None)
    assert rmse(sensor) < 0.08
    for row in (300, 301):
        other = bumped(lab, "Result", lab["Sampled"][row])
        assert first_moved(sensor, later(lab=lab), later(lab=other)) == lab["Reported"][row]
    retest = lab[301].with_columns(pl.col("Reported") + HOUR / 2, pl.col("Result") + 0.4)
    assert first_moved(sensor, later(lab=lab), later(lab=pl.concat([lab, retest]))) == retest["Reported"][0]


def test_training_goes_by_the_retest():
    lab = lab_records()
    wrong = lab[250].with_columns(pl.col("Reported") - HOUR / 2, Result=pl.lit(11.111))
    target = fit([plant()["fast"], pl.concat([lab, wrong])], lab_delay=None).result.targets[0]
    assert target.assays == lab.height and 11.111 not in target.trace.actual
    assert [each.reason.code for each in target.dropped_assays] == ["dropped.assay_retested"]


def test_an_input_from_another_lab_counts_from_its_report():
    feed = lab_records("moisture", plant()["slow"])
    sensor = fit([plant()["fast"], feed, plant()["lab"]], inputs=["coke", "moisture"])
    other = bumped(feed, "Result", feed["Sampled"][211])
    assert first_moved(sensor, [plant()["fast"], feed], [plant()["fast"], other]) == feed["Reported"][211]


def test_a_derived_target_is_reported_with_the_last_of_its_parts():
    lime = lab_records().with_columns(Analyte=pl.lit("CaO"))
    silica = lime.with_columns(
        pl.col("Reported") + 4 * HOUR, Analyte=pl.lit("SiO2"), Result=5 + ROW % 2 / 100
    )
    fast = plant()["fast"]
    sensor = fit([fast, pl.concat([lime[:280], silica[:280]])], target="R", derived={"R": "CaO / SiO2"})
    other = bumped(lime, "Result", lime["Sampled"][301])
    moved = first_moved(sensor, [fast, pl.concat([lime, silica])], [fast, pl.concat([other, silica])])
    assert moved == silica["Reported"][301]


def test_a_held_value_is_one_assay_but_equal_results_in_a_lab_sheet_are_several():
    fast, lab = plant()["fast"], plant()["lab"]
    held = fast.join(lab, on="time", how="left").sort("time").with_columns(pl.col("FeO").forward_fill())
    assert fit(held).result.targets[0].assays == lab.height
    beside_another = fit([held.drop("fan"), fast.drop("coke")])
    assert beside_another.result.targets[0].assays == lab.height and "coke" in beside_another.inputs
    twice = lab.with_columns(pl.col("FeO").gather(ROW // 2 * 2))
    assert fit([fast, twice]).result.targets[0].assays == lab.height


def as_long(*frames):
    return pl.concat(frame.unpivot(index="time", variable_name="Tag", value_name="Value") for frame in frames)


def test_long_and_paired_layouts_give_the_sensor_of_the_wide_one():
    fast, lab = plant()["fast"], plant()["lab"]
    paired = fast.select(TIME.alias("coke Time"), "coke", TIME.alias("fan Time"), "fan")
    paired = paired.rename({"coke": "coke Value", "fan": "fan Value"})
    wide = fit([fast, lab])
    for data in (as_long(fast), paired):
        assert rmse(fit([data, lab])) == pytest.approx(rmse(wide), rel=1e-9)
        assert wide.predict([data, lab]).equals(wide.predict([fast, lab]))


def test_a_daily_tag_in_a_long_file_waits_for_the_end_of_its_day():
    fast, _, daily, lab = plant().values()
    sensor, when = fit([as_long(fast, daily), lab]), SPLIT + 48 * HOUR
    assert (
        first_moved(sensor, as_long(fast, daily), as_long(fast, bumped(daily, "ore", when)))
        == when + 24 * HOUR
    )


@pytest.mark.parametrize("shape", ["long", "two files"])
def test_one_missing_reading_is_never_good(shape):
    def shaped(fast):
        return [as_long(fast).drop_nulls()] if shape == "long" else [fast.drop("coke"), fast.drop("fan")]

    fast, lab = plant()["fast"], plant()["lab"]
    sensor = fit([*shaped(fast), lab])
    for name in sensor.inputs:
        estimates = sensor.predict([*shaped(changed(fast, name, 4000, None)), lab])
        assert estimates["status"][3999] == "good" != estimates["status"][4000]
        assert f"missing: {name}" in estimates["reason"][4000]


def test_monthly_files_with_doubtful_dates_and_a_query_give_the_same_sensor(tmp_path):
    fast, lab = plant()["fast"], plant()["lab"]
    for name, part in (("part-1", fast[:1000]), ("part-2", fast[990:])):
        part.write_csv(tmp_path / f"{name}.csv", datetime_format="%d/%m/%Y %H:%M")
    with closing(sqlite3.connect(tmp_path / "lims.db")) as database, database:
        database.execute("create table lab (time text, FeO real)")
        database.executemany("insert into lab values (?, ?)", lab.with_columns(TIME.cast(pl.String)).rows())
    recipe = 'files = ["part-*.csv", { path = "lims.db", query = "select * from lab" }]'
    (tmp_path / "recipe.toml").write_text(recipe)
    sensor, plain = fit(tmp_path / "recipe.toml"), fit([fast, lab])
    assert rmse(sensor) == pytest.approx(rmse(plain), rel=1e-9)
    estimates = sensor.predict([tmp_path / "lims.db", tmp_path / "part-1.csv"])
    assert_allclose(numbers(estimates), numbers(plain.predict([fast[:1000], lab])), atol=1e-8)


def test_each_new_file_is_read_with_the_options_of_its_kind(tmp_path):
    fast, lab = plant()["fast"], plant()["lab"]
    for name, frame in (("a", changed(fast, "coke", 50, -5.0)), ("b", lab)):
        write_csv(frame, tmp_path / f"{name}.csv")
    sensor = fit([tmp_path / "b.csv", {"path": tmp_path / "a.csv", "missing": ["-5"]}])
    swapped = [
        (tmp_path / "a.csv").rename(tmp_path / "c.csv"),
        (tmp_path / "b.csv").rename(tmp_path / "a.csv"),
    ]
    assert "missing: coke" in sensor.predict(swapped)["reason"][50]


@pytest.mark.parametrize("start", [datetime(2026, 3, 20, tzinfo=UTC), datetime(2026, 10, 15, tzinfo=UTC)])
@pytest.mark.parametrize("timezone", [None, "Europe/Berlin"])
def test_clock_changes_lose_and_duplicate_nothing(start, timezone):
    def local(frame):
        moments = (start + (time - START) for time in frame["time"])
        stamps = [each.astimezone(ZoneInfo("Europe/Berlin")).replace(tzinfo=None) for each in moments]
        return frame.with_columns(time=pl.Series(stamps))

    fast, lab = plant()["fast"], plant()["lab"]
    sensor = fit([local(fast), local(lab)], timezone=timezone)
    assert sensor.result.targets[0].assays == lab.height
    assert sensor.predict(local(fast)).height == ROWS
    if timezone:
        assert rmse(sensor) == pytest.approx(rmse(fit([fast, lab])), rel=1e-9)


def test_events_that_last_are_not_lined_up_by_their_start():
    slow = plant()["slow"].select(start=TIME, end=TIME + HOUR, moisture="moisture")
    with pytest.raises(softassay.InputError, match="lasts until “end”"):
        fit([plant()["fast"], slow, plant()["lab"]])


def test_a_pandas_frame_comes_back_with_a_row_for_each_row():
    frame = kiln(150).insert_column(0, times(150))
    sensor = softassay.fit(frame, target="lime", model="linear")
    given = pd.DataFrame(frame[:30].to_dict(as_series=False)).set_axis(range(100, 130)).iloc[::-1].copy()
    given.loc[110, "time"] = pd.NaT
    given.loc[120] = None
    expected = sensor.predict(frame[:30].filter(~ROW.is_in([10, 20])))["lime_estimate"].reverse()
    for data in (given, given.drop(index=120)):
        estimates = sensor.predict(data)
        assert estimates.index.equals(data.index) and estimates.loc[110, "status"] == "bad"
        assert_allclose(estimates["lime_estimate"].dropna(), expected)
    untimed = softassay.fit(frame.drop("time"), target="lime", model="linear")
    assert untimed.predict(given.drop(columns="time")).loc[120, "status"] == "bad"


def test_a_long_pandas_frame_gets_the_estimate_at_each_row_s_time():
    fast = plant()["fast"]
    sensor = fit([fast, plant()["lab"]])
    estimates = sensor.predict(pd.DataFrame(as_long(fast[:20]).to_dict(as_series=False)))
    assert_allclose(estimates["FeO_estimate"], np.tile(sensor.predict(fast[:20])["FeO_estimate"], 2))


def test_a_file_with_the_newest_heat_first_is_taken_from_the_bottom():
    frame = kiln(150).with_columns(melt=pl.format("7A{}", ROW + 5000))
    forward, backward = (fit(each, target="lime", lab_delay=1) for each in (frame, frame.reverse()))
    assert rmse(backward) == rmse(forward)
    assert backward.predict(frame.reverse()).equals(forward.predict(frame).reverse())


def test_columns_done_side_by_side_give_the_same_numbers(monkeypatch):
    expected = fitted().predict(later())
    monkeypatch.setattr("softassay.signals.side_by_side._CELLS_WORTH_THREADS", 0)
    assert fitted().predict(later()).equals(expected)
