"""The last steps that all layouts share: the account of what was left out, and the `Table`."""

from typing import Any

import polars as pl

from softassay.arrays import Flags
from softassay.errors import InputError
from softassay.history.clock import stamps_of
from softassay.history.names import names_a
from softassay.history.sheet import Sheet, some
from softassay.history.table import Table, Times
from softassay.history.time_columns import FoundTimes, TimeColumn
from softassay.history.values import Values
from softassay.messages import say
from softassay.recipe.sources import ReadOptions


def assemble(sheet: Sheet, columns: dict[str, Values], times: Times | None, **fields: Any) -> Table:
    empty = [name for name, values in columns.items() if not values.series.count()]
    if empty:
        sheet.notes.append(say("reading.empty_columns", count=len(empty), columns=some(empty)))
    kept = [values.series.alias(name) for name, values in columns.items() if values.series.count()]
    # The rows of a plant whose tags are all dead are still rows.
    height = len(sheet.lines) if times is None else len(times.clock)
    return Table(
        sheet.source,
        pl.DataFrame(kept) if kept else pl.DataFrame(height=height),
        times,
        units={
            name: values.unit for name, values in columns.items() if values.unit and values.series.count()
        },
        unused={name: dict(values.unused) for name, values in columns.items() if values.unused},
        notes=tuple(sheet.notes),
        empty_columns=(*empty, *sheet.unread),
        **fields,
    )


def note_untimed(sheet: Sheet, time: TimeColumn, with_values: Flags, without_values: Flags) -> None:
    """Report the rows that have no readable time."""
    cells = sheet.columns[time.place]
    if not time.moments.micros.count():
        raise sheet.fault("reading.not_times", cells, int(cells.filled().argmax()))
    for rows, code in ((with_values, "reading.untimed_rows"), (without_values, "reading.remark_rows")):
        if rows.any():
            sheet.notes.append(say(code, count=int(rows.sum()), lines=some(sheet.lines[rows])))


def reported_column(sheet: Sheet, found: FoundTimes, utc: bool, options: ReadOptions) -> pl.Series | None:
    """When each row's result was reported, in microseconds, if a column tells."""
    for column in found.columns:
        name = sheet.columns[column.place].name
        if found.main and column.place != found.main.place and names_a(name, "reported"):
            stamps = stamps_of(sheet, column, options.timezone)
            if (stamps.dtype == pl.Datetime("us", "UTC")) != utc:
                raise InputError("reading.mixed_zones", source=sheet.source)
            # A result dated without a time of day is known for certain only when that day ends.
            return (stamps.dt.offset_by("1d") if column.dates_only else stamps).to_physical()
    return None


def results_frame(parts: list[pl.DataFrame]) -> pl.DataFrame:
    columns = ("quantity", "value", "sampled", "reported", "final", "sample")
    return pl.concat([part.select(columns) for part in parts]).sort(
        "sampled", "reported", maintain_order=True
    )
