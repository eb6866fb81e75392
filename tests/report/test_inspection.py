import numpy as np
import polars as pl
from report import examples

from softassay.history.describe import describe
from softassay.history.table import Table, Times
from softassay.report import write_inspection
from softassay.report.charts.trends import trend

MINUTE = 60_000_000


def table(columns, minutes=None, **details):
    if minutes is None:
        return Table("plant.csv", pl.DataFrame(columns), **details)
    clock = examples.NEW_YEAR_2026 + MINUTE * np.asarray(minutes)
    times = Times("Time", pl.Series(clock).cast(pl.Datetime("us")), clock)
    return Table("plant.csv", pl.DataFrame(columns), times, **details)


def inspected(folder, *tables, **options):
    write_inspection(tables, [describe(each) for each in tables], folder / "page.html", **options)
    return folder / "page.html"


def test_a_sparse_lab_column_is_one_line_but_a_dead_stretch_breaks_a_tag():
    rows = np.arange(100)
    lab = [float(row) if row % 20 == 0 else None for row in rows]
    tag = [None if 30 <= row < 60 else 1.0 for row in rows]
    plant = table({"lab": lab, "tag": tag}, rows)
    assert trend(plant, "lab")["data"][0]["y"] == [0, 20, 40, 60, 80, None]
    assert trend(plant, "tag")["data"][0]["y"] == [1] * 30 + [None] + [1] * 40 + [None]
    assert trend(plant, "lab")["layout"]["xaxis"] == trend(plant, "tag")["layout"]["xaxis"]


def test_a_few_categories_are_drawn_and_a_column_of_names_is_not():
    plant = table({"pile": list("BABBABBA"), "heat": list("12345678")})
    chart = trend(plant, "pile")
    assert [chart["layout"]["yaxis"]["ticktext"][int(y)] for y in chart["data"][0]["y"]] == list("BABBABBA")
    assert trend(plant, "heat") is None


def test_the_page_tells_columns_gaps_and_delays(tmp_path, visit):
    name = "</script><b>温度</b>"
    plant = table(
        {name: [1.5, None, 2.5, 4.0, 4.0], "<i>pile</i>": ["<b>A</b>", "B", "B", "B", "B"]},
        [0, 1, 2, 3, 183],
        units={name: "°C"},
        unused={name: {"report.none": 1}},
        empty_columns=("dead",),
    )
    opened = visit(inspected(tmp_path, plant, table({"x": [1.0]}), influences={name: examples.influences()}))
    opened.scroll_through()
    text = " ".join(opened.page.locator("main").inner_text().split())
    assert f"{name} (°C) Numbers 1.5 to 4 Average 3.000 Values 4 Sampling Every 2 min Not used 1 ×" in text
    assert "3 h 2026-01-01 00:03:00 2026-01-01 03:03:00" in text
    assert "dead Values 0, and 5 blank This column has no usable value." in text
    assert f"For {name}" in text
    assert opened.page.locator(".chart").nth(1).locator("g.ytick").all_text_contents() == ["<b>A</b>", "B"]
    assert (opened.drawn(), opened.faults) == (4, [])


def test_many_long_tags_give_a_bounded_page_that_draws_only_what_is_in_view(tmp_path, visit, rng):
    values = rng.normal(size=20_000)
    values[12_345] = 99
    path = inspected(tmp_path, table({f"tag {n}": values for n in range(200)}, np.arange(20_000)))
    assert path.stat().st_size < 11_000_000

    opened = visit(path)
    assert opened.drawn() < 12
    last = opened.page.locator(".chart").last
    last.scroll_into_view_if_needed()
    last.locator(".main-svg").first.wait_for()
    assert last.evaluate("box => Math.max(...box.data[0].y)") == 99
    assert opened.faults == []
