"""From columns to standardised channels without holes, with a note of what was wrong with each reading."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from softassay.arrays import Codes, Flags, Floats, Ints, Singles, require, within
from softassay.compiled import compiled
from softassay.signals.block import Rows

GRAIN = 2.0**-20
"""Channels are multiples of this. Their sums are then exact, so no window depends on where a block began."""

# Distances beyond the training range, as shares of that range.
FAR, CLIPPED, WILD = 0.15, 0.5, 3.0
SWEEPS = 8
_ROWS_AT_ONCE = 8192


class Trouble(IntEnum):
    NONE = 0
    EARLIER = 1
    """The reading is sound, but an earlier one that the estimate rests on was not."""
    STUCK = 2
    OUTSIDE = 3
    # From here on, the reading is replaced by an estimate of it.
    WILD = 4
    NEW_CATEGORY = 5
    MISSING = 6


_STUCK, _OUTSIDE, _IMPLAUSIBLE, _NEW_CATEGORY, _MISSING = (each.value for each in list(Trouble)[2:])


@dataclass(slots=True)
class ConditioningState:
    """Changed in place."""

    channels: Floats
    """Each channel's last value, and the variance of that value if it was filled in."""
    readings: Floats
    unchanged_since: Ints
    trouble: Codes
    """Columns by the rows last written, as `Trouble`."""

    def copy(self) -> "ConditioningState":
        none = self.trouble[:, :0].copy()
        return ConditioningState(
            self.channels.copy(), self.readings.copy(), self.unchanged_since.copy(), none
        )


@dataclass(frozen=True)
class Conditioning:
    """A number is one channel. A category has one for each level that was seen in training."""

    names: tuple[str, ...]
    low: Floats
    high: Floats
    """The training range of each column."""
    usual: Floats
    """Columns by (low, high): the same without the few readings that lie apart from the rest."""
    stuck_after: Ints
    """For each column, a time without change that training never came near. 0 is no limit."""
    column: Ints
    level: Ints
    """For each channel, its column and the level that it marks, or -1."""
    centre: Floats
    scale: Floats
    persistence: Floats
    """The share of its distance from the centre that a channel keeps from one row to the next."""
    precision: Floats
    """The inverse covariance of the rest of the channels' moves."""

    def __post_init__(self) -> None:
        columns, channels = (len(self.names),), self.column.shape
        require(self.low.shape == self.high.shape == self.stuck_after.shape == columns, "columns")
        require(self.usual.shape == (*columns, 2), "columns")
        per_channel = (self.level, self.centre, self.scale, self.persistence)
        require(all(array.shape == channels for array in per_channel), "channels")
        require(self.precision.shape == channels * 2 and within(self.column, *columns), "channels")
        require((np.diff(self.column) >= 0).all(), "channels")

    def start(self) -> ConditioningState:
        columns = len(self.names)
        return ConditioningState(
            np.zeros((2, len(self.column))),
            np.full(columns, np.nan),
            np.zeros(columns, np.int64),
            np.empty((columns, 0), np.uint8),
        )

    def apply(
        self, state: ConditioningState, rows: Rows
    ) -> tuple[ConditioningState, Singles, Codes, Singles]:
        """Return the new state, the channels by rows, the columns by rows as `Trouble`, and how far each
        channel may be out on each row, where it had to be filled in or lay outside its range."""
        state, shape = state.copy(), (len(self.column), len(rows.clock))
        channels, slack = np.empty(shape, np.float32), np.zeros(shape, np.float32)
        trouble, done = np.empty((len(self.names), shape[1]), np.uint8), 0
        for values, piece, _ in self.pieces(rows):
            self.write(state, values, piece, channels, slack, done)
            trouble[:, done : done + len(piece.clock)] = state.trouble
            done += len(piece.clock)
        return state, channels, trouble, slack

    def pieces(self, rows: Rows, wanted: Ints | None = None) -> Iterator[tuple[Floats, Rows, Ints]]:
        """Few enough rows at a time to stay in the cache: its columns, the rows, and which are wanted."""
        wanted = np.arange(len(rows.clock)) if wanted is None else wanted
        for first in range(0, len(rows.clock), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            values = np.array([rows.columns[name][part] for name in self.names], np.float64)
            asked = wanted[slice(*np.searchsorted(wanted, [part.start, part.stop]))] - first
            yield values, Rows(rows.clock[part], {}, rows.down[part], rows.fresh[part]), asked

    def write(
        self, state: ConditioningState, values: Floats, rows: Rows, channels: Singles, slack: Singles, at: int
    ) -> int:
        """Write from row `at` on, where `slack` is 0. Return the last of the new rows with any, or -1."""
        state.trouble = np.empty(values.shape, np.uint8)
        last, holes = _standardise(
            values,
            rows.clock,
            *self._rules,
            state.readings,
            state.unchanged_since,
            channels,
            slack,
            at,
            state.trouble,
        )
        _fill_holes(channels, rows.fresh, self.persistence, self.precision, state.channels, slack, at, holes)
        return last

    @cached_property
    def _rules(self) -> tuple[Floats, Ints]:
        """For each channel."""
        ranges = np.column_stack([self.low, self.high, self.usual])[self.column]
        return (
            np.column_stack([ranges, self.centre, self.scale]),
            np.column_stack([self.column, self.level, self.stuck_after[self.column]]),
        )


@compiled
def _standardise(
    values: Floats,
    clock: Ints,
    ranges: Floats,
    kinds: Ints,
    readings: Floats,
    unchanged: Ints,
    channels: Singles,
    slack: Singles,
    at: int,
    trouble: Codes,
) -> tuple[int, bool]:
    """Return the last row that is not sound, and whether any has a hole."""
    last, holes = -1, False
    for index in range(len(kinds)):
        column, level, stuck_after = kinds[index, 0], kinds[index, 1], kinds[index, 2]
        low, high, usual_low, usual_high = (
            ranges[index, 0],
            ranges[index, 1],
            ranges[index, 2],
            ranges[index, 3],
        )
        centre, grains, span = ranges[index, 4], 1 / (ranges[index, 5] * GRAIN), high - low
        reading, unchanged_since = readings[column], unchanged[column]
        for row in range(len(clock)):
            value, fault = values[column, row], 0
            beyond = max(low - value, value - high)
            if np.isnan(value):
                fault = _MISSING
            elif level >= 0:
                if index > 0 and kinds[index - 1, 0] == column:
                    fault = trouble[column, row]
                else:
                    fault, other = _NEW_CATEGORY, index
                    while fault and other < len(kinds) and kinds[other, 0] == column:
                        fault, other = 0 if value == kinds[other, 1] else fault, other + 1
                value = 1.0 if value == level else 0.0
            elif beyond > WILD * span:
                fault = _IMPLAUSIBLE
            else:
                # Zero is where a closed valve or an idle feeder rests.
                if value != reading or value == 0:
                    reading, unchanged_since = value, clock[row]
                if max(usual_low - value, value - usual_high) > FAR * (usual_high - usual_low):
                    fault = _OUTSIDE
                elif 0 < stuck_after < clock[row] - unchanged_since:
                    fault = _STUCK
                if beyond > FAR * span:
                    # A relation carried past its range is taken to be a quarter wrong, and the rest is lost.
                    lost = beyond / 4 + max(beyond - CLIPPED * span, 0)
                    slack[index, at + row], last = np.rint(lost * grains) * GRAIN, max(last, row)
                value = min(max(value, low - CLIPPED * span), high + CLIPPED * span)
            trouble[column, row] = fault
            if fault >= _IMPLAUSIBLE:
                value, last, holes = np.nan, max(last, row), True
            channels[index, at + row] = np.rint((value - centre) * grains) * GRAIN
        readings[column], unchanged[column] = reading, unchanged_since
    return last, holes


@compiled
def _fill_holes(
    channels: Singles,
    fresh: Flags,
    persistence: Floats,
    precision: Floats,
    memory: Floats,
    slack: Singles,
    at: int,
    any_holes: bool,
) -> None:
    """A missing channel sinks from its last value towards the centre, and moves as its companions move."""
    last, variance, count = memory[0], memory[1], len(persistence)
    move = np.empty(count)
    for new in range(0 if any_holes else len(fresh) - 1, len(fresh)):
        row, holes = at + new, False
        for i in range(count):
            holes |= np.isnan(channels[i, row])
        if holes:
            for i in range(count):
                last[i] = 0.0 if fresh[new] else last[i] * persistence[i]
                # After a gap a level is no move, except for channels that have no memory anyway.
                unknown = np.isnan(channels[i, row]) or (fresh[new] and persistence[i] > 0)
                move[i] = 0.0 if unknown else channels[i, row] - last[i]
            # Gauss-Seidel steps towards the conditional mean of the missing moves.
            for _ in range(SWEEPS):
                for i in range(count):
                    if np.isnan(channels[i, row]):
                        pull = 0.0
                        for j in range(count):
                            pull += precision[i, j] * move[j]
                        move[i] -= pull / precision[i, i]
        for i in range(count):
            if np.isnan(channels[i, row]):
                channels[i, row] = np.rint((last[i] + move[i]) / GRAIN) * GRAIN
                variance[i] = min(
                    persistence[i] ** 2 * (1.0 if fresh[new] else variance[i]) + 1 / precision[i, i], 1.0
                )
                slack[i, row] = np.rint(np.sqrt(variance[i]) / GRAIN) * GRAIN
            else:
                variance[i] = 0.0
            last[i] = channels[i, row]
