"""A what-if plan: the values that some inputs are to take at each step of a forecast."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Floats, Ints
from softassay.errors import InputError
from softassay.history.matching import resolve
from softassay.history.table import Table
from softassay.messages import say
from softassay.recipe.sources import ReadOptions
from softassay.signals.gather import Data, as_sources, read_source
from softassay.signals.layout import Column, Layout
from softassay.signals.lineup import numbers_of

_SHARED_OPTIONS = ("encoding", "date_order", "decimal", "timezone")


@dataclass(frozen=True)
class Unapplied:
    """The columns of a plan that the forecast does not follow."""

    unused: tuple[str, ...] = ()
    targets: tuple[str, ...] = ()
    cut_short: tuple[str, ...] = ()
    """They have values for steps after the last."""


def follow_plan(
    values: Floats,
    layout: Layout,
    plan: Data,
    times: pl.Series | None,
    unused: Collection[str],
    options: Mapping[str, Any],
) -> Unapplied:
    """Overwrite `values`, the layout's columns by steps. Each planned value stands until the next.

    Targets and the `unused` columns are passed over. Any other name that is no input is a mistake.
    """
    fitted = layout.files[0].options if layout.files else {}
    shared = {name: value for name, value in {**fitted, **options}.items() if name in _SHARED_OPTIONS}
    table = read_source(*as_sources(plan)[0], ReadOptions(text_columns=tuple(layout.levels), **shared))
    if table.untimed_rows and table.times:
        raise InputError("forecast.plan_times", place=table.source)
    if any(note.code == "reading.times_not_understood" for note in table.notes):
        raise InputError("forecast.plan_times", place=table.source)
    inputs, targets = [column.name for column in layout.columns], [target.name for target in layout.targets]
    known = [*inputs, *unused, *targets, "step"]
    written = (*table.frame.columns, *table.empty_columns)
    planned = {resolve(name, known, "the sensor's columns"): name for name in written}
    columns = {column: planned[column.name] for column in layout.columns if column.name in planned}
    _check_cells(table, columns, inputs)
    starts, steps = _first_steps(table, times, planned.get("step"), layout.timebase.step), values.shape[1]
    set_at = {}
    for column, name in columns.items():
        row, settings = values[inputs.index(column.name)], numbers_of(column, table, name)
        set_at[column.name] = own = starts[~np.isnan(settings)]
        latest = np.searchsorted(own, np.arange(steps), side="right")
        row[:] = np.append(row[0], settings[~np.isnan(settings)])[latest]
    if (first := int(np.concatenate(list(set_at.values())).min())) >= steps:
        raise InputError("forecast.plan_too_late", place=table.source, first=first + 1, steps=steps)
    filled = [name for name, spelt in planned.items() if spelt in table.frame.columns]
    return Unapplied(
        unused=tuple(name for name in filled if name not in (*inputs, *targets, "step")),
        targets=tuple(name for name in filled if name in targets),
        cut_short=tuple(name for name, own in set_at.items() if (own >= steps).any()),
    )


def _check_cells(table: Table, columns: Mapping[Column, str], inputs: Sequence[str]) -> None:
    """`columns` are the inputs that the plan has, with its names for them."""
    if not columns:
        raise InputError("forecast.plan_without_inputs", place=table.source, inputs=inputs[:12])
    # Half of <6200 may stand for a lab result, but is no setting.
    halved = {note.params["column"] for note in table.notes if note.code == "reading.below_limit"}
    for column, name in columns.items():
        is_text = table.frame.schema.get(name, pl.Float64) != pl.Float64 and not column.levels
        if is_text or table.unused.get(name) or name in halved:
            raise InputError("forecast.plan_not_numbers", name=name, place=table.source)
    if {*columns.values()} <= {*table.empty_columns}:
        raise InputError("forecast.plan_blank", name=next(iter(columns.values())), place=table.source)


def _first_steps(table: Table, times: pl.Series | None, step_column: str | None, step: int) -> Ints:
    """For each row of the plan, the first step that it sets, counted from 0."""
    if step_column in table.empty_columns:
        raise InputError("forecast.plan_steps", place=table.source)
    if step_column:
        steps = table.frame[step_column].cast(pl.Float64, strict=False).to_numpy()
        if not ((steps % 1 == 0).all() and (np.diff(steps, prepend=0) > 0).all()):
            raise InputError("forecast.plan_steps", place=table.source)
        return np.minimum(steps, 1e9).astype(np.int64) - 1
    if table.times is None or times is None:
        return np.arange(table.frame.height)
    if table.times.stamps.dtype != times.dtype:
        raise InputError("signals.mixed_zones", places=[table.source, say("remedy.data")])
    clock = times.cast(pl.Int64).to_numpy()
    if table.times.clock[0] > clock[-1]:
        raise InputError("forecast.plan_outside", place=table.source, last=str(times[-1]))
    if table.times.clock[-1] < clock[0] - step:
        raise InputError("forecast.plan_past", place=table.source, last=str(table.times.stamps[-1]))
    return np.searchsorted(clock, table.times.clock)
