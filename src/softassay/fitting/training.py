"""Fitting one estimator on one fold's training assays."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.bench import Bench
from softassay.fitting.candidates import put_forward
from softassay.fitting.design import Design, design_features
from softassay.fitting.study import Study
from softassay.messages import Message
from softassay.models.kalman import Head
from softassay.results import Training
from softassay.sensor.blend import HALF_LIFE, Blend
from softassay.sensor.estimator import TRUSTED, Estimator, Learned, Mode, fingerprints
from softassay.sensor.interval import Interval
from softassay.sensor.members import Member, Stage

_SAMPLE = 64
_MOST_ERRORS = 3000


@dataclass(frozen=True)
class Errors:
    """Out-of-sample errors of the members, oldest first, in the target's units."""

    by_member: Mapping[str, Floats]
    trust: Floats


@dataclass(frozen=True)
class Trained:
    """All of an estimator but its blend and its interval, which take errors from other rows."""

    study: Study
    design: Design
    stages: tuple[Stage, ...]
    members: tuple[Member, ...]
    heads: tuple[Head | None, ...]
    seen: Ints
    descriptions: dict[str, Message]
    trainings: tuple[Training, ...]
    sample_rows: Ints
    """Some of the training rows, spread evenly."""
    sample: Floats
    """Their features."""

    def calibrated(self, errors: Errors) -> Estimator:
        tracker = self.design.tracker
        table = np.zeros((len(errors.trust), len(self.members)))
        if errors.by_member:
            # A member with no record has to earn its weight.
            worst = max(errors.by_member.values(), key=lambda own: np.nansum(own**2))
            table = np.column_stack([errors.by_member.get(member.name, worst) for member in self.members])
            table = np.where(np.isnan(table), np.nan_to_num(worst)[:, None], table) / tracker.scale
        alone = np.array([index for index, member in enumerate(self.members) if not member.needs_lab])
        modes = [self._mode(alone, table, with_lab=False)]
        if tracker.lab:
            modes.append(
                self._mode(np.arange(len(self.members)), table[errors.trust >= TRUSTED], with_lab=True)
            )
        learned = Learned(self.heads, tuple(modes))
        return Estimator(tracker, self.stages, self.members, learned, self.study.layout.timed, self.seen)

    def _mode(self, members: Ints, table: Floats, with_lab: bool) -> Mode:
        table = table[-_MOST_ERRORS if with_lab else 0 :, members]
        blend = Blend.fitted(members, table, 0.5 ** (1 / HALF_LIFE) if with_lab else 1.0)
        # The weights were fitted to these very errors, so new ones will be a little larger.
        fitted = np.count_nonzero(blend.weights > 0.02) - 1
        errors = table @ blend.weights * np.sqrt(1 + fitted / len(table)) if len(table) else self.design.y
        pairs = self.study.pairs
        lag = int(np.median(np.searchsorted(pairs.row, pairs.arrival) - np.arange(len(pairs))))
        return Mode(blend, Interval.fitted(errors, self.study.recipe.level, with_lab, max(lag, 1)))


def train_fold(study: Study, inputs: Sequence[str], train: Ints, check: Callable[[], None]) -> Trained:
    design = design_features(study, inputs, train)
    tracker, rows = design.tracker, study.pairs.row[train]
    wanted, back = np.unique(rows, return_inverse=True)
    tracked = tracker.advance(tracker.start(), study.rows[: int(wanted[-1]) + 1], study.events, wanted)[1]
    features, trusted = tracked.features[tracked.asked[back]], tracked.trust[tracked.asked[back]] >= TRUSTED
    bench = Bench(study.recipe, design, features, trusted, check)
    put_forward(bench)

    conditioning = replace(tracker.conditioning, effect=tracker.scale * _effects(bench))
    design = replace(design, tracker=replace(tracker, conditioning=conditioning))
    seen = np.unique(fingerprints(conditioning.names, study.layout.timed, study.rows, study.assays[train]))
    sound = np.flatnonzero(trusted) if trusted.any() else np.arange(len(rows))
    sample = sound[np.linspace(0, len(sound) - 1, min(len(sound), _SAMPLE)).astype(int)]
    parts = tuple(bench.stages), tuple(bench.members), tuple(bench.heads)
    return Trained(
        study,
        design,
        *parts,
        seen,
        bench.descriptions,
        tuple(bench.trainings),
        rows[sample],
        features[sample],
    )


def _effects(bench: Bench) -> Floats:
    """The spread of each channel's part in a linear model."""
    view = bench.present
    channels = bench.tracker.windows[view.columns - 1, 0]
    weights = bench.ridge(view).weights * (
        channels[:, None] == np.arange(len(bench.tracker.conditioning.column))
    )
    return (bench.data(view)[0] @ weights).std(axis=0)
