"""Rows on which to try an export: the user's, or simulated ones like those of the fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Floats, Ints
from softassay.sensor.sensor import Sensor
from softassay.signals.block import NEVER, Assays, Block, Rows
from softassay.signals.cleaning import SENTINELS, CleaningState, clean
from softassay.signals.conditioning import Conditioning
from softassay.signals.gather import Data
from softassay.signals.layout import Column, Layout
from softassay.signals.lineup import line_up
from softassay.signals.order import oldest_first
from softassay.signals.reread import reread_joined

_FEWEST_ROWS, _FEWEST_RESULTS = 200, 12


def given_rows(layout: Layout, data: Data, options: Mapping[str, Any]) -> Block:
    tables = reread_joined(layout, data, options)
    return line_up(layout, [oldest_first(table, layout.serial) for table in tables])[0]


def replayed(sensor: Sensor, block: Block) -> pl.DataFrame:
    return sensor.replay(sensor.start(), block)


def cleaned(layout: Layout, block: Block) -> tuple[Rows, Assays]:
    return clean(layout, CleaningState.start(layout), replace(block, values=block.values.copy()))[1:3]


def for_columns(columns: tuple[Column, ...], layout: Layout, block: Block) -> Block:
    """With these columns in place of the layout's. One may be derived there, or be no part of it."""
    read = dict(zip((column.name for column in layout.columns), block.values, strict=True))
    known, nothing = cleaned(layout, block)[0].columns | read, np.full(len(block.clock), np.nan)
    return replace(block, values=np.array([known.get(column.name, nothing) for column in columns]))


def simulated_rows(sensor: Sensor) -> Block:
    """The inputs move as they did in training. Each lab result is the estimate from them, plus the error
    that such an estimate had for one of the fit's validation rows, in their order."""
    layout, rng, step = sensor.layout, np.random.default_rng(0), sensor.layout.timebase.step
    trackers = [estimator.tracker for estimator in sensor.estimators]
    intervals = [max(each.lab.interval // step, 1) if each.lab else 0 for each in trackers]
    count = max(each.reach for each in trackers) + max(_FEWEST_ROWS, _FEWEST_RESULTS * max(intervals))
    moving = {
        name: values for each in trackers for name, values in _moving(each.conditioning, count, rng).items()
    }
    values = [
        moving[each.name] if each.name in moving else _anywhere(each, count, rng) for each in layout.columns
    ]
    block = Block(step * np.arange(count), _rounded(np.array(values)), Assays.none())
    if not any(intervals):
        return block
    estimates, assays = replayed(sensor, block), Assays.none()
    for index, (target, interval) in enumerate(zip(layout.targets, intervals, strict=True)):
        if interval:
            trace, rows = sensor.result.targets[index].trace, np.arange(0, count, interval)
            results = estimates[f"{target.name}_estimate"].to_numpy()[rows]
            results = _rounded((results + np.resize(trace.actual - trace.fixed, len(rows)))[None])[0]
            assays += _assays(index, results, block.clock[rows], target.lab_delay)[~np.isnan(results)]
    return replace(block, assays=assays[np.argsort(assays.sampled, kind="stable")])


def with_faults(layout: Layout, block: Block) -> Block:
    """Towards the end: lost, coded and wild readings, a wild lab result, absent rows and a gap."""
    values, clock, results = block.values.copy(), block.clock, block.assays.value.copy()
    values[0, -90:-86], values[:, -78], values[-1, -70] = np.nan, np.nan, -SENTINELS[4]
    for index in [index for index, column in enumerate(layout.columns) if not column.levels][:1]:
        values[index, [-60, -50]] = np.nanmax(values[index]) + np.ptp(block.values[index]) * np.array([1, 20])
    if len(results):
        results[len(results) * 2 // 3] += np.round(4 * np.ptp(results), 6)
    kept = np.arange(len(clock)) != len(clock) - 40 if layout.timed else np.ones(len(clock), np.bool_)
    before_gap = clock[-20] if layout.timed else -NEVER
    gap = (layout.timebase.gap // layout.timebase.step + 1) * layout.timebase.step
    assays = replace(block.assays, value=results)[np.isin(block.assays.sampled, clock[kept])]
    assays = assays[assays.sampled < before_gap]
    return Block((clock + gap * (clock >= before_gap))[kept], values[:, kept], assays)


def _assays(target: int, values: Floats, sampled: Ints, delay: int) -> Assays:
    zeros = np.zeros(len(values), np.int64)
    return Assays(zeros + target, values, sampled, sampled + delay, zeros == 0, zeros, zeros != 0)


def _moving(scaling: Conditioning, count: int, rng: np.random.Generator) -> dict[str, Floats]:
    moves = rng.normal(size=(count, len(scaling.column))) @ np.linalg.inv(
        np.linalg.cholesky(scaling.precision)
    )
    for row in range(1, count):
        moves[row] += scaling.persistence * moves[row - 1]
    channels, columns = scaling.centre + scaling.scale * moves, {}
    for index, name in enumerate(scaling.names):
        own = scaling.column == index
        if scaling.level[own][0] < 0:
            columns[name] = channels[:, own][:, 0].clip(*scaling.usual[index])
        else:
            columns[name] = rng.choice(scaling.level[own], count).astype(np.float64)
    return columns


def _anywhere(column: Column, count: int, rng: np.random.Generator) -> Floats:
    """For a column that only a formula reads, of which no more is known than its bounds."""
    if column.levels:
        return rng.integers(len(column.levels), size=count).astype(np.float64)
    low, high = np.clip([column.bounds.plain_low, column.bounds.plain_high], -1e6, 1e6)
    return low + (high - low) * rng.uniform(0.3, 0.7, count)


def _rounded(lines: Floats) -> Floats:
    """Each line to about four digits of its range, as an instrument would give it."""
    digits = [4 - int(np.ceil(np.log10(np.ptp(np.nan_to_num(line - line[0])) or 1))) for line in lines]
    return np.array(list(map(np.round, lines, digits)))
