"""Removing the units and weights of a trained network that add little."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from softassay.arrays import Floats
from softassay.models.networks.perceptron import Perceptron
from softassay.models.networks.squared_error import SquaredError


def prune(objective: SquaredError, weights: Floats, tolerance: float) -> tuple[Perceptron, Floats]:
    """A smaller network whose squared error is at most 1 + `tolerance` times as large."""
    limit = (1 + tolerance) * objective.value(weights)
    weights, kept = _silence_units(objective, weights, limit)
    first, second = objective.network.layers(_zero_weights(objective, weights, limit))
    weights = np.append(first[kept], second[:, [*kept, -1]])
    return replace(objective.network, hidden=len(kept)), weights


def _silence_units(objective: SquaredError, weights: Floats, limit: float) -> tuple[Floats, list[int]]:
    """Least influential first, a unit's work is handed to the bias and to the unit most like it."""
    network = objective.network
    hidden = objective.forward(weights)[0].hidden.astype(np.float64)
    means = hidden.mean(axis=1)
    products = (hidden - means[:, None]) @ (hidden - means[:, None]).T
    squares = products.diagonal() + 1e-12
    influence = squares * (network.layers(weights)[1][:, :-1] ** 2).sum(axis=0)
    kept = list(range(network.hidden))
    for unit in influence.argsort()[:-1]:
        others = [other for other in kept if other != unit]
        heir = others[(products[unit, others] ** 2 / squares[others]).argmax()]
        slope = products[unit, heir] / squares[heir]
        trial = weights.copy()
        links = network.layers(trial)[1]
        links[:, heir] += slope * links[:, unit]
        links[:, -1] += (means[unit] - slope * means[heir]) * links[:, unit]
        links[:, unit] = 0
        if objective.value(trial) <= limit:
            weights, kept = trial, others
    return weights, kept


def _zero_weights(objective: SquaredError, weights: Floats, limit: float) -> Floats:
    """Input weights go in order of their size times that of their unit's output weights."""
    first, second = objective.network.layers(weights)
    influence = np.abs(first[:, :-1]) * np.abs(second[:, :-1]).sum(axis=0)[:, None]
    order = np.flatnonzero(objective.network.input_weights())[influence.argsort(axis=None)]

    def without(count: int) -> Floats:
        trial = weights.copy()
        trial[order[:count]] = 0
        return trial

    counts = range(1, len(order) + 1)
    return without(bisect_left(counts, True, key=lambda count: objective.value(without(count)) > limit))
