"""From columns to standardised channels without holes, with a note of what was wrong with each reading."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from softassay.arrays import Codes, Flags, Floats, Ints, Singles, require, within
from softassay.compiled import compiled
from softassay.signals.block import Rows

GRAIN = 2.0**-20
"""Channels are multiples of this. Their sums are then exact, so no window depends on where a block began."""

# Distances beyond the training range, as shares of that range.
_FAR, _CLIPPED, _WILD = 0.15, 0.5, 3.0
_SWEEPS = 8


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


@dataclass(frozen=True)
class ConditioningState:
    channels: Floats
    """Each channel's last value, and the variance of that value if it was filled in."""
    readings: Floats
    unchanged_since: Ints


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

    def start(self) -> ConditioningState:
        columns = len(self.names)
        return ConditioningState(
            np.zeros((2, len(self.column))), np.full(columns, np.nan), np.zeros(columns, np.int64)
        )

    def apply(
        self, state: ConditioningState, rows: Rows
    ) -> tuple[ConditioningState, Singles, Codes, Singles]:
        """Return the new state, the channels by rows, the columns by rows as `Trouble`, and how far each
        channel may be out on each row, where it had to be filled in or lay outside its range."""
        state = ConditioningState(state.channels.copy(), state.readings.copy(), state.unchanged_since.copy())
        channels = np.empty((len(self.column), len(rows.clock)), np.float32)
        slack = np.zeros(channels.shape, np.float32)
        trouble = np.empty((len(self.names), len(rows.clock)), np.uint8)
        for index, name in enumerate(self.names):
            values, own = rows.columns[name], np.flatnonzero(self.column == index)
            if self.level[own[0]] < 0:
                ranges = (self.low[index], self.high[index], *self.usual[index])
                rules = (*ranges, self.centre[own[0]], self.scale[own[0]])
                outputs = (channels[own[0]], slack[own[0]], trouble[index])
                last = (state.readings[index], state.unchanged_since[index])
                state.readings[index], state.unchanged_since[index] = _standardise(
                    values, rows.clock, rules, self.stuck_after[index], last, *outputs
                )
                continue
            marks = values == self.level[own, None]
            known = marks.any(axis=0)
            trouble[index] = np.select([known, np.isnan(values)], [0, Trouble.MISSING], Trouble.NEW_CATEGORY)
            standard = (marks - self.centre[own, None]) / self.scale[own, None]
            channels[own] = np.where(known, np.rint(standard / GRAIN) * GRAIN, np.nan)
        _fill_holes(channels, rows.fresh, self.persistence, self.precision, state.channels, slack)
        return state, channels, trouble, slack


@compiled
def _standardise(
    values: Floats,
    clock: Ints,
    rules: tuple[float, float, float, float, float, float],
    stuck_after: int,
    last: tuple[float, int],
    channel: Singles,
    slack: Singles,
    trouble: Codes,
) -> tuple[float, int]:
    low, high, usual_low, usual_high, centre, scale = rules
    reading, unchanged_since = last
    span, grains = high - low, 1 / (scale * GRAIN)
    for row in range(len(values)):
        value = values[row]
        beyond = max(low - value, value - high)
        if np.isnan(value) or beyond > _WILD * span:
            channel[row] = np.nan
            trouble[row] = Trouble.MISSING.value if np.isnan(value) else Trouble.WILD.value
            continue
        # Zero is where a closed valve or an idle feeder rests.
        if value != reading or value == 0:
            reading, unchanged_since = value, clock[row]
        stuck = Trouble.STUCK.value if 0 < stuck_after < clock[row] - unchanged_since else 0
        outside = max(usual_low - value, value - usual_high) > _FAR * (usual_high - usual_low)
        trouble[row] = Trouble.OUTSIDE.value if outside else stuck
        if beyond > _FAR * span:
            # A relation carried past its range is taken to be a quarter wrong, and what is cut off is lost.
            slack[row] = np.rint((beyond / 4 + max(beyond - _CLIPPED * span, 0)) * grains) * GRAIN
        value = min(max(value, low - _CLIPPED * span), high + _CLIPPED * span)
        channel[row] = np.rint((value - centre) * grains) * GRAIN
    return reading, unchanged_since


@compiled
def _fill_holes(
    channels: Singles,
    fresh: Flags,
    persistence: Floats,
    precision: Floats,
    memory: Floats,
    slack: Singles,
) -> None:
    """A missing channel sinks from its last value towards the centre, and moves as its companions move."""
    last, variance, count = memory[0], memory[1], len(persistence)
    move = np.empty(count)
    for row in range(channels.shape[1]):
        holes = False
        for i in range(count):
            holes |= np.isnan(channels[i, row])
        if holes:
            for i in range(count):
                last[i] = 0.0 if fresh[row] else last[i] * persistence[i]
                # After a gap a level is no move, except for channels that have no memory anyway.
                unknown = np.isnan(channels[i, row]) or (fresh[row] and persistence[i] > 0)
                move[i] = 0.0 if unknown else channels[i, row] - last[i]
            # Gauss-Seidel steps towards the conditional mean of the missing moves.
            for _ in range(_SWEEPS):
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
                    persistence[i] ** 2 * (1.0 if fresh[row] else variance[i]) + 1 / precision[i, i], 1.0
                )
                slack[i, row] = np.rint(np.sqrt(variance[i]) / GRAIN) * GRAIN
            else:
                variance[i] = 0.0
            last[i] = channels[i, row]
