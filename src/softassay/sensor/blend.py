"""Weighing several models by their recent errors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from softassay.arrays import Floats, Ints, require
from softassay.compiled import compiled

HALF_LIFE = 150
"""In assays."""
# The weight is spread as if the members' errors had a further part of their own, the larger for few assays.
_OWN_PART, _DOUBT = 0.08, 16.0
# Errors that cancelled may not go on cancelling, so each member's own error counts as well (Q-aggregation).
_SELFISHNESS = 0.4
_OUTLYING = 100.0
"""An error whose square is this many times the usual one is passed over, unless the one before was too."""
_SWEEPS_PER_ASSAY = 2


@dataclass(frozen=True)
class Blend:
    """The weights are those, none negative and summing to 1, that would have given the least error."""

    members: Ints
    weights: Floats
    moments: Floats
    """The sums of products of the members' errors."""
    count: float
    forgetting: float
    startled: bool = False

    def __post_init__(self) -> None:
        shape = self.members.shape
        require(len(shape) == 1 and shape[0] and self.weights.shape == shape, "blend")
        require(self.moments.shape == shape * 2, "blend")

    @classmethod
    def fitted(cls, members: Ints, errors: Floats, forgetting: float) -> Self:
        """`errors` are past assays, oldest first, by these members."""
        importance = forgetting ** np.arange(len(errors))[::-1]
        moments, count = (errors.T * importance) @ errors, float(importance.sum())
        weights = np.full(len(members), 1 / len(members))
        if len(errors):
            _improve(weights, moments, count, 200)
        return cls(members, weights, moments, count, forgetting)

    def learn(self, errors: Floats) -> tuple["Blend", Floats]:
        """From assays by all members. Return the new blend, and its weights after each. NaN is none."""
        moments, path = self.moments.copy(), np.tile(self.weights, (len(errors) + 1, 1))
        own = errors.take(self.members, axis=1)
        count, startled = _learn(own, moments, self.count, self.forgetting, self.startled, path)
        return replace(self, weights=path[-1].copy(), moments=moments, count=count, startled=startled), path[
            1:
        ]


@compiled
def _learn(
    errors: Floats, moments: Floats, count: float, forgetting: float, startled: bool, path: Floats
) -> tuple[float, bool]:
    size = len(moments)
    for assay in range(len(errors)):
        error = usual = 0.0
        for i in range(size):
            weight = path[assay + 1, i] = path[assay, i]
            error += weight * errors[assay, i]
            usual += weight * moments[i, i]
        if np.isnan(errors[assay, 0]):
            continue
        lone, startled = not startled, count * error**2 > _OUTLYING * usual
        if startled and lone:
            continue
        for i in range(size):
            for j in range(size):
                moments[i, j] = forgetting * moments[i, j] + errors[assay, i] * errors[assay, j]
        count = forgetting * count + 1
        _improve(path[assay + 1], moments, count, _SWEEPS_PER_ASSAY)
    return count, startled


@compiled
def _improve(weights: Floats, moments: Floats, count: float, sweeps: int) -> None:
    """Move weight between each pair of members in turn. The fixed order keeps rounding from choosing."""
    size, ridge = len(weights), _OWN_PART + _DOUBT / count
    slope = np.empty(size)
    for i in range(size):
        slope[i] = (ridge * weights[i] + _SELFISHNESS / 2) * moments[i, i]
        for j in range(size):
            slope[i] += moments[i, j] * weights[j]
    for _ in range(sweeps):
        for i in range(size):
            for j in range(i):
                curvature = (1 + ridge) * (moments[i, i] + moments[j, j]) - 2 * moments[i, j]
                move = min(max((slope[j] - slope[i]) / (curvature + 1e-30), -weights[i]), weights[j])
                if move != 0:
                    weights[i] += move
                    weights[j] -= move
                    for k in range(size):
                        slope[k] += move * (moments[i, k] - moments[j, k])
                    slope[i] += move * ridge * moments[i, i]
                    slope[j] -= move * ridge * moments[j, j]
