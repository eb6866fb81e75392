from datetime import datetime

import numpy as np
import pytest


def timed(*times, name="Time"):
    return f"{name};x\n" + "".join(f"{time};{i}\n" for i, time in enumerate(times))


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-14T15:30:00", "2026/3/14 15:30", "14/03/2026 15:30", "3/14/2026 3:30:00 PM",
        "14.03.2026 15:30", "14-MAR-26 15:30:00.0", "Mar 14, 2026 3:30 pm", "Saturday, 14 March 2026 15:30",
        "14. März 2026 15:30", "14 марта 2026 г. 15:30", "2026年3月14日 下午3:30:00",
        "2026年03月14日15时30分",
        "２０２６/３/１４ １５：３０", "20260314153000", "20260314T1530", "202603141530", "46095.6458333333",
        "46095,64583", "2026-03-14 15:30:00.0000000", "2026-03-14 15:30:00:000", "14/03/26 15:30",
    ],
)  # fmt: skip
def test_spellings(read, stamps, written):
    table = read(timed(written))
    assert stamps(table) == ["2026-03-14 15:30"]
    assert table.times.stamps.dtype.time_zone is None


@pytest.mark.parametrize(
    "written",
    [
        "2026-03-14T15:30:00Z",
        "2026-03-14 23:30:00+08",
        "2026-03-14 10:00 -0530",
        "1773502200",
        "1773502200000",
    ],
)
def test_offsets_and_epochs_become_utc(read, stamps, written):
    table = read(timed(written))
    assert (stamps(table), table.times.stamps.dtype.time_zone) == (["2026-03-14 15:30"], "UTC")


@pytest.mark.parametrize("name", ["Flow", "Heat", "Run time", "Time (s)", "炉号", "冶炼时间"])
def test_numbers_are_not_taken_for_dates(read, name):
    assert read(timed(46095, 46096, name=name)).times is None


@pytest.mark.parametrize("name", ["Counter", "Heat"])
def test_numbers_are_not_taken_for_epochs(read, name):
    assert read(timed(1773502200, 1773502260, name=name)).times is None


def test_elapsed_time_is_an_ordinary_column(read, refusal):
    assert read(timed(0, 30, 60)).frame.columns == ["Time", "x"]
    assert "--time none" in refusal(timed(0, 30, 60), time="Time")


def test_the_order_of_day_and_month(read, refusal, stamps):
    text = timed("04/03/2026", "05/03/2026")
    assert all(part in refusal(text) for part in ("line 2", "04/03/2026", "--day-first"))
    assert stamps(read(text, date_order="month-first")) == ["2026-04-03 00:00", "2026-05-03 00:00"]
    settled = read(timed("04/03/2026", "13/03/2026"))
    assert (stamps(settled)[0], settled.date_order, settled.times.dates_only) == (
        "2026-03-04 00:00",
        "day-first",
        True,
    )
    assert "other way round" in refusal(timed("13/03/2026", "03/14/2026"))
    assert "not a month-first date" in refusal(timed("13/03/2026"), date_order="month-first")
    assert stamps(read(timed("26/03/07", "26/03/08"))) == ["2026-03-07 00:00", "2026-03-08 00:00"]


def test_a_date_written_once_and_times_apart(read, stamps):
    table = read("Date,Time,x\n2026-03-09,14:00,1\n,22:00,2\n,6:00,3\n2026-03-10,14:00,4\n,24:00,5\n")
    days = ["03-09 14:00", "03-09 22:00", "03-10 06:00", "03-10 14:00", "03-11 00:00"]
    assert (stamps(table), table.frame.columns) == ([f"2026-{day}" for day in days], ["x"])


@pytest.mark.parametrize(
    "text",
    [
        "Year,Month,Day,Hour,Minute,x\n2026,3,14,15,30,1\n",
        "Date,Time,x\n2026-03-14,1530,1\n",
        "日期,时间,x\n2026-03-14,14:30-15:30,1\n",
        "x,Tap time,Date\n1,3:30 PM,14.03.2026\n",
    ],
)
def test_a_time_in_several_columns(read, stamps, text):
    table = read(text)
    assert (stamps(table), table.frame.columns) == (["2026-03-14 15:30"], ["x"])


def test_a_duration_is_not_a_time_of_day(read):
    assert read("Date,Blow time,x\n2026-03-01,15:30,1\n2026-03-01,42:10,2\n").frame.shape == (2, 2)


def test_a_date_in_the_title(read, stamps):
    table = read("生产日报 2026年3月9日\n时间,风量\n20:00,1\n22:00,2\n0:00,3\n")
    assert stamps(table) == ["2026-03-09 20:00", "2026-03-09 22:00", "2026-03-10 00:00"]


def test_a_date_for_several_shifts(read, stamps):
    table = read("日期,班次,x\n2026-03-09,白班,1\n,夜班,2\n2026-03-10,白班,3\n,夜班,4\n")
    assert stamps(table) == ["2026-03-09 00:00"] * 2 + ["2026-03-10 00:00"] * 2


def test_equal_times_keep_their_rows_and_order(read):
    table = read(timed("2026-03-02", "2026-03-01", "2026-03-02", "2026-03-01"))
    assert table.frame["x"].to_list() == table.file_rows.tolist() == [1, 3, 0, 2]


def test_rows_without_a_time_are_reported(read, noted):
    table = read(
        timed("soon", "2026-03-01 08:00", "", "2026-02-30 09:00", "2026-03-01 10:00", "2026-03-01 11:00")
    )
    assert (table.frame["x"].to_list(), table.untimed_rows) == ([1, 4, 5], (0, 2, 3))
    assert noted(table)["untimed_rows"] == {"count": 3, "lines": [2, 4, 5]}


def test_choosing_the_time_column(read, refusal):
    text = "key,End,Start,kW\n1,2026-03-01 08:10,2026-03-01 08:00,5\n"
    assert (read(text).times.name, read(text).frame["End"][0]) == ("Start", datetime(2026, 3, 1, 8, 10))
    assert read(text, time="end").times.name == "End"
    assert "Did you mean “Start”" in refusal(text, time="Strat")
    untimed = read(timed("04/03/2026", "03/03/2026"), time="none")
    assert (untimed.times, untimed.frame["x"].to_list()) == (None, [0, 1])


AUTUMN = [f"2026-10-25 {time}" for time in ("01:30", "02:00", "02:30", "02:00", "02:30", "03:00")]


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("direction", [1, -1])
def test_the_hour_that_autumn_repeats(read, direction, zone):
    table = read(timed(*AUTUMN[::direction]), timezone=zone)
    assert table.frame["x"].to_list() == list(range(6))[::direction]
    steps = np.diff(table.times.clock)
    assert (steps == 1800e6).all() if zone else (steps > 0).all()


def test_a_long_table_keeps_both_passes_of_that_hour(read, cells):
    rows = [f"{tag},{time},{i}\n" for i, time in enumerate(AUTUMN) for tag in "AB"]
    assert cells(read("Tag,Time,Value\n" + "".join(rows))) == {tag: list(range(6)) for tag in "AB"}


def test_zones_that_do_not_fit(read, refusal, stamps):
    assert "never happened" in refusal(timed("2026-03-29 02:30"), timezone="Europe/Berlin")
    assert "no time zone" in refusal(timed("2026-03-29"), timezone="Mars/Olympus")
    mixed = timed("2026-03-01 00:00Z", "2026-03-01 09:00")
    assert "--timezone" in refusal(mixed)
    assert stamps(read(mixed, timezone="Asia/Shanghai")) == ["2026-03-01 00:00", "2026-03-01 01:00"]
    assert stamps(read(timed("2026-03-01 09:00", name="Time (UTC)"), timezone="Asia/Shanghai")) == [
        "2026-03-01 09:00"
    ]
