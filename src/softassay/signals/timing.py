"""When an assay becomes known, and which row it is the answer for."""

from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Flags, Floats, Ints
from softassay.signals.block import Assays, Records
from softassay.signals.history import History


@dataclass(frozen=True)
class Pairs(Records):
    """Assays placed among the rows. Rows are indexes into a `History`."""

    value: Floats
    row: Ints
    """The row whose estimate it is compared with."""
    arrival: Ints
    """The first row that may use it."""
    paired: Flags
    """The plant was running, and there were readings, when it was sampled."""


@dataclass(frozen=True)
class Arrivals(Records):
    """Assays that have become known, in that order. Rows are indexes into a `History`."""

    index: Ints
    row: Ints
    arrival: Ints
    due: Ints
    """The first row that should have had it: for a late one, after the usual wait."""


@dataclass(frozen=True)
class Timing:
    delay_rows: int = 0
    horizon: int = 0
    horizon_rows: int = 0
    tolerance: int = 0
    """How long before the sample its row may have been read."""
    patience: int = 0
    """A result or a correction that arrives later than this after its row is too late to learn from."""
    usual_wait: int = 0
    longest_wait: int = 0
    """From a sample to its report. A result that takes longer than the longest is late."""
    timed: bool = True

    def pair(self, history: History, assays: Assays) -> Pairs:
        clock = history.clock
        sample_row = np.searchsorted(clock, assays.sampled, side="right") - 1
        moment = assays.sampled - self.horizon
        before = np.searchsorted(clock, moment, side="right") - 1
        row = before - self.horizon_rows
        paired = (row >= 0) & (moment - clock[before] <= self.tolerance)
        row = np.maximum(row, 0)
        paired &= ~history.down[row] & (history.start[sample_row] == history.start[row])
        paired &= ~history.down[sample_row]
        # However short the delay, a result never serves the row that it is the answer for.
        arrival = np.maximum(np.searchsorted(clock, assays.reported), sample_row + max(self.delay_rows, 1))
        return Pairs(assays.value, row, arrival, paired)

    def arrivals(self, history: History, assays: Assays, first: int, end: int) -> tuple[Arrivals, Flags]:
        """Those that the rows from `first` to `end` may use, and which others are still to come."""
        pairs = self.pair(history, assays)
        arrival, due = np.maximum(pairs.arrival, first), pairs.arrival
        waiting = (arrival >= end) | (assays.reported > history.clock[-1])
        index = np.flatnonzero(~waiting & pairs.paired)
        index = index[pairs.row[index] >= self.oldest_awaited(history, arrival[index] - 1)]
        index = index[np.lexsort((assays.sample[index], assays.sampled[index], arrival[index]))]
        if (late := assays.reported - assays.sampled > self.longest_wait).any():
            on_time = self.pair(history, replace(assays, reported=assays.sampled + self.usual_wait))
            due = np.where(late, on_time.arrival, due)
        return Arrivals(index, pairs.row[index], arrival[index], due[index]), waiting

    def oldest_awaited(self, history: History, now: Ints) -> Ints:
        """The earliest row for which a result is still accepted, once the rows `now` have been seen."""
        by_time = np.searchsorted(history.clock, history.clock[now] - self.patience)
        return np.minimum(by_time, now - self.delay_rows) - self.horizon_rows - 1
