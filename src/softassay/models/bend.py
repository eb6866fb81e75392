"""A rising curve for each input that evens out its spread, so that a skewed one is as usable as any."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, require

_KNOTS = 33
# Mostly ranks, and partly values, which keep distant readings distant.
_RANK_SHARE = 0.7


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
        return np.column_stack(list(map(np.interp, X.T, self.knots, self.heights))) + X * self.slopes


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
