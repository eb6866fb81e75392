"""The one writer of CSV files."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from softassay.files import replacing
from softassay.history.names import distinct
from softassay.history.table import Table

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_NEGATIVE_NUMBER = r"^-[0-9]+(\.[0-9]+)?$"


def tidy_frame(table: Table) -> pl.DataFrame:
    """The table as it was understood, with any times first under the name `time`."""
    if table.times is None:
        return table.frame
    names = distinct(["time", *table.frame.columns])
    columns = [table.times.stamps, *table.frame.get_columns()]
    tidy = pl.DataFrame([column.alias(name) for column, name in zip(columns, names, strict=True)])
    clock = table.times.clock
    if table.times.dates_only or not (clock[1:] == clock[:-1]).any():
        return tidy
    # A row that the export repeats, time and all, is shown once.
    return tidy.filter(
        pl.DataFrame({"clock": clock, "cells": tidy.hash_rows()}).to_struct().is_first_distinct()
    )


def write_csv(frames: pl.DataFrame | Iterable[pl.DataFrame], path: Path) -> None:
    """Write UTF-8 with a byte-order mark, without which Excel shows Chinese as nonsense."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        for place, frame in enumerate([frames] if isinstance(frames, pl.DataFrame) else frames):
            names = distinct([_inert(name) for name in frame.columns])
            shown = [_shown(column).alias(name) for column, name in zip(frame, names, strict=True)]
            pl.DataFrame(shown).write_csv(file, include_bom=not place, include_header=not place)


def iso_text(stamps: pl.Series) -> pl.Series:
    """ISO 8601, with Z or the offset if the zone is known, and fractions of a second only if any."""
    if isinstance(stamps.dtype, pl.Datetime) and stamps.dtype.time_zone:
        return stamps.dt.to_string(
            "%Y-%m-%dT%H:%M:%S%.f" + ("Z" if stamps.dtype.time_zone == "UTC" else "%:z")
        )
    return stamps.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")


def _inert(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return (
        f"'{text}" if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text
    )


def _shown(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime):
        return iso_text(column)
    if column.dtype in (pl.String, pl.Categorical, pl.Enum):
        text = column.cast(pl.String)
        return text.zip_with(text.str.contains(_NEGATIVE_NUMBER), text.str.replace(_FORMULA, "'${1}"))
    if column.dtype.is_float():
        return column.fill_nan(None)
    return column
