"""Validation: each trial sensor runs over rows that it has not seen, with the assays arriving late."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.calibration import calibrated
from softassay.fitting.merging import shares_of
from softassay.fitting.splits import Fold
from softassay.fitting.study import Study, as_reported, fences
from softassay.fitting.training import Record, Trained
from softassay.sensor.estimator import Estimator
from softassay.sensor.interval import Interval
from softassay.signals.block import Records


@dataclass(frozen=True)
class Guesses(Records):
    """For some of the study's assays, what one way of estimating said before each was known."""

    estimate: Floats
    half_width: Floats


@dataclass(frozen=True)
class Replayed:
    assays: Ints
    sensor: Guesses
    baselines: dict[str, Guesses]
    members: dict[str, Floats]
    trust: Floats
    fixed: Floats
    """From the inputs alone, with the weights that fitting gave."""


def replay_folds(
    study: Study, folds: Sequence[Fold], trained: Sequence[Trained], unrestricted: bool = False
) -> tuple[list[Replayed], list[Estimator]]:
    """Return what each trial sensor said, and every fold's estimator. `unrestricted` overrides `portable`."""
    replays: list[Replayed] = []
    estimators = []
    for fold, parts in zip(folds, trained, strict=True):
        past = taught_by(fold, replays)
        record = Record.of(parts, past.assays, past.members, past.trust)
        estimator = calibrated(parts, record, study.recipe.portable and not unrestricted)
        estimators.append(estimator)
        if len(fold.test):
            replays.append(_replay(study, fold, estimator, past))
    return replays, estimators


def taught_by(fold: Fold, replays: Sequence[Replayed]) -> Replayed:
    return joined([replays[teacher] for teacher in fold.teachers], only=fold.train)


def scored_part(folds: Sequence[Fold], replays: Sequence[Replayed]) -> Replayed:
    return joined([each for each, fold in zip(replays, folds, strict=False) if fold.scored])


def joined(replays: Sequence[Replayed], only: Ints | None = None) -> Replayed:
    """In the order of the assays."""
    none = Guesses(np.empty(0), np.empty(0))
    if not replays:
        return Replayed(np.empty(0, np.int64), none, {}, {}, np.empty(0), np.empty(0))
    assays = np.concatenate([each.assays for each in replays])
    order = np.argsort(assays, kind="stable")
    order = order if only is None else order[np.isin(assays[order], only)]

    def member(name: str) -> Floats:
        return np.concatenate(
            [each.members.get(name, np.full(len(each.assays), np.nan)) for each in replays]
        )[order]

    return Replayed(
        assays[order],
        sum((each.sensor for each in replays), none)[order],
        {name: sum((each.baselines[name] for each in replays), none)[order] for name in replays[0].baselines},
        {name: member(name) for name in dict.fromkeys(name for each in replays for name in each.members)},
        np.concatenate([each.trust for each in replays])[order],
        np.concatenate([each.fixed for each in replays])[order],
    )


def _replay(study: Study, fold: Fold, estimator: Estimator, past: Replayed) -> Replayed:
    """Just as `predict` would: from empty buffers, begun early enough to fill them."""
    tracker, pairs, position = estimator.tracker, study.pairs, study.timeline.position
    lead = pairs.row[fold.train[-(tracker.lab.depth + 1) :]] if tracker.lab else pairs.row[fold.test[:1]]
    earliest = position[lead.min()] - (tracker.reach + 1) * tracker.settling * study.layout.timebase.step
    first = max(int(np.searchsorted(position, earliest)) - 1, 0) if study.layout.ordered else 0
    rows = study.rows[first : int(pairs.row[fold.test].max()) + 1]
    events = study.events[(study.events.sampled >= rows.clock[0]) & (study.events.sampled <= rows.clock[-1])]

    # Every row with an assay is estimated, since the sensor learns from what it had said for that row.
    answered = study.timing.pair(study.timeline, events).row
    wanted = np.union1d(
        pairs.row[fold.test], answered[answered >= first] if tracker.lab else pairs.row[fold.test]
    )
    result = estimator.advance(estimator.start(), rows, events, wanted - first)[1]
    at = np.searchsorted(wanted, pairs.row[fold.test])
    members = {member.name: result.members[at, index] for index, member in enumerate(estimator.members)}
    naive = _naive(study, fold, result.last_assay[at])
    baselines = {name: _with_interval(study, fold, name, estimate, past) for name, estimate in naive.items()}
    fixed = result.members[at] @ shares_of(estimator, estimator.learned.modes[0])
    fixed = np.maximum(fixed, 0) if estimator.never_negative else fixed
    guesses = Guesses(result.estimate[at], result.half_width[at])
    return Replayed(fold.test, guesses, baselines, members, result.trust[at], fixed)


def _naive(study: Study, fold: Fold, last_assay: Floats) -> dict[str, Floats]:
    """The baselines know what the sensor knew, and are spared the wild results that it was spared."""
    pairs = study.pairs
    values = np.clip(pairs.value, *fences(pairs.value[fold.train]))
    mean = np.full(len(fold.test), values[fold.train].mean())
    if not study.layout.ordered:
        return {"mean": mean}
    if study.target.feedback:
        order, known = as_reported(pairs)
        values[fold.test] = pairs.value[fold.test]
        mean = np.cumsum(values[order])[known[fold.test] - 1] / known[fold.test]
    return {
        "last_lab_value": np.where(np.isnan(last_assay), values[fold.train[-1]], last_assay),
        "mean": mean,
    }


def _with_interval(study: Study, fold: Fold, name: str, estimate: Floats, past: Replayed) -> Guesses:
    values = study.pairs.value
    errors = (
        values[past.assays] - past.baselines[name].estimate
        if len(past.assays)
        else values[fold.train] - values[fold.train].mean()
    )
    half_width = Interval.fitted(errors, study.recipe.level, agile=False).widths[1]
    return Guesses(estimate, np.full(len(estimate), half_width))
