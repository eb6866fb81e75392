"""Sums of trees: fitted by scikit-learn, then kept and run as node arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from softassay.arrays import Floats, Ints, require, within
from softassay.compiled import compiled

# Thresholds can equal a training value, which rounding would then send either way.
_NUDGE = 0.618e-9


@dataclass(frozen=True)
class Forest:
    inputs: int
    roots: Ints
    feature: Ints
    """-1 at a leaf."""
    number: Floats
    """A split's threshold or a leaf's value."""
    children: Ints
    """Nodes by (at or below the threshold, above it)."""
    base: float

    def __post_init__(self) -> None:
        nodes = len(self.feature)
        require(
            self.feature.shape == self.number.shape == (nodes,) and self.children.shape == (nodes, 2), "trees"
        )
        splits = np.flatnonzero(self.feature >= 0)
        require(within(self.feature[splits], self.inputs) and within(self.roots, nodes), "trees")
        # Children come after their parent, so that every walk ends.
        require(((self.children[splits] > splits[:, None]) & (self.children[splits] < nodes)).all(), "trees")

    def predict(self, X: Floats) -> Floats:
        total = np.full(len(X), self.base)
        _add_leaves(np.ascontiguousarray(X), self.roots, self.feature, self.number, self.children, total)
        return total


@compiled
def _add_leaves(X: Floats, roots: Ints, feature: Ints, number: Floats, children: Ints, total: Floats) -> None:
    for first in range(0, len(X), 256):
        for root in roots:
            for row in range(first, min(first + 256, len(X))):
                node = root
                while feature[node] >= 0:
                    node = children[node, int(X[row, feature[node]] > number[node])]
                total[row] += number[node]


def fit_boosted(X: Floats, y: Floats, rounds: int, seed: int, signs: Ints | None = None) -> Forest:
    from sklearn.ensemble import HistGradientBoostingRegressor

    booster = HistGradientBoostingRegressor(
        learning_rate=min(0.15, 12 / rounds),
        max_iter=rounds,
        max_leaf_nodes=12,
        min_samples_leaf=int(np.clip(len(y) // 30, 2, 8)),
        max_features=0.4,
        max_bins=63,
        l2_regularization=3.0,
        monotonic_cst=signs,
        early_stopping=False,
        random_state=seed,
    )
    # OpenMP's limit is for each thread. Trees this small lose by being shared out.
    with _thread_pools().limit(limits=1, user_api="openmp"):
        return boosted_forest(booster.fit(X, y))


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def boosted_forest(fitted: Any) -> Forest:
    # scikit-learn has no public view of these trees. The tests compare the copy with the original.
    trees = [
        (np.where(n["is_leaf"], -1, n["feature_idx"]), n["num_threshold"], n["value"], n["left"], n["right"])
        for n in (predictors[0].nodes for predictors in fitted._predictors)
    ]
    return _forest(trees, fitted.n_features_in_, float(fitted._baseline_prediction.item()))


def fit_extra(X: Floats, y: Floats, count: int, seed: int, signs: Ints | None = None) -> Forest:
    from sklearn.ensemble import ExtraTreesRegressor

    leaf = max(2, len(y) // 400)
    fitted = ExtraTreesRegressor(
        count, min_samples_leaf=leaf, max_features=0.5, monotonic_cst=signs, random_state=seed
    )
    return extra_forest(fitted.fit(X, y))


def extra_forest(fitted: Any) -> Forest:
    count = len(fitted.estimators_)
    trees = [
        (np.maximum(t.feature, -1), t.threshold, t.value[:, 0, 0] / count, t.children_left, t.children_right)
        for t in (estimator.tree_ for estimator in fitted.estimators_)
    ]
    return _forest(trees, fitted.n_features_in_, 0.0)


def _forest(trees: Sequence[tuple[Any, ...]], inputs: int, base: float) -> Forest:
    sizes = np.array([len(tree[0]) for tree in trees], np.int64)
    roots = np.cumsum(sizes) - sizes
    feature, threshold, value, left, right = map(np.concatenate, zip(*trees, strict=True))
    children = np.column_stack([left, right]).astype(np.int64) + np.repeat(roots, sizes)[:, None]
    number = np.where(feature < 0, value, threshold + _NUDGE)
    return Forest(inputs, roots, feature.astype(np.int64), number, children, base)
