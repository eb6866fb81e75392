"""A network's error on given rows, as the function of its weights that trainers minimise."""

import numpy as np
from scipy.linalg import get_blas_funcs

from softassay.arrays import Floats
from softassay.models.networks.activations import Reals
from softassay.models.networks.perceptron import Perceptron, Signals, as_columns

# Cells of the Jacobian, or of a population's activations, made at once: they stay in the cache.
_CHUNK_CELLS = 200_000


class SquaredError:
    """Rows pass in 32-bit floats, which doubles the speed and is far finer than any plant's noise."""

    def __init__(
        self, network: Perceptron, X: Floats, Y: Floats, precision: type[np.floating] = np.float32
    ) -> None:
        self.network = network
        self.columns = as_columns(X, precision)
        self.targets = np.ascontiguousarray(Y.reshape(len(X), -1).T, precision)
        self.count = self.targets.size
        self._latest: tuple[bytes, Signals, Reals] | None = None

    def forward(self, weights: Floats) -> tuple[Signals, Reals]:
        """Signals and errors. The latest are kept: a step is tried, then derived once it is accepted."""
        key = weights.tobytes()
        if self._latest is None or self._latest[0] != key:
            signals = self.network.forward(weights, self.columns)
            self._latest = key, signals, signals.outputs - self.targets
        return self._latest[1:]

    def errors(self, weights: Floats) -> Reals:
        return self.forward(weights)[1].ravel()

    def value(self, weights: Floats) -> float:
        errors = self.errors(weights).astype(np.float64)
        return float(errors.dot(errors))

    def values(self, population: Floats) -> Floats:
        sums = np.empty(len(population))
        chunk = _CHUNK_CELLS // (self.count * self.network.hidden) + 1
        for at in range(0, len(population), chunk):
            errors = self.network.forward(population[at : at + chunk], self.columns).outputs - self.targets
            sums[at : at + chunk] = np.einsum("ijk,ijk->i", errors, errors)
        return sums

    def gradient(self, weights: Floats) -> Floats:
        return self.network.gradient(weights, self.columns, *self.forward(weights))

    def jacobian(self, weights: Floats, rows: slice = slice(None)) -> Reals:
        signals = Signals(*(signal[:, rows] for signal in self.forward(weights)[0]))
        return self.network.jacobian(weights, self.columns[:, rows], signals)

    def curvature(self, weights: Floats) -> Floats:
        size = len(weights)
        syrk = get_blas_funcs("syrk", dtype=self.columns.dtype)
        chunk = max(_CHUNK_CELLS // (size * self.network.outputs), 256)
        total = np.zeros((size, size), order="F")
        for at in range(0, self.columns.shape[1], chunk):
            total += syrk(1.0, self.jacobian(weights, slice(at, at + chunk)).T, trans=1, lower=1)
        return total
