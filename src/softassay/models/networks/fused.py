"""The usual network, tanh units and a linear output, in one compiled pass."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from softassay.arrays import Floats
from softassay.compiled import compiled

_TILE, _MOST_THREADS = 256, 4
# From here on, tanh is 1 to the last digit.
_SATURATED = 20.0


def run_in_threads(X: Floats, layers: Floats, outputs: Floats) -> None:
    threads = min(os.cpu_count() or 1, _MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, np.array_split(X, threads), [layers] * threads, np.array_split(outputs, threads)))


@compiled
def run(X: Floats, layers: Floats, outputs: Floats) -> None:
    """A line of `layers` has a unit's weights, bias and output weight. The last has the output's bias and
    limits."""
    inputs, units = X.shape[1], len(layers) - 1
    bias, low, high = layers[units, 0], layers[units, 1], layers[units, 2]
    # The rows of a tile lie side by side, so that every inner loop is one over rows, and vectorises.
    lines = np.empty((inputs + 2, min(len(X), _TILE)))
    sums, totals = lines[inputs], lines[inputs + 1]
    for first in range(0, len(X), _TILE):
        tile, results = X[first : first + _TILE], outputs[first : first + _TILE]
        for row in range(len(tile)):
            sums[row], totals[row] = 0.0, bias
            for i in range(inputs):
                lines[i, row] = tile[row, i]
        for unit in range(units):
            for i in range(inputs):
                weight = layers[unit, i]
                for row in range(len(tile)):
                    sums[row] += weight * lines[i, row]
            shift, link = layers[unit, inputs], layers[unit, inputs + 1]
            for row in range(len(tile)):
                totals[row] += link * _tanh(sums[row] + shift)
                sums[row] = 0.0
        for row in range(len(tile)):
            results[row] = low if totals[row] < low else high if totals[row] > high else totals[row]


@compiled
def _tanh(x: float) -> float:
    """Lambert's continued fraction for a quarter of x, doubled twice. Unlike the library's, it vectorises."""
    quarter = (_SATURATED if x > _SATURATED else -_SATURATED if x < -_SATURATED else x) / 4
    square = quarter * quarter
    above = quarter * (34459425 + square * (4729725 + square * (135135 + square * (990 + square))))
    below = 34459425 + square * (16216200 + square * (945945 + square * (13860 + square * 45)))
    above, below = 2 * above * below, above * above + below * below
    return 2 * above * below / (above * above + below * below)
