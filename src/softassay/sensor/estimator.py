"""The causal step for one target. Validation, `predict` and live service all run this."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist

import numpy as np

from softassay.arrays import Codes, Flags, Floats, Ints, require, within
from softassay.models.kalman import Head
from softassay.sensor.blend import Blend
from softassay.sensor.difficulty import Difficulty
from softassay.sensor.interval import Interval
from softassay.sensor.members import Member, Stage, all_signals
from softassay.signals.block import Assays, Records, Rows
from softassay.signals.conditioning import Trouble
from softassay.signals.tracker import Arrivals, Tracked, Tracker, TrackerState

TRUSTED = 0.5
"""Members that need the lab only learn from rows whose last lab result is trusted this much."""
STALE_BY = (0, 1, 2, 4, 8, 16)
_NOTICEABLE = 0.5
"""Of the usual error."""
_FAR_OUT = 0.25
"""Of the range of the training assays."""


@dataclass(frozen=True)
class Mode:
    """One way of estimating: from the inputs alone, or with lab results as well."""

    blend: Blend
    difficulty: Difficulty
    interval: Interval


@dataclass(frozen=True)
class Learned:
    """All that changes in service."""

    heads: tuple[Head | None, ...]
    modes: tuple[Mode, ...]
    """Without the lab, and then with it if results arrive."""


@dataclass(frozen=True)
class Issued(Records):
    """What was said for rows whose assay may still come. Learning goes by this, not by hindsight."""

    rows: Ints
    members: Floats
    modes: Floats
    """Rows by modes by (estimate, difficulty, expected error, half-width), the last two at difficulty 1."""


@dataclass(frozen=True)
class EstimatorState:
    tracker: TrackerState
    learned: Learned
    issued: Issued


@dataclass(frozen=True)
class Estimates:
    """For the rows that were asked for, in the target's units."""

    estimate: Floats
    half_width: Floats
    members: Floats
    trust: Floats
    overdue: Flags
    """Lab results are lacking."""
    last_assay: Floats
    trouble: Codes
    doubt: Floats
    """The error to expect from the inputs that had to be filled in."""
    warming_up: Flags
    doubted: Flags
    """The latest assay has been set aside."""
    floor: Floats
    """Below this the target cannot be."""

    @property
    def low(self) -> Floats:
        return np.maximum(self.estimate - self.half_width, self.floor)

    @property
    def high(self) -> Floats:
        return self.estimate + self.half_width


@dataclass(frozen=True)
class Estimator:
    tracker: Tracker
    stages: tuple[Stage, ...]
    members: tuple[Member, ...]
    learned: Learned
    timed: bool
    seen: Ints
    """Sorted fingerprints of the assays that it was fitted on, which must teach nothing again."""
    warm_up: int = 0
    """The lags of history that it needs."""
    extremes: tuple[float, float] = (-np.inf, np.inf)
    """Of the assays that it was fitted on."""
    never_negative: bool = False
    stale_errors: Floats = field(default_factory=lambda: np.zeros(len(STALE_BY)))
    """How far the standardised estimate is thrown by lacking the last `STALE_BY` results."""

    def __post_init__(self) -> None:
        width = self.tracker.width
        for stage in self.stages:
            require(within(stage.columns, width), "stages")
            width += stage.outputs
        for member, head in zip(self.members, self.learned.heads, strict=True):
            require(within(member.fixed, width) and within(member.adaptive, width), "members")
            require(len(member.adaptive) == (len(head.weights) if head else 0), "heads")
        require(len(self.learned.modes) == (2 if self.tracker.lab else 1), "modes")
        require(all(within(mode.blend.members, len(self.members)) for mode in self.learned.modes), "blends")
        require(self.seen.ndim == 1 and self.stale_errors.shape == (len(STALE_BY),), "estimator")

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.tracker.conditioning.names

    def start(self) -> EstimatorState:
        return EstimatorState(self.tracker.start(), self.learned, self._blank(np.empty(0, np.int64)))

    def advance(
        self, state: EstimatorState, rows: Rows, assays: Assays, wanted: Ints | None = None
    ) -> tuple[EstimatorState, Estimates]:
        """`wanted` are the rows of the block to estimate, ascending. By default they are all of them."""
        assays = replace(assays, key=fingerprints(self.inputs, self.timed, rows, assays))
        tracker_state, tracked = self.tracker.advance(state.tracker, rows, assays, wanted)
        first_new = int(np.searchsorted(tracked.rows, state.tracker.history.end))
        issued = self._blank(tracked.rows)
        _, here, there = np.intersect1d(tracked.rows[:first_new], state.issued.rows, return_indices=True)
        issued.members[here], issued.modes[here] = state.issued.members[there], state.issued.modes[there]

        lessons = tracked.arrivals
        answerable = (lessons.at >= first_new) | np.isin(lessons.at, here)
        lessons = lessons[answerable & lessons.believed & ~self._has_seen(lessons.key)]
        lessons = replace(lessons, value=(lessons.value - self.tracker.centre) / self.tracker.scale)
        trusted = lessons[tracked.trust[lessons.at] >= TRUSTED]
        heads = self._run_members(state.learned.heads, tracked, lessons, trusted, issued, first_new)
        modes = tuple(
            _run_mode(mode, index, (lessons, trusted)[index], issued, first_new)
            for index, mode in enumerate(state.learned.modes)
        )

        awaited = state.issued + issued[first_new:]
        oldest = tracker_state.history.first if self.tracker.lab else tracker_state.history.end
        state = EstimatorState(tracker_state, Learned(heads, modes), awaited[awaited.rows >= oldest])
        return state, self._estimates(tracked, issued[tracked.asked])

    def settled(self, features: Floats) -> Floats:
        """Estimates from ready features, with what fitting learned and lab results at hand."""
        signals = all_signals(features, self.stages)
        blend = self.learned.modes[-1].blend
        total = np.zeros(len(features))
        for index, weight in zip(blend.members, blend.weights, strict=True):
            member, head = self.members[index], self.learned.heads[index]
            total += weight * member.fixed_part(signals)
            total += weight * signals[:, member.adaptive] @ head.weights if head else 0
        return self.tracker.centre + self.tracker.scale * total

    def far_out(self, estimates: Estimates) -> Flags:
        """A model can run away on a new mix of readings, or follow a lab that has gone wrong."""
        low, high = self.extremes
        return np.maximum(low - estimates.estimate, estimates.estimate - high) > _FAR_OUT * (high - low)

    def _blank(self, rows: Ints) -> Issued:
        shape = (len(rows), len(self.learned.modes), 4)
        return Issued(rows, np.full((len(rows), len(self.members)), np.nan), np.full(shape, np.nan))

    def _has_seen(self, keys: Ints) -> Flags:
        return np.searchsorted(self.seen, keys) < np.searchsorted(self.seen, keys, side="right")

    def _run_members(
        self,
        heads: tuple[Head | None, ...],
        tracked: Tracked,
        lessons: Arrivals,
        trusted: Arrivals,
        issued: Issued,
        first_new: int,
    ) -> tuple[Head | None, ...]:
        signals = all_signals(tracked.features, self.stages)
        followed = []
        for index, (member, head) in enumerate(zip(self.members, heads, strict=True)):
            estimates = member.fixed_part(signals)
            if head:
                own = trusted if member.reads_lab else lessons
                inputs, targets = signals.take(member.adaptive, axis=1), own.value - estimates[own.at]
                head, learned = head.follow(inputs, targets, own.at, own.due)
                estimates += learned
            issued.members[first_new:, index] = estimates[first_new:]
            followed.append(head)
        return tuple(followed)

    def _estimates(self, tracked: Tracked, issued: Issued) -> Estimates:
        """As the last lab result ages, the estimate and its interval fade to those from the inputs alone."""
        centre, scale, trust = self.tracker.centre, self.tracker.scale, tracked.trust[tracked.asked]
        alone, with_lab = issued.modes[:, 0], issued.modes[:, -1]
        halves = issued.modes[:, :, 1] * issued.modes[:, :, 3]
        quantile = NormalDist().inv_cdf((1 + self.learned.modes[0].interval.level) / 2)
        # Members take the last result to be as fresh as usual, and err by this much more when it is not.
        stale = quantile * np.interp(tracked.overdue[tracked.asked], STALE_BY, self.stale_errors)
        widest = halves.max(axis=1) ** 2 + 1e-300
        share = trust * widest / (widest + stale**2)
        estimate = alone[:, 0] + share * (with_lab[:, 0] - alone[:, 0])
        spread = trust**2 * np.minimum(halves[:, -1] ** 2 + stale**2, widest) + (1 - trust**2) * widest
        half_width, doubt = scale * np.sqrt(spread), np.sqrt((tracked.doubt**2).sum(axis=0))
        warming_up, last = tracked.run[tracked.asked] < self.warm_up, tracked.last_assay[tracked.asked]
        earlier = (quantile * tracked.doubt > _NOTICEABLE * half_width) & ~warming_up
        floor = np.where(self.never_negative & ~(last < 0), 0, -np.inf)
        return Estimates(
            estimate=np.maximum(centre + scale * estimate, floor),
            half_width=np.hypot(half_width, quantile * doubt),
            members=centre + scale * issued.members,
            trust=trust,
            overdue=(trust < TRUSTED) | (stale > halves[:, -1]),
            last_assay=last,
            trouble=np.maximum(tracked.trouble, earlier * np.uint8(Trouble.EARLIER)),
            doubt=doubt,
            warming_up=warming_up,
            doubted=tracked.doubted[tracked.asked],
            floor=floor,
        )


def _run_mode(mode: Mode, index: int, lessons: Arrivals, issued: Issued, first_new: int) -> Mode:
    errors = lessons.value[:, None] - issued.members[lessons.at]
    blend, estimates = mode.blend.follow(issued.members, errors, lessons.due)
    own = issued.modes[:, index]
    own[first_new:, 0] = estimates[first_new:]
    own[:, 1] = mode.difficulty.of(issued.members[:, blend.members], own[:, 0])
    widths, misses = own[:, 2:].copy(), (lessons.value - own[lessons.at, 0]) / own[lessons.at, 1]
    interval = mode.interval.follow(widths, first_new, misses, lessons.at, lessons.due)
    own[:, 2:] = widths
    return Mode(blend, mode.difficulty, interval)


def fingerprints(inputs: Sequence[str], timed: bool, rows: Rows, assays: Assays) -> Ints:
    """An assay is known by its time or, where rows have none, by its value and its row's readings."""
    if timed:
        return assays.sampled
    at = np.searchsorted(rows.clock, assays.sampled)
    key = np.zeros(len(assays), np.uint64)
    for values in (assays.value, *(rows.columns[name][at] for name in inputs)):
        # 32 bits, so that the digits that a spreadsheet drops make no difference.
        bits = np.nan_to_num(values + 0.0, nan=np.pi).astype(np.float32).view(np.uint32)
        key = (key ^ bits) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return key.view(np.int64)
