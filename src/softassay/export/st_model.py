"""A merged estimator as sums over its features and hidden units: all that a function block calculates."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.errors import InputError
from softassay.messages import say
from softassay.models.gaussian import GaussianProcess
from softassay.models.linear import LinearModel
from softassay.models.networks import NetworkModel
from softassay.models.trees import Forest
from softassay.sensor.estimator import Estimator
from softassay.sensor.members import HiddenUnits, Model
from softassay.signals.tracker import CONSTANT


@dataclass(frozen=True)
class Layer:
    columns: Ints
    """The features that it reads."""
    network: NetworkModel
    outputs: Ints
    """The signals that it gives."""
    hidden_only: bool


@dataclass(frozen=True)
class Flattened:
    layers: tuple[Layer, ...]
    weights: Floats
    """Signals by modes."""
    features: Ints
    """Those that anything reads, apart from the constant."""


def flattened(estimator: Estimator, target: str) -> Flattened:
    """Linear stages are multiplied out, so that each feature has one weight."""
    tracker, stages = estimator.tracker, estimator.stages
    ends = tracker.width + np.cumsum([0, *(stage.outputs for stage in stages)])
    weights = np.zeros((ends[-1], len(estimator.members)))
    for mode, member in enumerate(estimator.members):
        weights[member.fixed, mode] = 1
    layers: list[Layer] = []
    for stage, first in reversed(list(zip(stages, ends, strict=False))):
        model, own = stage.model, np.arange(first, first + stage.outputs)
        if isinstance(model, LinearModel) and not model.squash:
            weights[stage.columns] += model.weights @ weights[own]
            weights[CONSTANT] += model.intercepts @ weights[own]
            weights[own] = 0
        elif network := _as_network(model):
            layers.insert(0, Layer(stage.columns, network, own, not isinstance(model, NetworkModel)))
    read = np.concatenate([np.flatnonzero(weights.any(axis=1)), *(layer.columns for layer in layers)])
    unwritable = {
        "trees": any(isinstance(stage.model, Forest) for stage in stages),
        "gaussian": any(isinstance(stage.model, GaussianProcess) for stage in stages),
        "dynamic": tracker.simulator and len(tracker.windows) in read,
    }
    if parts := [say(f"export.{name}") for name, used in unwritable.items() if used]:
        raise InputError("export.not_for_st", name=target, parts=parts)
    return Flattened(tuple(layers), weights, np.unique(read[(read != CONSTANT) & (read < tracker.width)]))


def _as_network(model: Model) -> NetworkModel | None:
    match model:
        case LinearModel():
            return NetworkModel("tanh", model.weights, model.intercepts, np.zeros(len(model.intercepts)), 0.0)
        case HiddenUnits():
            return model.network
    return model if isinstance(model, NetworkModel) else None
