"""Finding, for each input, the delay and the averaging window over which it made the assays.

The lags are cut into cells, and every run of cells is a candidate window. Inputs are taken in greedily,
each with its best window given the others, for as long as the gain is more than the search would find
in noise. Both sides are first whitened, because slow drift makes every lag look alike.
"""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.models.regression import autocorrelation

_CELL_GROWTH = 1.04
_MOST_TAKEN = 16
# In units of twice the log likelihood ratio.
_MARGIN, _CONFIDENCE, _WIDTH_COST = 4.0, 8.0, 3.0
Run = tuple[int, int]


@dataclass(frozen=True)
class Finding:
    window: tuple[int, int] | None
    """Lags near to far - 1, if the input has an effect that can be told from chance."""
    clear: bool
    """The data pins the delay down."""
    strength: float
    scan: Floats
    """For each cell, the share of the otherwise unexplained error that the input explains there."""


def cell_edges(reach: int) -> Ints:
    edges = [0]
    while edges[-1] < reach:
        edges.append(max(edges[-1] + 1, int(edges[-1] * _CELL_GROWTH)))
    return np.array(edges)


def find_delays(
    cells: Floats, edges: Ints, y: Floats, given: Floats, most: int = _MOST_TAKEN
) -> list[Finding]:
    """`cells` is inputs by cells by assays. `given` are other inputs, by assays."""
    sums, widths = np.zeros((len(cells), len(edges), len(y))), np.diff(edges)
    for place, width in enumerate(widths):
        np.add(sums[:, place], cells[:, place] * width, out=sums[:, place + 1])
    persistence = autocorrelation(y)
    for _ in range(2):
        search = None  # Its arrays are large, and go before the next are made.
        search = _Search(sums, y, given, float(np.clip(persistence, 0, 0.98)))
        search.run(most)
        used, persistence = persistence, search.residual_persistence(sums, y, given)
        if abs(max(persistence, 0) - max(used, 0)) < 0.1:
            break
    assert search
    return [search.finding(index, edges) for index in range(len(sums))]


class _Search:
    def __init__(self, sums: Floats, y: Floats, given: Floats, persistence: float) -> None:
        def whitened(series: Floats) -> Floats:
            series = series[..., 1:] - persistence * series[..., :-1]
            series -= series.mean(axis=-1, keepdims=True)
            return series

        self.sums, self.y, self.given = np.empty_like(sums[..., 1:]), whitened(y), whitened(given)
        for index, own in enumerate(sums):  # One at a time, they stay in the cache.
            self.sums[index] = whitened(own)
        self.grams = self.sums @ self.sums.transpose(0, 2, 1)
        self.taken: dict[int, Run] = {}
        inputs, edges, assays = self.sums.shape
        self.freedom = assays - len(given) - 1
        self.threshold = 2 * np.log(inputs * edges) + _MARGIN
        self.allowed = np.triu(np.ones((edges, edges), np.bool_), 1)
        self.costs = _WIDTH_COST * np.triu(self.allowed, 2)

    def run(self, most: int) -> None:
        for _ in range(min(most, len(self.sums), self.freedom // 5)):
            gains = self._gains(slice(None), None)
            gains[list(self.taken)] = 0
            index = int(gains.max(axis=(1, 2)).argmax())
            if gains[index].max() < self.threshold:
                break
            self.taken[index] = _best(gains[index] - self.costs)
            # A newcomer changes what is left for the others to explain.
            for other in self.taken if len(self.taken) > 1 else ():
                self.taken[other] = _best(self._own_gains(other) - self.costs)
        for index in list(self.taken):
            if self._own_gains(index).max() < self.threshold:
                del self.taken[index]

    def finding(self, index: int, edges: Ints) -> Finding:
        gains = self._own_gains(index)
        scan = 1 - np.exp(-np.diagonal(gains, 1) / max(self.freedom - len(self.taken), 1))
        if index not in self.taken:
            return Finding(None, False, float(gains.max()), scan)
        near, far = self.taken[index]
        if gains[0, 1] >= gains.max() - _CONFIDENCE:
            near, far = 0, 1
        elif self._robust_gain(index) < min(self.threshold, self.freedom / 5):
            return Finding(None, False, float(gains.max()), scan)
        rivals = (edges[:, None] + edges - 1)[gains >= gains.max() - _CONFIDENCE] / 2
        clear = np.ptp(rivals) <= max(4, rivals.mean(), edges[-1] / 10) and rivals.max() < edges[-2]
        return Finding((int(edges[near]), int(edges[far])), bool(clear), float(gains.max()), scan)

    def residual_persistence(self, sums: Floats, y: Floats, given: Floats) -> float:
        weights = np.linalg.lstsq(self._regressors(self.sums, self.given, None), self.y, rcond=None)[0]
        return autocorrelation(y - self._regressors(sums, given, None) @ weights)

    def _regressors(self, sums: Floats, given: Floats, without: int | None) -> Floats:
        windows = [sums[i, far] - sums[i, near] for i, (near, far) in self.taken.items() if i != without]
        return np.vstack([given, *windows]).T

    def _robust_gain(self, index: int) -> float:
        """The score test with White's variance, which a few coinciding outliers cannot pass."""
        near, far = self.taken[index]
        basis = np.linalg.qr(self._regressors(self.sums, self.given, index))[0]
        pair = np.column_stack([self.sums[index, far] - self.sums[index, near], self.y])
        products = (pair - basis @ (basis.T @ pair)).prod(axis=1)
        return float(products.sum() ** 2 / (products @ products + 1e-300))

    def _own_gains(self, index: int) -> Floats:
        return self._gains(slice(index, index + 1), index)[0]

    def _gains(self, inputs: slice, without: int | None) -> Floats:
        """Twice the log likelihood ratio of adding each window: inputs by near edge by far edge."""
        basis = np.linalg.qr(self._regressors(self.sums, self.given, without))[0]
        left = self.y - basis @ (basis.T @ self.y)
        projections = self.sums[inputs] @ np.column_stack([basis, left])
        overlap, moments = projections[..., :-1], projections[..., -1]
        grams = self.grams[inputs] - overlap @ overlap.transpose(0, 2, 1)
        squares = np.diagonal(grams, axis1=1, axis2=2)
        norms = squares[:, :, None] + squares[:, None, :] - 2 * grams
        floor = 1e-9 * np.diagonal(self.grams[inputs], axis1=1, axis2=2)[:, None, :] + 1e-12
        explained = (moments[:, None, :] - moments[:, :, None]) ** 2 / np.maximum(norms, floor)
        share = np.where(
            self.allowed & (norms > floor), explained / (left @ left + 1e-10 * self.y @ self.y + 1e-300), 0
        )
        return -max(self.freedom - len(self.taken), 1) * np.log1p(-np.minimum(share, 1 - 1e-12))


def _best(gains: Floats) -> Run:
    near, far = np.unravel_index(
        np.where(np.triu(np.ones_like(gains), 1) > 0, gains, -np.inf).argmax(), gains.shape
    )
    return int(near), int(far)
