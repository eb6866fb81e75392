"""Recent lab results as model inputs."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Codes, Flags, Floats, Ints, require
from softassay.compiled import compiled
from softassay.signals.block import Records
from softassay.signals.conditioning import GRAIN

HELD, BELIEVED, BORNE_OUT = range(3)
"""What the gate makes of a result. One that is borne out was held until the next came."""


@dataclass(frozen=True)
class LabLog(Records):
    """The believed results, in the order of their samples."""

    arrival: Ints
    """The number of the first row that may use it. It never falls."""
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
    """A result further than this from the last is held until the next one bears it out."""
    low: float
    high: float
    """The range of the results in training."""

    def __post_init__(self) -> None:
        require(self.bands.ndim == 2 and self.bands.shape[1] == 2 and (self.bands >= 0).all(), "lab inputs")
        require(self.followed.ndim == 1 and min(self.fade, self.interval) > 0, "lab inputs")

    @property
    def depth(self) -> int:
        return int(self.bands.max(initial=1))

    def judge(self, values: Floats, confirmed: Flags, memory: Floats) -> Codes:
        """`memory` holds the last believed result, the last held one and the size of recent moves."""
        verdicts = np.empty(len(values), np.uint8)
        _gate(values, confirmed, self.jump, self.low, self.high, memory, verdicts)
        return verdicts

    def fill(
        self, features: Floats, log: LabLog, rows: Ints, position: Ints, centre: float, scale: float
    ) -> tuple[Ints, Floats]:
        """Write the last columns of `features`, whose windows are in place.

        Return how many of the log's results each row knows, and three lines: how far the last can be trusted
        (0 to 1), how many more should have come since, and its value.
        """
        known, freshness = np.empty(len(rows), np.int64), np.empty((3, len(rows)))
        _fill_inputs(
            features,
            self.followed,
            self.bands,
            log.arrival,
            log.position,
            log.value,
            log.windows,
            rows,
            position,
            self.interval,
            self.due_age,
            self.usual_age,
            self.fade,
            centre,
            scale,
            known,
            freshness,
        )
        return known, freshness


@compiled
def _fill_inputs(
    features: Floats,
    followed: Ints,
    bands: Ints,
    arrival: Ints,
    sampled_at: Ints,
    value: Floats,
    windows: Floats,
    rows: Ints,
    position: Ints,
    interval: int,
    due_age: int,
    usual_age: int,
    fade: float,
    centre: float,
    scale: float,
    known: Ints,
    freshness: Floats,
) -> None:
    means = features.shape[1] - len(bands)
    changes, count = means - len(followed), len(arrival)
    for row in range(len(rows)):
        while count > 0 and arrival[count - 1] > rows[row]:
            count -= 1
        while count < len(arrival) and arrival[count] <= rows[row]:
            count += 1
        known[row] = count
        if count == 0:
            for column in range(changes, features.shape[1]):
                features[row, column] = 0.0
            freshness[0, row], freshness[1, row], freshness[2, row] = 0.0, 0.0, np.nan
            continue
        for index in range(len(followed)):
            features[row, changes + index] = features[row, 1 + followed[index]] - windows[count - 1, index]
        for band in range(len(bands)):
            end, total = max(count - bands[band, 0], 1), 0.0
            begin = min(max(count - bands[band, 1], 0), end - 1)
            for entry in range(begin, end):
                total += np.rint((value[entry] - centre) / scale / GRAIN) * GRAIN
            features[row, means + band] = total / (end - begin)
        age = position[row] - sampled_at[count - 1]
        freshness[0, row] = np.exp(-max(age - usual_age, 0) / fade)
        freshness[1, row], freshness[2, row] = max(age - due_age, 0) / interval, value[count - 1]


@compiled
def _gate(
    values: Floats, confirmed: Flags, jump: float, low: float, high: float, memory: Floats, verdicts: Codes
) -> None:
    last, held, recent = memory[0], memory[1], memory[2]
    # No process steps by several times its whole range: that is another unit, or a code.
    farthest = 3 * (high - low)
    for index in range(len(values)):
        value = values[index]
        expected = min(max(value, low), high) if np.isnan(last) else last
        move = abs(value - expected)
        same_way = (held - expected) * (value - expected) > 0 and move <= farthest
        # While the process is on the move, a large step is no surprise.
        if confirmed[index] or same_way or move <= max(jump, 3 * recent):
            if index > 0 and same_way and abs(value - held) < move and abs(held - expected) <= farthest:
                verdicts[index - 1] = BORNE_OUT
            verdicts[index], last, held, recent = BELIEVED, value, np.nan, max(move, 0.9 * recent)
        else:
            verdicts[index], held = HELD, value
    memory[0], memory[1], memory[2] = last, held, recent
