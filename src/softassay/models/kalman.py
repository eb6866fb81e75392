"""A linear head that keeps learning: a Kalman filter on its weights."""

from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Floats, require
from softassay.compiled import compiled

OUTLYING = 9.0
"""An error whose square is this many times the usual one counts for less, unless it keeps coming."""
NOISE_RATE = 0.03
RUN_FOR_A_STEP = 3


@dataclass(frozen=True)
class Head:
    """Variances are relative to that of the noise."""

    weights: Floats
    covariance: Floats
    drift: Floats
    """What each weight's variance grows by from one target to the next."""
    prior: Floats
    forgetting: float
    noise: float
    """The usual squared error."""
    run: int = 0
    """How many outlying errors in a row there have been, with their sign."""
    updates: int = 0

    def __post_init__(self) -> None:
        shape = self.weights.shape
        require(len(shape) == 1 and self.drift.shape == self.prior.shape == shape, "head")
        require(self.covariance.shape == shape * 2 and shape[0] > 0 and self.updates >= 0, "head")

    def learn(self, X: Floats, targets: Floats) -> tuple["Head", Floats]:
        """Return the new head, and its weights after each target. One that is NaN teaches nothing."""
        weights, covariance, path = self.weights.copy(), self.covariance.copy(), np.empty(X.shape)
        noise, run, updates = _learn(
            np.ascontiguousarray(X),
            np.ascontiguousarray(targets),
            weights,
            covariance,
            self.drift,
            self.prior,
            (float(self.forgetting), float(self.noise), self.run, self.updates),
            path,
        )
        return replace(
            self, weights=weights, covariance=covariance, noise=noise, run=run, updates=updates
        ), path


def bias_head(gain: float, noise: float) -> Head:
    """On a constant input this is the usual bias filter: each error moves the bias by `gain` of itself."""
    drift = np.array([gain**2 / (1 - gain)])
    return Head(np.zeros(1), np.array([[gain]]), drift, np.ones(1), 1.0, noise)


@compiled
def _learn(
    X: Floats,
    targets: Floats,
    weights: Floats,
    covariance: Floats,
    drift: Floats,
    prior: Floats,
    scalars: tuple[float, float, int, int],
    path: Floats,
) -> tuple[float, int, int]:
    forgetting, noise, run, updates = scalars
    size = len(weights)
    gain = np.empty(size)
    for row in range(len(X)):
        if not np.isnan(targets[row]):
            if forgetting < 1:
                # Forgetting would also wear the prior away, and blow up on a steady plant. So the prior
                # is put back as fast as it goes, one weight at a time.
                k = updates % size
                for i in range(size):
                    gain[i] = covariance[k, i]
                spread = gain[k] + prior[k] / ((1 - forgetting) * size)
                _correct(weights, covariance, gain, -weights[k], spread, 1 / forgetting)
            x, error, spread = X[row], targets[row], 1.0
            for i in range(size):
                covariance[i, i] += drift[i]
                total = 0.0
                for j in range(size):
                    total += covariance[i, j] * x[j]
                gain[i] = total
                spread += total * x[i]
                error -= weights[i] * x[i]
            surprise = error * error / (spread * noise)
            sign = 1 if error > 0 else -1
            run = 0 if surprise <= OUTLYING else (run + sign if run * sign > 0 else sign)
            if 0 < abs(run) < RUN_FOR_A_STEP:
                spread *= np.sqrt(surprise / OUTLYING)
            noise = max(noise * (1 + NOISE_RATE * (min(surprise, 16.0) - 1)), 1e-12)
            _correct(weights, covariance, gain, error, spread, 1.0)
            updates += 1
        for i in range(size):
            path[row, i] = weights[i]
    return noise, run, updates


@compiled
def _correct(
    weights: Floats, covariance: Floats, gain: Floats, error: float, spread: float, growth: float
) -> None:
    root = 1 / np.sqrt(spread)
    for i in range(len(gain)):
        weights[i] += gain[i] * error / spread
        gain[i] *= root
    # Both factors are scaled alike so that the matrix stays exactly symmetric.
    for i in range(len(gain)):
        for j in range(len(gain)):
            covariance[i, j] -= gain[i] * gain[j]
    if growth != 1:
        for i in range(len(gain)):
            for j in range(len(gain)):
                covariance[i, j] *= growth
