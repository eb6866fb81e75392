"""Recent lab results as model inputs."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Flags, Floats, Ints, require
from softassay.compiled import compiled
from softassay.signals.block import Records
from softassay.signals.conditioning import GRAIN


@dataclass(frozen=True)
class LabLog(Records):
    """The believed results in the order that they arrived, without those overtaken by a later sample's."""

    arrival: Ints
    """The number of the first row that may use it."""
    position: Ints
    value: Floats
    windows: Floats
    """The inputs at its own row."""


@dataclass(frozen=True)
class LabInputs:
    bands: Ints
    """(near, far): the mean of the results from near to far - 1 back."""
    followed: Ints
    """The windows whose change since the last result's row is an input."""
    interval: int
    due_age: int
    """Past this age of the last result, a newer one is overdue."""
    usual_age: int
    fade: float
    """Past its usual age, the last result is trusted less, by a factor of e in this long."""
    jump: float
    """A result further than this from the last is not believed until the next one bears it out."""
    low: float
    high: float
    """The range of the results in training."""

    def __post_init__(self) -> None:
        require(
            self.bands.ndim == 2 and self.bands.shape[1] == 2 and min(self.fade, self.interval) > 0,
            "lab inputs",
        )

    @property
    def depth(self) -> int:
        return int(self.bands.max())

    def overdue(self, log: LabLog, rows: Ints, position: Ints) -> Floats:
        """For each row, how many results should have come since the last one."""
        if not len(log):
            return np.zeros(len(rows))
        known = np.searchsorted(log.arrival, rows, side="right")
        return np.maximum(position - log.position[known - 1] - self.due_age, 0) * (known > 0) / self.interval

    def believed(self, values: Floats, memory: Floats) -> Flags:
        """`memory` holds the last believed result, the last doubted one and the size of recent moves."""
        believed = np.empty(len(values), np.bool_)
        _gate(values, self.jump, self.low, self.high, memory, believed)
        return believed

    def at(
        self, log: LabLog, rows: Ints, position: Ints, windows: Floats, centre: float, scale: float
    ) -> tuple[Floats, Floats, Floats]:
        """For each row: its inputs, how far they can be trusted (0 to 1), and the last result."""
        if not len(log):
            inputs = np.zeros((len(rows), len(self.followed) + len(self.bands)))
            return inputs, np.zeros(len(rows)), np.full(len(rows), np.nan)
        known = np.searchsorted(log.arrival, rows, side="right")
        sums = np.append(0, np.cumsum(np.rint((log.value - centre) / scale / GRAIN) * GRAIN))
        end = np.maximum(known[:, None] - self.bands[:, 0], 1)
        begin = np.clip(known[:, None] - self.bands[:, 1], 0, end - 1)
        means = (sums[end] - sums[begin]) / (end - begin)
        inputs = np.hstack([windows[:, self.followed] - log.windows[known - 1], means])
        inputs[known == 0] = 0
        overdue = np.maximum(position - log.position[known - 1] - self.usual_age, 0)
        trust = np.where(known > 0, np.exp(-overdue / self.fade), 0)
        return inputs, trust, np.where(known > 0, log.value[known - 1], np.nan)


@compiled
def _gate(values: Floats, jump: float, low: float, high: float, memory: Floats, believed: Flags) -> None:
    last, doubted, recent = memory[0], memory[1], memory[2]
    for index in range(len(values)):
        value = values[index]
        expected = min(max(value, low), high) if np.isnan(last) else last
        borne_out = (doubted - expected) * (value - expected) > 0
        move = abs(value - expected)
        # While the process is on the move, a large step is no surprise.
        # No process steps by several times its whole range: that is another unit, or a code.
        believed[index] = move <= max(jump, 3 * recent) or (borne_out and move <= 3 * (high - low))
        if believed[index]:
            last, doubted, recent = value, np.nan, max(move, 0.9 * recent)
        else:
            doubted = value
    memory[0], memory[1], memory[2] = last, doubted, recent
