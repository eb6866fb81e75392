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
LONGEST_SPIKE = 2
_ROWS_WORTH_THREADS = 10_000


@dataclass(slots=True)
class CleaningState:
    """Changed in place."""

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

    def copy(self) -> "CleaningState":
        arrays: list[np.ndarray] = [self.readings, self.marks, self.rejected, self.assays]
        return CleaningState(self.clock, self.was_down, *(array.copy() for array in arrays))

    def present(self, layout: Layout) -> Floats:
        """The columns of the last row, as it was cleaned."""
        held = self.clock - self.marks[:, 0] <= [column.hold for column in layout.columns]
        return np.where(held, self.readings[:, 0], np.nan)


class Cleaner:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._rules = np.array([_rules(each.bounds, each.spike) for each in layout.columns]).reshape(-1, 6)
        self._spans = np.array([(each.hold, each.frozen) for each in layout.columns], np.int64).reshape(-1, 2)
        self._excluded = np.array(layout.excluded, np.int64).reshape(-1, 2)

    def blank_rows(self, clock: Ints, values: Floats, derived: Floats) -> Rows:
        """Views of the read and the derived columns, for `clean` to complete."""
        names = [*(column.name for column in self.layout.columns), *self.layout.formulas]
        columns = dict(zip(names, [*values, *derived], strict=True))
        return Rows(clock, columns, np.zeros(len(clock), np.bool_), np.zeros(len(clock), np.bool_))

    def clean(self, state: CleaningState, values: Floats, rows: Rows) -> None:
        """All in place. `rows` are views of `values`."""
        layout, clock = self.layout, rows.clock
        arrays = (values, clock, self._rules, self._spans, state.readings, state.marks, state.rejected)
        if len(clock) < _ROWS_WORTH_THREADS:
            _clean_columns(0, len(values), *arrays)
        else:
            for_each_column(lambda index: _clean_columns(index, index + 1, *arrays), *values.shape)
        for name, formula in layout.formulas.items():
            rows.columns[name][:] = formula.evaluate(rows.columns, layout.levels, len(clock))
        if stopped := layout.stop_condition:
            rows.down[:] = np.abs(stopped.evaluate(rows.columns, layout.levels, len(clock))) > 0
        state.clock, state.was_down = _find_breaks(
            clock,
            self._excluded,
            stopped is not None,
            layout.timebase.gap if layout.ordered else -1,
            state.clock,
            state.was_down,
            rows.down,
            rows.fresh,
        )

    def block(self, state: CleaningState, block: Block) -> tuple[Rows, Assays, Assays]:
        """Return the rows, the assays to use and those rejected. Overwrites `state` and `block.values`."""
        derived = np.empty((len(self.layout.formulas), len(block.clock)))
        rows = self.blank_rows(block.clock, block.values, derived)
        self.clean(state, block.values, rows)
        new, believed = _screen_assays(self.layout, block.assays, state.assays)
        return rows, block.assays[new & believed], block.assays[new & ~believed]


def clean(layout: Layout, state: CleaningState, block: Block) -> tuple[CleaningState, Rows, Assays, Assays]:
    """As `Cleaner.block`, but with a new state."""
    state = state.copy()
    return state, *Cleaner(layout).block(state, block)


def _no_marks() -> Ints:
    return np.array([NEVER, NEVER, 0], np.int64)


def _rules(bounds: Bounds, spike: float) -> Floats:
    return np.array(
        [bounds.low, bounds.high, bounds.plain_low, bounds.plain_high, spike, bounds.no_zero], float
    )


def screened(values: Floats, bounds: Bounds) -> Floats:
    """A copy without what cannot be believed: the rules for readings, with nothing held."""
    table, counts = np.array([values], np.float64), np.zeros((1, len(REJECTIONS)), np.int64)
    rules, clock, spans = _rules(bounds, np.inf)[None], np.arange(len(values)), np.zeros((1, 2), np.int64)
    _clean_columns(0, 1, table, clock, rules, spans, np.zeros((1, 2)), _no_marks()[None], counts)
    return table[0]


def _screen_assays(layout: Layout, assays: Assays, last: Floats) -> tuple[Flags, Flags]:
    new, believed = np.ones(len(assays), np.bool_), np.ones(len(assays), np.bool_)
    for index, target in enumerate(layout.targets):
        own = (assays.target == index) & ~np.isnan(assays.value)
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
def _clean_columns(
    first: int,
    end: int,
    values: Floats,
    clock: Ints,
    rules: Floats,
    spans: Ints,
    readings: Floats,
    marks: Ints,
    rejected: Ints,
) -> None:
    for own in range(first, end):
        low, high, plain_low, plain_high = rules[own, 0], rules[own, 1], rules[own, 2], rules[own, 3]
        spike, no_zero, hold, frozen = rules[own, 4], rules[own, 5] != 0, spans[own, 0], spans[own, 1]
        believed, previous = readings[own, 0], readings[own, 1]
        believed_at, unchanged_since, spike_length = marks[own, 0], marks[own, 1], marks[own, 2]
        for row in range(len(clock)):
            value, now = values[own, row], clock[row]
            if not np.isnan(value):
                if value != previous:
                    previous, unchanged_since = value, now
                coded = not plain_low <= value <= plain_high and abs(value) in SENTINELS
                if coded or abs(value) >= HUGE or (no_zero and value == 0):
                    rejected[own, _SENTINEL] += 1
                elif not low <= value <= high:
                    rejected[own, _BEYOND_LIMITS] += 1
                elif 0 < frozen < now - unchanged_since:
                    rejected[own, _FROZEN] += 1
                elif abs(value - believed) > spike and spike_length < LONGEST_SPIKE:
                    # A jump that lasts is a real step.
                    rejected[own, _SPIKE] += 1
                    spike_length += 1
                else:
                    believed, believed_at, spike_length = value, now, 0
            values[own, row] = believed if now - believed_at <= hold else np.nan
        readings[own, 0], readings[own, 1] = believed, previous
        marks[own, 0], marks[own, 1], marks[own, 2] = believed_at, unchanged_since, spike_length


@compiled
def _find_breaks(
    clock: Ints, excluded: Ints, stops: bool, gap: int, last: int, was_down: bool, down: Flags, fresh: Flags
) -> tuple[int, bool]:
    """If the plant `stops`, `down` already says where."""
    for row in range(len(clock)):
        fresh[row] = was_down or clock[row] - last > gap
        last, was_down = clock[row], stops and down[row]
        for period in range(len(excluded)):
            was_down |= excluded[period, 0] <= last < excluded[period, 1]
        down[row] = was_down
    return last, was_down
