"""One row, a block and a great many rows take different ways to the same answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from softassay.models.bend import fit_bend
from softassay.models.networks import NetworkModel, squared_error
from softassay.models.networks.perceptron import Perceptron
from softassay.models.recursion import settle
from softassay.models.trees import fit_boosted, fit_extra


def one_by_one(model, X):
    return np.concatenate([model.predict(row[None]) for row in X])


def test_the_compiled_tanh_is_tanh():
    x = np.append(np.linspace(-25, 25, 100_001), [1e-300, np.inf, -1e300, np.nan])
    unit = NetworkModel("tanh", np.ones((1, 1)), np.zeros(1), np.ones(1), 0.0)
    assert_allclose(unit.predict(x[:, None]), np.tanh(x), rtol=2e-15)


def test_network(rng):
    W, b, v, X = (rng.normal(size=size) for size in ((4, 7), 7, 7, (100_300, 4)))
    model = NetworkModel("tanh", W, b, v, 0.5, scale=2.0, offset=3.0, limits=(1.0, 6.0))
    truth = (3 + 2 * (np.tanh(X @ W + b) @ v + 0.5)).clip(1, 6)
    for estimates in model.predict(X), model.predict(X[:9000]), one_by_one(model, X[:50]):
        assert_allclose(estimates, truth[: len(estimates)], atol=1e-13)
    with pytest.raises(ValueError, match="4 inputs"):
        model.predict(X[:1, :3])


def test_bend_at_between_and_beyond_its_knots(rng):
    X = np.column_stack([rng.normal(size=200), rng.random(200) < 0.3, np.ones(200)])
    bend = fit_bend(X)
    rows = np.vstack([bend.knots.T, 3 * X - 1])
    assert_allclose(one_by_one(bend, rows), bend.predict(rows), atol=1e-14)


def test_forests_of_more_trees_than_walk_together(rng):
    X = rng.normal(size=(300, 3))
    for forest in fit_boosted(X, X[:, 0] * X[:, 1], [300], rng)[0], fit_extra(X, np.ones(300), 3, rng):
        assert_allclose(one_by_one(forest, X), forest.predict(X), atol=1e-14)
        assert_array_equal(forest.predict(X[:0]), [])


def test_sampled_curvature_keeps_a_rare_input(rng):
    X = np.column_stack([rng.normal(size=(20_000, 2)), 30 * (rng.random(20_000) < 0.001)])
    network = Perceptron(3, 2)
    objective, weights = squared_error.SquaredError(network, X, X[:, 0]), 0.05 * network.small_weights(rng)
    assert squared_error.curvature_rows(network, len(X)) < len(X) / 10
    assert_allclose(
        objective.curvature(weights).diagonal(), (objective.jacobian(weights) ** 2).sum(1), rtol=0.1
    )


@pytest.mark.parametrize(("bent", "all_settled"), [(np.tanh, True), (lambda x: 3 * np.sin(4 * x), False)])
def test_a_recursion_is_settled_only_as_far_as_it_is_right(rng, bent, all_settled):
    drive, truth, last = 0.3 * rng.normal(size=500), [0.0], []
    for each in drive:
        truth.append(each + 0.7 * bent(truth[-1]))

    def step(values):
        last[:] = drive + 0.7 * bent(np.append(0, values[:-1]))
        return np.array(last)

    settled = settle(step, np.zeros(500), 1.0)
    assert (settled == 500) == all_settled
    assert_allclose(last[:settled], truth[1 : settled + 1], atol=1e-3)
