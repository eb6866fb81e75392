"""The models inside a sensor, and how they are wired to its features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softassay.arrays import Floats, Ints, require
from softassay.models.bend import Bend
from softassay.models.gaussian import GaussianProcess
from softassay.models.linear import LinearModel
from softassay.models.networks import NetworkModel
from softassay.models.trees import Forest


@dataclass(frozen=True)
class HiddenUnits:
    """A network's hidden layer alone, for a head that goes on learning its output weights."""

    network: NetworkModel

    @property
    def inputs(self) -> int:
        return self.network.inputs

    def predict(self, X: Floats) -> Floats:
        return self.network.hidden_activations(X)


Model = LinearModel | NetworkModel | HiddenUnits | Forest | GaussianProcess | Bend


@dataclass(frozen=True)
class Stage:
    """A fixed model. It reads some of the signals, and its outputs become further signals."""

    columns: Ints
    model: Model

    def __post_init__(self) -> None:
        require(self.columns.shape == (self.model.inputs,), "stage")

    @cached_property
    def outputs(self) -> int:
        if isinstance(self.model, HiddenUnits):
            return self.model.network.hidden
        if isinstance(self.model, Bend):
            return self.model.inputs
        return len(self.model.intercepts) if isinstance(self.model, LinearModel) else 1

    def run(self, signals: Floats) -> Floats:
        return self.model.predict(signals.take(self.columns, axis=1)).reshape(len(signals), self.outputs)


@dataclass(frozen=True)
class Member:
    """One estimate of the standardised target: a sum of signals, plus a head that learns, if it has one."""

    name: str
    fixed: Ints
    adaptive: Ints
    """The signals that its head weighs."""
    reads_lab: bool
    """Recent lab results are among its inputs."""

    @property
    def needs_lab(self) -> bool:
        return self.reads_lab or len(self.adaptive) > 0

    def fixed_part(self, signals: Floats) -> Floats:
        return signals[:, self.fixed].sum(axis=1)


def all_signals(features: Floats, stages: tuple[Stage, ...]) -> Floats:
    filled = features.shape[1]
    signals = np.empty((len(features), filled + sum([stage.outputs for stage in stages])))
    signals[:, :filled] = features
    for stage in stages:
        signals[:, filled : filled + stage.outputs] = stage.run(signals)
        filled += stage.outputs
    return signals
