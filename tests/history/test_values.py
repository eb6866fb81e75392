import polars as pl
import pytest


def column(*values, separator="\t"):
    return f"n{separator}x\n" + "".join(f"{i}{separator}{value}\n" for i, value in enumerate(values))


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (["−3.5", "(2.5)", "4.5-", "+1e3"], [-3.5, -2.5, -4.5, 1000]),
        (["１２．５", "1,234.5", "1 234.5"], [12.5, 1234.5, 1234.5]),
        (["1.248,6", "998,2", "1.003", "1\u00a0250,5"], [1248.6, 998.2, 1003, 1250.5]),
        (["12.5", "13.5", "12,5"], [12.5, 13.5, 12.5]),
        (["<0.01", "< 0.5", "≤2", ">100", "3"], [0.005, 0.25, 1, None, 3]),
        (["45%", "47.5 %"], [45, 47.5]),
        (["12 t/h", "13 t/h"], [12, 13]),
        (["TRUE", "false"], [1, 0]),
        (["inf", "NaN", "1e999", "2"], [None, None, None, 2]),
        (["Bad"] * 9 + ["7"], [None] * 9 + [7]),
        (["Frozen"] * 9 + ["7.5"], [None] * 9 + [7.5]),
        (["1", "2", "about 3", "4"], [1, 2, None, 4]),
        (["304", "316L", "304", "316L", "321"], ["304", "316L", "304", "316L", "321"]),
        (["A", "B", "C", "1"], ["A", "B", "C", "1"]),
        (["Run", "Shutdown", "I/O Timeout"], ["Run", "Shutdown", None]),
        (["Co", "CO", "Oxide", "Oxide", "OXIDE"], ["Co", "CO", "Oxide", "Oxide", "Oxide"]),
        (["1-2-3", "4-5-6"], ["1-2-3", "4-5-6"]),
        (["#A", "#B"], ["#A", "#B"]),
    ],
)
def test_cells(read, written, expected):
    assert read(column(*written)).frame["x"].to_list() == expected


def test_unused_cells_are_counted_by_reason(read):
    table = read(
        column("1.5", "2.5", "Bad", "#N/A", "oops", "-9999.0", "skip", ">9", ""), missing=("-9999", "skip")
    )
    reasons = {"status_word": 2, "not_a_number": 1, "declared_missing": 2, "above_limit": 1}
    assert table.unused == {"x": {f"reading.{reason}": count for reason, count in reasons.items()}}


def test_a_dead_tag_is_named(read):
    table = read("a,blank,dead,\n1,,Bad,\n2,,Bad,\n")
    assert (table.frame.columns, table.empty_columns) == (["a"], ("blank", "dead"))


def test_rows_remain_when_every_tag_is_dead(read):
    table = read("Time,a\n2026-03-01 08:00,Bad\n")
    assert (table.frame.shape, table.empty_columns) == ((1, 0), ("a",))


@pytest.mark.parametrize("text", [column("1,234", "2,500"), column("998", "1.250", separator=";")])
def test_an_ambiguous_mark_is_refused(read, refusal, text):
    assert all(part in refusal(text) for part in ("line", "--decimal", "“x”"))
    assert read(text, decimal=".").frame["x"][1] in (2500, 1.25)
    assert read(text, decimal=",").frame["x"][1] in (2.5, 1250)


def test_another_column_settles_the_mark(read, cells):
    assert cells(read("a\tb\n1,234\t0,5\n")) == {"a": [1.234], "b": [0.5]}
    assert cells(read("a\tb\n1,234\t0.5\n")) == {"a": [1234], "b": [0.5]}


def test_codes_are_the_same_text_from_every_format(read, tmp_path):
    frame = pl.DataFrame({"grade": [1.0, 20.0, 2.5], "x": [1, 2, 3]})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_excel(tmp_path / "a.xlsx")
    sources = [
        frame,
        frame.write_csv(),
        "grade;x\n1;1\n20,0;2\n2,50;3\n",
        tmp_path / "a.parquet",
        tmp_path / "a.xlsx",
    ]
    for source in sources:
        assert read(source, text_columns=("grade", "absent")).frame["grade"].to_list() == ["1", "20", "2.5"]
