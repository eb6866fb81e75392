"""A target's spec, as the probability of meeting it needs it: its errors, and the lab's rounding."""

from collections.abc import Sequence

import numpy as np

from softassay.arrays import Floats
from softassay.fitting.replay import Replayed
from softassay.fitting.splits import Fold
from softassay.fitting.study import Study
from softassay.sensor.grades import Spec

_STEPS = tuple(digit * 10.0**power for power in range(3, -8, -1) for digit in (5, 2.5, 2, 1))
_ON_THE_STEP = 0.75
"""Of the different values. Not all, since half a detection limit may lie between two steps."""
_SLACK = 1e-4


def fit_spec(study: Study, replays: Sequence[Replayed], fold: Fold) -> Spec:
    """From that fold's training assays alone."""
    values, errors = study.pairs.value, []
    for replay in (replays[teacher] for teacher in fold.teachers):
        own = (values[replay.assays] - replay.sensor.estimate) / replay.sensor.half_width
        errors.append(own[np.isin(replay.assays, fold.train)])
    if not sum(map(len, errors)):
        errors = [values[fold.train] - values[fold.train].mean()]
    limits = unrounded(study.recipe.spec[study.target.name], reporting_step(values[fold.train]))
    return Spec.fitted(study.target.name, limits, errors, study.recipe.level)


def reporting_step(values: Floats) -> float:
    """What the lab rounds to, or 0 if that does not show."""
    different = np.unique(values[values != 0])
    for step in _STEPS if len(different) > 1 else ():
        counts = np.round(different / step)
        if ((np.abs(different / step - counts) < _SLACK) & (counts != 0)).mean() >= _ON_THE_STEP:
            return step
    return 0.0


def unrounded(limits: tuple[float, float], step: float) -> tuple[float, float]:
    """A lab that rounds to 0.01 reports anything up to 0.025 as within a limit of 0.02."""
    if not step:
        return limits
    low, high = np.ceil(limits[0] / step - _SLACK) - 0.5, np.floor(limits[1] / step + _SLACK) + 0.5
    return float(low * step), float(high * step)
