"""Fitting a classifier on one fold's training samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.errors import InputError
from softassay.fitting.bench import NONE
from softassay.fitting.design import FIRST_BAND, Design
from softassay.fitting.hidden_size import train_sized
from softassay.fitting.samples import Samples
from softassay.fitting.scaling import Scaler
from softassay.fitting.selection import features_at, selected_design
from softassay.fitting.splits import Fold
from softassay.models.linear import LinearModel
from softassay.models.presets import NetworkFit, train_classifier
from softassay.models.regression import fit_pls, fit_ridge, learn_prior
from softassay.models.trees import fit_extra
from softassay.recipe.network import StepRule
from softassay.recipe.recipe import Recipe
from softassay.sensor.blend import Blend
from softassay.sensor.combining import Learned, Mode
from softassay.sensor.difficulty import fit_difficulty
from softassay.sensor.estimator import Estimator
from softassay.sensor.interval import Interval
from softassay.sensor.members import Member, Model, Stage, all_signals
from softassay.signals.tracker import Tracker

NETWORK_STEPS: dict[str, StepRule] = {"adaptive-bp": "reinforced", "bp": "fixed"}
"""The models that classify with one network, which has an output for each grade."""
_MOST_ROWS = 5000
_ENOUGH_TO_HOLD_BACK = 150
_TREES = 60


@dataclass(frozen=True)
class TrainedClassifier:
    estimator: Estimator
    X: Floats
    classes: Ints
    """The training rows, and their grades numbered among those that occur."""
    network: NetworkFit | None
    designs: tuple[Design, ...]

    def outputs(self, samples: Samples, at: Ints) -> Floats:
        features = features_at(samples.study, self.estimator.tracker, at)[0]
        signals = all_signals(features, self.estimator.stages)
        return np.column_stack([member.fixed_part(signals) for member in self.estimator.members])


def train_grades(
    samples: Samples, inputs: Sequence[str], fold: Fold, check: Callable[[], None]
) -> TrainedClassifier:
    """A grade that the training samples lack gets an output of zero."""
    recipe, train = samples.study.recipe, fold.train[-_MOST_ROWS:]
    guides = [guide for guide in samples.guides if np.ptp(guide.pairs.value[train])] or samples.guides[:1]
    designs = tuple(selected_design(guide, inputs, train, check) for guide in guides)
    tracker = _merged(samples, designs, inputs, train)
    X = np.ascontiguousarray(features_at(samples.study, tracker, train)[0][:, 1:])
    seen, classes = np.unique(samples.actual[train], return_inverse=True)

    network, models = None, list[Model]()
    if len(seen) == 1:
        models.append(LinearModel(np.zeros((X.shape[1], 1)), np.ones(1)))
    elif recipe.model in NETWORK_STEPS:
        network = _network(X, classes, recipe)
        if network.stop == "diverged":
            raise InputError("fitting.diverged", model=recipe.model)
        models += network.models
    else:
        models += [_one_against_rest(X, 1.0 * (classes == each), recipe) for each in range(len(seen))]
    stages = tuple(Stage(np.arange(1, tracker.width), model) for model in models)
    members = tuple(
        Member(name, tracker.width + np.flatnonzero(seen == grade), NONE, False)
        for grade, name in enumerate(samples.grades)
    )
    # The outputs are read from the members themselves, so the blend and its interval are only placeholders.
    blend = Blend.fitted(np.zeros(1, np.int64), np.empty((0, 1)), 1.0)
    learned = Learned(
        (None,) * len(members),
        (
            Mode(
                blend,
                fit_difficulty(np.empty((0, 1)), np.empty(0), blend.weights),
                Interval.fitted(np.ones(1), recipe.level, False),
            ),
        ),
    )
    warm_up = tracker.reach - 1
    estimator = Estimator(tracker, stages, members, learned, NONE, warm_up)
    return TrainedClassifier(estimator, X, classes, network, designs)


def _network(X: Floats, classes: Ints, recipe: Recipe) -> NetworkFit:
    """Few samples cannot spare any for early stopping. Many can, and would otherwise be learned by heart."""
    usual = {"step": NETWORK_STEPS[recipe.model]} | (
        {"regularisation": "early-stopping"} if len(X) >= _ENOUGH_TO_HOLD_BACK else {}
    )
    settings = recipe.network.model_copy(update=usual | recipe.network.model_dump(exclude_none=True))
    return train_classifier(X, classes, settings, recipe.seed)


def _one_against_rest(X: Floats, marks: Floats, recipe: Recipe) -> Model:
    """A regression on the 0 or 1 that says whether a sample has the grade."""
    match recipe.model:
        case "auto" | "trees":
            return fit_extra(X, marks, _TREES, np.random.default_rng(recipe.seed))
        case "linear":
            return fit_ridge(X, marks, learn_prior(X, marks, [np.arange(X.shape[1])], not recipe.unordered))
        case "pls":
            return fit_pls(X, marks)
        case preset:
            return train_sized(preset, X, marks, recipe, recipe.network)[0].model


def _merged(samples: Samples, designs: Sequence[Design], inputs: Sequence[str], train: Ints) -> Tracker:
    """One tracker with the windows that any of the guides found, or else each input's present one."""
    windows: dict[str, set[tuple[int, int]]] = {}
    for design in designs:
        conditioning = design.tracker.conditioning
        for channel, column in enumerate(conditioning.column):
            own = (design.tracker.windows[:, 0] == channel) & (design.kinds < FIRST_BAND)
            best = own & (design.kinds == design.kinds[own].max())
            spans = {(near, far) for _, near, far in design.tracker.windows[best].tolist()}
            windows.setdefault(conditioning.names[column], set()).update(spans)
    labelled = samples.study.pairs.row[train]
    span = np.arange(labelled.min(), labelled.max() + 1) if samples.study.layout.ordered else labelled
    merged = Scaler(samples.study, span, labelled).conditioning([name for name in inputs if name in windows])
    if merged is None:
        raise InputError("fitting.nothing_varies", name=samples.name, count=len(train))
    table = [
        (c, *each) for c, column in enumerate(merged.column) for each in sorted(windows[merged.names[column]])
    ]
    return replace(
        designs[0].tracker, conditioning=merged, windows=np.array(table, np.int64), centre=0.0, scale=1.0
    )
