"""What a table holds, in figures that can be shown or written as JSON."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.history.dates import SECOND
from softassay.history.table import Table, Times
from softassay.history.write import iso_text
from softassay.messages import Message, say

_GAP_STEPS = 5
_LISTED = 10


@dataclass(frozen=True)
class Gap:
    start: str
    end: str
    seconds: float


@dataclass(frozen=True)
class Unused:
    reason: Message
    count: int


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Literal["number", "category", "time", "empty"]
    unit: str | None
    count: int
    """Usable cells."""
    blank: int
    """Rows in which the file had nothing for this column."""
    unused: tuple[Unused, ...]
    minimum: float | str | None = None
    maximum: float | str | None = None
    mean: float | None = None
    distinct: int | None = None
    """The number of categories."""
    categories: tuple[str, ...] = ()
    """The commonest of them."""
    step_seconds: float | None = None
    """The usual time from one value to the next."""
    change_seconds: float | None = None
    """The usual time from one change to the next: much longer than the step if values are held."""


@dataclass(frozen=True)
class TableSummary:
    source: str
    layout: str
    rows: int
    untimed_rows: int
    columns: tuple[ColumnSummary, ...]
    notes: tuple[Message, ...]
    time_column: str | None = None
    start: str | None = None
    end: str | None = None
    step_seconds: float | None = None
    repeated_times: int = 0
    """Rows with the same time as the row before."""
    gap_count: int = 0
    """Pauses of more than five usual steps."""
    gaps: tuple[Gap, ...] = ()
    """The longest of them, longest first."""


def describe(table: Table) -> TableSummary:
    times, rows = table.times, table.frame.height
    step = None if times is None else _usual_step(times.clock)
    columns = [_column(table, column, step) for column in table.frame]
    for name in table.empty_columns:
        unused = _unused(table, name)
        columns.append(ColumnSummary(name, "empty", None, 0, _blank(rows, unused), unused))
    untimed = len(table.untimed_rows) if table.times else 0
    basics = (table.source, table.layout, rows, untimed, tuple(columns), table.notes)
    if times is None:
        return TableSummary(*basics)
    steps = np.diff(times.clock)
    pauses = np.flatnonzero(steps > _GAP_STEPS * (step or 0) * SECOND)
    longest = pauses[np.argsort(-steps[pauses], kind="stable")[:_LISTED]].tolist()
    return TableSummary(
        *basics,
        time_column=times.name,
        start=_stamp(times, 0),
        end=_stamp(times, rows - 1),
        step_seconds=step,
        repeated_times=int((steps == 0).sum()),
        gap_count=len(pauses),
        gaps=tuple(Gap(_stamp(times, i), _stamp(times, i + 1), float(steps[i] / SECOND)) for i in longest),
    )


def _column(table: Table, column: pl.Series, table_step: float | None) -> ColumnSummary:
    name, present, unused = column.name, column.drop_nulls(), _unused(table, column.name)
    basics = (table.units.get(name), len(present), _blank(column.null_count(), unused), unused)
    step = change = None
    if table.times is not None:
        clock = (
            table.times.clock[column.is_not_null().to_numpy()] if column.null_count() else table.times.clock
        )
        step = _usual_step(clock) if column.null_count() else table_step
        change = _usual_step(clock[(present != present.shift()).fill_null(True).to_numpy()])
    if column.dtype == pl.Float64:
        numbers = present.to_numpy()
        low, high, mean = float(numbers.min()), float(numbers.max()), float((numbers / len(numbers)).sum())
        return ColumnSummary(
            name, "number", *basics, low, high, mean, step_seconds=step, change_seconds=change
        )
    if column.dtype == pl.String:
        counts = present.alias("value").value_counts().sort("count", "value", descending=[True, False])
        commonest = tuple(counts["value"].head(_LISTED))
        return ColumnSummary(
            name, "category", *basics, None, None, None, counts.height, commonest, step, change
        )
    first, last = iso_text(present.sort().gather([0, -1]))
    return ColumnSummary(name, "time", *basics, first, last, step_seconds=step)


def _unused(table: Table, name: str) -> tuple[Unused, ...]:
    return tuple(Unused(say(code), count) for code, count in table.unused.get(name, {}).items())


def _blank(nulls: int, unused: tuple[Unused, ...]) -> int:
    return max(0, nulls - sum(each.count for each in unused if each.reason.code != "reading.superseded"))


def _usual_step(clock: Ints) -> float | None:
    steps = np.diff(clock)
    steps = steps[steps > 0]
    return float(np.quantile(steps, 0.5, method="lower") / SECOND) if len(steps) else None


def _stamp(times: Times, row: int) -> str:
    return iso_text(times.stamps.slice(row, 1))[0]
