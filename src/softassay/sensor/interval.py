"""Intervals from out-of-sample errors, which follow the size of the recent ones."""

from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Floats, Ints, require
from softassay.compiled import compiled

KEPT = 500
_FAST_RATE, _SLOW_RATE = 0.1, 0.01
_FAST_SHARE = 0.5
_CORRECTION_RATE = 0.01


@dataclass(frozen=True)
class Interval:
    """Half the width is the recent size of the errors, times a quantile of past errors over their size."""

    scores: Floats
    """Absolute errors over the size that was expected, oldest first."""
    sizes: Floats
    """The fast and the slow mean of the absolute errors, and the log of a correction to the coverage."""
    level: float
    agile: bool
    """Results arrive in service, so recent errors say more than old ones."""
    steady: bool = False
    """Errors teach it nothing, so that an exported block can have the same width."""

    def __post_init__(self) -> None:
        require(
            self.scores.ndim == 1 and 0 < len(self.scores) <= KEPT and self.sizes.shape == (3,), "interval"
        )
        require(0 < self.level < 1, "interval")

    @classmethod
    def fitted(cls, errors: Floats, level: float, agile: bool, lag: int = 1) -> "Interval":
        """`errors` are oldest first. Each was known `lag` assays after its estimate."""
        size = max(float(np.abs(errors).mean()), 1e-12)
        spread = errors[np.linspace(0, len(errors) - 1, min(len(errors), KEPT)).astype(int)]
        interval = cls(np.abs(spread) / size, np.array([size, size, 0.0]), level, agile)
        if not agile:
            return interval
        path = np.tile(interval.widths, (len(errors) + 1, 1))
        followed = interval.learn(path, errors, np.maximum(np.arange(len(errors)) + 1 - lag, 0))
        return replace(followed, scores=followed.scores[-len(errors) :], sizes=followed.sizes * [1, 1, 0])

    @property
    def widths(self) -> tuple[float, float]:
        """The size of error to expect, and the half-width."""
        return _widths(np.sort(self.scores), len(self.scores), self.sizes, self.level)

    def learn(self, path: Floats, errors: Floats, issued: Ints) -> "Interval":
        """Fill the last lines of `path` with the widths after each error. One that is NaN teaches nothing.

        Error i is of an estimate that was issued with the widths `path[issued[i]]`.
        """
        if self.steady:
            errors = np.full(len(errors), np.nan)
        scores = np.append(self.scores, np.empty(len(errors)))
        ranked = np.append(np.sort(self.scores), np.empty(KEPT + 1 - len(self.scores)))
        sizes = self.sizes.copy()
        total = _learn(path, errors, issued, scores, ranked, sizes, self.level, self.agile)
        return replace(self, scores=scores[:total][-KEPT:].copy(), sizes=sizes)


@compiled
def _learn(
    path: Floats,
    errors: Floats,
    issued: Ints,
    scores: Floats,
    ranked: Floats,
    sizes: Floats,
    level: float,
    agile: bool,
) -> int:
    total = len(scores) - len(errors)
    for index in range(len(errors)):
        if not np.isnan(errors[index]):
            error, expected, half = abs(errors[index]), path[issued[index], 0], path[issued[index], 1]
            place = total
            if total >= KEPT:
                place = 0
                while place < KEPT - 1 and ranked[place] < scores[total - KEPT]:
                    place += 1
            score = scores[total] = error / expected
            total += 1
            while place > 0 and ranked[place - 1] > score:
                ranked[place], place = ranked[place - 1], place - 1
            while place < min(total, KEPT) - 1 and ranked[place + 1] < score:
                ranked[place], place = ranked[place + 1], place + 1
            ranked[place] = score
            if agile:
                sizes[0] += _FAST_RATE * (min(error, 8 * expected) - sizes[0])
                sizes[1] += _SLOW_RATE * (min(error, 8 * expected) - sizes[1])
                correction = sizes[2] + _CORRECTION_RATE * ((error > half) - (1 - level))
                sizes[2] = min(max(correction, -0.3), 1.0)
        line = len(path) - len(errors) + index
        path[line, 0], path[line, 1] = _widths(ranked, min(total, KEPT), sizes, level)
    return total


@compiled
def _widths(ranked: Floats, count: int, sizes: Floats, level: float) -> tuple[float, float]:
    # The conformal rank. With too few errors for it, the largest is stretched instead.
    rank = (count + 1) * level - 1
    below = max(min(int(rank), count - 1), 0)
    above = ranked[below + 1] if below + 1 < count else 1.5 * ranked[below]
    quantile = ranked[below] + (rank - below) * (above - ranked[below])
    expected = max(_FAST_SHARE * sizes[0] + (1 - _FAST_SHARE) * sizes[1], 1e-12)
    return expected, expected * quantile * np.exp(sizes[2])
