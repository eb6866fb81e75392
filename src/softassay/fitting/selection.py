"""A fold's design, with only the inputs that selection keeps, and its features at any assays."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from softassay.arrays import Flags, Floats, Ints
from softassay.fitting.design import FIRST_BAND, Design, design_features
from softassay.fitting.stepwise import select
from softassay.fitting.study import Study
from softassay.results import SelectionStep
from softassay.sensor.learning import TRUSTED
from softassay.signals.tracker import Tracker

_RESULTS_GIVEN = 3


def selected_design(study: Study, inputs: Sequence[str], train: Ints, check: Callable[[], None]) -> Design:
    design = design_features(study, inputs, train, check)
    if not study.recipe.selects_inputs:
        return design
    steps = _steps(study, design, train)
    kept = {*study.recipe.direction}
    for step in steps:
        kept ^= {step.name}
    names = design.tracker.conditioning.names
    chosen = design_features(study, [name for name in names if name in kept], train, check)
    if design.orders and chosen.orders:
        # The inputs that the F-test has left out keep their place in the report.
        idle = {name: term for name, term in design.orders.terms.items() if name not in names}
        chosen = replace(chosen, orders=replace(chosen.orders, terms=chosen.orders.terms | idle))
    return replace(chosen, selection=steps, unselected=tuple(name for name in names if name not in kept))


def features_at(study: Study, tracker: Tracker, assays: Ints) -> tuple[Floats, Flags]:
    """At the rows of these assays, as the running sensor has them, and whether its last result is recent."""
    wanted, back = np.unique(study.pairs.row[assays], return_inverse=True)
    features, trust = tracker.features_at(study.rows[: int(wanted[-1]) + 1], study.events, wanted)
    return features[back], trust[back] >= TRUSTED


def _steps(study: Study, design: Design, train: Ints) -> tuple[SelectionStep, ...]:
    """An input comes and goes with its windows, their squares, and their changes since the last result."""
    tracker, conditioning = design.tracker, design.tracker.conditioning
    features = features_at(study, tracker, train)[0]
    main = np.flatnonzero(design.kinds < FIRST_BAND)
    curved = main[conditioning.level[tracker.windows[main, 0]] < 0]
    followed = tracker.lab.followed if tracker.lab else main[:0]
    first_result = 1 + len(tracker.windows) + len(followed)
    parts = [
        features[:, 1 + main],
        # Scaled down, so that the ridge bears on a curve before it does on a slope.
        (features[:, 1 + curved] ** 2 - 1) / 4,
        features[:, first_result - len(followed) : first_result + _RESULTS_GIVEN],
    ]
    owners = conditioning.column[tracker.windows[np.concatenate([main, curved, followed]), 0]]
    X, names = np.hstack(parts), conditioning.names
    groups = [np.flatnonzero(owners == column) for column in range(len(names))]
    known = [column for column, name in enumerate(names) if name in study.recipe.direction]
    moves = select(X, design.y, groups, np.arange(len(owners), X.shape[1]), known)
    return tuple(SelectionStep(names[move.group], move.added, tracker.scale * move.error) for move in moves)
