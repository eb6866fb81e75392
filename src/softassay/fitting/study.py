"""One target's lab results, placed among the rows."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Flags, Floats, Ints
from softassay.errors import InputError
from softassay.messages import Message, say
from softassay.recipe.recipe import Recipe
from softassay.recipe.spans import microseconds, rows_of
from softassay.results import Dropped
from softassay.signals.block import Assays, Rows
from softassay.signals.history import History
from softassay.signals.layout import Layout, Target, spell_moment
from softassay.signals.lineup import usual_step
from softassay.signals.timing import Pairs, Timing

FEWEST_ASSAYS = 20
_MOST_LISTED = 200
_AWAITED, _AWAITED_ROWS = 100, 5000
"""A result may still come, or be corrected, this many results later, or rows if that is sooner."""


@dataclass(frozen=True)
class Study:
    recipe: Recipe
    layout: Layout
    target: Target
    rows: Rows
    timeline: History
    """Of all the rows, without channels."""
    timing: Timing
    events: Assays
    """Every believed result, as the sensor would get them."""
    assays: Assays
    pairs: Pairs
    """The results to train and score on, and where each stands among the rows."""
    period: int
    """Each sample is a composite over this long."""
    dropped: tuple[Dropped, ...]
    dropped_count: int

    @property
    def stamps(self) -> Ints:
        """The assays' times as their file gave them, or their row numbers from 1."""
        return _stamps(self.layout, self.target, self.assays)


def study_target(
    recipe: Recipe, layout: Layout, index: int, rows: Rows, believed: Assays, rejected: Assays, period: int
) -> Study:
    target = layout.targets[index]
    events, rejected = believed[believed.target == index], rejected[rejected.target == index]
    timeline = History.empty(0).extended(layout.timebase, rows, np.empty((0, len(rows.clock)), np.float32))
    timing = _timing(recipe, layout, events)
    mistyped, given = np.zeros(len(events), np.bool_), ~np.isnan(events.value)
    mistyped[given] = target.name not in recipe.limits and _mistyped(events.value[given])
    pairs = timing.pair(timeline, events)
    has_readings = np.any([~np.isnan(values[pairs.row]) for values in rows.columns.values()], axis=0)
    down = ~pairs.paired & rows.down[pairs.row]
    usable = events.final & ~mistyped & pairs.paired & has_readings
    reasons = {
        "dropped.assay_rejected": rejected,
        "dropped.assay_mistyped": events[mistyped],
        "dropped.assay_retested": events[given & ~mistyped & ~events.final],
        "dropped.assay_in_downtime": events[~mistyped & events.final & down],
        "dropped.assay_without_readings": events[~mistyped & events.final & ~down & ~usable],
    }
    dropped = [
        Dropped(spell_stamp(layout, stamp), say(code, value=f"{value:.10g}"))
        for code, assays in reasons.items()
        for stamp, value in zip(_stamps(layout, target, assays[:_MOST_LISTED]), assays.value, strict=False)
    ]
    count = sum(map(len, reasons.values()))
    _check_enough(target, events.value[usable], count, dropped[0].reason if dropped else None)
    listed = tuple(dropped[:_MOST_LISTED])
    return Study(
        recipe,
        layout,
        target,
        rows,
        timeline,
        timing,
        events[~mistyped],
        events[usable],
        pairs[usable],
        period,
        listed,
        count,
    )


def spell_stamp(layout: Layout, stamp: int) -> str | Message:
    if not layout.timed:
        return say("dropped.row", number=int(stamp))
    return spell_moment(stamp, layout.timezone, layout.dates_only)


def _stamps(layout: Layout, target: Target, assays: Assays) -> Ints:
    return assays.sampled - target.sampled_after + (not layout.timed)


def _timing(recipe: Recipe, layout: Layout, events: Assays) -> Timing:
    step, horizon = layout.timebase.step, microseconds(recipe.horizon)
    waits = events.reported - events.sampled if len(events) else [0]
    usual, slowest = map(int, np.quantile(waits, [0.5, 0.99]))
    interval = usual_step(events.sampled) if len(np.unique(events.sampled)) > 1 else step
    longest = max(slowest, rows_of(recipe.lab_delay) * step)
    return Timing(
        delay_rows=rows_of(recipe.lab_delay),
        horizon=horizon,
        horizon_rows=rows_of(recipe.horizon),
        tolerance=min(layout.timebase.gap, 6 * step) if layout.timed else 0,
        patience=horizon + max(4 * longest + 2 * interval, min(_AWAITED * interval, _AWAITED_ROWS * step)),
        usual_wait=usual,
        longest_wait=max(slowest, microseconds(recipe.lab_delay)),
        timed=layout.timed,
    )


def as_reported(pairs: Pairs) -> tuple[Ints, Ints]:
    """The order in which the results became known, and how many were known at each one's own row."""
    order = np.argsort(pairs.arrival, kind="stable")
    return order, np.searchsorted(pairs.arrival[order], pairs.row, side="right")


def fences(values: Floats) -> tuple[float, float]:
    """Beyond these lie values that are far from all but a few of the others."""
    ranked = np.sort(values[:: len(values) // 50_000 + 1])
    few = min(max(len(ranked) // 100, 1), (len(ranked) - 1) // 2)
    low, high = ranked[few], ranked[-1 - few]
    if low == high:
        return float(values.min()), float(values.max())
    return float(low - 3 * (high - low)), float(high + 3 * (high - low))


def _mistyped(values: Floats) -> Flags:
    """Lone results, far from the rest, that are zero or would be ordinary with the point moved."""
    if len(values) < FEWEST_ASSAYS:
        return np.zeros(len(values), np.bool_)
    low, high = fences(values)
    far = (values < low) | (values > high)
    lone = far & ~np.append(far[1:], False) & ~np.append(False, far[:-1])
    moved = values[:, None] * [1e-3, 1e-2, 0.1, 10, 100, 1000]
    usual_low, usual_high = values[~far].min(), values[~far].max()
    # Where results span a decade, a tenfold one may well be real.
    narrow = 0 < usual_high < 5 * usual_low
    return lone & narrow & (((moved >= usual_low) & (moved <= usual_high)).any(axis=1) | (values == 0))


def _check_enough(target: Target, values: Floats, dropped: int, reason: Message | None) -> None:
    if len(values) > 1 and values.min() == values.max():
        raise InputError("fitting.constant_target", name=target.name, value=f"{values[0]:.10g}")
    code = "fitting.too_few_left" if dropped else "fitting.too_few_held"
    check_count(target.name, len(values), code, dropped=dropped, reason=reason)


def check_count(name: str, count: int, code: str = "fitting.too_few", **params: object) -> None:
    if count < FEWEST_ASSAYS:
        raise InputError(code, name=name, count=count, needed=FEWEST_ASSAYS, **params)
