"""Gaussian process regression: a Matérn 5/2 kernel with a length for each input, plus a linear term."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softassay.arrays import Floats, require

_ROWS_FOR_LENGTHS, _MOST_POINTS = 500, 1500
_BLOCK = 128


@dataclass(frozen=True)
class GaussianProcess:
    inverse_lengths: Floats
    points: Floats
    """The training rows, divided by the lengths."""
    coefficients: Floats
    trend: Floats
    mean: float

    def __post_init__(self) -> None:
        require(self.trend.ndim == 1 and self.inverse_lengths.shape == self.trend.shape, "Gaussian process")
        require(self.points.shape == self.coefficients.shape + self.trend.shape, "Gaussian process")

    @property
    def inputs(self) -> int:
        return len(self.trend)

    def predict(self, X: Floats) -> Floats:
        total = X @ self.trend + self.mean
        for first in range(0, len(X), _BLOCK):
            part = slice(first, first + _BLOCK)
            distances = _distances(X[part] * self.inverse_lengths, self.points, self._squares)
            total[part] += _matern(distances).dot(self.coefficients)
        return total

    @cached_property
    def _squares(self) -> Floats:
        return _squares(self.points)


def fit_gaussian(X: Floats, y: Floats, rng: np.random.Generator) -> GaussianProcess:
    """The lengths come from a sample of the rows, and the fit from the latest ones."""
    import scipy.linalg
    import scipy.optimize

    mean, spread = float(y.mean()), y.std() + 1e-12
    y = (y - mean) / spread

    sample, count = rng.permutation(len(y))[:_ROWS_FOR_LENGTHS], X.shape[1]
    logs = scipy.optimize.minimize(
        negative_log_posterior,
        _usual_logs(count),
        args=(X[sample], y[sample]),
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 3)] * count + [(-6, 3), (-9, 1), (-12, 0)],
        options={"maxiter": 25, "ftol": 1e-4},
    ).x
    inverse_lengths, (signal, noise, linear) = np.exp(logs[:count]), np.exp(logs[count:])
    X, y = X[-_MOST_POINTS:], y[-_MOST_POINTS:]
    points = X * inverse_lengths
    covariance = signal * _matern(_distances(points, points)) + linear * X @ X.T + noise * np.eye(len(y))
    dual = spread * scipy.linalg.cho_solve(scipy.linalg.cho_factor(covariance, check_finite=False), y)
    return GaussianProcess(inverse_lengths, points, signal * dual, linear * X.T @ dual, mean)


def negative_log_posterior(logs: Floats, X: Floats, y: Floats) -> tuple[float, Floats]:
    """With its gradient. `logs` are of the inverse lengths, then the signal, noise and linear variances."""
    import scipy.linalg

    count = X.shape[1]
    points, (signal, noise, linear) = X * np.exp(logs[:count]), np.exp(logs[count:])
    distances, products = _distances(points, points), X @ X.T
    kernel = _matern(distances)
    covariance = signal * kernel + linear * products + noise * np.eye(len(y))
    factor = scipy.linalg.cholesky(covariance, lower=True, check_finite=False)
    half = scipy.linalg.lapack.dpotri(factor, lower=1)[0]
    inverse = half + half.T - np.diag(np.diag(half))
    dual = inverse @ y
    surprise = inverse - np.outer(dual, dual)
    pull = surprise * (1 + distances) * np.exp(-distances) * (signal * 5 / 3)
    by_length = ((pull @ points) * points).sum(axis=0) - pull.sum(axis=1) @ points**2
    by_variance = [
        signal * np.vdot(surprise, kernel),
        noise * np.trace(surprise),
        linear * np.vdot(surprise, products),
    ]
    # A mild prior keeps many lengths from being fitted to few rows.
    offset = logs - _usual_logs(count)
    restoring = offset / np.append(np.ones(count), [4, 9, 4])
    value = y @ dual / 2 + np.log(np.diag(factor)).sum() + offset @ restoring / 2
    return float(value), np.append(by_length, np.array(by_variance) / 2) + restoring


def _usual_logs(count: int) -> Floats:
    return np.append(np.full(count, -0.5 * np.log(count) - 0.7), [0, -2, -np.log(count) - 1])


def _squares(points: Floats) -> Floats:
    return 5 * (points * points).sum(axis=1)


def _distances(a: Floats, b: Floats, squares_of_b: Floats | None = None) -> Floats:
    """Times √5, as the kernel wants them."""
    squares = (-10 * a) @ b.T
    squares += _squares(a)[:, None]
    squares += _squares(b) if squares_of_b is None else squares_of_b
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def _matern(distances: Floats) -> Floats:
    """(1 + d + d² / 3) exp(−d), in place: fresh arrays of this size cost more than the arithmetic."""
    kernel, decay = distances / 3, -distances
    kernel += 1
    kernel *= distances
    kernel += 1
    kernel *= np.exp(decay, out=decay)
    return kernel
