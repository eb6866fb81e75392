"""Setting a trained estimator's blends and intervals from what its members said about other rows."""

from dataclasses import replace

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.merging import merged
from softassay.fitting.portable import portable_mixes
from softassay.fitting.study import Study
from softassay.fitting.training import Record, Trained
from softassay.models.regression import autocorrelation
from softassay.sensor.blend import HALF_LIFE, Blend
from softassay.sensor.combining import Learned, Mode
from softassay.sensor.difficulty import fit_difficulty
from softassay.sensor.estimates import STALE_BY
from softassay.sensor.estimator import Estimator
from softassay.sensor.interval import Interval
from softassay.sensor.learning import TRUSTED
from softassay.sensor.pruning import pruned
from softassay.signals.layout import Target

_MOST_ERRORS = 3000
_CONTENTS = ("%", "wt%", "ppm", "g/t", "g/L", "g/l", "mg/L", "mg/l")


def calibrated(trained: Trained, record: Record, portable: bool) -> Estimator:
    tracker, members = trained.design.tracker, trained.members
    table, actual, trust = record.estimates, record.actual, record.trust
    own = [index for index, member in enumerate(members) if member.name not in trained.rivals]
    alone = np.array([index for index in own if not members[index].needs_lab])
    modes = [_mode(trained, alone, table, actual, with_lab=False)]
    if tracker.lab:
        # The RBF method is the network that learns from every result. Its fixed twin only stands by.
        if trained.study.recipe.model == "rbf":
            own = [index for index in own if trained.heads[index]]
        recent = np.flatnonzero(trust >= TRUSTED)[-_MOST_ERRORS:]
        modes.append(_mode(trained, np.array(own), table[recent], actual[recent], with_lab=True))
    learned = Learned(trained.heads, tuple(modes))
    low, high = (tracker.centre + tracker.scale * np.quantile(trained.design.y, [0, 1])).tolist()
    estimator = Estimator(
        tracker,
        trained.stages,
        members,
        learned,
        trained.seen,
        extremes=(low, high),
        never_negative=_never_negative(
            trained.study.target, tracker.centre + tracker.scale * trained.design.y
        ),
    )
    if portable:
        estimator = _made_portable(estimator, trained, record)
    if not tracker.lab:
        return estimator
    by_age = pruned(estimator).settled(np.vstack(list(trained.stale_samples))).reshape(len(STALE_BY), -1)
    thrown = np.sqrt(np.mean((by_age - by_age[0]) ** 2, axis=1)) / tracker.scale
    return replace(estimator, stale_errors=np.maximum.accumulate(thrown))


def _made_portable(estimator: Estimator, trained: Trained, record: Record) -> Estimator:
    mixes, study, intervals = portable_mixes(trained, record), trained.study, []
    for mix in mixes:
        errors = _with_slack(study, mix.errors, mix.shares, with_lab=mix.bias is not None)
        intervals.append(
            Interval.fitted(errors if len(errors) else trained.design.y, study.recipe.level, False)
        )
    return merged(estimator, [mix.shares for mix in mixes], intervals, mixes[-1].bias)


def _never_negative(target: Target, values: Floats) -> bool:
    """Stated so, or a content, or crowded against zero. A temperature that has not yet frozen is none."""
    rounding = 1e-9 * np.ptp(values)
    crowded = np.mean(np.abs(values) <= rounding) > 0.01
    return bool(values.min() >= -rounding and (target.bounds.low >= 0 or target.unit in _CONTENTS or crowded))


def _mode(trained: Trained, members: Ints, table: Floats, actual: Floats, with_lab: bool) -> Mode:
    study, forgetting = trained.study, 0.5 ** (1 / HALF_LIFE) if with_lab else 1.0
    weights = Blend.fitted(members, actual[:, None] - table[:, members], forgetting).weights
    # A member without weight may earn some in service, and its dissent counts. Slow ones are not worth it.
    members = members[
        (weights > 0) | [trained.members[index].name not in trained.costly for index in members]
    ]
    table = table[:, members]
    blend = Blend.fitted(members, actual[:, None] - table, forgetting)
    difficulty = fit_difficulty(table, actual, blend.weights)
    if not len(actual):
        return Mode(blend, difficulty, Interval.fitted(trained.design.y, study.recipe.level, with_lab))

    estimates = table @ blend.weights
    errors = (actual - estimates) / difficulty.of(table, estimates)
    errors = _with_slack(study, errors, blend.weights, with_lab)
    lag = int(np.median(np.searchsorted(study.pairs.row, study.pairs.arrival) - np.arange(len(study.pairs))))
    return Mode(blend, difficulty, Interval.fitted(errors, study.recipe.level, with_lab, max(lag, 1)))


def _with_slack(study: Study, errors: Floats, weights: Floats, with_lab: bool) -> Floats:
    """The weights were fitted to these very errors, so new ones will be a little larger. Where nothing
    will correct it, so will a drift of which the errors have shown only a few swings."""
    if not len(errors):
        return errors
    slack = (np.count_nonzero(weights > 0.02) - 1) / len(errors)
    if study.layout.ordered and not with_lab:
        persistence = np.clip(autocorrelation(errors), 0, 0.99)
        slack += min(6 * persistence / (1 - persistence) / len(errors), 1)
    return errors * np.sqrt(1 + slack)
