from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from softassay.models.networks import NetworkModel
from softassay.models.networks.activations import TRANSFERS
from softassay.models.networks.perceptron import Perceptron
from softassay.models.networks.pruning import prune
from softassay.models.networks.radial import kmeans_centres, neighbour_widths
from softassay.models.networks.squared_error import SquaredError

ACTIVATIONS = ["tanh", "logistic", "morlet", "mexican-hat"]


@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("output_activation", ["linear", "logistic", "tanh"])
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_derivatives_match_central_differences(activation, output_activation, outputs, rng):
    network = Perceptron(3, 4, outputs, activation, output_activation)
    error = SquaredError(network, rng.normal(size=(9, 3)), rng.normal(size=(9, outputs)), np.float64)
    weights, nudges = rng.normal(size=network.size), 1e-6 * np.eye(network.size)
    jacobian = [(error.errors(weights + nudge) - error.errors(weights - nudge)) / 2e-6 for nudge in nudges]
    gradient = (error.values(weights + nudges) - error.values(weights - nudges)) / 4e-6
    assert_allclose(error.jacobian(weights), jacobian, atol=1e-7)
    assert_allclose(error.gradient(weights), gradient, atol=1e-6)


def test_curvature_in_32_bit_chunks_is_the_whole_product(rng):
    network = Perceptron(12, 9, 2)
    X, Y, weights = rng.normal(size=(2000, 12)), rng.normal(size=(2000, 2)), network.small_weights(rng)
    jacobian = SquaredError(network, X, Y, np.float64).jacobian(weights)
    assert_allclose(SquaredError(network, X, Y).curvature(weights), np.tril(jacobian @ jacobian.T), atol=5e-3)


def test_activations_are_the_textbook_functions():
    x = np.linspace(-12, 12, 49)
    window = np.exp(-(x**2) / 2)
    assert_allclose(TRANSFERS["morlet"].value(x), np.cos(1.75 * x) * window, atol=1e-14)
    assert_allclose(TRANSFERS["mexican-hat"].value(x), (1 - x**2) * window, atol=1e-14)
    assert_allclose(TRANSFERS["logistic"].value(x), 1 / (1 + np.exp(-x)), atol=1e-14)


def random_model(activation, rng):
    return NetworkModel(activation, rng.normal(size=(5, 40)), rng.uniform(1, 2, 40), rng.normal(size=40), 0.5)


@pytest.mark.parametrize("activation", [*ACTIVATIONS, "gaussian"])
def test_a_row_does_not_depend_on_its_block(activation, rng):
    model, X = random_model(activation, rng), rng.normal(size=(2000, 5))
    alone = np.concatenate([model.predict(row[None]) for row in X[::50]])
    assert_allclose(model.predict(X)[::50], alone, rtol=0, atol=1e-12)
    assert model.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize(
    "damage",
    [
        {"activation": "relu"},
        {"output_activation": "gaussian"},
        {"hidden_weights": np.ones(40)},
        {"hidden_weights": np.ones((5, 40), np.int64)},
        {"hidden_bias": np.ones(39)},
        {"hidden_bias": np.zeros(40)},
        {"output_weights": np.ones((40, 1))},
        {"output_bias": np.nan},
        {"limits": (1.0, 0.0)},
    ],
)
def test_a_damaged_model_is_refused(damage, rng):
    with pytest.raises(ValueError):
        replace(random_model("gaussian", rng), **damage)


def test_too_few_inputs_are_not_broadcast(rng):
    with pytest.raises(ValueError, match="5 inputs"):
        random_model("gaussian", rng).predict(np.ones((3, 1)))


def test_pruning_drops_twin_and_idle_units_and_idle_weights(rng):
    network = Perceptron(2, 4, activation="morlet")
    units = [[1, 1e-4, 0], [1, 1e-4, 0], [1e-4, 1, 0.5], [0.7, 0.7, 0]]
    weights, X = np.append(units, [0.5, 0.5, 1, 1e-4, 0]), rng.normal(size=(300, 2))
    y = SquaredError(network, X, np.zeros(300)).errors(weights) + rng.normal(0, 0.05, 300)
    before = SquaredError(network, X, y)
    smaller, kept = prune(before, weights, 0.02)
    assert smaller.hidden == 2
    assert np.count_nonzero(kept[smaller.input_weights()]) == 2
    assert SquaredError(smaller, X, y).value(kept) <= 1.02 * before.value(weights)


def test_kmeans_finds_clusters_and_widths_reach_the_nearest_centre(rng):
    X = np.repeat([[0.0], [10.0]], 50, axis=0) + rng.normal(0, 0.1, (100, 1))
    assert_allclose(np.sort(kmeans_centres(X, 2, rng).ravel()), [X[:50].mean(), X[50:].mean()])
    assert_allclose(neighbour_widths(np.array([[0.0], [1.0], [4.0]]), 2), [2, 2, 6])
