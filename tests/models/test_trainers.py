from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose

from softassay.models.trainers.decay import BayesianDecay, Decay
from softassay.models.trainers.genetic import evolve
from softassay.models.trainers.lbfgs import lbfgs
from softassay.models.trainers.levenberg_marquardt import levenberg_marquardt
from softassay.models.trainers.loop import train
from softassay.models.trainers.momentum import momentum_descent
from softassay.models.trainers.recursive import PRIOR_VARIANCE, rls_pass, rls_update


class Linear:
    """An objective that is no network, and whose minimum is known."""

    def __init__(self, X, y):
        self.X, self.y, self.count = np.array(X, float), np.array(y, float), len(y)

    def errors(self, weights):
        return weights @ self.X.T - self.y

    def value(self, weights):
        return (self.errors(weights) ** 2).sum(axis=-1)

    values = value

    def gradient(self, weights):
        return self.errors(weights) @ self.X

    def jacobian(self, weights):
        return self.X.T

    def curvature(self, weights):
        return np.tril(self.X.T @ self.X)

    def ridge(self, strength):
        return np.linalg.solve(self.X.T @ self.X + strength * np.eye(self.X.shape[1]), self.X.T @ self.y)


@pytest.fixture
def problem(rng):
    X = rng.normal(size=(80, 4))
    return Linear(X, X @ [1, -2, 0.5, 0] + rng.normal(0, 0.1, 80))


@pytest.mark.parametrize("trainer", [levenberg_marquardt, lbfgs])
def test_second_order_trainers_reach_the_ridge_solution(trainer, problem):
    start = np.zeros(4)
    run = train(trainer(problem, start, Decay(4, 7.0)), start, {"training": problem}, 100)
    assert run.stop == "converged"
    assert_allclose(run.weights, problem.ridge(7.0), atol=1e-4)


@pytest.mark.parametrize("rule", ["fixed", "reinforced", "reinforced-each", "adaptive"])
def test_every_step_rule_reaches_least_squares(rule, problem):
    steps = momentum_descent(problem, np.zeros(4), rule, 1e-3, 0.5, 0.2)
    assert_allclose(min(islice(steps, 300), key=problem.value), problem.ridge(0), atol=1e-3)


def test_reinforced_step_follows_its_formula():
    steps = momentum_descent(Linear([[1]], [0]), np.array([0.1]), "reinforced", 0.9, 0.5, 0.2)
    first = 0.1 - 0.9 * 0.1
    second = first - 0.9 * 1.2 * (first + 0.05)  # The gradient kept its sign.
    third = second - 0.9 * 1.2 * 0.8 * (second + 0.5 * (first + 0.05))  # It turned.
    assert_allclose(np.ravel(list(islice(steps, 3))), [first, second, third])


def test_adaptive_rate_takes_back_a_step_that_overshoots():
    steps = momentum_descent(Linear([[1]], [0]), np.ones(1), "adaptive", 2.5, 0.0, 0.2)
    assert_allclose(np.ravel(list(islice(steps, 3))), [1, -0.75, -0.75 * (1 - 1.75 * 1.05)])


@pytest.mark.parametrize(
    ("path", "stop", "kept"),
    [
        ([3, 2], "converged", 2),
        ([3, 0, 5], "goal", 0),
        ([3] * 9, "epochs", 3),
        ([2, np.nan], "diverged", 2),
        ([2, 1e200], "diverged", 2),
        ([2, 9], "diverged", 2),
    ],
)
def test_the_loop_says_why_it_stopped(path, stop, kept):
    steps = iter(np.array(path, float)[:, None])
    run = train(steps, np.array([4.0]), {"training": Linear([[1]], [0])}, 5)
    assert (run.stop, run.weights[0]) == (stop, kept)


def test_early_stopping_returns_the_best_weights_not_the_last():
    parts = {"training": Linear([[1]], [0]), "validation": Linear([[1]], [7])}
    run = train(iter(np.arange(9.0, 0, -1)[:, None]), np.array([10.0]), parts, 50, patience=2)
    assert (run.stop, run.weights[0], run.curves["validation"]) == ("validation_rose", 7, [9, 4, 1, 0, 1, 4])


def settled_strength(problem, ordered=False):
    decay = BayesianDecay(np.ones(problem.X.shape[1], bool), ordered)
    for _ in range(40):
        decay.revise(problem, problem.ridge(decay.strength[0]))
    return decay.strength[0]


@pytest.mark.parametrize("shape", [(400, 100), (150, 200)])
def test_bayesian_decay_settles_where_the_evidence_is_greatest(shape, rng):
    X = rng.normal(size=shape)
    y = X @ rng.normal(0, 0.3, shape[1]) + rng.normal(0, 3, shape[0])

    def evidence(strength):
        covariance = np.eye(len(y)) + X @ X.T / strength
        return -len(y) * np.log(y @ np.linalg.solve(covariance, y)) - np.linalg.slogdet(covariance)[1]

    strength = settled_strength(Linear(X, y))
    assert evidence(strength) > max(evidence(strength * 1.1), evidence(strength / 1.1))


def test_persistent_errors_earn_more_decay(rng):
    X = rng.normal(size=(400, 10))
    problem = Linear(X, X.sum(axis=1) + np.repeat(rng.normal(size=40), 10))
    assert settled_strength(problem, ordered=True) > 5 * settled_strength(problem)


def test_evolution_keeps_its_best_and_beats_as_many_random_draws(problem, rng):
    best, curve = evolve(problem, rng.uniform(-3, 3, (30, 4)), 3.0, 50, 0.4, 0.1, rng)
    assert (np.diff(curve) <= 1e-12).all()
    assert problem.value(best) == pytest.approx(curve[-1] * problem.count)
    assert problem.value(best) < problem.values(rng.uniform(-3, 3, (1530, 4))).min()


def test_genes_stay_within_their_bound(problem, rng):
    best, _ = evolve(problem, rng.uniform(-1, 1, (31, 4)), 1.0, 50, 0.4, 0.5, rng)
    assert -1 <= best[1] < -0.8


def learned(X, y, forgetting):
    weights, covariance = np.zeros(X.shape[1]), PRIOR_VARIANCE * np.eye(X.shape[1])
    rls_pass(weights, covariance, X, y, forgetting)
    return weights, covariance


def test_rls_without_forgetting_is_ridge(problem):
    assert_allclose(learned(problem.X, problem.y, 1.0)[0], problem.ridge(1 / PRIOR_VARIANCE), atol=1e-10)


def test_rls_with_forgetting_is_weighted_least_squares(rng):
    X, y = rng.normal(size=(5000, 4)), rng.normal(size=5000)
    root = np.sqrt(0.95 ** np.arange(5000))[::-1]
    assert_allclose(learned(X, y, 0.95)[0], Linear(X * root[:, None], y * root).ridge(0), atol=1e-9)


@pytest.mark.parametrize("forgetting", [0.5, 0.9, 0.9924])
def test_rls_survives_a_steady_plant_and_then_learns_again(forgetting, rng):
    row = rng.uniform(size=13)
    weights, covariance = learned(np.tile(row, (50_000, 1)), np.full(50_000, 2.0), forgetting)
    assert np.trace(covariance) <= 13 * PRIOR_VARIANCE
    assert weights @ row == pytest.approx(2, abs=1e-3)
    X, truth = rng.normal(size=(3000, 13)), rng.normal(size=13)
    rls_pass(weights, covariance, X, X @ truth, forgetting)
    assert_allclose(weights, truth, atol=1e-3)


def test_rls_skips_a_missing_value_and_refuses_wrong_sizes():
    weights, covariance = np.ones(2), np.eye(2)
    assert np.isnan(rls_update(weights, covariance, np.array([1, np.nan]), 1.0, 0.9))
    assert (weights == 1).all() and (covariance == np.eye(2)).all()
    with pytest.raises(ValueError, match="size"):
        rls_update(weights, covariance, np.ones(3), 1.0, 0.9)
