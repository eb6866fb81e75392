"""Rows and lab results as calls of a function block, with the outputs that it must give."""

from dataclasses import replace

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.export.st_block import Block
from softassay.export.trial_rows import cleaned, replayed
from softassay.results import Status
from softassay.signals import block as events
from softassay.signals.history import History
from softassay.signals.layout import Timebase


def as_taken(block: Block, given: events.Block) -> tuple[events.Block, Ints, Ints]:
    """As a block knows them: rows whole steps apart, each sample at its row, and without the results that
    it passes over. Also the rows at which the others arrive, and their ages."""
    layout, timing, none = block.layout, block.tracker.timing, np.empty(0, np.int64)
    clock = _in_whole_steps(given.clock, layout.timebase) if layout.evenly_timed else given.clock
    if not block.tracker.lab:
        return replace(given, clock=clock), none, none
    rows, assays = cleaned(layout, given)
    timeline = History.empty(0).extended(layout.timebase, rows, np.empty((0, len(rows.clock)), np.float32))
    # The caller tells a block the sample's row, and the block itself goes back by the horizon.
    told = replace(timing, horizon=0, horizon_rows=0).pair(timeline, assays)
    kept = told.paired & (told.arrival < len(clock))
    told = told[kept]
    assays = replace(assays[kept], sampled=clock[told.row], reported=clock[told.arrival])
    pairs = timing.pair(replace(timeline, clock=clock), assays)
    order = np.lexsort((pairs.row, pairs.arrival))
    order = order[pairs.paired[order]]
    order = order[pairs.row[order] > np.maximum.accumulate(np.append(-1, pairs.row[order]))[:-1]]
    steps = clock // layout.timebase.step if layout.evenly_timed else np.arange(len(clock))
    told = told[order]
    ages = steps[told.arrival] - steps[told.row]
    return events.Block(clock, given.values, assays[order]), told.arrival, ages


def _in_whole_steps(clock: Ints, timebase: Timebase) -> Ints:
    elapsed, step = np.diff(clock), timebase.step
    steps = np.maximum(np.rint(elapsed / step).astype(np.int64), 1)
    steps = np.where(elapsed > timebase.gap, np.maximum(steps, timebase.gap // step + 1), steps)
    return np.cumsum(np.append(clock[0], steps * step))


def vectors(block: Block, given: events.Block) -> pl.DataFrame:
    """A line for each call. The expected outputs come from the sensor's own step, in 64-bit floats."""
    given, arrivals, ages = as_taken(block, given)
    # One result at a row keeps each line a whole row.
    single = np.diff(arrivals, prepend=-1) > 0
    given, arrivals, ages = replace(given, assays=given.assays[single]), arrivals[single], ages[single]
    count, step = len(given.clock), block.layout.timebase.step
    columns: dict[str, object] = {"NewRow": np.ones(count, np.int64)}
    if block.layout.timed:
        columns["Elapsed"] = np.diff(given.clock, prepend=given.clock[0] - step) / 1e6
    for pin, values in zip(block.pins, given.values, strict=True):
        numbers = np.nan_to_num(values)
        columns[f"in_{pin.stem}"] = numbers.astype(np.int64) if pin.column.levels else numbers
        if pin.origin:
            columns[f"in_{pin.stem}"] = coarse = numbers.astype(np.float32).astype(np.float64)
            columns[f"fine_{pin.stem}"] = (numbers - coarse).astype(np.float32)
        columns[f"ok_{pin.stem}"] = (~np.isnan(values)).astype(np.int64)
    if block.tracker.lab:
        for name, own in {
            "LabNew": np.ones_like(ages),
            "LabValue": given.assays.value,
            "LabAge": ages,
        }.items():
            columns[name] = line = np.zeros(count, own.dtype)
            line[arrivals] = own
    said, target = replayed(block.sensor, given), block.target.name
    return pl.DataFrame(columns).with_columns(
        Estimate=said[f"{target}_estimate"].round_sig_figs(9),
        Lower=said[f"{target}_low"].round_sig_figs(9),
        Upper=said[f"{target}_high"].round_sig_figs(9),
        Valid=said[f"{target}_estimate"].is_not_null().cast(pl.Int64),
        Status=said["status"].replace_strict({each.name.lower(): each.value for each in Status}),
    )
