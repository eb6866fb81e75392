"""Gaussian units: where they sit, how wide they are, and what they answer."""

import numpy as np

from softassay.arrays import Floats

_KMEANS_ROUNDS = 50


def squared_distances(X: Floats, centres: Floats) -> Floats:
    """Rows by centres. Differences are taken first: expanding the square would cancel digits."""
    distances = np.empty((len(X), len(centres)))
    for unit, centre in enumerate(centres):
        offsets = X - centre
        distances[:, unit] = np.einsum("ij,ij->i", offsets, offsets)
    return distances


def gaussian_activations(X: Floats, centres: Floats, widths: Floats) -> Floats:
    return np.exp(squared_distances(X, centres) / (-2 * widths**2))


def kmeans_centres(X: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Started from distinct rows, so there are fewer than `count` if the rows are too alike."""
    distinct = np.unique(X, axis=0)
    centres = rng.choice(distinct, min(count, len(distinct)), replace=False)
    for _ in range(_KMEANS_ROUNDS):
        nearest = ((centres**2).sum(axis=1) - 2 * X @ centres.T).argmin(axis=1)
        members = (nearest == np.arange(len(centres))[:, None]).astype(float)
        sizes = members.sum(axis=1, keepdims=True)
        previous, centres = centres, np.where(sizes > 0, members @ X / np.maximum(sizes, 1), centres)
        if np.array_equal(centres, previous):
            break
    return centres


def neighbour_widths(centres: Floats, overlap: float) -> Floats:
    """`overlap` times the distance to the nearest other centre, or to one unit away if there is none."""
    distances = np.sqrt(squared_distances(centres, centres))
    nearest = np.where(distances > 1e-9, distances, np.inf).min(axis=1)
    return overlap * np.where(np.isfinite(nearest), nearest, 1.0)
