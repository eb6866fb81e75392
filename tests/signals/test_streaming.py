"""A large file is estimated piece by piece, with the same result as if it were read whole."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from simulated import changed, kiln, times
from typer.testing import CliRunner

import softassay
from softassay.cli import app
from softassay.history import delimited, frames
from softassay.signals import pieces

ROWS = 1500
QUICK = {"target": "lime", "model": "linear", "effort": "quick"}


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(delimited, "HEAD_BYTES", 4096)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 8192)
    monkeypatch.setattr(frames, "PIECE_CELLS", 1000)
    monkeypatch.setattr(pieces, "FEWEST_BYTES", 0)


def plant(seed):
    frame = kiln(ROWS, seed, drift=0.02).with_columns(pl.col(pl.Float64).round(3))
    return frame.insert_column(0, times(ROWS) + timedelta(days=20 * seed))


@pytest.fixture(scope="module")
def sensor():
    return softassay.fit(plant(0)[:400], lab_delay="30min", **QUICK)


def streamed(sensor, files, **options):
    """How many pieces it took, having checked them against one reading of the whole."""
    parts = sensor.stream(files, list, **options)
    assert_frame_equal(
        pl.concat(parts), sensor.step(sensor.start(), files, **options)[1], abs_tol=1e-9, rel_tol=0
    )
    return len(parts)


def test_an_untidy_export(sensor):
    frame = changed(changed(plant(1), "fuel", range(500, 900), None), "time", [700, 701], None)
    lines = frame.write_csv(separator=";", decimal_comma=True, datetime_format="%d.%m.%Y %H:%M").splitlines()
    lines[1000:1000] = ["", lines[0]]
    lines[1200] = lines[1200].replace(lines[1200].split(";")[2], "I/O Timeout")
    Path("new.csv").write_bytes("\r\n".join(["回转窑报表", *lines, "合计;1", ""]).encode("gbk"))
    assert streamed(sensor, "new.csv", date_order="day-first") > 4


def test_monthly_files_of_either_format(sensor):
    plant(1)[:700].write_parquet("b.parquet")
    plant(1)[700:].write_csv("a.csv")
    assert streamed(sensor, ["b.parquet", "a.csv"]) > 6
    assert streamed(sensor, ["a.csv", "b.parquet"]) == 1


@pytest.mark.parametrize("stamp", ["sampled", "reported"])
def test_a_lab_file_and_a_slow_table_beside_wide_readings(stamp, rng):
    def write(frame):
        spare = (pl.Series(f"spare {index}", rng.normal(size=ROWS)) for index in range(45))
        frame.drop("lime", "feed").with_columns(spare).write_parquet("tags.parquet")
        frame.select("time", "feed")[::3].write_csv("slow.csv")
        frame.select(pl.col("time") + timedelta(minutes=3), "lime")[::7].write_csv("lab.csv")

    files = ["lab.csv", "tags.parquet", "slow.csv"]
    write(plant(0))
    fitted = softassay.fit(files, lab_delay="2h", lab_stamp=stamp, inputs=["fuel", "feed", "ore"], **QUICK)
    write(plant(1))
    assert streamed(fitted, files) > 3


def test_rows_without_times_keep_their_places():
    fitted = softassay.fit(kiln(200), lab_delay=3, **QUICK)
    lines = plant(1).drop("time").write_csv().splitlines()
    lines[900:900] = [",,,,"]
    Path("new.csv").write_text("\n".join([*lines, ""]))
    assert streamed(fitted, "new.csv") > 3


@pytest.mark.parametrize("order", [np.r_[:1400, 10, 1400:ROWS], np.r_[700:ROWS, :700], np.r_[:ROWS][::-1]])
def test_rows_out_of_order_are_read_whole(sensor, order):
    plant(1)[order.tolist()].write_csv("new.csv")
    assert streamed(sensor, "new.csv") == 1


def test_the_command_counts_and_writes_once_even_if_it_must_start_again(sensor, monkeypatch):
    def written(file):
        ran = CliRunner().invoke(app, ["predict", "kiln.sensor", file, "-o", "out.csv", "--json"])
        return json.loads(ran.stdout), pl.read_csv("out.csv").with_columns(pl.col(pl.Float64).round(6)).rows()

    sensor.save("kiln.sensor")
    plant(1).write_csv("in-order.csv")
    plant(1)[[*range(1400), 10]].write_csv("late-row.csv")
    in_pieces = [written("in-order.csv"), written("late-row.csv")]
    monkeypatch.setattr(pieces, "FEWEST_BYTES", 2**40)
    assert in_pieces == [written("in-order.csv"), written("late-row.csv")]


def test_a_long_tail_of_blank_rows(sensor):
    Path("new.csv").write_text(plant(1).write_csv() + ",,,,,\n" * 6000)
    streamed(sensor, "new.csv")
    assert sensor.predict("new.csv").height == ROWS


def test_dates_that_stand_only_on_the_first_row_of_each_day(sensor):
    day = pl.col("time").dt.to_string("%Y-%m-%d")
    stamps = {
        "date": pl.when(day.is_first_distinct()).then(day),
        "time": pl.col("time").dt.to_string("%H:%M"),
    }
    plant(1).select(**stamps).hstack(plant(1).drop("time")).write_csv("new.csv")
    streamed(sensor, "new.csv")
    assert sensor.predict("new.csv")["time"].equals(plant(1)["time"])


@pytest.mark.parametrize(
    ("good", "bad", "rows", "in_pieces"),
    [(192, 0, 600, False), (192, 0, 20, True), ("Good", "Bad", 600, True)],
)
def test_a_tag_of_bad_quality_is_not_used_however_long_that_lasts(sensor, good, bad, rows, in_pieces):
    quality = pl.Series("fuel quality", [good] * 500 + [bad] * rows + [good] * (ROWS - 500 - rows))
    plant(1).with_columns(quality).write_csv("new.csv")
    assert (streamed(sensor, "new.csv") > 1) == in_pieces
    without = changed(plant(1), "fuel", range(500, 500 + rows), None)
    assert_frame_equal(sensor.predict("new.csv"), sensor.predict(without))


def test_remarks_of_several_lines(sensor):
    plant(1).with_columns(remark=pl.lit('checked,\n6" pipe\nok')).write_csv("new.csv")
    assert streamed(sensor, "new.csv") > 4


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("first", [0, 80, 160])
def test_a_clock_change_anywhere_in_a_piece(sensor, zone, first):
    start = datetime(2025, 10, 25, 19, tzinfo=UTC) - timedelta(minutes=first)
    utc = pl.Series("time", [start + timedelta(minutes=row) for row in range(900)])
    local = utc.dt.convert_time_zone("Europe/Berlin").dt.replace_time_zone(None)
    plant(1)[:900].with_columns(local).write_csv("new.csv")
    streamed(sensor, "new.csv", **({"timezone": zone} if zone else {}))
