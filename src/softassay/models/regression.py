"""Fitting linear models: ridge with priors learned from the data, with or without known signs, and PLS."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.optimize

from softassay.arrays import Floats, Ints
from softassay.models.linear import LinearModel

_SHARED_ROUNDS, _GROUP_ROUNDS = 4, 9
# Priors move as if each group also held this many well-determined weights of the usual size.
_GROUP_INERTIA = 0.05
_MOST_COMPONENTS = 20
_PLS_FOLDS = 5


@dataclass(frozen=True)
class Prior:
    variances: Floats
    """Of each weight, over that of the noise."""
    noise: float


def learn_prior(X: Floats, y: Floats, groupings: Sequence[Ints], ordered: bool) -> Prior:
    """Maximise the evidence, by MacKay's updates.

    A weight's prior variance is a product with one factor for its group in each grouping, such as its
    input and its lag. That finds sparse, smooth responses with far fewer unknowns than one for each weight.
    """
    X, y = X - X.mean(axis=0), y - y.mean()
    gram, moment, total = X.T @ X, X.T @ y, float(y @ y) + 1e-12

    def refine(
        variances: Floats, share: float, groups: Ints, usual: Floats | None
    ) -> tuple[Floats, Floats, float]:
        covariance = scipy.linalg.inv(
            share * gram + np.diag(1 / variances), assume_a="pos", check_finite=False
        )
        weights = covariance @ (share * moment)
        determined = np.maximum(1 - np.diag(covariance) / variances, 1e-12)
        misfit = max(total - 2 * weights @ moment + weights @ gram @ weights, 1e-9 * total)
        noise = share * misfit / max(share * len(y) - determined.sum(), 1)
        size, count = np.bincount(groups, weights**2 / variances / noise), np.bincount(groups, determined)
        inertia, pull = 0.0, np.zeros(1)
        if usual is not None:
            excess = np.bincount(groups, np.log(variances / usual)) / np.maximum(np.bincount(groups), 1)
            inertia, pull = _GROUP_INERTIA, _GROUP_INERTIA * np.exp(-excess / 2)
        variances = variances * np.clip((size + pull) / (count + inertia), 0.03, 30)[groups]
        return np.clip(variances, 1e-12, 1e8 / len(y)), weights, noise

    together = np.zeros(X.shape[1], np.int64)
    variances = np.full(X.shape[1], 3 / X.shape[1])
    for _ in range(_SHARED_ROUNDS):
        variances, weights, noise = refine(variances, 1.0, together, None)
    # Errors that persist from row to row make the rows worth fewer independent ones.
    persistence = min(max(autocorrelation(y - X @ weights), 0), 0.9) if ordered else 0
    share = np.sqrt((1 - persistence) / (1 + persistence))
    usual = variances
    for turn in range(_GROUP_ROUNDS if groupings else 0):
        variances, _, noise = refine(variances, share, groupings[turn % len(groupings)], usual)
    return Prior(variances * share, noise)


def autocorrelation(series: Floats) -> float:
    series = series - series.mean()
    return float(series[1:] @ series[:-1] / (series @ series + 1e-300))


def fit_ridge(X: Floats, y: Floats, prior: Prior, signs: Ints | None = None) -> LinearModel:
    """`signs` is 1 for a weight that may not be negative, -1 for one that may not be positive, else 0."""
    centre = X.mean(axis=0)
    X = X - centre
    factor = scipy.linalg.cholesky(X.T @ X + np.diag(1 / prior.variances))
    projected = scipy.linalg.solve_triangular(factor, X.T @ (y - y.mean()), trans="T")
    if signs is None or not signs.any():
        weights = scipy.linalg.solve_triangular(factor, projected)
    else:
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        weights = np.clip(scipy.optimize.lsq_linear(factor, projected, bounds, method="bvls").x, *bounds)
    return LinearModel(weights[:, None], np.array([y.mean() - centre @ weights]))


def fit_pls(X: Floats, y: Floats) -> LinearModel:
    """Partial least squares, with as many components as do best on held-out stretches of the rows."""
    errors = np.zeros(min(_MOST_COMPONENTS, X.shape[1]))
    for held in np.array_split(np.arange(len(y)), min(_PLS_FOLDS, len(y))):
        path = pls_path(np.delete(X, held, axis=0), np.delete(y, held), len(errors))
        errors += ((path.predict(X[held]) - y[held, None]) ** 2).sum(axis=0)
    path = pls_path(X, y, int(errors.argmin()) + 1)
    return LinearModel(path.weights[:, -1:].copy(), path.intercepts[-1:])


def pls_path(X: Floats, y: Floats, components: int) -> LinearModel:
    """One output for each number of components, all from one Gram matrix (the kernel algorithm)."""
    centre = X.mean(axis=0)
    X = X - centre
    gram, moment = X.T @ X, X.T @ (y - y.mean())
    negligible = 1e-10 * np.linalg.norm(moment)
    rotations, loadings, steps = (np.zeros((X.shape[1], components)) for _ in range(3))
    for k in range(components):
        if np.linalg.norm(moment) <= negligible:
            break
        rotation = moment - rotations @ (loadings.T @ moment)
        spread = rotation @ gram @ rotation
        rotations[:, k], loadings[:, k] = rotation, gram @ rotation / spread
        steps[:, k] = rotation * (rotation @ moment) / spread
        moment = moment - gram @ steps[:, k]
    weights = np.cumsum(steps, axis=1)
    return LinearModel(weights, y.mean() - centre @ weights)


def random_units(X: Floats, relevance: Floats, count: int, rng: np.random.Generator) -> LinearModel:
    """Tanh units along random directions that favour the relevant inputs. A linear head on them can bend."""
    centre, spread = X.mean(axis=0), X.std(axis=0)
    emphasis = np.divide(np.sqrt(relevance), spread, out=np.zeros_like(spread), where=spread > 1e-6)
    weights = emphasis[:, None] * rng.normal(size=(X.shape[1], count))
    weights /= ((X - centre) @ weights).std(axis=0) + 1e-9
    return LinearModel(weights, 0.8 * rng.normal(size=count) - centre @ weights, squash=True)
