"""The cleaning step: reject what cannot be believed, hold slow tags, derive inputs and find downtime."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay.arrays import Flags, Floats, Ints
from softassay.compiled import compiled
from softassay.signals.block import NEVER, Assays, Block, Rows
from softassay.signals.layout import Bounds, Layout
from softassay.signals.side_by_side import for_each_column

REJECTIONS = ("signals.sentinel", "signals.beyond_limits", "signals.frozen", "signals.spike")
_SENTINEL, _BEYOND_LIMITS, _FROZEN, _SPIKE = range(4)
# Historians write these, of either sign, for "no value".
SENTINELS = (999.0, 999.25, 999.9, 999.99, 9999.0, 9999.9, 99999.0, 999999.0, 32767.0, 32768.0, 65535.0)
HUGE = 1e20
_LONGEST_SPIKE = 2
Rules = tuple[float, float, float, float, float, bool]


@dataclass(frozen=True)
class CleaningState:
    clock: int
    was_down: bool
    readings: Floats
    """For each column: the last reading that was believed, and the last one of all."""
    marks: Ints
    """For each column: when one was last believed, since when it is unchanged, and a spike's length."""
    rejected: Ints
    """Columns by `REJECTIONS`: how many so far."""
    assays: Floats
    """The last believed value of each target."""

    @classmethod
    def start(cls, layout: Layout) -> Self:
        count = len(layout.columns)
        marks = np.tile(_no_marks(), (count, 1))
        rejected = np.zeros((count, len(REJECTIONS)), np.int64)
        return cls(
            NEVER, False, np.full((count, 2), np.nan), marks, rejected, np.full(len(layout.targets), np.nan)
        )


def clean(layout: Layout, state: CleaningState, block: Block) -> tuple[CleaningState, Rows, Assays, Assays]:
    """Return the new state, the rows, the assays to use and those rejected. Overwrites `block.values`."""
    readings, marks, rejected = state.readings.copy(), state.marks.copy(), state.rejected.copy()

    def clean_one(index: int) -> None:
        column, memory = layout.columns[index], (readings[index], marks[index], rejected[index])
        rules, spans = _rules(column.bounds, column.spike), (column.hold, column.frozen)
        _clean_column(block.values[index], block.clock, rules, spans, *memory)

    for_each_column(clean_one, *block.values.shape)
    columns = {column.name: values for column, values in zip(layout.columns, block.values, strict=True)}
    for name, formula in layout.formulas.items():
        columns[name] = formula.evaluate(columns, layout.levels, len(block.clock))

    down = np.zeros(len(block.clock), np.bool_)
    if layout.stop_condition:
        down = np.abs(layout.stop_condition.evaluate(columns, layout.levels, len(down))) > 0
    for start, end in layout.excluded:
        down |= (block.clock >= start) & (block.clock < end)
    after_gap = np.diff(block.clock, prepend=state.clock) > layout.timebase.gap
    fresh = after_gap | np.append(state.was_down, down[:-1]) | (not layout.ordered)

    last_assays = state.assays.copy()
    new, believed = _screen_assays(layout, block.assays, last_assays)
    state = CleaningState(int(block.clock[-1]), bool(down[-1]), readings, marks, rejected, last_assays)
    rows = Rows(block.clock, columns, down, fresh)
    return state, rows, block.assays[new & believed], block.assays[new & ~believed]


def _no_marks() -> Ints:
    return np.array([NEVER, NEVER, 0], np.int64)


def _rules(bounds: Bounds, spike: float) -> Rules:
    ends = float(bounds.low), float(bounds.high), float(bounds.plain_low), float(bounds.plain_high)
    return *ends, float(spike), bounds.no_zero


def screened(values: Floats, bounds: Bounds) -> Floats:
    """A copy without what cannot be believed: the rules for readings, with nothing held."""
    values, counts = np.array(values), np.zeros(len(REJECTIONS), np.int64)
    rules, clock = _rules(bounds, np.inf), np.arange(len(values))
    _clean_column(values, clock, rules, (0, 0), np.zeros(2), _no_marks(), counts)
    return values


def _screen_assays(layout: Layout, assays: Assays, last: Floats) -> tuple[Flags, Flags]:
    new, believed = np.ones(len(assays), np.bool_), np.ones(len(assays), np.bool_)
    for index, target in enumerate(layout.targets):
        own = assays.target == index
        values = assays.value[own]
        if not len(values):
            continue
        believed[own] = sound = ~np.isnan(screened(values, target.bounds))
        results = np.append(last[index], values[sound])
        if target.held:
            changed = np.diff(values, prepend=np.nan) != 0
            # The same result after a dropout is no new one.
            changed[sound] = np.diff(results) != 0
            new[own] = changed
        last[index] = results[-1]
    return new, believed


@compiled
def _clean_column(
    values: Floats,
    clock: Ints,
    rules: Rules,
    spans: tuple[int, int],
    readings: Floats,
    marks: Ints,
    rejected: Ints,
) -> None:
    low, high, plain_low, plain_high, spike, no_zero = rules
    hold, frozen = spans
    believed, previous = readings[0], readings[1]
    believed_at, unchanged_since, spike_length = marks[0], marks[1], marks[2]
    for row in range(len(values)):
        value, now = values[row], clock[row]
        if not np.isnan(value):
            if value != previous:
                previous, unchanged_since = value, now
            coded = not plain_low <= value <= plain_high and abs(value) in SENTINELS
            if coded or abs(value) >= HUGE or (no_zero and value == 0):
                rejected[_SENTINEL] += 1
            elif not low <= value <= high:
                rejected[_BEYOND_LIMITS] += 1
            elif 0 < frozen < now - unchanged_since:
                rejected[_FROZEN] += 1
            elif abs(value - believed) > spike and spike_length < _LONGEST_SPIKE:
                # A jump that lasts is a real step.
                rejected[_SPIKE] += 1
                spike_length += 1
            else:
                believed, believed_at, spike_length = value, now, 0
        values[row] = believed if now - believed_at <= hold else np.nan
    readings[0], readings[1] = believed, previous
    marks[0], marks[1], marks[2] = believed_at, unchanged_since, spike_length
