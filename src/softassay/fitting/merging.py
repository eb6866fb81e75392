"""Merging an estimator's members into one fixed sum for each mode: the form that can be exported."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from softassay.arrays import Floats
from softassay.models.kalman import Head
from softassay.models.linear import LinearModel
from softassay.sensor.blend import Blend
from softassay.sensor.combining import Learned, Mode
from softassay.sensor.difficulty import Difficulty
from softassay.sensor.estimator import Estimator
from softassay.sensor.interval import Interval
from softassay.sensor.members import Member, Stage
from softassay.signals.block import NEVER
from softassay.signals.tracker import CONSTANT, Tracker

_EVEN = Difficulty.even(np.ones(1))


def merged(
    estimator: Estimator, shares: Sequence[Floats], intervals: Sequence[Interval], bias: Head | None
) -> Estimator:
    """For each mode, `shares` weighs every member. Only `bias`, in the lab's mode, goes on learning."""
    stages, members, heads, modes = [*estimator.stages], [*estimator.members], [*estimator.learned.heads], []
    width = estimator.tracker.width + sum(stage.outputs for stage in stages)
    for place, (own, interval, head) in enumerate(zip(shares, intervals, (None, bias), strict=False)):
        weights = _signal_weights(estimator, own, width)
        columns = np.union1d(np.flatnonzero(weights), [CONSTANT])
        stages.append(Stage(columns, LinearModel(weights[columns, None], np.zeros(1))))
        reads_lab = any(estimator.members[index].reads_lab for index in np.flatnonzero(own))
        blend = Blend.fitted(np.array([len(members)]), np.empty((0, 1)), 1.0)
        modes.append(Mode(blend, _EVEN, replace(interval, steady=True)))
        adaptive = np.array([CONSTANT] if head else [], np.int64)
        members.append(Member(f"merged/{place}", np.array([width + place]), adaptive, reads_lab))
        heads.append(head)
    return replace(
        estimator,
        tracker=_as_results_come(estimator.tracker),
        stages=tuple(stages),
        members=tuple(members),
        learned=Learned(tuple(heads), tuple(modes)),
        # The bias starts from nothing, so the training assays are as new to it as any.
        seen=estimator.seen[:0],
    )


def shares_of(estimator: Estimator, mode: Mode) -> Floats:
    return np.bincount(mode.blend.members, mode.blend.weights, len(estimator.members)).astype(np.float64)


def _as_results_come(tracker: Tracker) -> Tracker:
    """A late result counts from its arrival, and fewer rows are kept for it: a controller is small."""
    if not tracker.lab:
        return tracker
    timing = tracker.timing
    wait = max(timing.longest_wait, timing.delay_rows * tracker.timebase.step)
    patience = min(timing.patience, timing.horizon + 4 * wait + 2 * tracker.lab.interval)
    return replace(tracker, timing=replace(timing, patience=patience, longest_wait=-NEVER))


def _signal_weights(estimator: Estimator, shares: Floats, width: int) -> Floats:
    weights = np.zeros(width)
    for member, head, share in zip(estimator.members, estimator.learned.heads, shares, strict=True):
        np.add.at(weights, member.fixed, share)
        if head:
            np.add.at(weights, member.adaptive, share * head.weights)
    return weights
