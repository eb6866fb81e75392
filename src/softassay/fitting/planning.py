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
from softassay.fitting.bounds import plain_column
from softassay.fitting.roles import Role, at_midnight, role_of
from softassay.history.dates import DAY, SECOND
from softassay.history.table import Table
from softassay.recipe.recipe import Recipe, Source
from softassay.recipe.spans import microseconds, rows_of
from softassay.signals.cleaning import screened
from softassay.signals.expressions import Expression
from softassay.signals.interpolation import line_spans, on_a_timetable
from softassay.signals.kinds import names_in
from softassay.signals.layout import Column, FileKind, Layout, Target, Timebase
from softassay.signals.lineup import fastest, reported_results, usual_step

_NEARLY_ALL = 0.9
_STEPS_IN_A_GAP = 6


def plan_layout(
    recipe: Recipe, roles: Sequence[Role], inputs: Sequence[str], timed: bool, by_heat: bool
) -> Layout:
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
    targets = tuple(_target(name, role, recipe, timebase, timed, by_heat) for name, role in labs.items())
    columns = [_column(name, role, main, recipe, timebase, timed, by_heat) for name, role in homes.items()]
    excluded = tuple(
        (
            clock_of(start, recipe, main_table) + main.known_after,
            clock_of(end, recipe, main_table) + main.known_after,
        )
        for start, end in recipe.exclude
    )
    return replace(
        bare,
        columns=tuple(columns),
        targets=targets,
        timebase=timebase,
        excluded=excluded,
        rows_known_after=min(c.known_after for c in columns if homes[c.name] is main),
        files=tuple(
            file_kind(recipe, role.table, role.source) for role in sorted(roles, key=lambda r: r is not main)
        ),
        key=recipe.key,
        timezone=recipe.stated_zone,
        dates_only=all(role.is_daily for role in labs.values()),
    ).reduced_to(inputs)


def file_kind(recipe: Recipe, table: Table, source: Source) -> FileKind:
    options = recipe.read_options(source).model_dump(mode="json", exclude_defaults=True)
    time = table.times.name if table.times else None
    return FileKind(tuple(names_in(table)), options, time, table.date_order, source.query)


def clock_of(moment: datetime, recipe: Recipe, table: Table) -> int:
    """A moment that the user typed, on the clock of the data."""
    assert table.times
    if table.times.stamps.dtype == pl.Datetime("us"):
        moment = moment.replace(tzinfo=UTC)
    elif moment.tzinfo is None:
        moment = moment.replace(tzinfo=ZoneInfo(recipe.stated_zone) if recipe.stated_zone else UTC)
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


def _column(
    name: str, role: Role, main: Role, recipe: Recipe, timebase: Timebase, timed: bool, by_heat: bool
) -> Column:
    if name not in role.table.frame.columns:
        raise InputError("fitting.empty_operand", name=name)
    column = plain_column(role.table, name, recipe.limits.get(name))
    if recipe.downtime and name in Expression(recipe.downtime).names:
        # The user tells downtime by this column, so its 0 means something.
        column = replace(column, bounds=replace(column.bounds, no_zero=False))
    if name in recipe.hold:
        hold = on_clock(recipe.hold[name], timebase)
    else:
        hold = 0 if recipe.unordered or by_heat else _hold(name, role, main, timebase, timed)
    return replace(
        column,
        known_after=_known_after(name, role, main, recipe, timed),
        hold=hold,
        spike=recipe.spike.get(name, math.inf),
        frozen=on_clock(recipe.frozen.get(name, 0), timebase),
    )


def _known_after(name: str, role: Role, main: Role, recipe: Recipe, timed: bool) -> int:
    if role.is_lab:
        return role.complete_after + _lab_delay(name, role, recipe)
    if role is not main and (results := reported_results(role.table, name)) is not None:
        return max(role.known_after, _usual_delay(results))
    if timed and _is_daily_among_faster(name, role):
        return role.known_after + DAY
    return role.known_after


def _is_daily_among_faster(name: str, role: Role) -> bool:
    """A tag with a value only at midnight is the day's figure, just as in a daily file of its own."""
    series, times = role.table.frame[name], role.table.times
    if role.period or role.source.period is not None or role.source.stamped == "end" or not times:
        return False
    if not 2 < series.count() <= len(series) / 2:
        return False
    return at_midnight(times, _reading_clock(role.table, name, timed=True))


def _hold(name: str, role: Role, main: Role, timebase: Timebase, timed: bool) -> int:
    """None for a tag that is read on every row: a blank is then a missing reading, and not a pause."""
    series = role.table.frame[name]
    if role is main and series.count() >= _NEARLY_ALL * len(series):
        return 0
    if (
        role is main
        and role.table.layout == "wide"
        and usual_step(_reading_clock(role.table, name, False)) == 1
    ):
        return 0
    clock = _reading_clock(role.table, name, timed)
    if role is not main and (results := reported_results(role.table, name)) is not None:
        clock = results["reported"].drop_nulls().sort().to_numpy()
    elif role is not main and main.table.times and role.known_after == main.known_after:
        rows = main.table.times.clock
        rows = rows[np.searchsorted(rows, clock[0]) : np.searchsorted(rows, clock[-1], side="right")]
        if len(rows) and (clock[np.searchsorted(clock, rows)] == rows).mean() >= _NEARLY_ALL:
            return timebase.step // 2
    return _usual_hold(clock)


def _usual_hold(clock: Ints) -> int:
    if len(clock) < 2 or clock[0] == clock[-1]:
        return 0
    return int(min(1.25 * np.quantile(np.diff(clock), 0.95), 20 * usual_step(clock)))


def _target(name: str, role: Role, recipe: Recipe, timebase: Timebase, timed: bool, by_heat: bool) -> Target:
    table = role.table
    reported = timed and not by_heat and reported_results(table, name) is not None
    bounds = plain_column(table, name, recipe.limits.get(name), is_result=True).bounds
    values = screened(table.frame[name].drop_nulls().to_numpy(), bounds)
    clock, values = _reading_clock(table, name, timed)[~np.isnan(values)], values[~np.isnan(values)]
    is_series = not (recipe.unordered or reported or by_heat or name in recipe.text_columns)
    lines = line_spans(values, clock) if is_series and not recipe.smooth_target else clock[:0]
    if on_a_timetable(lines):
        raise InputError("signals.interpolated", name=name, place=table.source)
    held = is_series and not role.is_lab and is_held(values)
    if held:
        clock = clock[np.diff(values, prepend=np.nan) != 0]

    delay = _lab_delay(name, role, recipe) if reported else microseconds(recipe.lab_delay)
    late_stamps = recipe.lab_stamp == "reported" and not (reported or by_heat)
    if late_stamps:
        delay = on_clock(recipe.lab_delay or 0, timebase)
    elif timed and rows_of(recipe.lab_delay) and not reported and not role.is_daily:
        # Rows with one time stamp must not serve each other. Those that share only a date follow each other.
        delay = min(timebase.step // 4, SECOND)
    line = round(np.average(lines, weights=lines)) if len(lines) and recipe.lab_delay else 0
    compressed = line > on_clock(recipe.lab_delay or 0, timebase)
    return Target(
        name,
        table.units.get(name, ""),
        sampled_after=role.complete_after - delay * late_stamps,
        lab_delay=line if compressed else delay,
        compressed=compressed,
        feedback=reported or recipe.lab_delay is not None,
        held=held,
        bounds=bounds,
        formula=recipe.derived.get(name),
        stamped_when_reported=late_stamps,
        interval=usual_step(clock) if is_series else 0,
    )


def _lab_delay(name: str, role: Role, recipe: Recipe) -> int:
    """As stated or, failing that, the longest that is usual in the lab's own records."""
    if microseconds(recipe.lab_delay):
        return microseconds(recipe.lab_delay)
    results = reported_results(role.table, name)
    if results is None:
        raise InputError("fitting.lab_input_needs_delay", name=name, place=role.table.source)
    return _usual_delay(results)


def _usual_delay(results: pl.DataFrame) -> int:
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
