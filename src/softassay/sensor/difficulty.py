"""How much harder than usual a row is to estimate, so that its interval can be wider or narrower."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from softassay.arrays import Floats, require
from softassay.compiled import shared

# Until many errors say otherwise, part of the size of an error is taken to follow the disagreement.
_USUAL = np.array([0.6, 0.4, 0.0, 0.0])
_DOUBT = 100


@dataclass(frozen=True)
class Difficulty:
    """It grows with the members' disagreement, and with a high or a low estimate. Its mean is about 1."""

    heed: Floats
    """How much each member's dissent counts."""
    usual_dissent: float
    centre: float
    spread: float
    """Of the estimates."""
    weights: Floats

    def __post_init__(self) -> None:
        require(self.heed.ndim == 1 and self.weights.shape == _USUAL.shape, "difficulty")

    @classmethod
    def even(cls, heed: Floats) -> "Difficulty":
        """Every row is as hard as any other."""
        return cls(heed, 1.0, 0.0, 1.0, np.eye(len(_USUAL))[0])

    def of(self, members: Floats, estimates: Floats) -> Floats:
        return self._signs(members, estimates) @ self.weights

    def _signs(self, members: Floats, estimates: Floats) -> Floats:
        dissent = _dissent(self.heed, members, estimates)
        found = signs(dissent, estimates, self.usual_dissent, self.centre, self.spread)
        return np.column_stack([np.ones(len(estimates)), *found])


@shared
def signs(
    dissent: Any, estimate: Any, usual_dissent: float, centre: float, spread: float
) -> tuple[Any, Any, Any]:
    """What the weights after the first multiply."""
    level = np.minimum(np.maximum((estimate - centre) / spread, -3.0), 3.0)
    disputed = np.minimum((dissent + 1e-4) / (usual_dissent + 1e-4), 6.0)
    return disputed, np.maximum(level, 0.0), np.maximum(-level, 0.0)


def fit_difficulty(members: Floats, actual: Floats, weights: Floats) -> Difficulty:
    """From the members' out-of-sample estimates, assays by members, and their weights in the blend."""
    from scipy.optimize import nnls

    if not len(actual):
        return Difficulty.even(weights)
    estimates = members @ weights
    precision = 1 / (((members - actual[:, None]) ** 2).mean(axis=0) + 1e-12)
    heed = 0.7 * weights + 0.3 * precision / precision.sum()
    usual = float(_dissent(heed, members, estimates).mean())
    difficulty = Difficulty(heed, usual, float(estimates.mean()), float(estimates.std()) + 1e-3, _USUAL)
    sizes = np.abs(actual - estimates)
    found = nnls(difficulty._signs(members, estimates), np.minimum(sizes / (sizes.mean() + 1e-12), 6))[0]
    belief = 0.85 * len(actual) / (len(actual) + _DOUBT)
    return replace(difficulty, weights=belief * found + (1 - belief) * _USUAL)


def _dissent(heed: Floats, members: Floats, estimates: Floats) -> Floats:
    return np.sqrt((members - estimates[:, None]) ** 2 @ heed)
