"""Sums of trees: fitted by scikit-learn, then kept and run as node arrays."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from softassay.arrays import Floats, Ints, require, within
from softassay.compiled import compiled

_RATE, _SUBSAMPLE, _ROWS_PER_TREE = 0.1, 0.8, 1500
_LEAF_DOUBT = 3.0
_WALKS = 256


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
    """Many walks take each step together, without a branch, so that none waits for its own nodes to load."""
    rows = max(min(len(X), _WALKS), 1)
    node, row, going = np.empty(_WALKS, np.uint64), np.empty(_WALKS, np.uint64), np.empty(_WALKS, np.uint64)
    for first in range(0, len(X), rows):
        for tree in range(0, len(roots), _WALKS // rows):
            walks = left = 0
            for root in roots[tree : tree + _WALKS // rows]:
                for own in range(first, min(first + rows, len(X))):
                    node[walks], row[walks], going[left] = root, own, walks
                    walks, left = walks + 1, left + (feature[root] >= 0)
            while left:
                count, left = left, 0
                for place in range(count):
                    walk = going[place]
                    at = node[walk]
                    node[walk] = children[at, np.uint64(X[row[walk], np.uint64(feature[at])] > number[at])]
                    going[left] = walk
                    left += feature[node[walk]] >= 0
            for place in range(walks):
                total[row[place]] += number[node[place]]


def fit_boosted(
    X: Floats, y: Floats, rounds: Sequence[int], rng: np.random.Generator, signs: Ints | None = None
) -> list[Forest]:
    """Boosting of trees with random thresholds, which give a smoother sum than the best ones would.

    Returns one forest for each stretch of `rounds`, so that stopping early is leaving the last ones out.
    """
    share = min(_SUBSAMPLE, _ROWS_PER_TREE / len(y))
    left, forests = y - y.mean(), list[Forest]()
    with _tree_grower(X, rng, signs, max_depth=6, min_samples_leaf=2, max_features=0.8) as grow:
        for count in rounds:
            trees = []
            for _ in range(count):
                drawn = rng.random(len(y)) < share
                drawn[rng.integers(len(y))] = True
                tree, leaves = grow(left, drawn.astype(np.float64))
                sizes = tree.weighted_n_node_samples
                # Shrinking small leaves more could undo a known direction.
                values = _RATE * tree.value[:, 0, 0] * (1 if np.any(signs) else sizes / (sizes + _LEAF_DOUBT))
                left = left - values[leaves]
                trees.append((tree, values))
            forests.append(as_forest(trees, 0.0 if forests else float(y.mean())))
    return forests


def fit_extra(
    X: Floats, y: Floats, count: int, rng: np.random.Generator, signs: Ints | None = None
) -> Forest:
    with _tree_grower(X, rng, signs, min_samples_leaf=max(2, len(y) // 400), max_features=0.5) as grow:
        trees = [grow(y, None)[0] for _ in range(count)]
    return as_forest([(tree, tree.value[:, 0, 0] / count) for tree in trees], 0.0)


@contextmanager
def _tree_grower(
    X: Floats, rng: np.random.Generator, signs: Ints | None, **shape: float
) -> Iterator[Callable[[Floats, Floats | None], tuple[Any, Ints]]]:
    """Yield a function from targets and weights to a tree and each row's leaf."""
    import sklearn
    from sklearn.tree import ExtraTreeRegressor

    state = np.random.RandomState(rng.integers(2**31))
    grower = ExtraTreeRegressor(monotonic_cst=signs if np.any(signs) else None, random_state=state, **shape)
    singles = np.ascontiguousarray(X, np.float32)

    def grow(y: Floats, weights: Floats | None) -> tuple[Any, Ints]:
        tree = grower.fit(singles, y, sample_weight=weights, check_input=False).tree_
        return tree, tree.apply(singles)

    # Checking the same arguments again for every tree would take longer than growing it.
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        yield grow


def as_forest(trees: Sequence[tuple[Any, Floats]], base: float) -> Forest:
    """From scikit-learn's trees, each with the values that its nodes are to have."""
    sizes = np.array([tree.node_count for tree, _ in trees], np.int64)
    roots = np.cumsum(sizes) - sizes
    parts = ((t.feature, t.threshold, values, t.children_left, t.children_right) for t, values in trees)
    feature, threshold, value, left, right = map(np.concatenate, zip(*parts, strict=True))
    children = np.column_stack([left, right]).astype(np.int64) + np.repeat(roots, sizes)[:, None]
    number = np.where(feature < 0, value, threshold)
    return Forest(
        trees[0][0].n_features, roots, np.maximum(feature, -1).astype(np.int64), number, children, base
    )
