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
        at = np.arange(len(errors))
        issued = np.empty((len(errors), 2))
        followed = interval.follow(issued, 0, errors, at, np.minimum(at + lag, len(errors)))
        return replace(followed, scores=followed.scores[-len(errors) :], sizes=followed.sizes * [1, 1, 0])

    def follow(self, issued: Floats, first_new: int, errors: Floats, at: Ints, due: Ints) -> "Interval":
        """Fill `issued`, from row `first_new` on, with each row's expected size and half-width.

        Error i belongs to row `at[i]`, and is learned just before row `due[i]`.
        """
        scores, sizes = np.append(self.scores, np.empty(len(errors))), self.sizes.copy()
        ranked = np.append(np.sort(self.scores), np.empty(KEPT + 1 - len(self.scores)))
        _follow(issued, first_new, errors, at, due, scores, ranked, sizes, self.level, self.agile)
        return replace(self, scores=scores[-KEPT:], sizes=sizes) if len(errors) else self


@compiled
def _follow(
    issued: Floats,
    first_new: int,
    errors: Floats,
    at: Ints,
    due: Ints,
    scores: Floats,
    ranked: Floats,
    sizes: Floats,
    level: float,
    agile: bool,
) -> None:
    before, learned = len(scores) - len(errors), 0
    count = before
    for row in range(first_new, len(issued) + 1):
        while learned < len(errors) and due[learned] <= row:
            error, expected, half = abs(errors[learned]), issued[at[learned], 0], issued[at[learned], 1]
            place = count
            if count == KEPT:
                place = 0
                while place < KEPT - 1 and ranked[place] < scores[before + learned - KEPT]:
                    place += 1
            count = min(count + 1, KEPT)
            score = scores[before + learned] = error / expected
            while place > 0 and ranked[place - 1] > score:
                ranked[place], place = ranked[place - 1], place - 1
            while place < count - 1 and ranked[place + 1] < score:
                ranked[place], place = ranked[place + 1], place + 1
            ranked[place] = score
            if agile:
                sizes[0] += _FAST_RATE * (min(error, 8 * expected) - sizes[0])
                sizes[1] += _SLOW_RATE * (min(error, 8 * expected) - sizes[1])
                correction = sizes[2] + _CORRECTION_RATE * ((error > half) - (1 - level))
                sizes[2] = min(max(correction, -0.3), 1.0)
            learned += 1
        if row < len(issued):
            # The conformal rank. With too few errors for it, the largest is stretched instead.
            rank = (count + 1) * level - 1
            below = max(min(int(rank), count - 1), 0)
            above = ranked[below + 1] if below + 1 < count else 1.5 * ranked[below]
            quantile = ranked[below] + (rank - below) * (above - ranked[below])
            issued[row, 0] = max(_FAST_SHARE * sizes[0] + (1 - _FAST_SHARE) * sizes[1], 1e-12)
            issued[row, 1] = issued[row, 0] * quantile * np.exp(sizes[2])
