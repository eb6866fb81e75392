"""Recursive least squares with forgetting, for a linear head that keeps learning."""

import numpy as np

from softassay.arrays import Floats
from softassay.compiled import compiled

PRIOR_VARIANCE = 100.0
"""Of each weight, over that of the noise. A new covariance is this times the identity."""


@compiled
def rls_update(
    weights: Floats, covariance: Floats, features: Floats, target: float, forgetting: float
) -> float:
    """Learn one row, in place. Returns target − estimate from before; a row that is not finite is skipped."""
    size = len(weights)
    if len(features) != size or covariance.shape[0] != size or covariance.shape[1] != size:
        raise ValueError("the weights, covariance and features differ in size")
    gain = np.empty(size)
    error, spread, trace = target, forgetting, 0.0
    for i in range(size):
        total = 0.0
        for j in range(size):
            total += covariance[i, j] * features[j]
        gain[i] = total
        error -= weights[i] * features[i]
        spread += total * features[i]
        trace += covariance[i, i]
    if not abs(error) + spread < np.inf:  # np.isfinite of a sum is optimised away in compiled code.
        return error
    # A steady plant excites few directions. Forgetting would inflate the others until they overflowed.
    inflation = 1 / forgetting if trace < forgetting * PRIOR_VARIANCE * size else 1.0
    for i in range(size):
        share = gain[i] / spread
        weights[i] += share * error
        for j in range(i + 1):
            # Mirrored, because forgetting also inflates any asymmetry that rounding leaves.
            covariance[i, j] = covariance[j, i] = (covariance[i, j] - share * gain[j]) * inflation
    return error


@compiled
def rls_pass(weights: Floats, covariance: Floats, rows: Floats, targets: Floats, forgetting: float) -> None:
    """Learn the rows in order, in place."""
    if len(rows) != len(targets):
        raise ValueError("the rows and targets differ in number")
    for row in range(len(rows)):
        rls_update(weights, covariance, rows[row], targets[row], forgetting)
