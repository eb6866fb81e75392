"""Fitting one estimator on one fold's training assays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.bench import Bench
from softassay.fitting.candidates import put_forward, put_forward_portable, put_forward_rivals
from softassay.fitting.design import Design
from softassay.fitting.selection import features_at, selected_design
from softassay.fitting.splits import Fold
from softassay.fitting.study import Study
from softassay.messages import Message
from softassay.models.kalman import Head
from softassay.results import Training
from softassay.sensor.estimates import STALE_BY
from softassay.sensor.members import Member, Stage
from softassay.signals.fingerprints import fingerprints

_SAMPLE = 64


@dataclass(frozen=True)
class Trained:
    """All of an estimator but its blend and its interval, which take errors from other rows."""

    study: Study
    design: Design
    stages: tuple[Stage, ...]
    members: tuple[Member, ...]
    heads: tuple[Head | None, ...]
    rivals: set[str]
    """Members that are only there to be compared with."""
    costly: set[str]
    """Members that take long to run."""
    portable: set[str]
    """Members that a portable sensor may be made of, if one is asked for."""
    seen: Ints
    descriptions: dict[str, Message]
    trainings: tuple[Training, ...]
    sample_rows: Ints
    """Some of the training rows, spread evenly."""
    sample: Floats
    """Their features."""
    stale_samples: Floats
    """The same as they would be without the last `STALE_BY` results."""


@dataclass(frozen=True)
class Record:
    """Standardised out-of-sample estimates of some of the study's assays, oldest first."""

    assays: Ints
    estimates: Floats
    """Assays by members."""
    actual: Floats
    trust: Floats

    @classmethod
    def of(cls, trained: Trained, assays: Ints, said: Mapping[str, Floats], trust: Floats) -> Self:
        tracker, unheard = trained.design.tracker, np.full(len(assays), np.nan)
        # A member with no record has to earn its weight.
        table = np.column_stack([said.get(member.name, unheard) for member in trained.members])
        actual = np.clip(trained.study.pairs.value[assays], *trained.design.fences)
        table, actual = ((values - tracker.centre) / tracker.scale for values in (table, actual))
        return cls(assays, np.nan_to_num(table), actual, trust)


def train_fold(study: Study, inputs: Sequence[str], fold: Fold, check: Callable[[], None]) -> Trained:
    train = fold.train
    design = selected_design(study, inputs, train, check)
    tracker, rows = design.tracker, study.pairs.row[train]
    features, trusted = features_at(study, tracker, train)
    bench = Bench(study.recipe, design, features, trusted, check)
    put_forward(bench)
    if fold.scored:
        put_forward_rivals(bench)
    portable = put_forward_portable(bench) if study.recipe.portable else set()

    design = replace(design, tracker=replace(tracker, effects=tracker.scale * _effects(bench)))
    seen = np.unique(
        fingerprints(tracker.conditioning.names, study.layout.timed, study.rows, study.assays[train], rows)
    )
    sound = np.flatnonzero(trusted) if trusted.any() else np.arange(len(rows))
    sample = sound[np.linspace(0, len(sound) - 1, min(len(sound), _SAMPLE)).astype(int)]
    parts = tuple(bench.stages), tuple(bench.members), tuple(bench.heads), bench.rivals, bench.costly
    return Trained(
        study,
        design,
        *parts,
        portable,
        seen,
        bench.descriptions,
        tuple(bench.trainings),
        rows[sample],
        features[sample],
        np.array([_made_stale(bench, features, sample, count) for count in STALE_BY]),
    )


def _made_stale(bench: Bench, features: Floats, rows: Ints, count: int) -> Floats:
    stale, earlier = features[rows], features[np.maximum(rows - count, 0)]
    if lab := bench.tracker.lab:
        stale[:, bench.changes] = earlier[:, bench.changes] + (stale - earlier)[:, 1 + lab.followed]
        stale[:, bench.results] = earlier[:, bench.results]
    return stale


def _effects(bench: Bench) -> Floats:
    """Each window's weight in the linear model of the present and found ones."""
    effects = np.zeros(len(bench.tracker.windows))
    effects[bench.present.columns - 1] = bench.ridge(bench.present).weights[:, 0]
    return effects
