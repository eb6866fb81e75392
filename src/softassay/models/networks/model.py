"""A trained network as plain data."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from softassay.arrays import Floats
from softassay.models.networks.activations import TRANSFERS
from softassay.models.networks.radial import gaussian_activations

# Hidden activations per block: few enough to stay in the processor's cache.
_BLOCK_CELLS = 65_536
_BLOCKS_WORTH_THREADS, _MOST_THREADS = 25, 4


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
        kind: Any = np.float32 if X.dtype == np.float32 else np.float64
        # Units by rows, so that the inner loops are long.
        sums = self.hidden_weights.T.astype(kind, copy=False) @ X.T
        sums += self.hidden_bias[:, None].astype(kind, copy=False)
        hidden = (
            np.tanh(sums, out=sums) if self.activation == "tanh" else TRANSFERS[self.activation].value(sums)
        )
        return np.asarray(hidden.T)

    def predict(self, X: Floats) -> Floats:
        """Many rows of 32-bit floats pass the hidden layer as such, which is over twice as fast."""
        if X.shape == self._one_row:
            # With plain floats where it can, since each call of NumPy costs more than all the arithmetic.
            hidden = np.tanh(X[0].dot(self.hidden_weights) + self.hidden_bias)
            output = self.offset + self.scale * (float(hidden.dot(self.output_weights)) + self.output_bias)
            low, high = self.limits
            return np.array([low if output < low else high if output > high else output])
        outputs, block = np.empty(len(X)), _BLOCK_CELLS // self.hidden + 1

        def fill(firsts: range) -> None:
            for first in firsts:
                self._fill(X[first : first + block], outputs[first : first + block])

        firsts = range(0, max(len(X), 1), block)
        if len(firsts) < _BLOCKS_WORTH_THREADS:
            fill(firsts)
            return outputs
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, (firsts[each::threads] for each in range(threads))))
        return outputs

    @cached_property
    def _one_row(self) -> tuple[int, int] | None:
        """Its shape, if this is the usual kind of network."""
        return (1, self.inputs) if (self.activation, self.output_activation) == ("tanh", "linear") else None

    def _fill(self, X: Floats, outputs: Floats) -> None:
        hidden = self.hidden_activations(X)
        sums = hidden.dot(self.output_weights.astype(hidden.dtype, copy=False))
        np.add(sums, np.float64(self.output_bias), out=outputs)
        if self.output_activation != "linear" or self.scale != 1 or self.offset != 0:
            outputs[:] = self.offset + self.scale * TRANSFERS[self.output_activation].value(outputs)
        outputs.clip(*self.limits, out=outputs)
