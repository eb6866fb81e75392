"""What training a preset returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats
from softassay.models.networks import NetworkModel
from softassay.models.trainers.loop import Stop

Curves = dict[str, tuple[float, ...]]


@dataclass(frozen=True, eq=False)
class NetworkFit:
    models: tuple[NetworkModel, ...]
    """One for each output."""
    stop: Stop
    """The message `training.<stop>` puts it in words."""
    curves: Curves
    """RMSE in the target's units, at the start and after each epoch, of the best start.

    "training" is always there, "validation" and "test" if there are such rows, and "fitness" (by
    generation) after a genetic start.
    """
    covariance: Floats | None = None
    """For `rbf`, with which a sensor's head goes on learning the output weights and, last, their bias."""
    forgetting: float = 1.0

    @property
    def model(self) -> NetworkModel:
        return self.models[0]


def rmse_curves(mean_squares: Mapping[str, Sequence[float]], scale: float) -> Curves:
    return {name: tuple((scale * np.sqrt(curve)).tolist()) for name, curve in mean_squares.items()}
