"""A rising curve for each input that evens out its spread, so that a skewed one is as usable as any."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softassay.arrays import Floats, Ints, require

_KNOTS = 33
# Mostly ranks, and partly values, which keep distant readings distant.
_RANK_SHARE = 0.7
# Up to here, comparing with every knot costs less than a call for each input.
_FEW_ROWS = 24


@dataclass(frozen=True)
class Bend:
    knots: Floats
    heights: Floats
    """Inputs by knots."""
    slopes: Floats
    """This multiple of the input itself is added."""

    def __post_init__(self) -> None:
        require(self.knots.ndim == 2 and self.heights.shape == self.knots.shape and self.knots.size, "bend")
        require(self.slopes.shape == self.knots.shape[:1], "bend")

    @property
    def inputs(self) -> int:
        return len(self.knots)

    def predict(self, X: Floats) -> Floats:
        if len(X) > _FEW_ROWS:
            return np.column_stack(list(map(np.interp, X.T, self.knots, self.heights))) + X * self.slopes
        ends, firsts, lines = self._segments
        knot, rise, height = lines.take((X[:, :, None] < ends).argmax(axis=2) + firsts, axis=1)
        return rise * (X - knot) + height + X * self.slopes

    @cached_property
    def _segments(self) -> tuple[Floats, Ints, Floats]:
        """Where each ends, the number of each input's first, and their lines. The outer two are flat."""
        run = np.diff(self.knots)
        rise = np.divide(np.diff(self.heights), run, out=np.zeros_like(run), where=run > 0)
        knot, height = (np.pad(each, ((0, 0), (1, 0)), "edge") for each in (self.knots, self.heights))
        lines = np.array([knot, np.pad(rise, ((0, 0), (1, 1))), height]).reshape(3, -1)
        ends = np.pad(self.knots, ((0, 0), (0, 1)), constant_values=np.inf)
        return ends, np.arange(self.inputs) * ends.shape[1], lines


def fit_bend(X: Floats) -> Bend:
    """The outputs have a mean of 0 and a spread of about 1."""
    knots = np.quantile(X, np.linspace(0, 1, _KNOTS), axis=0).T.copy()
    ranks = np.array([np.searchsorted(k, k) + np.searchsorted(k, k, side="right") for k in knots], np.float64)
    ranked = Bend(knots, ranks, np.zeros(len(knots))).predict(X)
    heights = (ranks - ranked.mean(axis=0)[:, None]) * _RANK_SHARE * _inverse_spread(ranked)[:, None]
    slopes = (1 - _RANK_SHARE) * _inverse_spread(X)
    return Bend(knots, heights - (slopes * X.mean(axis=0))[:, None], slopes)


def _inverse_spread(X: Floats) -> Floats:
    spread = X.std(axis=0)
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6)
