"""Forecasts from the end of some data: the rows to come, and what each estimator makes of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Codes, Flags, Ints
from softassay.errors import InputError
from softassay.messages import say
from softassay.results import FitResult, Horizon
from softassay.sensor.estimates import FLOOR, OVERDUE, VALUE, WIDTH, Estimates
from softassay.sensor.estimator import Estimator, EstimatorState
from softassay.sensor.grades import Grader
from softassay.sensor.output import estimates_frame, flagged
from softassay.sensor.rollout import Outlook, Outset, roll_forward
from softassay.sensor.status import Judge
from softassay.signals.block import Assays, Block, Rows
from softassay.signals.cleaning import CleaningState, clean
from softassay.signals.conditioning import Trouble
from softassay.signals.gather import Data
from softassay.signals.lab_log import LabLog
from softassay.signals.layout import Layout
from softassay.signals.plan import Unapplied, follow_plan

MOST_STEPS = 10_000
_LEAST_GAIN = 0.02
"""Of the held value's error. Less than this is no gain."""


@dataclass(frozen=True)
class Forecaster:
    layout: Layout
    estimators: Sequence[Estimator]
    outlooks: Sequence[Outlook]
    result: FitResult

    def check(self, steps: int) -> None:
        if not self.layout.ordered:
            raise InputError("forecast.needs_order")
        if self.layout.heats:
            raise InputError("forecast.needs_rows")
        if not self.outlooks:
            raise InputError("forecast.needs_numbers")
        if not isinstance(steps, Integral) or not 1 <= int(steps) <= MOST_STEPS:
            raise InputError("forecast.bad_steps", steps=str(steps), most=MOST_STEPS)

    def after(
        self,
        cleaning: CleaningState,
        states: Sequence[EstimatorState],
        stamps: pl.Series | None,
        steps: int,
        plan: Data,
        options: Mapping[str, Any],
    ) -> pl.DataFrame:
        """`stamps` end with the time of the last row that the states have seen."""
        layout, ahead = self.layout, np.arange(1, steps + 1)
        offsets = ahead * (layout.timebase.step if layout.timed else 1)
        labels = {"step": pl.Series(ahead)}
        if layout.timed and stamps is not None:
            last = stamps.tail(1).gather([0] * steps)
            labels = {"time": last + pl.Series(offsets).cast(pl.Duration("us"))} | labels
        values = cleaning.present(layout)[:, None].repeat(steps, axis=1)
        unapplied = Unapplied()
        if plan is not None:
            unused = {str(each.name) for verdict in self.result.verdicts for each in verdict.dropped_columns}
            unapplied = follow_plan(values, layout, plan, labels.get("time"), unused, options)
        # A held value is not frozen, and a planned step is no spike.
        trusting = tuple(replace(column, frozen=0, spike=math.inf) for column in layout.columns)
        coming = Block(cleaning.clock + offsets, values, Assays.none())
        rows = clean(replace(layout, columns=trusting), cleaning, coming)[1]

        names = [target.name for target in layout.targets]
        runs = [
            run_ahead(*each, [rows])[0] for each in zip(self.estimators, self.outlooks, states, strict=False)
        ]
        results = [result for result, _ in runs]
        estimates = estimates_frame(names, results, Judge(names, self.estimators), self._grader(), rows.down)
        frame = pl.DataFrame(labels | estimates.to_dict())
        for name, (_, at_bound) in zip(names, runs, strict=True):
            frame = flagged(frame, pl.Series(at_bound), say("forecast.at_bound", names=name))
        for target in self.result.targets:
            no_gain = pl.Series(_without_gain(target.horizons, ahead))
            frame = flagged(frame, no_gain, say("forecast.no_gain", names=target.name))
        measured = max(min(outlook.measured for outlook in self.outlooks), 1)
        frame = flagged(frame, pl.col("step") > measured, say("forecast.beyond_measured"))
        return _with_unapplied(frame, unapplied)

    def _grader(self) -> Grader | None:
        """A classifier was never validated ahead, so a forecast's grade follows from its estimates."""
        grade, specs = self.result.grade, {each.spec.target: each.spec for each in self.outlooks if each.spec}
        if not grade or not specs:
            return None
        return Grader(grade.grades, grade.threshold, tuple(specs[name] for name in grade.limited), None)


def _without_gain(horizons: Sequence[Horizon], steps: Ints) -> Flags:
    """Each step goes by the first horizon that reaches it. Beyond the last, nothing is known."""
    poor = [each.rmse > (1 - _LEAST_GAIN) * each.held_rmse for each in horizons]
    return np.array([*poor, False])[np.searchsorted([each.steps for each in horizons], steps)]


def _with_unapplied(frame: pl.DataFrame, unapplied: Unapplied) -> pl.DataFrame:
    if unapplied.unused:
        frame = flagged(frame, pl.col("step") > 0, say("forecast.plan_unused", names=unapplied.unused))
    # These two make no estimate worse, so they leave the status as it is.
    for step, code, names in (
        (1, "forecast.plan_targets", unapplied.targets),
        (frame.height, "forecast.plan_cut_short", unapplied.cut_short),
    ):
        if names:
            frame = flagged(frame, pl.col("step") == step, say(code, names=names)).with_columns(
                frame["status"]
            )
    return frame


def _lasting(trouble: Codes, first: Codes, estimator: Estimator, rows: Rows) -> Codes:
    """Holding an input does not make it stuck. One that is stuck already stays so until a plan moves it."""
    values = np.array([rows.columns[name] for name in estimator.inputs])
    still_stuck = (first == Trouble.STUCK) & np.logical_and.accumulate(values == values[:, :1], axis=1)
    trouble[(trouble == Trouble.STUCK) & ~still_stuck] = Trouble.NONE
    # A bad earlier reading matters for as long as a window may reach back to it.
    reach = trouble[:, : estimator.tracker.reach]
    reach[(first == Trouble.EARLIER) & (reach == Trouble.NONE)] = Trouble.EARLIER
    trouble[:, :1] = first
    return trouble


def run_ahead(
    estimator: Estimator, outlook: Outlook, state: EstimatorState, plans: Sequence[Rows]
) -> list[tuple[Estimates, Flags]]:
    """For each of some plans of one length: the forecast, and where it is held at its bounds."""
    tracker, steps = estimator.tracker, np.arange(1, len(plans[0].clock) + 1)
    outsets, results = [], []
    for rows in plans:
        # The first step is the sensor's own. It learns from the last results that are known by then.
        known, first = estimator.advance(state, rows[:1], Assays.none())
        channels, trouble = tracker.conditioning.apply(state.tracker.conditioning, rows)[1:3]
        history, own = tracker.extended(state.tracker, rows, channels)[0], known.tracker.book.lessons
        log = LabLog(own.arrival - history.first, own.position, own.value, own.windows)
        history = replace(history, first=0, start=np.maximum(history.start - history.first, 0))
        outsets.append(Outset(history, state.tracker.recent.count - 1, log, steps))
        results.append(first.repeated(len(steps)))
        results[-1].trouble = _lasting(trouble, first.trouble, estimator, rows)

    # Those results are of earlier rows, so every plan has learned the same.
    forecasts, at_bound = roll_forward(estimator.taught(known), outlook, outsets), []
    for result, estimate in zip(results, forecasts, strict=True):
        # Where a result is overdue, the sensor's own step has allowed for that and the roll has not.
        estimate += result.estimate[0] - estimate[0] if result.flags[OVERDUE, 0] else 0
        low, high = outlook.bounds(result.last_assay)
        at_bound.append((estimate <= low) | (estimate >= high))
        result.numbers[VALUE] = np.maximum(estimate, result.numbers[FLOOR])
        result.numbers[WIDTH] = outlook.half_width(steps, float(result.half_width[0]))
    return list(zip(results, at_bound, strict=True))
