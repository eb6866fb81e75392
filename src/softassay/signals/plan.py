"""A what-if plan: the values that some inputs are to take at each step of a forecast."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Floats, Ints
from softassay.errors import InputError
from softassay.history.matching import resolve
from softassay.history.table import Table
from softassay.recipe.sources import ReadOptions
from softassay.signals.gather import Data, as_sources, read_source
from softassay.signals.layout import Layout
from softassay.signals.lineup import numbers_of

_SHARED_OPTIONS = ("encoding", "date_order", "decimal", "timezone")


def follow_plan(
    values: Floats,
    layout: Layout,
    plan: Data,
    times: pl.Series | None,
    unused: Collection[str],
    options: Mapping[str, Any],
) -> None:
    """Overwrite `values`, the layout's columns by steps. Each planned value stands until the next.

    Targets and the `unused` columns are passed over. Any other name that is no input is a mistake.
    """
    fitted = layout.files[0].options if layout.files else {}
    shared = {name: value for name, value in {**fitted, **options}.items() if name in _SHARED_OPTIONS}
    table = read_source(*as_sources(plan)[0], ReadOptions(text_columns=tuple(layout.levels), **shared))
    inputs = [column.name for column in layout.columns]
    known = [*inputs, *unused, *(target.name for target in layout.targets), "step"]
    planned = {resolve(name, known, "the sensor's columns"): name for name in table.frame.columns}
    if not planned.keys() & {*inputs}:
        raise InputError("forecast.plan_without_inputs", place=table.source, inputs=inputs[:12])
    starts = _first_steps(table, times, planned.get("step"))
    for row, column in zip(values, layout.columns, strict=True):
        if (name := planned.get(column.name)) is None:
            continue
        if table.unused.get(name) or (table.frame[name].dtype != pl.Float64 and not column.levels):
            raise InputError("forecast.plan_not_numbers", name=name, place=table.source)
        settings = numbers_of(column, table, name)
        given = ~np.isnan(settings)
        latest = np.searchsorted(starts[given], np.arange(len(row)), side="right")
        row[:] = np.append(row[0], settings[given])[latest]


def _first_steps(table: Table, times: pl.Series | None, step_column: str | None) -> Ints:
    """For each row of the plan, the first step that it sets, counted from 0."""
    if step_column:
        steps = table.frame[step_column].cast(pl.Float64, strict=False).to_numpy()
        if not ((steps % 1 == 0).all() and (np.diff(steps, prepend=0) > 0).all()):
            raise InputError("forecast.plan_steps", place=table.source)
        return np.minimum(steps, 1e9).astype(np.int64) - 1
    if table.times is None or times is None:
        return np.arange(table.frame.height)
    if table.times.stamps.dtype != times.dtype:
        raise InputError("signals.mixed_zones", places=[table.source, "the data"])
    clock = times.cast(pl.Int64).to_numpy()
    if table.times.clock[0] > clock[-1]:
        raise InputError("forecast.plan_outside", place=table.source, last=str(times[-1]))
    return np.searchsorted(clock, table.times.clock)
