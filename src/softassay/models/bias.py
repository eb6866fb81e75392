"""The plain bias filter that control engineers tune by hand."""

from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Floats


@dataclass(frozen=True)
class BiasHead:
    """A bias for each product. Its inputs mark the one that is being made."""

    weights: Floats
    gain: float
    """The share of an error by which the bias moves."""
    rate: float
    """The most that one result may move it."""
    clamp: float

    def learn(self, X: Floats, targets: Floats) -> tuple["BiasHead", Floats]:
        """Return the new head, and its weights after each target. One that is NaN teaches nothing."""
        weights, path = self.weights, np.empty(X.shape)
        for row, (marks, target) in enumerate(zip(X, targets, strict=True)):
            if not np.isnan(target):
                move = np.clip(self.gain * (target - marks @ weights), -self.rate, self.rate)
                weights = np.clip(weights + move * marks, -self.clamp, self.clamp)
            path[row] = weights
        return replace(self, weights=weights), path
