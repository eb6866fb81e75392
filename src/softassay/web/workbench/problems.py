"""What deserves a look in a column. These are hints for the eye: the fit has its own rules for cleaning."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from softassay.history.describe import ColumnSummary, TableSummary
from softassay.messages import Message, say
from softassay.messages.figures import percent, spell_seconds
from softassay.report.wording import reading
from softassay.signals.cleaning import SENTINELS

_OFTEN_BLANK = 0.02
_SLOWER = 2
_WILD_RANGES = 5
_FROZEN_VALUES = 50
_SAMPLE = 10_000


def problems(column: ColumnSummary, table: TableSummary, frame: pl.DataFrame) -> Iterator[Message]:
    if not column.count:
        yield say("workbench.no_values")
    for unused in column.unused:
        yield say("report.cells_by_reason", cells=f"{unused.count:,}", reason=unused.reason)
    if column.distinct == 1 or (column.kind == "number" and column.minimum == column.maximum):
        yield say("workbench.constant")
    elif column.kind == "number":
        values = frame[column.name].drop_nulls()
        yield from _wild(values)
        yield from _unchanging(values, column)
    # A tag that is sampled less often than its table has rows is not missing in between.
    is_slower = (column.step_seconds or 0) >= _SLOWER * (table.step_seconds or np.inf)
    if column.count and column.blank >= _OFTEN_BLANK * table.rows and not is_slower:
        yield say("workbench.blank", share=percent(column.blank / table.rows))


def _wild(values: pl.Series) -> Iterator[Message]:
    numbers = values.to_numpy()
    sample = numbers[:: 1 + len(numbers) // _SAMPLE]
    low, high = (float(end) for end in np.quantile(sample, [0.05, 0.95], method="nearest"))
    reach = _WILD_RANGES * (high - low) or np.inf
    for end in float(numbers.min()), float(numbers.max()):
        if abs(end) in SENTINELS:
            yield say("workbench.sentinel", value=reading(end))
        elif not low - reach <= end <= high + reach:
            yield say("workbench.wild", value=reading(end))


def _unchanging(values: pl.Series, column: ColumnSummary) -> Iterator[Message]:
    step, change = column.step_seconds, column.change_seconds
    runs = values.rle().struct.field("len").to_numpy()
    if step and change and change > _SLOWER * step:
        yield say("report.every_but_held", step=spell_seconds(step), change=spell_seconds(change))
    elif runs.max() >= _FROZEN_VALUES * np.median(runs):
        yield say("workbench.frozen", count=f"{runs.max():,}")
