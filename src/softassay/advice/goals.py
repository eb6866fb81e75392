"""The aims as numbers. Misses are counted in half-widths of the interval, so that targets can be compared."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from softassay.advice.request import Aim
from softassay.arrays import Flags, Floats

NOTICEABLE = 0.1
"""A smaller improvement is not worth a move."""
_NEAR = 0.5
"""An estimate this close to a value has reached it."""
_FINEST = 0.01
"""Of the target's spread: the least that counts as a half-width, however exact the sensor."""


@dataclass(frozen=True)
class Goals:
    """With an entry in each array for each target that has an aim."""

    stated: Floats
    """The low ends, and the high ones."""
    margin: Floats
    """How far inside a range to aim: at its very edge, half the results would fall outside."""
    unit: Floats
    pull: Floats
    """The worth of a rise of 1: positive for a maximum, negative for a minimum, and otherwise 0."""

    @classmethod
    def of(
        cls, aims: Sequence[Aim], half_widths: Floats, units: Floats, spreads: Floats, level: float
    ) -> Self:
        """`half_widths` are those of the result. `units` are those of an estimate for the present."""
        stated, unit = np.array([aim.ends for aim in aims]).T, np.maximum(units, _FINEST * spreads)
        # Several ranges share the risk of a miss between them.
        ranges, quantile = max(sum(not aim.seek for aim in aims), 1), NormalDist().inv_cdf
        stretch = quantile(1 - (1 - level) / (2 * ranges)) / quantile((1 + level) / 2)
        pull = np.array([{"max": 1, "min": -1, None: 0}[aim.seek] for aim in aims]) / spreads
        pull /= np.abs(pull * unit).max() or 1
        return cls(stated, np.minimum(stretch * half_widths, (stated[1] - stated[0]) / 2), unit, pull)

    @property
    def inner(self) -> Floats:
        return self.stated + np.outer([1, -1], self.margin)

    def taking_in(self, estimates: Floats) -> Floats:
        """The inner ends, moved out as far as these estimates."""
        return np.array([np.minimum(self.inner[0], estimates), np.maximum(self.inner[1], estimates)])

    def shortfall(self, estimates: Floats) -> Floats:
        """For each target, how far the estimate must still rise, or if negative fall."""
        return (np.clip(estimates, *self.inner) - estimates) / self.unit

    def miss(self, estimates: Floats) -> Floats:
        return np.linalg.norm(self.shortfall(estimates), axis=-1)

    def merit(self, estimates: Floats) -> Floats:
        return estimates @ self.pull

    def met(self, estimates: Floats) -> bool:
        """So well that nothing need be done."""
        leeway = np.maximum(self.margin / self.unit / 2, NOTICEABLE)
        return bool((np.abs(self.shortfall(estimates)) <= leeway).all() and self.reached(estimates).all())

    def reached(self, estimates: Floats) -> Flags:
        low, high = self.stated
        tolerance = np.where(low == high, _NEAR, 0) * self.unit
        return (estimates >= low - tolerance) & (estimates <= high + tolerance)

    def direction(self, estimates: Floats) -> Floats:
        """1 where a rise is a gain, -1 where a fall is, and 0 well inside a range."""
        return np.sign(self.pull + self.shortfall(estimates))
