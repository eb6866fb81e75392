"""Linear maps, as plain data."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, require


@dataclass(frozen=True)
class LinearModel:
    """One or several outputs. With `squash`, each is a tanh unit."""

    weights: Floats
    """Inputs by outputs."""
    intercepts: Floats
    squash: bool = False

    def __post_init__(self) -> None:
        require(self.weights.ndim == 2 and self.intercepts.shape == self.weights.shape[1:], "linear model")

    @property
    def inputs(self) -> int:
        return len(self.weights)

    def predict(self, X: Floats) -> Floats:
        """Rows by outputs."""
        sums = X.dot(self.weights)
        sums += self.intercepts
        return np.tanh(sums, out=sums) if self.squash else sums
