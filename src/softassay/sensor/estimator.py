"""The causal step for one target. Validation, `predict` and live service all run this."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from statistics import NormalDist

import numpy as np

from softassay.arrays import Floats, Ints, require, within
from softassay.sensor.combining import ESTIMATE, Learned, Wiring
from softassay.sensor.estimates import LAST_ASSAY, LIMITED, STALE_BY, Estimates, fade
from softassay.sensor.learning import TRUSTED, Checkpoint, Course, Learning
from softassay.sensor.members import Member, Stage, all_signals
from softassay.signals.block import Assays, Rows
from softassay.signals.tracker import Tracked, Tracker, TrackerState

_NO_DOUBT = np.empty((0, 0))


@dataclass(slots=True)
class EstimatorState:
    """Changed in place."""

    tracker: TrackerState
    learning: Learning


@dataclass(frozen=True)
class Estimator:
    tracker: Tracker
    stages: tuple[Stage, ...]
    members: tuple[Member, ...]
    learned: Learned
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

    @property
    def quantile(self) -> float:
        """The half-width of its interval for a normal error of size 1."""
        return NormalDist().inv_cdf((1 + self.learned.modes[0].interval.level) / 2)

    def start(self) -> EstimatorState:
        learning = Learning((Checkpoint(0, None),), self._fitted)
        return EstimatorState(replace(self.tracker.start(), pinned=0), learning)

    def copy(self, state: EstimatorState, reserve: bool = False) -> EstimatorState:
        return EstimatorState(self.tracker.copy(state.tracker, reserve), state.learning)

    def taught(self, state: EstimatorState) -> "Estimator":
        """As if it had been fitted with all that `state` has learned."""
        return replace(self, learned=state.learning.checkpoints[-1].learned or self.learned)

    def forget(self, state: EstimatorState) -> None:
        """All the lab results that have arrived, and what they taught."""
        fresh = self.start()
        state.learning, state.tracker.book, state.tracker.pinned = fresh.learning, fresh.tracker.book, 0

    def advance(
        self, state: EstimatorState, rows: Rows, assays: Assays, wanted: Ints | None = None
    ) -> tuple[EstimatorState, Estimates]:
        """As `run`, but with a new state."""
        state = self.copy(state)
        return state, self.run(state, rows, assays, wanted)

    def run(self, state: EstimatorState, rows: Rows, assays: Assays, wanted: Ints | None = None) -> Estimates:
        """`wanted` are the rows of the block to estimate, ascending. By default they are all of them."""
        if self.tracker.lab:
            state.tracker.expect(assays)
        return Estimates.joined(
            [self.take(state, *each) for each in self.tracker.conditioning.pieces(rows, wanted)]
        )

    def take(self, state: EstimatorState, values: Floats, rows: Rows, asked: Ints) -> Estimates:
        """`values` are its inputs by rows."""
        self.tracker.take(state.tracker, values, rows)
        return self.follow(state, len(rows.clock), asked)

    def follow(self, state: EstimatorState, added: int, asked: Ints) -> Estimates:
        """Learn from the results that have become due, and estimate some of the last `added` rows."""
        parts = []
        for tracked in self.tracker.follow(state.tracker, added, asked):
            signals = all_signals(tracked.features, self.stages)
            if tracked.unchanged is not None:
                self._learn(state, tracked.unchanged, tracked.rows, signals)
            parts.append(self._estimates(state, tracked, signals))
        return Estimates.joined(parts)

    def settled(self, features: Floats, trust: Floats | float = 1.0) -> Floats:
        """Estimates from ready features, with what fitting learned and this trust in the last result."""
        alone, with_lab = (all_signals(features, self.stages) @ self._slopes).T
        return self.tracker.centre + self.tracker.scale * (with_lab + (1 - trust) * (alone - with_lab))

    @cached_property
    def _wiring(self) -> Wiring:
        return Wiring.of(self.members, self.learned.modes)

    @cached_property
    def _fitted(self) -> Floats:
        return self._wiring.line(self.learned)[None]

    @cached_property
    def _slopes(self) -> Floats:
        """Signals by the first and the last mode, whose estimates are weighted sums of them."""
        count = self.tracker.width + sum(stage.outputs for stage in self.stages)
        modes = self._wiring.combine(np.eye(count), self._fitted, np.zeros(count, np.int64))[1]
        return modes[:, [0, -1], ESTIMATE]

    @cached_property
    def _fading(self) -> Floats:
        warm_up = self.warm_up if self.warm_up <= self.tracker.reach else np.inf
        least = 0 if self.never_negative else -np.inf
        return np.array(
            [self.tracker.centre, self.tracker.scale, self.quantile, warm_up, least, *self.stale_errors]
        )

    def _learn(self, state: EstimatorState, unchanged: int, rows: Ints, signals: Floats) -> None:
        """`signals` of some `rows` are at hand, and spare working them out again."""
        tracker, book = self.tracker, state.tracker.book
        learning = state.learning.back_to(unchanged, book)
        lessons = book.lessons[len(learning.lines) - 1 :]
        if len(lessons):
            features, known, freshness = tracker.completed(
                lessons.all_windows, book.lessons, lessons.row, lessons.position
            )
            at, own = np.searchsorted(rows, lessons.row), np.zeros((len(lessons), signals.shape[1]))
            at_hand = np.append(rows, -1)[at] == lessons.row
            own[at_hand] = signals[at[at_hand]]
            seen = np.searchsorted(self.seen, lessons.key) < np.searchsorted(self.seen, lessons.key, "right")
            # An error that is mostly due to lost readings says little about the sensor.
            idle = seen | lessons.blind
            if (lacking := ~at_hand & ~idle).any():
                own[lacking] = all_signals(features[lacking], self.stages)
            value = np.where(idle, np.nan, (lessons.value - tracker.centre) / tracker.scale)
            course = Course(own, value, freshness[0] >= TRUSTED, known)
            # Without a checkpoint just before the change, steady retests would undo every one but the first.
            again = unchanged - learning.checkpoints[-1].lessons
            for part in (course[:again], course[again:]) if again else (course,):
                learning = learning.after(part, book, self.learned, self.members, self._wiring)
        state.learning, state.tracker.pinned = learning, learning.checkpoints[0].lessons

    def _estimates(self, state: EstimatorState, tracked: Tracked, signals: Floats) -> Estimates:
        members, modes = self._wiring.combine(signals, state.learning.lines, tracked.known)
        numbers, flags = np.empty((LAST_ASSAY + 1, len(modes))), np.empty((LIMITED + 1, len(modes)), np.bool_)
        fade(
            self._fading,
            modes,
            members,
            tracked.freshness,
            tracked.run,
            _NO_DOUBT if tracked.doubt is None else tracked.doubt,
            tracked.rows,
            state.tracker.book.doubts,
            numbers,
            flags,
            tracked.trouble,
        )
        return Estimates(numbers, flags, members.T, tracked.trouble)
