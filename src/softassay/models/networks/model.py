"""A trained network as plain data."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np

from softassay.arrays import Floats
from softassay.models.networks.activations import TRANSFERS
from softassay.models.networks.radial import gaussian_activations

# Hidden activations per block: few enough to stay in the processor's cache.
_BLOCK_CELLS = 32_768
_MANY_ROWS, _MOST_FUSED_INPUTS = 100_000, 24


@dataclass(frozen=True, eq=False)
class NetworkModel:
    """y = offset + scale · output_activation(hidden_activations(X) · output_weights + output_bias)."""

    activation: str
    """A key of `TRANSFERS`, or "gaussian"."""
    hidden_weights: Floats
    """Inputs by units. A Gaussian unit's column is its centre."""
    hidden_bias: Floats
    """For a Gaussian unit, its width."""
    output_weights: Floats
    output_bias: float
    output_activation: str = "linear"
    scale: float = 1.0
    offset: float = 0.0
    limits: tuple[float, float] = (-1e300, 1e300)
    """y is held within these. Large weights that cancel on the training rows need not cancel elsewhere."""

    def __post_init__(self) -> None:
        if self.activation not in (*TRANSFERS, "gaussian") or self.output_activation not in TRANSFERS:
            raise ValueError(f"unknown activation: {self.activation}, {self.output_activation}")
        arrays = (self.hidden_weights, self.hidden_bias, self.output_weights)
        shapes = [array.shape for array in arrays]
        if len(shapes[0]) != 2 or not shapes[0][1:] == shapes[1] == shapes[2] != (0,):
            raise ValueError(f"the shapes of the layers do not fit together: {shapes}")
        if any(array.dtype != np.float64 for array in arrays):
            raise ValueError("the weights are not 64-bit floats")
        if not all(np.isfinite(part).all() for part in (*arrays, self.output_bias, self.scale, self.offset)):
            raise ValueError("a weight is not finite")
        if self.activation == "gaussian" and (self.hidden_bias <= 0).any():
            raise ValueError("a Gaussian unit has no width")
        if not self.limits[0] <= self.limits[1]:
            raise ValueError("the limits are out of order")

    @property
    def inputs(self) -> int:
        return self.hidden_weights.shape[0]

    @property
    def hidden(self) -> int:
        return self.hidden_weights.shape[1]

    def hidden_activations(self, X: Floats) -> Floats:
        """Rows by units."""
        if X.ndim != 2 or X.shape[1] != self.inputs:
            raise ValueError(f"expected rows of {self.inputs} inputs, got the shape {X.shape}")
        if self.activation == "gaussian":
            return gaussian_activations(X, self.hidden_weights.T, self.hidden_bias)
        sums = self.hidden_weights.T @ X.T  # Units by rows, so that the inner loops are long.
        sums += self.hidden_bias[:, None]
        return np.asarray(TRANSFERS[self.activation].value(sums).T)

    def predict(self, X: Floats) -> Floats:
        # For one row NumPy's calls cost more than the arithmetic, and for very many its tanh does.
        if X.shape[1:] == self._fusable and not 1 < len(X) < _MANY_ROWS:
            outputs = np.empty(len(X))
            (_fused().run if len(X) <= 1 else _fused().run_in_threads)(X, self._layers, outputs)
            return outputs
        block = _BLOCK_CELLS // self.hidden + 1
        if len(X) > block:
            return np.concatenate([self.predict(X[at : at + block]) for at in range(0, len(X), block)])
        sums = self.hidden_activations(X).dot(self.output_weights) + self.output_bias
        outputs = np.asarray(TRANSFERS[self.output_activation].value(sums))
        if self.scale != 1 or self.offset != 0:
            outputs = self.offset + self.scale * outputs
        return outputs.clip(*self.limits)

    @cached_property
    def _fusable(self) -> tuple[int] | None:
        """The shape of a row, if the network is of the usual kind. For wider ones BLAS is the quicker."""
        is_usual = (self.activation, self.output_activation) == ("tanh", "linear")
        return (self.inputs,) if is_usual and 0 < self.inputs <= _MOST_FUSED_INPUTS else None

    @cached_property
    def _layers(self) -> Floats:
        layers = np.zeros((self.hidden + 1, self.inputs + 2))
        layers[:-1] = np.vstack([self.hidden_weights, self.hidden_bias, self.scale * self.output_weights]).T
        layers[-1, :3] = self.offset + self.scale * self.output_bias, *self.limits
        return layers


@cache
def _fused() -> Any:
    """Numba takes long to load, and most callers never need it."""
    return import_module("softassay.models.networks.fused")
