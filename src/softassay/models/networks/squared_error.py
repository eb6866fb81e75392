"""A network's error on given rows, as the function of its weights that trainers minimise."""

from functools import cached_property

import numpy as np
from scipy.linalg import get_blas_funcs

from softassay.arrays import Floats, Ints
from softassay.models.networks.activations import Reals
from softassay.models.networks.perceptron import Perceptron, Signals, as_columns

# Cells of the Jacobian, or of a population's activations, made at once: they stay in the cache.
_CHUNK_CELLS = 200_000
_FEWEST_SAMPLED, _ROWS_PER_WEIGHT = 1500, 8


def curvature_rows(network: Perceptron, rows: int) -> int:
    """About how many of the rows JᵀJ is made from."""
    enough = max(_FEWEST_SAMPLED, _ROWS_PER_WEIGHT * network.size)
    return enough if rows >= 2 * enough else rows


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
        self._sampled = curvature_rows(network, len(X))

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

    def jacobian(self, weights: Floats, rows: slice | Ints = slice(None)) -> Reals:
        signals = Signals(*(_at(signal, rows) for signal in self.forward(weights)[0]))
        return self.network.jacobian(weights, _at(self.columns, rows), signals)

    def curvature(self, weights: Floats) -> Floats:
        """Of a long table it is estimated from a sample, which is another each time.

        It only shapes the steps. Where they lead is set by the error and its gradient, on all the rows.
        """
        size, rows = len(weights), self.columns.shape[1]
        chunk = max(_CHUNK_CELLS // (size * self.network.outputs), 256)
        if self._sampled == rows:
            parts = (self.jacobian(weights, slice(at, at + chunk)) for at in range(0, rows, chunk))
        else:
            drawn = np.flatnonzero(self._draws.random(rows) < self._chances)
            parts = (
                self._weighted_jacobian(weights, drawn[at : at + chunk]) for at in range(0, len(drawn), chunk)
            )
        syrk, total = get_blas_funcs("syrk", dtype=self.columns.dtype), np.zeros((size, size), order="F")
        for part in parts:
            total += syrk(1.0, part.T, trans=1, lower=1)
        return total

    def _weighted_jacobian(self, weights: Floats, rows: Ints) -> Reals:
        jacobian = self.jacobian(weights, rows)
        jacobian *= np.tile(self._chances[rows] ** -0.5, self.network.outputs)
        return jacobian

    @cached_property
    def _draws(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @cached_property
    def _chances(self) -> Reals:
        """Of being drawn. They go by leverage, so that rare and extreme rows are always there."""
        products = (self.columns @ self.columns.T).astype(np.float64)
        inverse = np.linalg.pinv(products, 1e-6, hermitian=True).astype(self.columns.dtype)
        leverage = np.einsum("ij,ij->j", inverse @ self.columns, self.columns).clip(1e-9)
        return np.minimum(leverage * (self._sampled / leverage.sum()), 1)


def _at(lines: Reals, rows: slice | Ints) -> Reals:
    return lines[:, rows] if isinstance(rows, slice) else lines.take(rows, axis=1)
