from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl


def test_polars_types(read, cells, noted):
    frame = pl.DataFrame(
        {
            "day": [date(2026, 3, 2), date(2026, 3, 1)],
            " x ": [float("inf"), 1.5],
            "on": [True, False],
            "price": [Decimal("1.25"), None],
            "blow": [timedelta(minutes=1), timedelta(minutes=2)],
            "ore": pl.Series(["a", "b"], dtype=pl.Categorical),
            "spectrum": [[1], [2]],
        }
    )
    before = frame.clone()
    table = read(frame)
    assert cells(table) == {
        "x": [1.5, None],
        "on": [0, 1],
        "price": [None, 1.25],
        "blow": [120, 60],
        "ore": ["b", "a"],
    }
    assert table.times.dates_only
    assert noted(table)["unusable_type"] == {"column": "spectrum"}
    assert frame.equals(before)


def test_a_row_of_nulls_is_still_a_row(read):
    assert read(pl.DataFrame({"x": [1.0, None, 2.0]})).frame.height == 3


def test_pandas_with_a_time_index(read, cells, stamps):
    index = pd.date_range("2026-03-01 08:00", periods=2, freq="h", tz="Asia/Shanghai")
    columns = {
        "x": [1.5, np.nan],
        7: pd.array([1, None], dtype="Int64"),
        "mixed": [2.5, "Bad"],
        "ore": ["a", None],
    }
    table = read(pd.DataFrame(columns, index=index))
    assert stamps(table) == ["2026-03-01 00:00", "2026-03-01 01:00"]
    assert cells(table) == {"x": [1.5, None], "7": [1, None], "mixed": [2.5, None], "ore": ["a", None]}


def test_parquet(read, refusal, cells, tmp_path):
    path = tmp_path / "a [1].parquet"
    pl.DataFrame({"x": [1, 2], "__index_level_0__": [9, 4]}).write_parquet(path)
    assert cells(read(path)) == {"x": [1, 2]}
    assert "damaged" in refusal(path.read_bytes()[:-20], name="half.parquet")


def test_what_is_not_a_table(refusal):
    assert "not a table" in refusal([1, 2])
    assert "no rows" in refusal(pl.DataFrame({"x": []}))
