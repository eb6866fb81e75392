import itertools

import numpy as np
import polars as pl
import pytest

import softassay
from softassay.fitting.dataset import prepare
from softassay.fitting.splits import make_folds
from softassay.recipe.recipe import Recipe
from softassay.signals.gather import as_sources, gather


@pytest.mark.parametrize("key", [None, "batch"])
def test_replicates_never_straddle_a_fold(rng, key):
    setting = np.repeat(np.arange(60), 3)
    y = rng.normal(size=60)[setting] + 0.1 * rng.normal(size=180)
    frame = pl.DataFrame({"a": rng.normal(size=60)[setting], "b": rng.normal(size=60)[setting], "y": y})
    batch = np.arange(180) // 2
    # A column that is left out must not tell the replicates apart.
    frame = frame.with_columns(copy=pl.col("y"), **({"batch": batch} if key else {}))
    recipe = Recipe.model_validate({"target": "y", "unordered": True, "key": key})
    dataset = prepare(recipe, gather(recipe, as_sources([frame])))
    for fold in make_folds(dataset.studies[0], dataset.groups, None):
        assert not {*setting[fold.train]} & {*setting[fold.test]}
        assert not key or not {*batch[fold.train]} & {*batch[fold.test]}


@pytest.mark.parametrize(("levels", "as_text"), [(2, False), (3, False), (4, False), (4, True)])
def test_a_factorial_design_still_fits(rng, levels, as_text):
    a, b = np.array([*itertools.product(range(levels), repeat=2)] * 8, float).T
    frame = pl.DataFrame({"a": a, "b": b, "y": 2 * a - b + 0.5 * rng.normal(size=len(a))})
    if as_text:
        frame = frame.with_columns(a=pl.format("ore {}", "a"), b=pl.format("flux {}", "b"))
    sensor = softassay.fit(frame, target="y", unordered=True, model="linear")
    assert sensor.result.targets[0].skill and set(sensor.inputs) == {"a", "b"}
