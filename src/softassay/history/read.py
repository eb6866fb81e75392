"""Files, frames and queries in, a `Table` out."""

from pathlib import Path
from typing import Any

import polars as pl

from softassay.history.table import Table, Times
from softassay.recipe.sources import ReadOptions


def read_table(source: Any, options: ReadOptions) -> Table:
    if isinstance(source, Path):
        name = source.name
        if source.suffix == ".parquet":
            frame = pl.read_parquet(source, glob=False)
        else:
            frame = pl.read_csv(source, glob=False, infer_schema_length=None, try_parse_dates=True)
    else:
        name, frame = "the data frame", pl.DataFrame(source)
    frame = frame.with_columns(pl.selectors.numeric().cast(pl.Float64).fill_nan(None))
    for column in frame:
        if column.dtype.is_temporal() and options.time != "none":
            frame = frame.sort(column.name, maintain_order=True)
            stamps = frame[column.name].cast(pl.Datetime("us"))
            times = Times(column.name, stamps, stamps.to_physical().to_numpy())
            return Table(name, frame.drop(column.name), times)
    return Table(name, frame)
