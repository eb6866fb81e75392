"""The whole job of fitting: trial sensors, their replay, the final sensor and its verdict."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import replace
from functools import reduce
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_limits

from softassay.fitting.dataset import Dataset, prepare
from softassay.fitting.explain import warm_up
from softassay.fitting.replay import joined, replay_folds
from softassay.fitting.scores import hits
from softassay.fitting.splits import Fold, make_folds
from softassay.fitting.study import Study
from softassay.fitting.training import Trained, train_fold
from softassay.fitting.verdict import assess, tolerances
from softassay.messages import Progress, say
from softassay.recipe.recipe import Recipe
from softassay.recipe.toml import plain_settings, recipe_text
from softassay.results import FitResult, TargetResult
from softassay.sensor.pruning import pruned
from softassay.sensor.sensor import Sensor
from softassay.signals.gather import Gathered

_MOST_THREADS = 4


def fit_sensor(recipe: Recipe, gathered: Sequence[Gathered], progress: Progress) -> Sensor:
    dataset = prepare(recipe, gathered)
    plans = [make_folds(study, dataset.groups, dataset.test_from) for study in dataset.studies]
    estimators, results = [], []
    # One thread in each library: the folds run side by side, and a seed gives the same sensor on any PC.
    with threadpool_limits(1):
        for place, (study, folds) in enumerate(zip(dataset.studies, plans, strict=True)):

            def report(share: float, place: int = place, name: str = study.target.name) -> None:
                progress((place + share) / len(plans), say("progress.fitting", name=name))

            trained = _train_all(study, dataset.inputs, folds, report)
            replays, estimator = replay_folds(study, folds, trained)
            estimator = pruned(estimator)
            scored = joined([each for each, fold in zip(replays, folds, strict=False) if fold.scored])
            results.append(result := assess(dataset, trained, estimator, scored))
            estimators.append(replace(estimator, warm_up=warm_up(trained[-1], estimator, result.sensor.rmse)))
    layout = dataset.layout.reduced_to({name for estimator in estimators for name in estimator.inputs})
    summary = FitResult(
        targets=tuple(results),
        sources=dataset.sources,
        recipe=recipe_text(recipe),
        timed=layout.timed,
        utc=dataset.utc,
        ordered=layout.ordered,
        level=recipe.level,
        simulated=recipe.simulated,
        version=version("softassay"),
        joint_hit=_joint_hit(dataset, results),
    )
    return Sensor(layout, tuple(estimators), plain_settings(recipe), summary)


def _train_all(
    study: Study, inputs: Sequence[str], folds: Sequence[Fold], report: Callable[[float], None]
) -> list[Trained]:
    stop = threading.Event()

    def check() -> None:
        if stop.is_set():
            raise CancelledError

    def train(fold: Fold) -> Trained:
        check()
        return train_fold(study, inputs, fold, check)

    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        futures = [pool.submit(train, fold) for fold in reversed(folds)][::-1]
        try:
            # Short waits, because on Windows a long one does not hear Ctrl-C.
            while waiting := wait(futures, timeout=0.05).not_done:
                report(0.9 * (1 - len(waiting) / len(futures)))
            return [future.result() for future in futures]
        finally:
            stop.set()


def _joint_hit(dataset: Dataset, results: Sequence[TargetResult]) -> float | None:
    if len(results) < 2 or not all(map(tolerances, dataset.studies)):
        return None
    common = reduce(np.intersect1d, (result.trace.clock for result in results))
    each = []
    for result in results:
        at = np.searchsorted(result.trace.clock, common)
        each.append(hits((result.trace.estimate - result.trace.actual)[at], result.sensor.hits[0].tolerance))
    return float(np.all(each, axis=0).mean()) if len(common) else None
