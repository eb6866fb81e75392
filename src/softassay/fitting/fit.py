"""The whole job of fitting: trial sensors, their replay, the final sensor and its verdict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_limits

from softassay.errors import InputError
from softassay.fitting.dataset import prepare
from softassay.fitting.explain import warm_up
from softassay.fitting.grading import Validated, fit_grader
from softassay.fitting.horizons import measure_outlook
from softassay.fitting.replay import replay_folds, scored_part
from softassay.fitting.samples import number_categories
from softassay.fitting.scores import hits
from softassay.fitting.side_by_side import train_all
from softassay.fitting.splits import make_folds
from softassay.fitting.support import learn_support
from softassay.fitting.training import train_fold
from softassay.fitting.verdict import assess
from softassay.fitting.workings import with_workings
from softassay.messages import Message, Progress, say
from softassay.recipe.recipe import Recipe
from softassay.recipe.toml import plain_settings, recipe_text
from softassay.results import FitResult, TargetResult
from softassay.sensor.pruning import pruned
from softassay.sensor.sensor import Sensor
from softassay.signals.gather import Gathered


def fit_sensor(recipe: Recipe, gathered: Sequence[Gathered], progress: Progress) -> Sensor:
    numbered, gathered, category = number_categories(recipe, gathered)
    if category and recipe.portable:
        raise InputError("export.portable_grades", name=category.name)
    dataset = prepare(numbered, gathered)
    del gathered  # The tables take as much memory again as the rows made from them.
    studies = [study for study in dataset.studies if not category or study.target.name != category.name]
    plans = [make_folds(study, dataset.groups, dataset.test_from) for study in studies]
    estimators, results, outlooks, validated, grader, grade = [], [], [], {}, None, None
    graded = bool(category or recipe.spec)

    def report(place: int, doing: Message, share: float) -> None:
        progress((place + share) / (len(studies) + graded), doing)

    # One thread in each library: the folds run side by side, and a seed gives the same sensor on any PC.
    with threadpool_limits(1):
        for place, (study, folds) in enumerate(zip(studies, plans, strict=True)):
            doing = partial(report, place, say("progress.fitting", name=study.target.name))
            trained = train_all(partial(train_fold, study, dataset.inputs), folds, doing)
            replays, trials = replay_folds(study, folds, trained)
            estimator, validated[study.target.name] = pruned(trials[-1]), Validated(study, folds, replays)
            scored = scored_part(folds, replays)
            result = with_workings(assess(dataset, trained, estimator, scored), folds, trained)
            if study.layout.ordered and not study.layout.heats:
                outlook, horizons = measure_outlook(study, folds, replays, trials)
                outlooks.append(outlook)
                result = replace(result, horizons=horizons)
            results.append(result)
            estimators.append(replace(estimator, warm_up=warm_up(trained[-1], estimator, result.sensor.rmse)))
        if graded:
            doing = partial(report, len(studies), say("grades.fitting"))
            grader, grade = fit_grader(dataset, category, validated, doing)
    running = [*estimators, *([grader.classifier.estimator] if grader and grader.classifier else [])]
    layout = dataset.layout.reduced_to({name for estimator in running for name in estimator.inputs})
    layout = replace(layout, targets=tuple(study.target for study in studies))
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
        joint_hit=_joint_hit(results),
        grade=grade,
    )
    with threadpool_limits(1):
        support = learn_support(studies, layout, dataset.inputs)
    return Sensor(
        layout, tuple(estimators), plain_settings(recipe), summary, grader, tuple(outlooks), support
    )


def _joint_hit(results: Sequence[TargetResult]) -> float | None:
    if len(results) < 2 or not all(result.sensor.hits for result in results):
        return None
    common = reduce(np.intersect1d, (result.trace.clock for result in results))
    each = []
    for result in results:
        at = np.searchsorted(result.trace.clock, common)
        each.append(hits((result.trace.estimate - result.trace.actual)[at], result.sensor.hits[0].tolerance))
    return float(np.all(each, axis=0).mean()) if len(common) else None
