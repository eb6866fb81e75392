"""The grading part of a sensor, validated on the same terms as its estimates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.classifier import NETWORK_STEPS, TrainedClassifier, train_grades
from softassay.fitting.dataset import Dataset
from softassay.fitting.grade_scores import assess_grades
from softassay.fitting.replay import Replayed
from softassay.fitting.samples import Category, Samples, category_samples, spec_samples
from softassay.fitting.side_by_side import train_all
from softassay.fitting.specs import fit_spec
from softassay.fitting.splits import Fold, make_folds
from softassay.fitting.study import Study
from softassay.messages import say
from softassay.models.presets import train_classifier
from softassay.results import Dropped, GradeResult, Training
from softassay.sensor.grades import Answers, Calibration, Classifier, Grader, Spec, combined

_COMPARED_STEPS, _COMPARED_EPOCHS = ("reinforced", "fixed"), 2000


@dataclass(frozen=True)
class Validated:
    """One target's folds, and what each trial sensor said."""

    study: Study
    folds: Sequence[Fold]
    replays: Sequence[Replayed]

    def spec(self, fold: Fold) -> Spec:
        return fit_spec(self.study, self.replays, fold)

    def in_spec(self, stamps: Ints) -> Floats:
        """For the samples with these stamps, or NaN where one was not scored."""
        probability = np.full(len(self.study.pairs), np.nan)
        for fold, replay in zip(self.folds, self.replays, strict=False):
            if fold.scored:
                said = replay.sensor
                probability[replay.assays] = self.spec(fold).probability(said.estimate, said.half_width)
        return probability[np.searchsorted(self.study.stamps, stamps)]


def fit_grader(
    dataset: Dataset,
    category: Category | None,
    validated: Mapping[str, Validated],
    report: Callable[[float], None],
) -> tuple[Grader, GradeResult]:
    recipe = dataset.studies[0].recipe
    limited = [validated[name] for name in recipe.spec]
    if category:
        own = next(study for study in dataset.studies if study.target.name == category.name)
        samples = category_samples(own, category)
    else:
        samples = spec_samples([each.study for each in limited])
    folds = make_folds(samples.study, dataset.groups, dataset.test_from)
    specs = tuple(each.spec(each.folds[-1]) for each in limited)
    tested = say("grades.in_time_order" if samples.study.layout.ordered else "grades.in_folds")
    estimated = combined([each.in_spec(samples.study.stamps) for each in limited]) if limited else None
    if not category and recipe.model not in NETWORK_STEPS:
        method = say("grades.from_estimates", tested=tested)
        result = assess_grades(samples, folds, Answers.of(None, estimated), method)
        return Grader(samples.grades, recipe.unsure_below, specs, None), result

    trained = train_all(partial(train_grades, samples, dataset.inputs), folds, report)
    table, calibration = _cross_validated(samples, folds, trained)
    final = trained[-1]
    code = "grades.from_network" if recipe.model in NETWORK_STEPS else "grades.from_models"
    method = say("grades.checked", method=say(code, tested=tested)) if limited else say(code, tested=tested)
    result = replace(
        assess_grades(samples, folds, Answers.of(table, estimated), method),
        inputs=final.estimator.inputs,
        dropped_columns=(*dataset.dropped, *_left_out(dataset.inputs, final)),
        training=_step_comparison(samples, final),
    )
    return Grader(
        samples.grades, recipe.unsure_below, specs, Classifier(final.estimator, calibration)
    ), result


def _cross_validated(
    samples: Samples, folds: Sequence[Fold], trained: Sequence[TrainedClassifier]
) -> tuple[Floats, Calibration]:
    """The probabilities of the scored samples, and the final calibration."""
    count = len(samples.grades)
    outputs = [each.outputs(samples, fold.test) for fold, each in zip(folds[:-1], trained, strict=False)]

    def calibration(fold: Fold) -> Calibration:
        at = np.concatenate([folds[teacher].test for teacher in fold.teachers])
        said, usable = np.vstack([outputs[teacher] for teacher in fold.teachers]), np.isin(at, fold.train)
        counts = np.bincount(samples.actual[fold.train], minlength=count).astype(float)
        return Calibration.fitted(counts, said[usable], samples.actual[at[usable]])

    table = np.full((len(samples.actual), count), np.nan)
    for fold, own in zip(folds, outputs, strict=False):
        if fold.scored:
            table[fold.test] = calibration(fold).apply(own)
    return table, calibration(folds[-1])


def _left_out(inputs: Sequence[str], final: TrainedClassifier) -> list[Dropped]:
    unused = [name for name in inputs if name not in final.estimator.inputs]
    return [Dropped(name, final.designs[0].why_unused(name)) for name in unused]


def _step_comparison(samples: Samples, final: TrainedClassifier) -> Training | None:
    """The same network from the same first weights under each rule for the step, with no rows held back."""
    if final.network is None:
        return None
    recipe, curves = samples.study.recipe, {}
    # As half the sum of the squared errors, the measure of the published goal.
    cells = len(final.X) * len(final.network.models)
    for step in _COMPARED_STEPS:
        changes = {
            "step": step,
            "regularisation": "none",
            "epochs": recipe.network.epochs or _COMPARED_EPOCHS,
        }
        fit = train_classifier(final.X, final.classes, recipe.network.model_copy(update=changes), recipe.seed)
        curves[step] = tuple(cells * error**2 / 2 for error in fit.curves["training"])
    return Training("classifier", say("grades.network"), say(f"training.{final.network.stop}"), curves)
