"""Back-propagation's gradient descent: z ← g + momentum · z, w ← w − rate · z, under four rules of rate."""

import numpy as np

from softassay.arrays import Floats
from softassay.models.trainers.loop import Objective, Steps
from softassay.recipe.network import StepRule

# A rate stays within these multiples of the first one: on a plateau it would grow until it overflowed.
_RATE_LIMITS = (1e-4, 50.0)
# A reinforced rate is also held to this move of a weight. It grows on flat ground, and the next slope
# would otherwise throw the units into a saturation from which no gradient leads back.
_LONGEST_MOVE = 0.3
_GROWTH, _SHRINKAGE, _TOLERATED_RISE = 1.05, 0.7, 1.04


def momentum_descent(
    objective: Objective, weights: Floats, rule: StepRule, rate: float, momentum: float, reinforcement: float
) -> Steps:
    """`rate` multiplies the gradient of ½ Σ errors².

    - "reinforced": it grows by `reinforcement` while successive gradients agree, and shrinks otherwise.
    - "reinforced-each": the same, with a rate for every weight.
    - "adaptive": it grows when the error falls. A step that raises the error by over 4 % is taken back,
      and the rate shrinks.
    """
    gain: float | Floats = 1.0
    velocity, previous = np.zeros_like(weights), np.zeros_like(weights)
    while True:
        gradient = objective.gradient(weights)
        velocity = gradient + momentum * velocity
        if rule.startswith("reinforced"):
            agreement, speed = gradient * previous, np.abs(velocity)
            if rule == "reinforced":
                agreement, speed = agreement.sum(), speed.max()
            gain = np.minimum(gain * (1 + reinforcement * np.sign(agreement)), _LONGEST_MOVE / (rate * speed))
            previous = gradient
        gain = np.minimum(np.maximum(gain, _RATE_LIMITS[0]), _RATE_LIMITS[1])
        moved = weights - rate * gain * velocity
        if rule == "adaptive":
            before, after = objective.value(weights), objective.value(moved)
            if after < before:
                gain = gain * _GROWTH
            elif not after <= _TOLERATED_RISE * before:
                gain, velocity, moved = gain * _SHRINKAGE, np.zeros_like(weights), weights
        weights = moved
        yield weights
