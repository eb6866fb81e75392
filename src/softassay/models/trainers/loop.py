"""The one training loop: a trainer only proposes steps, and this decides when to stop."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from softassay.arrays import Floats

Stop = Literal["goal", "converged", "validation_rose", "epochs", "diverged"]
Steps = Iterator[Floats]
"""The weights after each epoch, each a new array. It ends when the trainer can get no further."""
watchers: list[Callable[[Mapping[str, list[float]]], None]] = []
"""Each is shown a training's curves after every epoch, in the thread that trains."""

# An error this many times that of the start is not coming back.
_RUNAWAY = 1e6
# Saturating units keep a runaway finite, so ending this far above the start is divergence too.
_WORSE = 2.0


class Objective(Protocol):
    """A sum of `count` squared errors, as a function of the weights."""

    count: int

    def value(self, weights: Floats) -> float: ...

    def values(self, population: Floats) -> Floats:
        """The value of each row of weights."""

    def errors(self, weights: Floats) -> NDArray[np.floating[Any]]: ...

    def gradient(self, weights: Floats) -> Floats:
        """Of half the value."""

    def jacobian(self, weights: Floats) -> NDArray[np.floating[Any]]:
        """Jᵀ: weights by errors."""

    def curvature(self, weights: Floats) -> Floats:
        """The lower triangle of JᵀJ, with zeros above."""


@dataclass(frozen=True)
class Training:
    weights: Floats
    """Always finite. After early stopping or divergence they are the best that were seen."""
    stop: Stop
    curves: dict[str, list[float]]
    """Mean squared errors at the start and after each epoch."""
    error: float
    """The mean squared error of `weights`, on the validation rows if there are any."""


def train(
    steps: Steps,
    start: Floats,
    parts: Mapping[str, Objective],
    epochs: int,
    goal: float = 0.0,
    patience: int = 6,
    penalised: bool = False,
) -> Training:
    """Each of `parts` gets a curve. "training" must be there; "validation" turns early stopping on.

    If the trainer minimises a `penalised` error, the plain one may well end above its start.
    """
    curves = {name: [part.value(start) / part.count] for name, part in parts.items()}
    stops_early = "validation" in parts
    training, judged = curves["training"], curves["validation" if stops_early else "training"]
    weights = best = start
    best_epoch = 0
    stop: Stop = "converged"
    with np.errstate(all="ignore"):  # Overflow is reported as divergence.
        for epoch, weights in enumerate(steps, 1):
            errors = {name: part.value(weights) / part.count for name, part in parts.items()}
            if not (errors["training"] < _RUNAWAY * (1 + training[0]) and np.isfinite(weights).all()):
                stop = "diverged"
                break
            for name, error in errors.items():
                curves[name].append(error)
            for watch in watchers:
                watch(curves)
            if judged[epoch] < judged[best_epoch]:
                best, best_epoch = weights, epoch
            if training[epoch] <= goal:
                stop = "goal"
            elif stops_early and epoch - best_epoch >= patience:
                stop = "validation_rose"
            elif epoch >= epochs:
                stop = "epochs"
            else:
                continue
            break
    if not penalised and training[-1] > _WORSE * training[0] + 1e-3:
        stop = "diverged"
    if stops_early or stop == "diverged":
        return Training(best, stop, curves, judged[best_epoch])
    return Training(weights, stop, curves, training[-1])
