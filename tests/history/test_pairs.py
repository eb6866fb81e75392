"""Each tag keeps its own times, whichever way round its pair stands and whatever is written above it."""

import pytest

TIMES_FIRST = "2026-03-14 08:00,1.5,2026-03-14 08:30,7.5\n2026-03-14 09:00,2.5,2026-03-14 09:30,8.5\n"
VALUES_FIRST = "1.5,2026-03-14 08:00,7.5,2026-03-14 08:30\n2.5,2026-03-14 09:00,8.5,2026-03-14 09:30\n"


@pytest.mark.parametrize(
    "text",
    [
        "Feed,Time,Air,Time\n" + VALUES_FIRST,
        "Feed Value,Feed Time,Air Value,Air Time\n" + VALUES_FIRST,
        "Feed,,Air,\nValue,Time,Value,Time\n" + VALUES_FIRST,
        "Kiln,,Cooler,\nFeed,Time,Air,Time\n" + VALUES_FIRST,
        "Feed,,Air,\nTime,Value,Time,Value\n" + TIMES_FIRST,
        "Kiln,,Cooler,\nTime,Feed,Time,Air\n" + TIMES_FIRST,
        "Kiln,Kiln,Cooler,Cooler\nTime,Feed,Time,Air\n" + TIMES_FIRST,
        "Kiln,,,\nTime,Feed,Time,Air\n" + TIMES_FIRST,
        "窑,,冷却机,\n时间,Feed,时间,Air\n" + TIMES_FIRST,
        "Kiln,,,\nFeed,,Air,\nTime,Value,Time,Value\n" + TIMES_FIRST,
        "Kiln,,Cooler,\nFeed Time,Feed Value,Air Time,Air Value\n" + TIMES_FIRST,
    ],
)
def test_each_tag_keeps_its_own_times(read, text):
    table = read(text)
    assert [name.split()[-1] for name in table.frame.columns] == ["Feed", "Air"]
    assert table.frame.rows() == [(1.5, None), (None, 7.5), (2.5, None), (None, 8.5)]


def test_a_log_that_ends_with_a_time_is_not_paired(read):
    assert read("Heat,Start,Power,End\n" + VALUES_FIRST).layout == "wide"
