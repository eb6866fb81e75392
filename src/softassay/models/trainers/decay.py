"""Weight decay, and Bayesian regularisation, which sets it from the data (MacKay's evidence rule)."""

import numpy as np
from scipy.linalg import lapack

from softassay.arrays import Flags, Floats
from softassay.models.trainers.loop import Objective

_FIRST_STRENGTH = 1.0
# The weights that are not estimated are expected to be about ±0.5, for a standardised target.
_FIXED_VARIANCE = 0.25
# A strength that leaps before the weights have followed can shrink the network to nothing for good.
_LARGEST_CHANGE = 3.0
# A curve not yet fitted also leaves persistent errors, and must not be flattened for it.
_LARGEST_CORRELATION = 0.8


def cholesky(lower: Floats, diagonal: Floats) -> Floats | None:
    """The factor of a symmetric matrix plus a diagonal, or None if rounding has left it indefinite."""
    matrix = np.array(lower, order="F")
    matrix.ravel(order="F")[:: len(matrix) + 1] += diagonal
    factor, failed = lapack.dpotrf(matrix, lower=1, clean=0, overwrite_a=1)
    return None if failed else factor


class Decay:
    """Adds Σ strength · weight² to the squared error. This one is constant, and by default nothing."""

    def __init__(self, size: int, strength: float = 0.0) -> None:
        self.strength = np.full(size, strength)

    def penalised(self, objective: Objective, weights: Floats) -> float:
        return objective.value(weights) + float(weights.dot(self.strength * weights))

    def gradient(self, objective: Objective, weights: Floats) -> Floats:
        return objective.gradient(weights) + self.strength * weights

    def revise(self, objective: Objective, weights: Floats, curvature: Floats | None = None) -> bool:
        """Returns whether the strength is still moving."""
        return False


class BayesianDecay(Decay):
    """Strength is the variance of the noise over that of the weights, both estimated as training goes.

    Only the `estimated` weights get their variance from the data. Were it done for two layers, one could
    grow while the other shrinks, and small tables would be overfitted.
    """

    def __init__(self, estimated: Flags, ordered: bool) -> None:
        super().__init__(len(estimated), _FIRST_STRENGTH)
        self.estimated = estimated
        self.ordered = ordered

    def revise(self, objective: Objective, weights: Floats, curvature: Floats | None = None) -> bool:
        determined = self._determined(objective, weights, curvature)
        if determined is None:
            self.strength = self.strength * _LARGEST_CHANGE
            return True
        noise = objective.value(weights) / max(objective.count - determined.sum(), 1.0)
        if self.ordered:
            # Errors that persist from row to row are fewer independent facts than there are rows.
            errors = objective.errors(weights)
            correlation = float(errors[1:].dot(errors[:-1]) / (errors.dot(errors) + 1e-30))
            correlation = min(max(correlation, 0.0), _LARGEST_CORRELATION)
            noise *= (1 + correlation) / (1 - correlation)
        variance = (weights[self.estimated] ** 2).sum() / (determined[self.estimated].sum() + 1e-9)
        wanted = noise / np.where(self.estimated, variance + 1e-12, _FIXED_VARIANCE)
        # The floor keeps the decay above the rounding error of a 32-bit JᵀJ.
        wanted = wanted.clip(1e-7 * objective.count, 100 * objective.count)
        change = (wanted / self.strength).clip(1 / _LARGEST_CHANGE, _LARGEST_CHANGE)
        self.strength = self.strength * change
        return bool(np.abs(change - 1).max() > 0.05)

    def _determined(self, objective: Objective, weights: Floats, curvature: Floats | None) -> Floats | None:
        """How far the data fixes each weight, from 0 to 1. The sum is below the number of rows."""
        if curvature is None and objective.count < len(weights):
            # The same quantity from a matrix of rows by rows, which is the smaller one here.
            scaled = objective.jacobian(weights) / np.sqrt(self.strength)[:, None]
            factor = cholesky(scaled.T @ scaled, np.ones(objective.count))
            return None if factor is None else (lapack.dtrtrs(factor, scaled.T, lower=1)[0] ** 2).sum(axis=0)
        factor = cholesky(objective.curvature(weights) if curvature is None else curvature, self.strength)
        if factor is None:
            return None
        inverse = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
        return (1 - self.strength * np.einsum("ij,ij->j", inverse, inverse)).clip(0, 1)
