"""One target's estimates and intervals, from those of its two modes."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Codes, Flags, Floats, Ints
from softassay.compiled import compiled
from softassay.sensor.combining import ESTIMATE, HALF_WIDTH
from softassay.sensor.learning import TRUSTED
from softassay.signals.conditioning import Trouble

STALE_BY = (0, 1, 2, 4, 8, 16)
NOTICEABLE = 0.5
"""Of the usual error."""
_EARLIER = Trouble.EARLIER.value
VALUE, WIDTH, FLOOR, DOUBT, ALONE, TRUST, LAST_ASSAY = range(7)
"""`DOUBT` is the error to expect from filled-in inputs. `ALONE` is the estimate without the lab."""
WARMING_UP, OVERDUE, DOUBTED, LIMITED = range(4)
"""Lab results are `OVERDUE`, the latest is `DOUBTED` and held, or the correction for them is `LIMITED`."""


@dataclass(slots=True)
class Estimates:
    """In the target's units. The last axis of each array is the rows."""

    numbers: Floats
    flags: Flags
    by_member: Floats
    trouble: Codes

    @property
    def estimate(self) -> Floats:
        return self.numbers[VALUE]

    @property
    def half_width(self) -> Floats:
        return self.numbers[WIDTH]

    @property
    def low(self) -> Floats:
        return np.maximum(self.estimate - self.half_width, self.numbers[FLOOR])

    @property
    def high(self) -> Floats:
        return self.estimate + self.half_width

    @property
    def trust(self) -> Floats:
        return self.numbers[TRUST]

    @property
    def last_assay(self) -> Floats:
        return self.numbers[LAST_ASSAY]

    @property
    def members(self) -> Floats:
        """Rows by members."""
        return self.by_member.T

    def repeated(self, times: int) -> "Estimates":
        return Estimates(*(each.repeat(times, axis=1) for each in self._arrays))

    @classmethod
    def joined(cls, parts: "list[Estimates]") -> "Estimates":
        if len(parts) == 1:
            return parts[0]
        return cls(
            *(np.concatenate(own, axis=1) for own in zip(*(each._arrays for each in parts), strict=True))
        )

    @property
    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self.numbers, self.flags, self.by_member, self.trouble


@compiled
def fade(
    settings: Floats,
    modes: Floats,
    members: Floats,
    freshness: Floats,
    run: Floats,
    doubt: Floats,
    rows: Ints,
    doubts: Ints,
    numbers: Floats,
    flags: Flags,
    trouble: Codes,
) -> None:
    """As the last lab result ages, the estimate and its interval fade to those from the inputs alone.

    `settings` are the centre, scale, normal quantile, warm-up, least value and the errors at `STALE_BY`.
    """
    centre, scale, quantile, warm_up, least = settings[0], settings[1], settings[2], settings[3], settings[4]
    stale_errors, last_mode, passed = settings[5:], modes.shape[1] - 1, 0
    for row in range(len(rows)):
        trust, overdue, last = freshness[0, row], freshness[1, row], freshness[2, row]
        # Members take the last result to be as fresh as usual, and err by this much more when it is not.
        stale = stale_errors[0]
        for knot in range(1, len(STALE_BY)):
            along = (overdue - STALE_BY[knot - 1]) / (STALE_BY[knot] - STALE_BY[knot - 1])
            stale += min(max(along, 0.0), 1.0) * (stale_errors[knot] - stale_errors[knot - 1])
        stale *= quantile
        alone, with_lab = modes[row, 0, ESTIMATE], modes[row, last_mode, ESTIMATE]
        half = modes[row, last_mode, HALF_WIDTH]
        widest = max(half, modes[row, 0, HALF_WIDTH]) ** 2 + 1e-300
        estimate = alone + trust * widest / (widest + stale**2) * (with_lab - alone)
        width = scale * np.sqrt(trust**2 * min(half**2 + stale**2, widest) + (1 - trust**2) * widest)

        warming_up, doubted = run[row] < warm_up, 0.0
        for column in range(len(doubt)):
            doubted += doubt[column, row] ** 2
            if quantile * doubt[column, row] > NOTICEABLE * width and not warming_up:
                trouble[column, row] = max(trouble[column, row], _EARLIER)
        floor = -np.inf if last < least else least
        numbers[VALUE, row], numbers[ALONE, row] = (
            max(centre + scale * estimate, floor),
            centre + scale * alone,
        )
        numbers[WIDTH, row], numbers[DOUBT, row] = np.sqrt(width**2 + quantile**2 * doubted), np.sqrt(doubted)
        numbers[FLOOR, row], numbers[TRUST, row], numbers[LAST_ASSAY, row] = floor, trust, last
        while passed < len(doubts) and doubts[passed] <= rows[row]:
            passed += 1
        flags[WARMING_UP, row], flags[OVERDUE, row] = warming_up, trust < TRUSTED or stale > half
        flags[DOUBTED, row], flags[LIMITED, row] = passed % 2 == 1, False
        for member in range(members.shape[1]):
            members[row, member] = centre + scale * members[row, member]
