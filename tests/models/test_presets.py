from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from networks import concrete, epochs_to_goal, load_sinter, rmse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine

from softassay.errors import InputError
from softassay.messages import say
from softassay.models.networks.perceptron import Perceptron
from softassay.models.presets import PRESETS, train_network
from softassay.models.presets.effort import sized_plan
from softassay.models.trainers.loop import Stop
from softassay.models.trainers.recursive import rls_update
from softassay.recipe.network import NetworkSettings

VARIANTS = [
    *((preset, {}) for preset in PRESETS),
    ("lm", {"regularisation": "early-stopping"}),
    ("lm", {"trainer": "l-bfgs"}),
    ("lm", {"trainer": "momentum"}),
    ("lm", {"output_activation": "tanh"}),
    ("bp", {"activation": "logistic", "output_activation": "logistic", "step": "reinforced-each"}),
    ("wavelet", {"activation": "mexican-hat"}),
    ("wavelet", {"trainer": "levenberg-marquardt"}),
]


def fitted(preset, X, y, seed=0, ordered=True, test=None, **settings):
    return train_network(preset, X, y, NetworkSettings(**settings), seed, ordered, test)


def curved(rng, rows):
    """No straight line explains more than two thirds of its variance."""
    X = rng.uniform(-1.7, 1.7, (rows, 2))
    return X, 1600 + 20 * (np.sin(X[:, 0]) + 0.7 * X[:, 1] ** 2) + rng.normal(size=rows)


@pytest.mark.parametrize(("preset", "settings"), VARIANTS, ids=str)
def test_learns_a_curved_surface_and_stays_bounded_far_from_it(preset, settings, rng):
    (X, y), unseen = curved(rng, 300), curved(rng, 300)
    model = fitted(preset, X, y, **settings).model
    assert rmse(model, *unseen) < 0.3 * y.std()
    assert np.abs(model.predict(1e6 * unseen[0]) - y.mean()).max() < 2 * np.ptp(y)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_seed_alone_decides_the_weights(preset, rng):
    X, y = curved(rng, 60)
    first, other = (fitted(preset, X, y, seed, epochs=20).model.predict(X) for seed in (1, 2))
    assert_array_equal(fitted(preset, X, y, 1, test=curved(rng, 9), epochs=20).model.predict(X), first)
    assert not np.allclose(first, other, rtol=1e-9)


@pytest.mark.parametrize("preset", PRESETS)
def test_curves_are_the_stored_models_errors_in_the_targets_units(preset, rng):
    (X, y), test = curved(rng, 60), curved(rng, 30)
    fit = fitted(preset, X, y, test=test, regularisation="none", starts=1, pruning=0, epochs=15)
    assert fit.curves["training"][-1] == pytest.approx(rmse(fit.model, X, y), rel=1e-3)
    assert fit.curves["test"][-1] == pytest.approx(rmse(fit.model, *test), rel=1e-3)
    assert ("fitness" in fit.curves) == (preset == "ga-bp")


def test_ordered_rows_hold_back_the_last(rng):
    X, y = curved(rng, 100)
    fit = fitted("bp", X, y, epochs=50)
    assert min(fit.curves["validation"]) == pytest.approx(rmse(fit.model, X[70:], y[70:]), rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize(("rows", "inputs"), [(1, 3), (2, 1), (12, 40), (20, 0)])
def test_degenerate_tables_give_sane_estimates(preset, rows, inputs, rng):
    X, y = rng.normal(size=(rows, inputs)), rng.normal(5, 1, rows)
    assert fitted(preset, X, y, epochs=30).stop != "diverged"
    assert_allclose(fitted(preset, 0 * X, np.full(rows, 0.1), epochs=30).model.predict(X), 0.1)


def test_lm_does_not_learn_noise_when_weights_outnumber_rows(rng):
    X = rng.normal(size=(1060, 30))
    y = 2 * X[:, :5].sum(axis=1) + rng.normal(size=1060)
    assert rmse(fitted("lm", X[:60], y[:60]).model, X[60:], y[60:]) < 1.8
    noise = rng.normal(size=1060)
    assert rmse(fitted("lm", X[:60], noise[:60]).model, X[60:], noise[60:]) < 1.15


def test_lm_finds_a_bowl_in_slowly_moving_inputs(rng):
    X = np.column_stack([np.convolve(rng.normal(size=1640), np.hanning(41), "valid") for _ in range(3)])
    X /= X.std(axis=0)
    y = X[:, 0] ** 2 + rng.normal(0, 0.2, 1600)
    familiar = 600 + np.flatnonzero(np.abs(X[600:, 0]) < 2)
    assert rmse(fitted("lm", X[:600], y[:600]).model, X[familiar], y[familiar]) < 0.3


@pytest.mark.parametrize("rows", [150, 770])
def test_lm_is_well_ahead_of_a_straight_line_on_concrete(rows, shared):
    X, y, unseen, truth = concrete(shared, rows)
    line = unseen @ np.linalg.lstsq(X, y - y.mean())[0] + y.mean()
    assert rmse(fitted("lm", X, y, ordered=False).model, unseen, truth) < 0.8 * np.std(line - truth)


@pytest.mark.parametrize("load", [load_wine, load_iris, load_sinter])
def test_reinforced_step_needs_at_most_half_the_epochs(load):
    # A run that misses the goal is known only to need more than the 3,000 epochs that it had.
    fixed = np.minimum(epochs_to_goal(load, "fixed"), 3000)
    assert np.median(epochs_to_goal(load, "reinforced")) <= np.median(fixed) / 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [5, 1000])
def test_too_high_a_rate_is_reported_as_divergence(rate, rng):
    X, y = curved(rng, 50)
    fit = fitted("bp", X, y, rate=rate)
    assert fit.stop == "diverged"
    assert np.isfinite([*fit.model.predict(X), *fit.curves["training"]]).all()


def test_wavelet_is_pruned_unless_told_not_to(rng):
    X, y = curved(rng, 200)
    sizes = [fitted("wavelet", X, y, pruning=share, epochs=300).model.hidden for share in (None, 0)]
    assert sizes[0] < sizes[1] == 30


def test_rbf_is_right_after_fifty_thousand_identical_rows():
    X = np.ones((50_000, 3))
    assert_allclose(fitted("rbf", X, np.tile([1.9, 2.1], 25_000)).model.predict(X[:1]), 2, atol=0.01)


def test_rbf_goes_on_learning_from_its_covariance(rng):
    X, y = curved(rng, 300)
    fit = fitted("rbf", X, y)
    weights = np.append(fit.model.output_weights, fit.model.output_bias)
    for hidden, target in zip(fit.model.hidden_activations(X), y + 30, strict=True):
        rls_update(weights, fit.covariance, np.append(hidden, 1), target, fit.forgetting)
    assert rmse(replace(fit.model, output_weights=weights[:-1], output_bias=weights[-1]), X, y + 30) < 6


@pytest.mark.parametrize(
    ("rows", "inputs", "trainer", "regularisation"),
    [
        (1000, 30, "levenberg-marquardt", "bayesian"),
        (10_000, 60, "l-bfgs", "bayesian"),
        (100_000, 200, "l-bfgs", "early-stopping"),
    ],
)
def test_larger_problems_get_cheaper_training(rows, inputs, trainer, regularisation):
    plan, chosen, _ = sized_plan(PRESETS["lm"], Perceptron(inputs, 8), rows, 4)
    assert (chosen, plan.regularisation) == (trainer, regularisation)


def test_impossible_requests_and_all_stops_have_words(rng):
    with pytest.raises(InputError, match="ga-bp"):
        fitted("gabp", *curved(rng, 20))
    with pytest.raises(InputError, match="early-stopping"):
        fitted("bp", *curved(rng, 20), regularisation="bayesian")
    assert all(str(say(f"training.{stop}")).startswith("Training") for stop in get_args(Stop))
