"""Tables whose columns already have types: Parquet files, Polars and pandas frames, query results."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from softassay.errors import InputError
from softassay.history.limits import check_size
from softassay.history.matching import folded
from softassay.history.names import Role, names_a, stem, tidy, unit_in
from softassay.history.quality import is_quality_name
from softassay.history.sheet import Column, Sheet, trimmed
from softassay.messages import say

PIECE_CELLS = 4_000_000
_FEWEST_TO_SKIP = 40
_PARTS_OF_TIME: tuple[Role, ...] = ("time", "stamp", "clock", "year", "month", "day", "minute", "shift")
_FRAME = "the data frame"
_NO_NAME = re.compile(r"__index_level_\d+__|Unnamed: \d+")


def parquet_sheets(path: Path, whole: bool, unwanted: Collection[str] = ()) -> Iterator[Sheet]:
    """The whole file as one sheet, or stretches of its rows. `unwanted` are among its `plain_tags`."""
    with _parquet(path) as (scan, rows):
        labels = scan.collect_schema().names()
        wanted = [label for label in labels if tidy(label) not in unwanted]
        unread = tuple(tidy(label) for label in labels if label not in wanted)
        length = max(rows if whole else PIECE_CELLS // max(len(wanted), 1), 1)
        check_size(path.name, min(rows, length), len(wanted))
        scan = scan.select(pl.nth([labels.index(label) for label in wanted])) if unread else scan
        for first in range(0, max(rows, 1), length):
            sheet = typed_sheet(
                path.name, ((each.name, each) for each in scan.slice(first, length).collect())
            )
            sheet.lines, sheet.unread = sheet.lines + first, unread
            sheet.share_read = int(sheet.lines[-1]) / rows
            yield sheet


def plain_tags(path: Path) -> tuple[list[str], int]:
    """The columns of a Parquet file without which the others still mean the same, and its rows."""
    with _parquet(path) as (scan, rows):
        schema = scan.collect_schema()
    names, kinds = [tidy(label) for label in schema], schema.dtypes()
    if len(names) < _FEWEST_TO_SKIP or sum(kind.is_numeric() for kind in kinds) < 0.6 * len(names):
        return [], rows  # It may be a long table, or one with times for each tag.
    qualities = [place for place, name in enumerate(names) if is_quality_name(name)]
    judged = {*(stem(names[place]) for place in qualities), *(names[place - 1] for place in qualities)}
    counts = Counter(map(folded, names))
    return [
        name
        for name, kind in zip(names[1:], kinds[1:], strict=True)
        if kind.is_numeric() and name and counts[folded(name)] == 1 and not {name, stem(name)} & judged
        if not (
            is_quality_name(name) or names_a(name, *_PARTS_OF_TIME) or name.startswith(("__", "Unnamed: "))
        )
    ], rows


@contextmanager
def _parquet(path: Path) -> Iterator[tuple[pl.LazyFrame, int]]:
    try:
        scan = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        yield scan, scan.select(pl.len()).collect().item()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise InputError("reading.damaged_parquet", source=path.name, cause=cause) from error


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
