"""Limited-memory BFGS, for problems where forming JᵀJ in every epoch costs more than it saves."""

from collections import deque
from itertools import count

from softassay.arrays import Floats
from softassay.models.trainers.decay import Decay
from softassay.models.trainers.loop import Objective, Steps

_MEMORY = 8
_TRIES = 20
_EPOCHS_PER_REVISION = 25

# A step, the change of the gradient along it, and their product.
_Secant = tuple[Floats, Floats, float]


def lbfgs(objective: Objective, weights: Floats, decay: Decay) -> Steps:
    secants: deque[_Secant] = deque(maxlen=_MEMORY)
    loss, gradient = decay.penalised(objective, weights), decay.gradient(objective, weights)
    for epoch in count(1):
        step = _newton_step(gradient, secants) if secants else gradient / -objective.count
        for _ in range(_TRIES):
            new_loss = decay.penalised(objective, weights + step)
            if new_loss < loss + 1e-4 * step.dot(gradient):
                break
            step = step * 0.4
        else:
            return
        weights = weights + step
        new_gradient = decay.gradient(objective, weights)
        change = new_gradient - gradient
        if (product := step.dot(change)) > 0:  # Otherwise the next direction might lead uphill.
            secants.append((step, change, product))
        loss, gradient = new_loss, new_gradient
        yield weights
        if epoch % _EPOCHS_PER_REVISION == 0:
            decay.revise(objective, weights)
            loss, gradient = decay.penalised(objective, weights), decay.gradient(objective, weights)


def _newton_step(gradient: Floats, secants: deque[_Secant]) -> Floats:
    direction = -gradient
    shares = []
    for step, change, product in reversed(secants):
        shares.append(step.dot(direction) / product)
        direction -= shares[-1] * change
    _, change, product = secants[-1]
    direction *= product / change.dot(change)
    for step, change, product in secants:
        direction += (shares.pop() - change.dot(direction) / product) * step
    return direction
