"""The causal step from cleaned rows and assays to one target's model inputs."""

from dataclasses import dataclass, field, replace

import numpy as np

from softassay.arrays import Codes, Flags, Floats, Ints, Singles, require, within
from softassay.signals.block import NEVER, Assays, Records, Rows
from softassay.signals.conditioning import Conditioning, ConditioningState
from softassay.signals.history import History
from softassay.signals.lab_log import LabInputs, LabLog
from softassay.signals.layout import Timebase
from softassay.signals.simulator import Simulator, steps_before
from softassay.signals.timing import Pairs, Timing

CONSTANT = 0
"""The column of the features that is always 1. The windows follow it, and then any lab inputs."""


@dataclass(frozen=True)
class TrackerState:
    conditioning: ConditioningState
    history: History
    slack: Singles
    """How far each channel may be out, on the rows of the history."""
    pending: Assays
    log: LabLog
    gate: Floats
    simulation: tuple[Floats, ...]


@dataclass(frozen=True)
class Arrivals(Records):
    """The assays that became known during a block, in that order."""

    value: Floats
    key: Ints
    at: Ints
    """Which of `Tracked.rows` it is the answer for."""
    due: Ints
    """The first of `Tracked.rows` that may use it."""
    believed: Flags


@dataclass(frozen=True)
class Tracked:
    """The rows that were asked for, and any earlier ones for which an assay has just arrived."""

    rows: Ints
    """Their numbers, among all since the sensor started."""
    asked: Ints
    """Which of them were asked for."""
    features: Floats
    trust: Floats
    overdue: Floats
    last_assay: Floats
    run: Ints
    """How many lags of unbroken history each has."""
    arrivals: Arrivals
    trouble: Codes
    """Columns by the rows that were asked for."""
    doubt: Floats
    """Likewise, the error to expect from readings that are missing or out of range, now or earlier."""
    doubted: Flags
    """For each row, the latest assay has been set aside."""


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

    @property
    def width(self) -> int:
        return 1 + len(self.windows) + (len(self.lab.followed) + len(self.lab.bands) if self.lab else 0)

    @property
    def reach(self) -> int:
        """How many lags back its windows go."""
        return int(self.windows[:, 2].max())

    @property
    def settling(self) -> int:
        """How many times that far it must run before its start is forgotten. A simulator takes longer."""
        return 5 if self.simulator else 1

    def start(self) -> TrackerState:
        none = np.empty(0, np.int64)
        log = LabLog(none, none, np.empty(0), np.empty((0, len(self.lab.followed) if self.lab else 0)))
        history, gate = History.empty(self._channels), np.array([np.nan, np.nan, 0])
        simulation = self.simulator.start() if self.simulator else ()
        slack = np.empty((len(self.conditioning.column), 0), np.float32)
        return TrackerState(self.conditioning.start(), history, slack, Assays.none(), log, gate, simulation)

    def advance(
        self, state: TrackerState, rows: Rows, assays: Assays, wanted: Ints | None = None
    ) -> tuple[TrackerState, Tracked]:
        """`wanted` are the rows of the block to work out, ascending. By default they are all of them."""
        conditioning, channels, trouble, slack = self.conditioning.apply(state.conditioning, rows)
        history, simulation = self.extended(state, rows, channels)
        slack = np.hstack([state.slack, slack]) if state.history.end else slack
        first_new = len(state.history.clock)
        asked = first_new + (np.arange(len(rows.clock)) if wanted is None else wanted)
        pending, pairs = self._arrived(
            history, state.pending + assays if self.lab else state.pending, first_new
        )

        at = np.union1d(asked, pairs.row) if len(pairs) else asked
        numbers, position = history.first + at, history.position[at]
        windows = history.window_means(self.timebase.step, self.windows, at)
        answers = np.searchsorted(at, pairs.row)
        log, gate = state.log, state.gate.copy()
        believed = np.ones(len(pairs), np.bool_)
        lab_inputs, trust, last = np.empty((len(at), 0)), np.zeros(len(at)), np.full(len(at), np.nan)
        if self.lab:
            believed = self.lab.believed(pairs.value, gate)
            followed = windows[np.ix_(answers, self.lab.followed)]
            log += LabLog(history.first + pairs.arrival, position[answers], pairs.value, followed)[believed]
            log = log[log.position >= np.maximum.accumulate(np.append(NEVER, log.position))[:-1]]
            lab_inputs, trust, last = self.lab.at(log, numbers, position, windows, self.centre, self.scale)

        features = np.empty((len(at), self.width))
        features[:, CONSTANT] = 1
        features[:, 1 : 1 + len(self.windows)] = windows
        features[:, 1 + len(self.windows) :] = lab_inputs
        overdue = self.lab.overdue(log, numbers, position) if self.lab else np.zeros(len(at))
        began = history.position[np.maximum(history.start[at] - history.first, 0)]
        run = np.minimum((position - began) // self.timebase.step, self.reach)
        arrivals = Arrivals(pairs.value, pairs.key, answers, np.searchsorted(at, pairs.arrival), believed)
        trouble, doubt = trouble if wanted is None else trouble[:, wanted], self._doubt(history, slack, asked)
        arrived = np.searchsorted(pairs.arrival, at, side="right")
        doubted = ~np.append(np.isnan(state.gate[1]), believed)[arrived]
        tracked = Tracked(
            numbers,
            np.searchsorted(at, asked),
            features,
            trust,
            overdue,
            last,
            run,
            arrivals,
            trouble,
            doubt,
            doubted,
        )
        return self._trimmed(
            TrackerState(conditioning, history, slack, pending, log, gate, simulation)
        ), tracked

    def extended(
        self, state: TrackerState, rows: Rows, channels: Singles
    ) -> tuple[History, tuple[Floats, ...]]:
        """The history with these rows added, and the simulator's state after them."""
        if not self.simulator:
            return state.history.extended(self.timebase, rows, channels), ()
        history = state.history.extended(self.timebase, rows, np.pad(channels, ((0, 1), (0, 0))))
        first_new = len(state.history.clock)
        steps = steps_before(history, self.timebase.step, first_new)
        simulation, history.channels[-1, first_new:] = self.simulator.run(state.simulation, channels, steps)
        return history, simulation

    @property
    def _channels(self) -> int:
        return len(self.conditioning.column) + (self.simulator is not None)

    def _doubt(self, history: History, slack: Singles, at: Ints) -> Floats:
        step, windows = self.timebase.step, self.windows[np.flatnonzero(self.effects)]
        # A row that stands in for absent ones is out by as much as its channel moves in that many steps.
        kept = self.conditioning.persistence[windows[:, 0]] ** history.staleness(step, windows, at)
        out = np.sqrt(2 * (1 - kept))
        if slack.any():
            out = np.hypot(out, replace(history, channels=slack).window_means(step, windows, at))
        doubt = np.zeros((len(self.conditioning.names), len(at)))
        np.add.at(
            doubt, self.conditioning.column[windows[:, 0]], (out * self.effects[self.effects != 0]).T ** 2
        )
        return np.sqrt(doubt)

    def _arrived(self, history: History, assays: Assays, first_new: int) -> tuple[Assays, Pairs]:
        """Those still to come, and those that can be used, in the order of their arrival."""
        pairs = self.timing.pair(history, assays)
        pairs = replace(pairs, arrival=np.maximum(pairs.arrival, first_new))
        waiting = pairs.arrival >= len(history.clock)
        pairs = pairs[~waiting & pairs.paired]
        pairs = pairs[pairs.row >= self.timing.oldest_awaited(history, pairs.arrival - 1)]
        return assays[waiting], pairs[np.lexsort((pairs.row, pairs.arrival))]

    def _trimmed(self, state: TrackerState) -> TrackerState:
        """Keep what is needed to work out again any row for which an assay may yet arrive."""
        history = state.history
        last = np.array([len(history.clock) - 1])
        oldest = max(int((self.timing.oldest_awaited(history, last) if self.lab else last)[0]), 0)
        earliest = history.position[oldest] - (self.reach + 1) * self.timebase.step
        keep = max(int(np.searchsorted(history.position, earliest)) - 1, 0)
        known = int(np.searchsorted(state.log.arrival, history.first + oldest, side="right"))
        log = state.log[np.arange(max(known - self.lab.depth, 0), len(state.log))] if self.lab else state.log
        return replace(state, history=history.since(keep), slack=state.slack[:, keep:].copy(), log=log)
