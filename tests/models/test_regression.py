import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.stats import skew
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import BayesianRidge, Ridge

from softassay.models import gaussian
from softassay.models.bend import fit_bend
from softassay.models.dynamic import RESTART, DynamicNetwork
from softassay.models.free_run import FreeRunError
from softassay.models.kalman import Head, bias_head
from softassay.models.regression import Prior, fit_ridge, learn_prior, pls_path
from softassay.models.trees import as_forest, fit_boosted


@pytest.fixture
def data(rng):
    X = rng.normal(size=(120, 6)) @ rng.normal(size=(6, 6)) + 3
    return X, X @ [1, -2, 0.5, 0, 0, 0] + rng.normal(size=120)


def test_ridge_equals_scikit_learns_with_and_without_signs(data):
    X, y = data
    prior = Prior(np.full(6, 0.25), 1.0)
    assert_allclose(fit_ridge(X, y, prior).predict(X)[:, 0], Ridge(4).fit(X, y).predict(X))
    positive = Ridge(4, positive=True, tol=1e-12).fit(X, y)
    assert_allclose(fit_ridge(X, y, prior, np.ones(6, int)).weights[:, 0], positive.coef_, atol=1e-5)


def test_one_shared_prior_equals_scikit_learns_evidence_maximum(data):
    reference, prior = BayesianRidge().fit(*data), learn_prior(*data, [], ordered=False)
    assert prior.noise == pytest.approx(1 / reference.alpha_, rel=0.01)
    assert prior.variances[0] == pytest.approx(reference.alpha_ / reference.lambda_, rel=0.01)


def test_the_prior_shrinks_the_inputs_that_play_no_part(rng):
    X = rng.normal(size=(200, 12))
    prior = learn_prior(X, X[:, :3].sum(axis=1) + 0.3 * rng.normal(size=200), [np.arange(12) // 3], False)
    assert prior.variances[:3].min() > 20 * prior.variances[3:].max()


@pytest.mark.parametrize("components", [1, 3, 6])
def test_pls_equals_scikit_learns(data, components):
    expected = PLSRegression(components, scale=False).fit(*data).predict(data[0])
    assert_allclose(pls_path(*data, 6).predict(data[0])[:, components - 1], expected)


def test_stored_trees_equal_the_fitted_ones(data, rng):
    X = np.vstack([data[0], rng.normal(3, 3, (400, 6))])
    fitted = ExtraTreesRegressor(5, random_state=0).fit(*data)
    forest = as_forest([(each.tree_, each.tree_.value[:, 0, 0] / 5) for each in fitted.estimators_], 0.0)
    assert_allclose(forest.predict(X), fitted.predict(X))


def test_boosting_learns_an_interaction_and_keeps_a_stated_direction(rng):
    X = rng.uniform(-1, 1, (900, 3))
    y = 5 + X[:, 0] * X[:, 1]
    forests = fit_boosted(X[:600], y[:600], (20, 180), rng)
    assert np.sqrt(np.mean((sum(each.predict(X[600:]) for each in forests) - y[600:]) ** 2)) < 0.15 * y.std()
    (rising,) = fit_boosted(X, y, (100,), rng, np.array([1, 0, 0]))
    assert (rising.predict(X + np.array([0.3, 0, 0])) >= rising.predict(X)).all()


def test_a_bend_keeps_the_order_and_removes_the_skew(rng):
    X = np.exp(rng.normal(size=(500, 1)))
    bent = fit_bend(X).predict(X)[:, 0]
    assert (np.diff(bent[np.argsort(X[:, 0])]) > 0).all()
    assert abs(bent.mean()) < 1e-9 and skew(bent) < skew(X[:, 0]) / 3


def test_the_free_run_jacobian_matches_finite_differences(rng):
    steps = np.ones(30, np.int64)
    steps[[0, 12]], steps[5] = RESTART, 0
    error = FreeRunError(2, 3, rng.normal(size=(30, 2)), steps, np.arange(0, 30, 2), rng.normal(size=15))
    weights = 0.5 * rng.normal(size=error.cuts[-1])
    assert_allclose(error.jacobian(weights), approx_fprime(weights, error.errors, 1e-7).T, atol=1e-5)


def test_a_linear_dynamic_network_is_a_first_order_lag():
    lag = DynamicNetwork(
        np.array([0.2]), np.zeros((1, 3)), np.array([[0.0, 1, 0, 0]]), np.eye(4)[0], np.zeros(1)
    )
    signals = lag.run(lag.rest, np.ones((4, 1)), np.array([RESTART, 1, 3, 0]))[0]
    assert_allclose(signals @ lag.output, 1 - 0.8 ** np.array([0, 1, 4, 4]))


def test_the_gaussian_kernel_and_gradient_are_right(rng):
    X, y, logs = rng.normal(size=(30, 3)), rng.normal(size=30), rng.normal(-1, 0.3, 6)
    assert_allclose(gaussian._matern(gaussian._distances(X, X)), Matern(nu=2.5)(X), atol=1e-9)
    numeric = approx_fprime(logs, lambda at: gaussian.negative_log_posterior(at, X, y)[0], 1e-6)
    assert_allclose(gaussian.negative_log_posterior(logs, X, y)[1], numeric, rtol=1e-3, atol=1e-4)


def test_a_gaussian_process_recovers_a_smooth_function(rng):
    X = rng.uniform(-2, 2, (300, 3))
    truth = np.sin(2 * X[:, 0]) * X[:, 1]
    model = gaussian.fit_gaussian(X[:200], truth[:200] + 0.05 * rng.normal(size=200), rng)
    assert np.std(model.predict(X[200:]) - truth[200:]) < 0.2 * truth.std()


def head(size, forgetting=1.0):
    return Head(np.zeros(size), 2 * np.eye(size), np.zeros(size), np.full(size, 2.0), forgetting, 1e6)


def test_a_head_that_neither_drifts_nor_forgets_is_ridge(data):
    X, y = data
    followed, path = head(6).learn(X, y)
    assert_allclose(followed.weights, Ridge(0.5, fit_intercept=False).fit(X, y).coef_, atol=1e-9)
    assert_allclose(path[49], Ridge(0.5, fit_intercept=False).fit(X[:50], y[:50]).coef_, atol=1e-9)


def test_a_bias_head_is_the_first_order_filter():
    path = bias_head(0.3, noise=1.0).learn(np.ones((5, 1)), np.ones(5))[1]
    assert_allclose(path[:, 0], 1 - 0.7 ** np.arange(1, 6))


def test_a_forgetting_head_stays_bounded_on_a_steady_plant():
    followed = head(4, 0.98).learn(np.ones((50_000, 4)), np.full(50_000, 3.0))[0]
    assert np.abs(followed.covariance).max() < 3
    assert followed.weights.sum() == pytest.approx(3, rel=0.01)
