"""The three-layer network of sigmoid or wavelet units.

A wavelet unit ψ((w·x − shift) / scale) is held as ψ(w'·x + b): its scale is the length of its weights
and its shift is its bias. Both are trained, and no step can divide by a scale of zero.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from softassay.arrays import Flags, Floats
from softassay.models.networks.activations import TRANSFERS, Reals


class Signals(NamedTuple):
    """What passes through the layers, units by rows."""

    hidden_sums: Reals
    hidden: Reals
    output_sums: Reals
    outputs: Reals


def as_columns(X: Floats, precision: type[np.floating] = np.float64) -> Reals:
    """Inputs by rows, over a line of ones for the biases. Long lines let every loop vectorise."""
    columns = np.ones((X.shape[1] + 1, len(X)), precision)
    columns[:-1] = X.T
    return columns


@dataclass(frozen=True)
class Perceptron:
    """The weights are each hidden unit's and then each output's, every unit with its bias last."""

    inputs: int
    hidden: int
    outputs: int = 1
    activation: str = "tanh"
    output_activation: str = "linear"

    @property
    def size(self) -> int:
        return self.hidden * (self.inputs + 1) + self.outputs * (self.hidden + 1)

    def layers(self, weights: Reals) -> tuple[Reals, Reals]:
        """Views of both layers, units by weights. Leading axes, such as a population's, are kept."""
        edge, leading = self.hidden * (self.inputs + 1), weights.shape[:-1]
        return (
            weights[..., :edge].reshape(*leading, self.hidden, -1),
            weights[..., edge:].reshape(*leading, self.outputs, -1),
        )

    def input_weights(self) -> Flags:
        """Which weights multiply an input."""
        marks = np.zeros(self.size)
        self.layers(marks)[0][:, :-1] = 1
        return marks > 0

    def small_weights(self, rng: np.random.Generator) -> Floats:
        """A start that leaves standardised inputs on the responsive part of each unit."""
        weights = rng.normal(size=self.size)
        first, second = self.layers(weights)
        first[:, :-1] *= 0.7 / np.sqrt(max(self.inputs, 1))
        first[:, -1] *= 0.7
        second *= 0.3 / np.sqrt(self.hidden)
        return weights

    def forward(self, weights: Reals, columns: Reals) -> Signals:
        first, second = self.layers(weights.astype(columns.dtype))
        hidden_sums = first @ columns
        hidden = TRANSFERS[self.activation].value(hidden_sums)
        output_sums = second[..., :-1] @ hidden + second[..., -1:]
        return Signals(hidden_sums, hidden, output_sums, TRANSFERS[self.output_activation].value(output_sums))

    def gradient(self, weights: Floats, columns: Reals, signals: Signals, errors: Reals) -> Floats:
        """Back-propagation: the gradient of ½ Σ errors², where errors = outputs − targets."""
        hidden_slopes, output_slopes, links = self._slopes(weights, signals)
        output_deltas = errors * output_slopes
        hidden_slopes *= links.T.dot(output_deltas)
        gradient = np.empty(self.size)
        first, second = self.layers(gradient)
        first[:] = hidden_slopes @ columns.T
        second[:, :-1] = output_deltas @ signals.hidden.T
        second[:, -1] = output_deltas.sum(axis=1)
        return gradient

    def jacobian(self, weights: Floats, columns: Reals, signals: Signals) -> Reals:
        """Weights by outputs, the latter in the order of `signals.outputs.ravel()`."""
        hidden_slopes, output_slopes, links = self._slopes(weights, signals)
        rows, edge = columns.shape[1], self.hidden * (self.inputs + 1)
        jacobian = np.empty((self.size, self.outputs, rows), columns.dtype)
        first = jacobian[:edge].reshape(self.hidden, -1, self.outputs, rows)
        second = jacobian[edge:].reshape(self.outputs, -1, self.outputs, rows)
        second[:] = 0
        for output, slope in enumerate(output_slopes):
            deltas = hidden_slopes * links[output, :, None] * slope
            np.multiply(deltas[:, None], columns, out=first[:, :, output])
            second[output, :-1, output] = signals.hidden * slope
            second[output, -1, output] = slope
        return jacobian.reshape(self.size, -1)

    def _slopes(self, weights: Floats, signals: Signals) -> tuple[Reals, Reals, Reals]:
        """The slopes of both layers, and the weights that link them."""
        return (
            TRANSFERS[self.activation].slope(signals.hidden_sums, signals.hidden),
            TRANSFERS[self.output_activation].slope(signals.output_sums, signals.outputs),
            self.layers(weights)[1][:, :-1].astype(signals.hidden.dtype),
        )
