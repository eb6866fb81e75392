"""Running an estimator into the future on its own estimates. Validation and `forecast` both use this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Floats, Ints, require
from softassay.models.recursion import settle
from softassay.sensor.estimator import Estimator
from softassay.sensor.grades import Spec
from softassay.sensor.learning import TRUSTED
from softassay.signals.history import History
from softassay.signals.lab_log import LabLog

_ROWS_AT_ONCE = 1024
"""Few enough to stay in the cache."""


@dataclass(frozen=True)
class Outlook:
    """What forecasting needs to know about one target."""

    interval: int
    """The usual rows from one lab result to the next."""
    wait: int
    """The usual rows until a result is known."""
    low: float
    high: float
    """The range of the results in training."""
    steps: Ints
    half_widths: Floats
    """Of the interval, as measured at those steps ahead."""
    spec: Spec | None = None

    def __post_init__(self) -> None:
        require(self.interval > 0 and self.wait > 0 and self.low <= self.high, "outlook")
        require(self.steps.ndim == 1 and self.steps.shape == self.half_widths.shape, "outlook")
        require((self.steps > 0).all(), "outlook")

    @property
    def measured(self) -> int:
        return int(self.steps.max(initial=0))

    def bounds(self, latest: Floats) -> tuple[Floats, Floats]:
        """Half the range beyond it, or beyond a latest result that has already left it."""
        margin = (self.high - self.low) / 2
        return np.fmin(self.low, latest) - margin, np.fmax(self.high, latest) + margin

    def half_width(self, steps: Ints, first: float) -> Floats:
        """Never less than the `first` step's. Past the measured steps it widens as a random walk
        does, up to the whole range of the results."""
        known, widths = np.append(1, self.steps), np.append(first, self.half_widths)
        within = np.sqrt(np.interp(steps, known + 1e-9 * np.arange(len(known)), widths**2))
        widened = within * np.sqrt(np.maximum(steps / known[-1], 1))
        return np.maximum(np.minimum(widened, np.maximum(within, (self.high - self.low) / 2)), first)


@dataclass(frozen=True)
class Outset:
    """Where one forecast starts."""

    history: History
    """The recent rows, followed by those to come."""
    now: int
    """The index of the last real row."""
    log: LabLog
    """The results known by the first step. Their arrivals are indexes into `history`."""
    asked: Ints
    """The steps to estimate, ascending. Step 0 is the last real row."""


@dataclass(frozen=True)
class _Leg:
    """One outset's rows: those that were asked for, and those whose estimates stand in for results."""

    steps: Ints
    position: Ints
    windows: Floats
    log: LabLog
    fed: Ints
    """Which rows fill the last entries of the log."""
    latest: float


def roll_forward(
    estimator: Estimator, outlook: Outlook, outsets: Sequence[Outset], present: Floats | None = None
) -> list[Floats]:
    """The estimates at each outset's steps. The estimator is never changed, so it learns nothing from them.

    With `present`, each forecast is shifted by as much as it takes to give that estimate at step 0.
    """
    tracker = estimator.tracker
    legs = [_leg(estimator, outlook, outset) for outset in outsets]
    owner = np.repeat(np.arange(len(legs)), [len(leg.steps) for leg in legs])
    steps, position, windows = (
        np.concatenate([getattr(leg, name) for leg in legs]) for name in ("steps", "position", "windows")
    )
    # The outsets' logs are laid end to end, so that all of them take each step together.
    bases = np.cumsum([0, *(len(outset.history.clock) for outset in outsets)])
    rows = bases[owner] + np.array([outset.now for outset in outsets])[owner] + steps
    logs = [replace(leg.log, arrival=leg.log.arrival + base) for leg, base in zip(legs, bases, strict=False)]
    log = LabLog(*(np.concatenate([getattr(each, name) for each in logs]) for name in vars(logs[0])))
    firsts, ends = np.searchsorted(owner, np.arange(len(legs))), np.cumsum([len(each) for each in logs])
    sources = np.concatenate([first + leg.fed for first, leg in zip(firsts, legs, strict=True)])
    entries = np.concatenate(
        [np.arange(end - len(leg.fed), end) for end, leg in zip(ends, legs, strict=True)]
    )
    low, high = outlook.bounds(np.array([leg.latest for leg in legs]))

    estimates, shift = np.zeros(len(steps)), np.zeros(len(legs))
    # Rows less than a wait apart cannot use each other's estimates, so they are worked out together.
    rounds = np.maximum(-((1 - steps) // outlook.wait), 0) if len(sources) else np.zeros_like(steps)

    def estimated(at: Ints) -> Floats:
        if len(at) > _ROWS_AT_ONCE:
            return np.concatenate(
                [estimated(part) for part in np.array_split(at, len(at) // _ROWS_AT_ONCE + 1)]
            )
        features, _, freshness = tracker.completed(windows[at], log, rows[at], position[at])
        return estimator.settled(features, freshness[0])

    def work_out(at: Ints, values: Floats) -> Floats:
        estimates[at] = np.clip(values + shift[owner[at]], low[owner[at]], high[owner[at]])
        return estimates[sources]

    def fed_with(values: Floats) -> Floats:
        log.value[entries] = values
        return work_out(later, estimated(later))

    opening, later = np.flatnonzero(rounds == 0), np.flatnonzero(rounds)
    values = estimated(opening)
    shift = shift if present is None else present - values[steps[opening] == 0]
    log.value[entries] = work_out(opening, values)
    if len(legs) == 1 and len(later):
        guess = np.where(rounds[sources] == 0, estimates[sources], tracker.centre)
        if settled := settle(fed_with, guess, tracker.scale):
            later = later[later > sources[settled - 1]] if settled < len(sources) else later[:0]
        log.value[entries] = estimates[sources]
    for turn in np.unique(rounds[later]):
        at = np.flatnonzero(rounds == turn)
        log.value[entries] = work_out(at, estimated(at))
    return [
        estimates[first + np.searchsorted(leg.steps, outset.asked)]
        for first, leg, outset in zip(firsts, legs, outsets, strict=True)
    ]


def _leg(estimator: Estimator, outlook: Outlook, outset: Outset) -> _Leg:
    tracker, history, now, log = estimator.tracker, outset.history, outset.now, outset.log
    lab, step, fed = tracker.lab, tracker.timebase.step, np.empty(0, np.int64)
    if lab and len(log):
        age = int(history.position[now + 1] - log.position[-1])
        # A stale result is not carried on: the sensor then runs on its inputs alone, as it does in service.
        if np.exp(-max(age - lab.usual_age, 0) / lab.fade) >= TRUSTED:
            sampled = 1 - round(age / step) + outlook.interval
            fed = np.arange(sampled, outset.asked[-1] - outlook.wait + 1, outlook.interval)
            fed = fed[(fed + outlook.wait > 1) & (now + fed >= 0)]
    steps = np.sort(np.append(outset.asked, fed))
    steps = steps[np.diff(steps, prepend=steps[0] - 1) > 0]
    position, windows = (
        history.position[now + steps],
        history.window_means(step, tracker.windows, now + steps),
    )
    at, latest = np.searchsorted(steps, fed), float(log.value[-1]) if len(log) else np.nan
    if lab:
        followed = windows[np.ix_(at, lab.followed)]
        log = replace(log, arrival=np.maximum(log.arrival, 0))
        log += LabLog(now + fed + outlook.wait, position[at], np.full(len(fed), tracker.centre), followed)
    return _Leg(steps, position, windows, log, at, latest)
