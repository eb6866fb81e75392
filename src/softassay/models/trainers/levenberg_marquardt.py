"""Levenberg–Marquardt: Gauss–Newton steps, damped by how well the last one was foreseen."""

from itertools import count

from scipy.linalg import lapack

from softassay.arrays import Floats
from softassay.models.trainers.decay import Decay, cholesky
from softassay.models.trainers.loop import Objective, Steps

_TRIES = 12
_EPOCHS_PER_REVISION = 3
_LEAST_GAIN = 1e-4


def levenberg_marquardt(objective: Objective, weights: Floats, decay: Decay) -> Steps:
    damping = 0.1 * objective.count  # The first steps are short, or they would saturate the units.
    decay_is_moving = True
    for epoch in count(1):
        curvature = objective.curvature(weights)
        if epoch % _EPOCHS_PER_REVISION == 0:
            decay_is_moving = decay.revise(objective, weights, curvature)
        loss, gradient = decay.penalised(objective, weights), decay.gradient(objective, weights)
        for _ in range(_TRIES):
            factor = cholesky(curvature, decay.strength + damping)
            if factor is not None:
                step = lapack.dpotrs(factor, gradient, lower=1)[0]
                gain = loss - decay.penalised(objective, weights - step)
                if gain > 0:
                    break
            damping *= 4
        else:
            return
        weights = weights - step
        yield weights
        if gain < _LEAST_GAIN * loss and not decay_is_moving:
            return
        # Nielsen's rule changes the damping smoothly, so fewer steps are rejected than by factors of ten.
        foreseen = step.dot(gradient + damping * step)
        damping *= max(1 / 3, 1 - (2 * gain / foreseen - 1) ** 3)
        damping = max(damping, 1e-8 * objective.count)
