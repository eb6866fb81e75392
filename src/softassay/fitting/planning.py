"""The layout of a sensor, from the recipe and from how the data is sampled."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from softassay.arrays import Floats, Ints
from softassay.errors import InputError
from softassay.fitting.roles import Role, role_of
from softassay.history.table import Table
from softassay.recipe.recipe import Recipe
from softassay.recipe.spans import microseconds, rows_of
from softassay.signals.cleaning import HUGE, SENTINELS
from softassay.signals.layout import Bounds, Column, Layout, Target, Timebase
from softassay.signals.lineup import fastest, reported_results, usual_step
from softassay.signals.names import folded

_SAMPLE = 20_000
_STEPS_IN_A_GAP = 6


def plan_layout(recipe: Recipe, roles: Sequence[Role], inputs: Sequence[str], timed: bool) -> Layout:
    derived = tuple((name, text) for name, text in recipe.derived.items() if name not in recipe.target)
    bare = Layout((), (), Timebase(), timed, not recipe.unordered, derived, recipe.downtime)
    needed = bare.needed_for(inputs)
    if used := [name for name in recipe.target if name in needed]:
        raise InputError("fitting.target_in_formula", names=used)
    order = dict.fromkeys([*inputs, *sorted(needed)])
    homes = {name: role_of(name, roles) for name in order if name not in recipe.derived}
    if not homes:
        raise InputError("fitting.no_inputs", reasons=[])
    main_table = fastest([role.table for role in roles if any(role is home for home in homes.values())])
    main = next(role for role in roles if role.table is main_table)

    labs = {name: role for name in recipe.target for role in roles if name in role.targets}
    timebase = (
        _timebase(main_table, min(_assay_step(name, role) for name, role in labs.items()))
        if timed
        else Timebase()
    )
    targets = tuple(_target(name, role, recipe, timed) for name, role in labs.items())
    columns = [_column(name, role, recipe, timebase, timed, role is main) for name, role in homes.items()]
    for place, (name, role) in enumerate(homes.items()):
        if role.is_lab:
            columns[place] = replace(
                columns[place], known_after=role.complete_after + _lab_delay(name, role, recipe)
            )
    excluded = tuple(
        (
            clock_of(start, recipe, main_table) + main.known_after,
            clock_of(end, recipe, main_table) + main.known_after,
        )
        for start, end in recipe.exclude
    )
    return replace(
        bare, columns=tuple(columns), targets=targets, timebase=timebase, excluded=excluded
    ).reduced_to(inputs)


def clock_of(moment: datetime, recipe: Recipe, table: Table) -> int:
    """A moment that the user typed, on the clock of the data."""
    assert table.times
    if table.times.stamps.dtype == pl.Datetime("us"):
        moment = moment.replace(tzinfo=UTC)
    elif moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(recipe.timezone) if recipe.timezone else UTC)
    return microseconds(moment - datetime(1970, 1, 1, tzinfo=UTC))


def on_clock(span: int | timedelta, timebase: Timebase) -> int:
    return microseconds(span) + rows_of(span) * timebase.step


def _reading_clock(table: Table, name: str, timed: bool) -> Ints:
    clock = table.times.clock if timed and table.times else np.arange(table.frame.height)
    series = table.frame[name]
    return clock[series.is_not_null().to_numpy()] if series.has_nulls() else clock


def _assay_step(name: str, role: Role) -> int:
    return usual_step(_reading_clock(role.table, name, timed=True))


def _timebase(main: Table, assay_step: int) -> Timebase:
    assert main.times
    steps = np.diff(main.times.clock)
    if not steps.any():
        raise InputError("fitting.one_time", place=main.source, name=main.times.name)
    step = usual_step(main.times.clock)
    if main.layout != "wide":
        step = min(usual_step(_reading_clock(main, name, timed=True)) for name in main.frame.columns)
    even = (np.abs(steps - step) <= step / 4).mean() >= 0.7 and (steps == 0).mean() < 0.02
    longest_usual = step if even else max(step, int(np.quantile(steps, 0.95)) // 2)
    # A short outage is bridged where results are far apart, and the lags that matter are long.
    gap = max(_STEPS_IN_A_GAP * longest_usual, min(assay_step // 2, 500 * step))
    return Timebase(step, by_rows=main.layout == "wide" and not even, gap=gap)


def _column(name: str, role: Role, recipe: Recipe, timebase: Timebase, timed: bool, in_main: bool) -> Column:
    if name not in role.table.frame.columns:
        raise InputError("fitting.empty_operand", name=name)
    series = role.table.frame[name]
    if name in recipe.hold:
        hold = on_clock(recipe.hold[name], timebase)
    elif recipe.unordered or (in_main and role.table.layout == "wide" and _on_most_rows(role.table, name)):
        hold = 0
    else:
        hold = _usual_hold(_reading_clock(role.table, name, timed))
    column = Column(name, role.table.units.get(name, ""), known_after=role.known_after, hold=hold)
    if series.dtype == pl.String:
        levels = {folded(level): level for level in series.drop_nulls().unique().sort(descending=True)}
        return replace(column, levels=tuple(levels[key] for key in sorted(levels)))
    return replace(
        column,
        bounds=_bounds(series.cast(pl.Float64), recipe.limits.get(name)),
        spike=recipe.spike.get(name, math.inf),
        frozen=on_clock(recipe.frozen.get(name, 0), timebase),
    )


def _on_most_rows(table: Table, name: str) -> bool:
    """Then a blank cell is a missing reading, and not the pause between two readings of a slow tag."""
    return usual_step(_reading_clock(table, name, timed=False)) == 1


def _usual_hold(clock: Ints) -> int:
    if len(clock) < 2 or clock[0] == clock[-1]:
        return 0
    return int(min(1.25 * np.quantile(np.diff(clock), 0.95), 20 * usual_step(clock)))


def _bounds(series: pl.Series, limits: tuple[float, float] | None) -> Bounds:
    values = _sample(series)
    values = values[~np.isin(np.abs(values), SENTINELS) & (np.abs(values) < HUGE)]
    if not len(values):
        return Bounds(*limits or ())
    low, high = np.quantile(values, [0.005, 0.995])
    margin = (high - low) / 2
    # A sentinel just across zero from a quantity that is never negative is still a sentinel.
    plain_low = max(low - margin, 0.0) if low >= 0 else low - margin
    return Bounds(*(limits or (-math.inf, math.inf)), float(plain_low), float(high + margin))


def _sample(series: pl.Series) -> Floats:
    present = series.drop_nulls()
    return present.gather_every(len(present) // _SAMPLE + 1).to_numpy()


def _target(name: str, role: Role, recipe: Recipe, timed: bool) -> Target:
    series = role.table.frame[name]
    reported = timed and reported_results(role.table, name) is not None
    return Target(
        name,
        role.table.units.get(name, ""),
        sampled_after=role.complete_after,
        lab_delay=_lab_delay(name, role, recipe) if reported else microseconds(recipe.lab_delay),
        feedback=reported or recipe.lab_delay is not None,
        held=not (role.is_lab or recipe.unordered or reported) and is_held(series.drop_nulls().to_numpy()),
        bounds=_bounds(series, recipe.limits.get(name)),
        formula=recipe.derived.get(name),
    )


def _lab_delay(name: str, role: Role, recipe: Recipe) -> int:
    """As stated or, failing that, the longest that is usual in the lab's own records."""
    if microseconds(recipe.lab_delay):
        return microseconds(recipe.lab_delay)
    results = reported_results(role.table, name)
    if results is None:
        raise InputError("fitting.lab_input_needs_delay", name=name, place=role.table.source)
    return max(int((results["reported"] - results["sampled"]).quantile(0.95) or 0), 0)


def is_held(values: Floats) -> bool:
    """Whether a column repeats each result until the next, rather than measuring the same value again."""
    changes = np.flatnonzero(np.diff(values))
    if len(changes) < 2 or len(changes) > 0.55 * len(values):
        return False
    runs = np.diff(changes)
    if np.bincount(runs).max() >= 0.7 * len(runs) and np.median(runs) > 1:
        return True
    # A coarse instrument on a slow process repeats itself too, but then moves by its smallest step.
    moves = np.abs(np.diff(values)[changes])
    coarse = (moves < 1.5 * np.diff(np.unique(values)).min()).mean() > 0.6
    return bool((runs == 1).mean() < 0.25 and not coarse)
