import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from softassay import models

# The checks fit each estimator about a hundred times, so the two slowest defaults are shortened.
SHORTER = {"GABPRegressor": {"hidden": 4, "generations": 5}, "BPClassifier": {"epochs": 200}}


@parametrize_with_checks([getattr(models, name)(**SHORTER.get(name, {})) for name in models.__all__])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_classifier_names_unseen_wines():
    X, y = load_wine(return_X_y=True)
    labels = np.array(["a", "b", "c"])[y]
    assert cross_val_score(models.BPClassifier(random_state=0), X, labels, cv=3).mean() > 0.93


def test_grid_search_finds_that_one_unit_is_too_few(rng):
    X = rng.uniform(-2, 2, (120, 2))
    search = GridSearchCV(models.LMRegressor(random_state=0), {"hidden": np.array([1, 6])}, cv=2)
    assert search.fit(1000 + 50 * X, X[:, 0] * X[:, 1]).best_params_ == {"hidden": 6}
    assert search.best_score_ > 0.98


def test_divergence_warns(rng):
    X = rng.normal(size=(50, 2))
    with pytest.warns(ConvergenceWarning, match="Lower the rate"):
        models.BPRegressor(rate=500, random_state=0).fit(X, X[:, 0])


def test_a_setting_out_of_bounds_is_named(rng):
    with pytest.raises(ValueError, match="momentum"):
        models.BPRegressor(momentum=1.5).fit(rng.normal(size=(20, 2)), rng.normal(size=20))


def test_predicting_loads_no_heavy_library():
    script = """
import sys, numpy as np
from softassay.models.networks import NetworkModel
NetworkModel("tanh", np.ones((2, 3)), np.ones(3), np.ones(3), 0.0).predict(np.ones((5, 2)))
print(*{"scipy", "sklearn", "numba"} & sys.modules.keys())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


def test_plain_arrays_take_a_short_cut_to_the_same_answers(rng):
    X = 1000 + rng.normal(size=(60, 3))
    model = models.LMRegressor(3, 0).fit(X, X[:, 0] * X[:, 1])
    assert model.predict(X[:1]) == pytest.approx(model.predict(X[:2].tolist())[:1], rel=1e-12)
    with pytest.raises(ValueError, match="infinity"):
        model.predict(np.array([[1, np.inf, 1]]))
