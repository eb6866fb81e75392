"""How the error of a forecast grows, measured by the trial sensors on rows that they have not seen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.replay import Replayed
from softassay.fitting.scores import rmse
from softassay.fitting.specs import fit_spec
from softassay.fitting.splits import Fold
from softassay.fitting.study import Study, fences
from softassay.results import Horizon
from softassay.sensor.estimator import Estimator
from softassay.sensor.rollout import Outlook, Outset, roll_forward
from softassay.signals.history import History
from softassay.signals.lab_log import LabLog
from softassay.signals.lineup import usual_step
from softassay.signals.simulator import steps_before

_ROWS_AHEAD = 12
_FEWEST_RESULTS_AHEAD = 3
_MOST_OUTSETS = 40
"""In each scored stretch."""
_FEWEST_ERRORS = 10
_MOST_CELLS = 4_000_000


def rhythm(study: Study) -> tuple[int, int]:
    """The usual rows between results, and from a result's row until it is known."""
    pairs, position = study.pairs, study.timeline.position
    interval = max(round(usual_step(position[pairs.row]) / study.layout.timebase.step), 1)
    return min(interval, len(position)), max(int(np.median(pairs.arrival - pairs.row)), 1)


def measure_outlook(
    study: Study, folds: Sequence[Fold], replays: Sequence[Replayed], trials: Sequence[Estimator]
) -> tuple[Outlook, tuple[Horizon, ...]]:
    """Forecasts start from results spread over the scored stretches, with the inputs held."""
    interval, wait = rhythm(study)
    values = np.clip(study.pairs.value, *fences(study.pairs.value))
    bare = Outlook(
        interval, wait, float(values.min()), float(values.max()), np.empty(0, np.int64), np.empty(0)
    )
    count = max(_ROWS_AHEAD // interval, _FEWEST_RESULTS_AHEAD)
    found = [
        errors
        for fold, replay, trial in zip(folds, replays, trials, strict=False)
        if fold.scored
        for errors in _errors(study, fold, replay, trial, bare, count)
    ]
    steps, own, held = np.hstack([np.empty((3, 0)), *found])
    horizons: list[Horizon] = []
    for ahead in interval * np.arange(1, count + 1):
        if (at := np.abs(steps - ahead) < interval / 2).sum() < _FEWEST_ERRORS:
            break
        level = min(study.recipe.level * (1 + 1 / at.sum()), 1.0)
        width = max(
            [float(np.quantile(np.abs(own[at]), level)), *(each.half_width for each in horizons[-1:])]
        )
        seconds = ahead * study.layout.timebase.step / 1e6 if study.layout.evenly_timed else None
        horizons.append(Horizon(int(ahead), seconds, rmse(own[at]), rmse(held[at]), width, int(at.sum())))
    measured = np.array([each.steps for each in horizons], np.int64)
    half_widths = np.array([each.half_width for each in horizons])
    spec = fit_spec(study, replays, folds[-1]) if study.target.name in study.recipe.spec else None
    return replace(bare, steps=measured, half_widths=half_widths, spec=spec), tuple(horizons)


def _errors(
    study: Study, fold: Fold, replay: Replayed, trial: Estimator, outlook: Outlook, count: int
) -> Iterator[Floats]:
    """For each outset: the steps, the forecast's errors there, and those of the last known value."""
    tracker, pairs, test, timeline = trial.tracker, study.pairs, fold.test, study.timeline
    ahead, back = (count + 1) * outlook.interval, (tracker.reach + outlook.wait + 1) * tracker.settling
    most = min(_MOST_OUTSETS, max(_MOST_CELLS // ((ahead + back) * len(tracker.conditioning.column)), 8))
    starts = np.unique(np.linspace(0, len(test) - 2, most).astype(np.int64)) if len(test) > 1 else test[:0]
    depth = tracker.lab.depth + outlook.wait // outlook.interval + 1 if tracker.lab else 0
    earliest = max(int(test[0]) - 2 * depth, 0)
    first = max(int(pairs.row[earliest]) - back, 0)
    rows = study.rows[first : int(pairs.row[test[-1]]) + 1]
    history = tracker.extended(
        tracker.start(), rows, tracker.conditioning.apply(tracker.conditioning.start(), rows)[1]
    )[0]
    recent = np.arange(earliest, test[-1] + 1)
    values = np.clip(pairs.value, *fences(pairs.value[fold.train]))

    outsets, answers, lasts, kept = [], [], [], []
    for start in starts.tolist():
        now = int(pairs.row[test[start]])
        later = test[start + 1 : start + 1 + count]
        steps = pairs.row[later] - now
        unbroken = (steps > 0) & (steps <= ahead) & (timeline.start[pairs.row[later]] == timeline.start[now])
        known = recent[pairs.arrival[recent] <= now + 1][-max(depth, 1) :]
        if not unbroken.any() or (tracker.lab and not len(known)):
            continue
        begin = max(now - back, first)
        held = _held(history, begin - first, now - first, ahead, tracker.timebase.step)
        if tracker.simulator:
            ticks = steps_before(held, tracker.timebase.step, 0)
            held.channels[-1] = tracker.simulator.run(tracker.simulator.start(), held.channels, ticks)[1]
        log = _log(study, trial, history, first, known if tracker.lab else known[:0], values, begin)
        outsets.append(Outset(held, now - begin, log, np.append(0, steps[unbroken])))
        answers.append(pairs.value[later[unbroken]])
        # Where no results arrive, a forecast is still set against the value at its outset.
        lasts.append(values[known[-1] if tracker.lab else test[start]])
        kept.append(start)
    if not outsets:
        return
    # The replayed estimate at the outset carries what the sensor had learned in service by then.
    forecasts = roll_forward(trial, outlook, outsets, replay.sensor.estimate[kept])
    for outset, forecast, actual, last in zip(outsets, forecasts, answers, lasts, strict=True):
        yield np.array([outset.asked[1:], forecast[1:] - actual, last - actual])


def _held(history: History, begin: int, now: int, ahead: int, step: int) -> History:
    """The rows from `begin` to `now`, and then the last of them over and over."""
    numbers = np.arange(begin, now + ahead + 1)
    at = np.minimum(numbers, now)
    position = history.position[at] + (numbers - at) * step
    start, channels = np.maximum(history.start[at] - begin, 0), history.channels.take(at, axis=1)
    return History(0, position, position, start, history.down[at], channels)


def _log(
    study: Study, trial: Estimator, history: History, first: int, known: Ints, values: Floats, begin: int
) -> LabLog:
    tracker, at = trial.tracker, study.pairs.row[known] - first
    followed = np.empty((len(known), 0))
    if tracker.lab and len(tracker.lab.followed):
        near = max(int(at[0]) - tracker.reach - 1, 0)
        part = _held(history, near, int(at[-1]), 0, tracker.timebase.step)
        followed = part.window_means(tracker.timebase.step, tracker.windows[tracker.lab.followed], at - near)
    arrival = np.maximum.accumulate(study.pairs.arrival[known]) - begin
    return LabLog(arrival, history.position[at], values[known], followed)
