"""Tables whose columns already have types: Parquet files, Polars and pandas frames, query results."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from softassay.errors import InputError
from softassay.history.limits import check_size
from softassay.history.names import tidy, unit_in
from softassay.history.sheet import Column, Sheet, trimmed
from softassay.messages import say

_FRAME = "the data frame"
_NO_NAME = re.compile(r"__index_level_\d+__|Unnamed: \d+")


def read_parquet(path: Path) -> Sheet:
    try:
        scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        check_size(path.name, scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError("reading.damaged_parquet", source=path.name, cause=cause) from error
    return typed_sheet(path.name, ((column.name, column) for column in frame))


def read_frame(frame: Any) -> Sheet:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        return typed_sheet(_FRAME, ((column.name, column) for column in frame))
    if not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError("reading.not_a_table", kind=type(frame).__name__)
    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    named = [
        (level.name, level.to_series()) for level in levels if level.name or level.dtype.kind not in "iuf"
    ]
    return typed_sheet(
        _FRAME, ((_label(name), _from_pandas(values)) for name, values in [*named, *frame.items()])
    )


def typed_sheet(source: str, named: Iterable[tuple[str, pl.Series]]) -> Sheet:
    columns, notes = [], []
    for label, values in named:
        name = "" if _NO_NAME.fullmatch(label) else tidy(label)
        if label.startswith("__index_level_") and values.dtype.is_integer():
            continue  # The row numbers that pandas saves.
        if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Object):
            notes.append(say("reading.unusable_type", column=name))
        else:
            columns.append(Column(name, _plain(values.alias("")), unit_in(name)))
    if not columns or not len(columns[0].values):
        raise InputError("reading.no_rows", source=source)
    check_size(source, len(columns[0].values), len(columns))
    return Sheet(source, columns, np.arange(len(columns[0].values)) + 1, notes)


def _plain(values: pl.Series) -> pl.Series:
    dtype = values.dtype
    if isinstance(dtype, pl.Datetime):
        stamps = values.dt.cast_time_unit("us")
        return stamps.dt.convert_time_zone("UTC") if dtype.time_zone else stamps
    if dtype == pl.Date:
        return values.cast(pl.Datetime("us"))
    if dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    if dtype.is_numeric():
        numbers = values.cast(pl.Float64)
        # A float would round a long serial number.
        if not (dtype.is_integer() and (numbers.abs() > 2.0**53).any()):
            return numbers
    return trimmed(values.cast(pl.String))


def _label(name: Any) -> str:
    parts = name if isinstance(name, tuple) else (name,)
    return " ".join(str(part) for part in parts if part is not None and not str(part).startswith("Unnamed: "))


def _from_pandas(values: Any) -> pl.Series:
    """Through NumPy, since Polars' own conversion needs pyarrow."""
    kind = values.dtype.kind
    if kind == "M":
        zone = "UTC" if values.dt.tz is not None else None
        naive = values.dt.tz_convert("UTC").dt.tz_localize(None) if zone else values
        return pl.Series(naive.to_numpy(dtype="datetime64[us]")).dt.replace_time_zone(zone)
    if kind == "m":
        values, kind = values.dt.total_seconds(), "f"
    if kind in "iu" and not values.hasnans:
        return pl.Series(values.to_numpy(dtype=f"{kind}8"))
    if kind in "iuf":
        return pl.Series(values.to_numpy(dtype=np.float64, na_value=np.nan), nan_to_null=True)
    cells = zip(values.tolist(), values.isna().tolist(), strict=True)
    return pl.Series([None if absent else str(cell) for cell, absent in cells], dtype=pl.String)
