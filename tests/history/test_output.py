import json
from dataclasses import asdict
from datetime import UTC, datetime

import polars as pl

from softassay.history.describe import Gap, describe
from softassay.history.write import tidy_frame, write_csv


def test_csv_is_safe_and_plain(tmp_path):
    times = [datetime(2026, 3, 1, 8, tzinfo=UTC), datetime(2026, 3, 1, 8, 0, 0, 250_000, tzinfo=UTC)]
    frame = pl.DataFrame({"time": times, "=1+1": [-1.5, float("nan")], "矿": ["@cmd", "-3"]})
    write_csv(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text(encoding="utf-8") == (
        "\ufefftime,'=1+1,矿\n2026-03-01T08:00:00Z,-1.5,'@cmd\n2026-03-01T08:00:00.250Z,,-3\n"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]


def test_a_tidy_table_reads_back_the_same(read, tmp_path):
    table = read("x;Zeit;-10mm;ore\n1,5;14.03.2026 08:00;2;+fine\n2,5;14.03.2026 09:00;3;lump\n")
    assert tidy_frame(table).columns == ["time", "x", "-10mm", "ore"]
    write_csv(tidy_frame(table), tmp_path / "tidy.csv")
    assert tidy_frame(read(tmp_path / "tidy.csv")).equals(tidy_frame(table))


def test_a_repeated_row_is_shown_once(read):
    table = read("Time,x\n" + "".join(f"2026-03-01 08:00,{x}\n" for x in (1, 1, 2)))
    assert (table.frame.height, tidy_frame(table)["x"].to_list()) == (3, [1, 2])


def test_summary(read):
    rows = ["00:00,1,8,a,", "00:01,Bad,,a,", "00:02,3,9,b,", "00:03,5,,a,", "02:03,3,,a,"]
    summary = describe(read("Time,x (t/h),lab,ore,dead\n" + "".join(f"2026-03-01 {row}\n" for row in rows)))
    assert (summary.rows, summary.start, summary.step_seconds) == (5, "2026-03-01T00:00:00", 60)
    assert summary.gaps == (Gap("2026-03-01T00:03:00", "2026-03-01T02:03:00", 7200),)
    x, lab, ore, dead = summary.columns
    assert (x.kind, x.unit, x.count, x.blank, x.minimum, x.maximum, x.mean) == (
        "number",
        "t/h",
        4,
        0,
        1,
        5,
        3,
    )
    assert [(each.reason.code, each.count) for each in x.unused] == [("reading.status_word", 1)]
    assert (lab.step_seconds, lab.blank, ore.categories, dead.kind) == (120, 3, ("a", "b"), "empty")
    json.dumps(asdict(summary), allow_nan=False)
