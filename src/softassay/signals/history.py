"""The recent rows that a sensor remembers, and means over windows of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay.arrays import Flags, Floats, Ints, Singles
from softassay.compiled import compiled
from softassay.signals.block import Rows
from softassay.signals.layout import Timebase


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
        numbers = self.end + np.arange(len(rows.clock))
        start = np.maximum.accumulate(np.where(rows.fresh, numbers, self.start[-1] if self.end else 0))
        return History(
            self.first,
            np.append(self.clock, rows.clock),
            np.append(self.position, numbers * timebase.step if timebase.by_rows else rows.clock),
            np.append(self.start, start),
            np.append(self.down, rows.down),
            np.hstack([self.channels, channels]) if self.end else channels,
        )

    def since(self, index: int) -> "History":
        """Copies, so that a long block is not kept alive."""
        clock, position, start = (array[index:].copy() for array in (self.clock, self.position, self.start))
        down, channels = self.down[index:].copy(), self.channels[:, index:].copy()
        return History(self.first + index, clock, position, start, down, channels)

    def window_means(self, step: int, windows: Ints, at: Ints, reach: int | None = None) -> Floats:
        """Rows `at` (indexes here) by windows. A window is (channel, near, far): lags near to far - 1.

        A window stops at the start of its row's stretch, or at `reach` rows back. If it then holds no
        row, the nearest one stands in.
        """
        edges, ends, floor = self._bounds(step, windows, at)
        if reach is not None:
            floor = np.maximum(floor, at - reach)
        means = np.empty((len(windows), len(at)))
        _fill_means(self.channels, windows[:, 0].copy(), edges, ends, floor, means)
        return means.T

    def staleness(self, step: int, windows: Ints, at: Ints) -> Floats:
        """Rows `at` by windows: how many lags away the row is that stands in for an empty window, or 0."""
        edges, ends, floor = self._bounds(step, windows, at)
        near, far = np.maximum(ends[edges.T], floor)
        lag = np.rint((self.position[at] - self.position[np.maximum(near - 1, floor)]) / step)
        away = np.maximum(windows[:, 1:2] - lag, lag - windows[:, 2:] + 1)
        return np.where(near > far, 0, np.maximum(away, 0)).T

    def _bounds(self, step: int, windows: Ints, at: Ints) -> tuple[Ints, Ints, Ints]:
        """Each window's two lags among the distinct ones, the rows older than each, and each row's floor."""
        lags, edges = np.unique(windows[:, 1:], return_inverse=True)
        # Half a step of slack, so that jitter in the stamps moves no row into another window.
        newest = self.position[at] - (lags[:, None] * step - step // 2 - 1) - 1
        ends = np.minimum(np.searchsorted(self.position, newest, side="right"), at + 1)
        ends[lags == 0] = at + 1
        return edges.reshape(-1, 2), ends, np.maximum(self.start[at] - self.first, 0)


@compiled
def _fill_means(
    channels: Singles, channel: Ints, edges: Ints, ends: Ints, floor: Ints, means: Floats
) -> None:
    sums = np.zeros(channels.shape[1] + 1)
    for window in range(len(channel)):
        if window == 0 or channel[window] != channel[window - 1]:
            for row in range(channels.shape[1]):
                sums[row + 1] = sums[row] + channels[channel[window], row]
        near, far = ends[edges[window, 0]], ends[edges[window, 1]]
        for row in range(len(floor)):
            end = max(near[row], floor[row] + 1)
            begin = min(max(far[row], floor[row]), end - 1)
            means[window, row] = (sums[end] - sums[begin]) / (end - begin)
