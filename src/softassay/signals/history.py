"""Rows of channels, and means over windows of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay.arrays import Flags, Floats, Ints, Singles
from softassay.compiled import compiled
from softassay.signals.block import NEVER, Rows
from softassay.signals.layout import Timebase


@dataclass(frozen=True)
class Windows:
    """Windows, laid out so that the rows of each distinct lag are looked up once."""

    lags: Ints
    parts: Ints
    """For each window: its channel, and the places of its near and far lag among `lags`."""

    @classmethod
    def of(cls, windows: Ints) -> Self:
        """A window is (channel, near, far): lags near to far - 1."""
        lags, places = np.unique(windows[:, 1:], return_inverse=True)
        return cls(lags, np.column_stack([windows[:, 0], places.reshape(-1, 2)]).astype(np.int64, order="C"))


@dataclass(frozen=True)
class History:
    first: int
    """The number of its first row, among all since the sensor started."""
    clock: Ints
    position: Ints
    """On the axis along which lags are counted."""
    start: Ints
    """The number of the row at which each row's unbroken stretch began."""
    down: Flags
    channels: Singles

    @classmethod
    def empty(cls, channels: int) -> Self:
        none = np.empty(0, np.int64)
        return cls(0, none, none, none, np.empty(0, np.bool_), np.empty((channels, 0), np.float32))

    @property
    def end(self) -> int:
        return self.first + len(self.clock)

    def extended(self, timebase: Timebase, rows: Rows, channels: Singles) -> "History":
        count = len(self.clock)
        labels = (self.clock, self.position, self.start, self.down)
        clock, position, start, down = (with_room(each, count + len(rows.clock)) for each in labels)
        channels = np.hstack([self.channels, channels]) if count else channels
        history = History(self.first, clock, position, start, down, channels)
        history.write(count, timebase, rows)
        return history

    def write(self, at: int, timebase: Timebase, rows: Rows) -> None:
        """Label the rows from index `at` on, in place."""
        _label(
            rows.clock,
            rows.down,
            rows.fresh,
            timebase.step if timebase.by_rows else 0,
            self.first,
            at,
            self.clock,
            self.position,
            self.start,
            self.down,
        )

    def window_means(self, step: int, windows: Ints, at: Ints, reach: int | None = None) -> Floats:
        """Rows `at` (indexes here) by windows.

        A window stops at the start of its row's stretch, or at `reach` rows back. If it then holds no
        row, the nearest one stands in.
        """
        return self.over(Windows.of(windows), self.channels, step, np.array(at, np.int64), reach)[0].T

    def over(
        self, windows: Windows, values: Singles | None, step: int, at: Ints, reach: int | None = None
    ) -> tuple[Floats, Floats, bool]:
        """Windows by rows: the means of `values`. Also each row's lags of unbroken history, and whether any
        window was empty.

        Without `values`: how many lags away the row is that stands in for an empty window, or 0.
        """
        result = np.empty((len(windows.parts) + 1, len(at)))
        any_empty = _fill_windows(
            self.channels if values is None else values,
            self.position,
            self.start,
            windows.lags,
            windows.parts,
            at,
            self.first,
            step,
            -NEVER if reach is None else reach,
            values is None,
            result,
        )
        return result[:-1], result[-1], any_empty


def with_room(array: np.ndarray, rows: int) -> np.ndarray:
    """A copy whose last axis is lengthened. It is written to at once, so that its memory is taken now."""
    longer = np.full((*array.shape[:-1], rows), 0, array.dtype)
    longer[..., : array.shape[-1]] = array
    return longer


@compiled
def _label(
    new_clock: Ints,
    new_down: Flags,
    fresh: Flags,
    row_step: int,
    first: int,
    at: int,
    clock: Ints,
    position: Ints,
    start: Ints,
    down: Flags,
) -> None:
    for new in range(len(new_clock)):
        row = at + new
        clock[row], down[row] = new_clock[new], new_down[new]
        position[row] = (first + row) * row_step if row_step else new_clock[new]
        start[row] = first + row if fresh[new] or row == 0 else start[row - 1]


@compiled
def _fill_windows(
    values: Singles,
    position: Ints,
    start: Ints,
    lags: Ints,
    parts: Ints,
    at: Ints,
    first: int,
    step: int,
    reach: int,
    staleness: bool,
    result: Floats,
) -> bool:
    # For each lag and row, how many rows are older than that lag. The last line is the stretch's start.
    older = np.empty((len(lags) + 1, len(at)), np.int64)
    floor, low, high = older[-1], len(position), 0
    for row in range(len(at)):
        now = at[row]
        floor[row], high = max(start[now] - first, now - reach, 0), max(high, now + 1)
        result[-1, row] = (position[now] - position[floor[row]]) // step
        for place in range(len(lags)):
            # Half a step of slack, so that jitter in the stamps moves no row into another window.
            newest = position[now] - lags[place] * step + step // 2
            end = now + 1 - lags[place]
            if lags[place] and not (end > 0 and position[end - 1] <= newest < position[end]):
                end, beyond = 0, now + 1
                while end < beyond:
                    middle = (end + beyond) // 2
                    end, beyond = (middle + 1, beyond) if position[middle] <= newest else (end, middle)
            older[place, row] = max(end, floor[row])
            low = min(low, max(older[place, row] - 1, 0))

    # Channels add up exactly in any order, so a few rows may be summed directly and many by differences.
    running = len(lags) > 0 and len(at) * lags[-1] > 2 * (high - low) and not staleness
    sums, any_empty = np.empty(max(high - low, 0) + 1 if running else 1), False
    sums[0] = 0.0
    for window in range(len(parts)):
        channel, near, far = values[parts[window, 0]], parts[window, 1], parts[window, 2]
        if running and (window == 0 or parts[window, 0] != parts[window - 1, 0]):
            for row in range(high - low):
                sums[row + 1] = sums[row] + channel[low + row]
        for row in range(len(at)):
            end = max(older[near, row], floor[row] + 1)
            begin, empty = min(older[far, row], end - 1), older[near, row] <= older[far, row]
            any_empty |= empty
            if staleness:
                lag = np.rint((position[at[row]] - position[end - 1]) / step)
                result[window, row] = max(lags[near] - lag, lag - lags[far] + 1, 0.0) if empty else 0.0
            elif running:
                result[window, row] = (sums[end - low] - sums[begin - low]) / (end - begin)
            else:
                total, span = 0.0, channel[begin:end]
                for index in range(len(span)):
                    total += span[index]
                result[window, row] = total / (end - begin)
    return any_empty
