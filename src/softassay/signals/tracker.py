"""The causal step from cleaned rows and assays to one target's model inputs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from softassay.arrays import Codes, Floats, Ints, Singles, require, within
from softassay.signals.block import NEVER, Assays, Rows
from softassay.signals.conditioning import Conditioning, ConditioningState, Trouble
from softassay.signals.fingerprints import mark_rows, with_values
from softassay.signals.history import History, Windows
from softassay.signals.lab_book import Entries, LabBook
from softassay.signals.lab_log import LabInputs, LabLog
from softassay.signals.layout import Timebase
from softassay.signals.recent import Recent
from softassay.signals.simulator import Simulator, steps_before
from softassay.signals.timing import Arrivals, Timing

CONSTANT = 0
"""The column of the features that is always 1. The windows follow it, and then any lab inputs."""


@dataclass(slots=True)
class TrackerState:
    """Changed in place."""

    conditioning: ConditioningState
    recent: Recent
    pending: Assays
    book: LabBook
    simulation: tuple[Floats, ...]
    next_report: int = -NEVER
    """The earliest among those pending."""
    last_slack: int = NEVER
    """The position of the last row on which a channel may be out."""
    pinned: int = -NEVER
    """The book must keep its lessons from this one on."""

    def expect(self, assays: Assays, instead: bool = False) -> None:
        self.pending = assays if instead else self.pending + assays
        self.next_report = int(self.pending.reported.min(initial=-NEVER))


@dataclass(slots=True)
class Tracked:
    """Some of the rows that were asked for."""

    rows: Ints
    """Their numbers, among all since the sensor started."""
    features: Floats
    known: Ints
    """How many of the book's lessons each knows."""
    freshness: Floats
    """As `LabInputs.fill` gives it."""
    run: Floats
    """How many lags of unbroken history each has."""
    trouble: Codes
    """Columns by rows."""
    doubt: Floats | None
    """Likewise, the error to expect from readings that are missing or out of range, now or earlier."""
    unchanged: int | None
    """If the book has just been written in: how many lessons since the start are as they were."""


@dataclass(frozen=True)
class Tracker:
    timebase: Timebase
    conditioning: Conditioning
    windows: Ints
    timing: Timing
    lab: LabInputs | None
    centre: float
    scale: float
    """Of the target."""
    simulator: Simulator | None = None
    """Its output is one more channel, and the last window."""
    effects: Floats = field(default_factory=lambda: np.empty(0))
    """About how far the target moves, in its own units, when a window moves by 1. Empty until fitted."""

    def __post_init__(self) -> None:
        require(self.windows.ndim == 2 and self.windows.shape[1] == 3 and self.scale > 0, "windows")
        channel, near, far = self.windows.T
        require(within(channel, self._channels) and ((near >= 0) & (near < far)).all(), "windows")
        require(self.lab is None or within(self.lab.followed, len(self.windows)), "lab inputs")
        require(self.simulator is None or within(self.simulator.channels, self._channels - 1), "simulator")
        require(self.effects.shape in ((0,), self.windows.shape[:1]), "effects")

    @cached_property
    def width(self) -> int:
        return 1 + len(self.windows) + (len(self.lab.followed) + len(self.lab.bands) if self.lab else 0)

    @cached_property
    def reach(self) -> int:
        """How many lags back its windows go."""
        return int(self.windows[:, 2].max())

    @property
    def settling(self) -> int:
        """How many times that far it must run before its start is forgotten. A simulator takes longer."""
        return 5 if self.simulator else 1

    def start(self) -> TrackerState:
        book = LabBook.empty(len(self.windows), len(self.lab.followed) if self.lab else 0)
        simulation = self.simulator.start() if self.simulator else ()
        return TrackerState(
            self.conditioning.start(), Recent.empty(self._channels), Assays.none(), book, simulation
        )

    def copy(self, state: TrackerState, reserve: bool = False) -> TrackerState:
        """With `reserve`, it has room for all the rows that it will usually hold."""
        timing, oldest = self.timing, self._oldest_needed(state.recent)
        awaited = timing.patience // self.timebase.step + timing.delay_rows + timing.horizon_rows
        usual = (self.reach + (awaited if self.lab else 0)) * 5 // 4 + 64
        room = max(usual - (state.recent.count - oldest), 0) if reserve else 0
        return replace(state, conditioning=state.conditioning.copy(), recent=state.recent.since(oldest, room))

    def features_at(
        self, rows: Rows, assays: Assays, wanted: Ints, after: TrackerState | None = None
    ) -> tuple[Floats, Floats]:
        """The features of these rows, ascending, and the trust in their last result. No state is changed."""
        state = self.copy(after) if after else self.start()
        parts: list[Tracked] = []
        if self.lab:
            state.expect(assays)
        for values, piece, asked in self.conditioning.pieces(rows, wanted):
            self.take(state, values, piece)
            parts += self.follow(state, len(piece.clock), asked)
        features, trust = zip(*((each.features, each.freshness[0]) for each in parts), strict=True)
        return np.concatenate(features), np.concatenate(trust)

    def take(self, state: TrackerState, values: Floats, rows: Rows) -> None:
        """Add rows to the recent ones. `values` are the conditioning's columns by rows."""
        recent, added = state.recent, len(rows.clock)
        if recent.count + added > len(recent.marks):
            oldest = self._oldest_needed(recent)
            kept = recent.count - oldest
            # The same size again where that will do, so that a long run takes no more memory.
            spare = len(recent.marks) - kept
            recent = state.recent = recent.since(
                oldest, spare if spare > added + kept // 8 else added + kept // 4
            )
        buffers, first = recent.buffers, recent.count
        recent.count += added
        buffers.write(first, self.timebase, rows)
        unsound = self.conditioning.write(
            state.conditioning, values, rows, buffers.channels, recent.slack, first
        )
        if unsound >= 0:
            state.last_slack = int(buffers.position[first + unsound])
            unusable = (state.conditioning.trouble >= Trouble.WILD.value).sum(axis=0)
            recent.blind[first : recent.count] = 2 * unusable > len(values)
        if self.lab and not self.timing.timed:
            mark_rows(values, recent.marks[first:])
        if self.simulator:
            channels = buffers.channels[:, first : recent.count]
            steps = steps_before(recent.history, self.timebase.step, first)
            state.simulation, channels[-1] = self.simulator.run(state.simulation, channels, steps)

    def follow(self, state: TrackerState, added: int, asked: Ints) -> Iterator[Tracked]:
        """Work out the rows `asked`, among the last `added`, while the assays that are due arrive.

        There is a new part wherever a result rewrites the book, since the rows before it keep what they had.
        """
        recent = state.recent
        first = recent.count - added
        if not recent.count or state.next_report > recent.buffers.clock[recent.count - 1]:
            yield self._tracked(state, first, asked, None)
            return
        assays, history = state.pending, recent.history
        arrivals, waiting = self.timing.arrivals(history, assays, first, first + max(added, 1))
        state.expect(assays[waiting], instead=True)
        orderly = state.book.in_order(assays.sampled[arrivals.index], assays.sample[arrivals.index])
        orderly &= (arrivals.due == arrivals.arrival) & ~np.isnan(assays.value[arrivals.index])
        edges = np.unique(np.append(arrivals.arrival[~orderly], [first, recent.count + 1]))
        for begin, end in pairwise(edges.tolist()):
            news = arrivals[(arrivals.arrival >= begin) & (arrivals.arrival < end)]
            unchanged = self._enter(state, history, assays[news.index], news) if len(news) else None
            part = asked[np.searchsorted(asked, begin - first) : np.searchsorted(asked, end - first)]
            yield self._tracked(state, first, part, unchanged)

    def completed(
        self, windows: Floats, log: LabLog, rows: Ints, position: Ints
    ) -> tuple[Floats, Ints, Floats]:
        """From rows by windows: the features, and what `LabInputs.fill` tells."""
        features = np.empty((len(rows), self.width))
        features[:, CONSTANT] = 1
        features[:, 1 : 1 + len(self.windows)] = windows
        lab = self.lab or _NO_LAB
        return features, *lab.fill(features, log, rows, position, self.centre, self.scale)

    def extended(
        self, state: TrackerState, rows: Rows, channels: Singles
    ) -> tuple[History, tuple[Floats, ...]]:
        """A copy of the history with these rows added, and the simulator's state after them."""
        before = state.recent.history
        if not self.simulator:
            return before.extended(self.timebase, rows, channels), ()
        history = before.extended(self.timebase, rows, np.pad(channels, ((0, 1), (0, 0))))
        steps = steps_before(history, self.timebase.step, state.recent.count)
        simulation, simulated = self.simulator.run(state.simulation, channels, steps)
        history.channels[-1, state.recent.count :] = simulated
        return history, simulation

    @property
    def _channels(self) -> int:
        return len(self.conditioning.column) + (self.simulator is not None)

    @cached_property
    def _all(self) -> Windows:
        return Windows.of(self.windows)

    @cached_property
    def _telling(self) -> tuple[Windows, Floats, Floats]:
        """The windows that have an effect, their persistence, and columns by their squared effects."""
        telling, conditioning = np.flatnonzero(self.effects), self.conditioning
        channel = self.windows[telling, 0]
        owned = conditioning.column[channel] == np.arange(len(conditioning.names))[:, None]
        persistence = conditioning.persistence[channel, None]
        return Windows.of(self.windows[telling]), persistence, owned * self.effects[telling] ** 2

    def _tracked(self, state: TrackerState, first: int, asked: Ints, unchanged: int | None) -> Tracked:
        buffers, step, at = state.recent.buffers, self.timebase.step, asked + first
        means, run, any_empty = buffers.over(self._all, buffers.channels, step, at)
        rows, position = at + buffers.first, buffers.position[at]
        features, known, freshness = self.completed(means.T, state.book.lessons, rows, position)
        lately = len(at) and int(position[0]) - state.last_slack <= (self.reach + 1) * step
        doubt = self._doubt(state.recent, at) if any_empty or lately else None
        trouble = state.conditioning.trouble
        trouble = trouble if len(at) == trouble.shape[1] else trouble.take(asked, axis=1)
        return Tracked(rows, features, known, freshness, run, trouble, doubt, unchanged)

    def _doubt(self, recent: Recent, at: Ints) -> Floats:
        (windows, persistence, effects), step = self._telling, self.timebase.step
        # A row that stands in for absent ones is out by as much as its channel moves in that many steps.
        kept = persistence ** recent.buffers.over(windows, None, step, at)[0]
        return np.sqrt(
            effects @ (2 * (1 - kept) + recent.buffers.over(windows, recent.slack, step, at)[0] ** 2)
        )

    def _enter(self, state: TrackerState, history: History, assays: Assays, news: Arrivals) -> int:
        assert self.lab
        buffers = state.recent.buffers
        entries = Entries(
            assays.sampled,
            assays.sample,
            assays.reported,
            assays.value,
            assays.confirmed,
            assays.sampled if self.timing.timed else with_values(state.recent.marks[news.row], assays.value),
            news.row + history.first,
            np.where(np.isnan(assays.value), -NEVER, news.due + history.first),
            history.position[news.row],
            buffers.over(self._all, buffers.channels, self.timebase.step, news.row)[0].T,
            state.recent.blind[news.row],
        )
        oldest = history.first + int(self.timing.oldest_awaited(history, news.arrival[:1] - 1)[0])
        state.book, unchanged = state.book.with_entries(entries, self.lab, oldest, state.pinned)
        return unchanged

    def _oldest_needed(self, recent: Recent) -> int:
        """To work out again any row for which an assay may yet arrive."""
        if not recent.count:
            return 0
        history, last = recent.history, np.array([recent.count - 1])
        oldest = max(int((self.timing.oldest_awaited(history, last) if self.lab else last)[0]), 0)
        earliest = history.position[oldest] - (self.reach + 1) * self.timebase.step
        return max(int(np.searchsorted(history.position, earliest)) - 1, 0)


_NO_LAB = LabInputs(np.empty((0, 2), np.int64), np.empty(0, np.int64), 1, 0, 0, 1.0, 0.0, 0.0, 0.0)
