"""Tables without times that list the newest heat or sample first."""

from dataclasses import replace

import numpy as np
import polars as pl

from softassay.history.matching import find_name
from softassay.history.names import names_a
from softassay.history.table import Table
from softassay.messages import say

_FEWEST = 20


def serial_column(table: Table, key: str | None) -> str | None:
    """A column that numbers the heats or samples, up or down. A mere countdown is not one."""
    for series in table.frame.head(5000) if table.times is None and table.frame.height >= _FEWEST else ():
        is_key = bool(key and find_name(key, [series.name]))
        if series.dtype == pl.String or is_key or names_a(series.name, "sample", "batch"):
            distinct = is_key or series.n_unique() >= 0.9 * len(series)
            if distinct and abs(_trend(series)) >= 0.8:
                return series.name
    return None


def oldest_first(table: Table, serial: str | None) -> Table:
    """Otherwise a later heat's result would serve an earlier one's estimate."""
    spelt = serial and find_name(serial, table.frame.columns)
    if table.times or not spelt or _trend(table.frame[spelt]) > -0.5:
        return table
    notes = (*table.notes, say("signals.newest_first", name=spelt))
    rows = np.arange(table.frame.height)[::-1]
    return replace(table, frame=table.frame.reverse(), file_rows=rows, notes=notes)


def _trend(series: pl.Series) -> float:
    """From -1 if the number in it always falls to 1 if it always rises."""
    given = series.count()
    if series.dtype == pl.String:
        # A time of day, or a label with one, starts again and again.
        series = series.filter(~series.str.contains(":")).str.replace_all(r"\D", "")
    numbers = series.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    steps = np.sign(np.diff(numbers))
    return float(steps.sum() / max(np.abs(steps).sum(), 1)) if 2 * len(numbers) > given else 0.0
