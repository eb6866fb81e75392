"""What each table and column is to the sensor, and when its values are known."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.fitting.bounds import plain_column
from softassay.fitting.derived_targets import check_peaks
from softassay.fitting.naming import listed
from softassay.fitting.study import FEWEST_ASSAYS
from softassay.history.dates import DAY
from softassay.history.matching import lookup
from softassay.history.names import names_a
from softassay.history.table import Table, Times
from softassay.messages import Message, say
from softassay.recipe.recipe import Recipe, Source
from softassay.recipe.spans import microseconds
from softassay.results import Dropped
from softassay.signals.cleaning import SENTINELS
from softassay.signals.conforming import shifts_need_starts
from softassay.signals.gather import Gathered
from softassay.signals.kinds import shared_columns
from softassay.signals.layout import spell_moment
from softassay.signals.lineup import check_zones, home_of, lab_of, table_step, usual_step, with_formula

MOST_LEVELS = 50
_FEWEST_READINGS = 5
_FEWEST_MOVES = 20
_FASTEST_LAB = DAY // 48


@dataclass(frozen=True)
class Role:
    table: Table
    source: Source
    targets: tuple[str, ...]
    is_lab: bool
    """All its columns are results of the same samples."""
    period: int
    """Each value covers this long."""
    complete_after: int
    """From a stamp until its period is over."""
    known_after: int

    @property
    def is_daily(self) -> bool:
        return _is_daily(self.table)


def check_clocks(recipe: Recipe, gathered: Sequence[Gathered]) -> None:
    """Tables are lined up by their stamps, so each needs some, and they must not be the starts of events."""
    if untimed := [each.table for each in gathered if not each.table.times or recipe.unordered]:
        shared = shared_columns([each.table for each in gathered])
        code = "signals.join_by_key" if shared else "signals.cannot_line_up"
        raise InputError(code, place=untimed[0].source, key=shared[:1])
    for table, source in ((each.table, each.source) for each in gathered):
        has_target = any(
            lookup(name, table.frame.columns) for name in listed(recipe.target, table.frame.columns)
        )
        if not table.times or table.results is not None or has_target or source.period:
            continue
        for series in (series for series in table.frame if series.dtype == table.times.stamps.dtype):
            if 2 * (series > table.times.stamps).sum() > len(series) and source.known_after is None:
                raise InputError("signals.lasting_events", place=table.source, end=series.name)


def assign_roles(recipe: Recipe, gathered: Sequence[Gathered]) -> list[Role]:
    tables = [each.table for each in gathered]
    for name in recipe.target:
        tables = [with_formula(table, name, recipe.derived.get(name)) for table in tables]
    check_peaks(recipe, tables)
    labs = {name: _lab_table(name, tables) for name in recipe.target}
    others = [table for table in tables if not any(table is lab for lab in labs.values())]
    roles = []
    for table, source in zip(tables, (each.source for each in gathered), strict=True):
        targets = tuple(name for name, lab in labs.items() if lab is table)
        # A target in much the fastest table is a lab value that the historian keeps beside its tags.
        beside_readings = any(table_step(other) <= 1.5 * table_step(table) for other in others)
        like_a_lab = bool(targets) and beside_readings and not _is_historian(table, targets, others)
        is_lab = source.role == "lab" or (source.role is None and like_a_lab)
        shift = table.shifts.length if table.shifts else 0
        # In a lone wide table, rows of one date simply follow each other.
        if (
            table.shifts
            and not shift
            and source.period != timedelta(days=1)
            and (len(tables) > 1 or table.layout != "wide")
        ):
            raise shifts_need_starts(table)
        period = microseconds(source.period) if source.period is not None else shift or DAY * _is_daily(table)
        complete = period if (shift or source.stamped == "start") and len(tables) > 1 else 0
        late = microseconds(source.known_after) if len(tables) > 1 else 0
        roles.append(Role(table, source, targets, is_lab, period, complete, complete + late))
    _check_overlap(roles, recipe.stated_zone)
    return roles


def _is_daily(table: Table) -> bool:
    return table.times is not None and (table.times.dates_only or at_midnight(table.times, table.times.clock))


def _check_overlap(roles: Sequence[Role], zone: str | None) -> None:
    """A target's file needs enough rows within the period of some other file."""
    clocks = [role.table.times.clock for role in roles if role.table.times]
    if not 1 < len(roles) == len(clocks):
        return
    check_zones([role.table for role in roles])
    for role, clock in zip(roles, clocks, strict=True):
        reach = role.period + min(usual_step(clock), DAY)
        shared = max(
            int(((clock >= other[0] - reach) & (clock <= other[-1] + reach + each.period)).sum())
            for each, other in zip(roles, clocks, strict=True)
            if each is not role
        )
        if role.targets and shared < (FEWEST_ASSAYS if role.is_lab else 1) <= len(clock):
            ranges = [
                say(
                    "fitting.file_range",
                    place=each.table.source,
                    first=spell_moment(own[0], zone, each.is_daily),
                    last=spell_moment(own[-1], zone, each.is_daily),
                )
                for each, own in zip(roles, clocks, strict=True)
            ]
            raise InputError("fitting.little_overlap", place=role.table.source, ranges=ranges)


def _is_historian(table: Table, targets: Sequence[str], others: Sequence[Table]) -> bool:
    """As fast as any other table, faster than a lab works, and with a new result on few of its rows."""
    if table.layout != "wide" or table_step(table) > min(_FASTEST_LAB, *map(table_step, others)):
        return False
    results = (table.frame[name].drop_nulls() for name in targets)
    return all((each != each.shift()).sum() <= table.frame.height / 4 for each in results)


def at_midnight(times: Times, clock: Ints) -> bool:
    """Daily stamps, in any one zone and with or without summer time."""
    if times.stamps.dtype == pl.Datetime("us"):
        return not (clock % DAY).any()
    return len(clock) > 2 and usual_step(clock) >= DAY and len(np.unique(clock % DAY)) <= 2


def _lab_table(name: str, tables: Sequence[Table]) -> Table:
    home = lab_of(name, tables)
    if home is None:
        raise InputError("fitting.empty_target", name=name)
    table, spelt = home
    if table.frame[spelt].dtype != pl.Float64:
        examples = [
            str(value) for value in table.frame[spelt].drop_nulls().unique(maintain_order=True).head(3)
        ]
        raise InputError("fitting.text_target", name=name, place=table.source, examples=examples)
    return table


def role_of(name: str, roles: Sequence[Role]) -> Role:
    home = home_of(name, [role.table for role in roles])
    return next(role for role in roles if home and role.table is home[0])


def sort_columns(recipe: Recipe, roles: Sequence[Role]) -> tuple[list[str], list[Dropped]]:
    """The columns that may serve as inputs, and the others with the reason."""
    tables = [role.table for role in roles]
    names = dict.fromkeys(name for table in tables for name in (*table.frame.columns, *table.empty_columns))
    unread = {name: reason for table in tables for name, reason in table.unread.items()}
    inputs, dropped = [], []
    for name in (name for name in (*names, *recipe.derived) if name not in recipe.target):
        asked = name in recipe.inputs or name in recipe.keep
        if name == recipe.key and not asked:
            continue
        if name in recipe.ignore or (recipe.inputs and not asked):
            reason: Message | None = say("dropped.ignored" if name in recipe.ignore else "dropped.not_chosen")
        elif name in unread:
            reason = unread[name]
        elif name in recipe.derived:
            reason = None
        else:
            reason = _unusable(name, roles) or (None if asked else _unwise(name, recipe, roles))
        if reason and asked:
            raise InputError("fitting.unusable_input", name=name, reason=reason)
        if reason:
            dropped.append(Dropped(name, reason))
        else:
            inputs.append(name)
    return list(dict.fromkeys([*recipe.inputs, *inputs])), dropped


def _unusable(name: str, roles: Sequence[Role]) -> Message | None:
    series = role_of(name, roles).table.frame.get_column(name, default=None)
    if series is None or series.count() < _FEWEST_READINGS:
        return say("dropped.empty", count=0 if series is None else series.count())
    if series.dtype not in (pl.Float64, pl.String):
        return say("dropped.times")
    if series.min() == series.max():
        return say("dropped.constant")
    if series.dtype == pl.String and (levels := series.drop_nulls().n_unique()) > min(
        MOST_LEVELS, series.count() / 2
    ):
        return say("dropped.free_text", count=levels)
    return None


def _unwise(name: str, recipe: Recipe, roles: Sequence[Role]) -> Message | None:
    holders = [role for role in roles if name in role.table.frame.columns]
    if labs := [role for role in holders if role.is_lab]:
        return say("dropped.lab_file", place=labs[0].table.source)
    if len(holders) > 1 and not _agree(name, holders[0].table, holders[1].table):
        return say("dropped.in_two_files", places=[role.table.source for role in holders])
    series = holders[0].table.frame[name]
    if _counts_rows(series) and not (recipe.unordered and _may_be_swept(series)):
        return say("dropped.counter")
    if not recipe.unordered and _moves_one_way(series):
        return say("fitting.totaliser")
    for target in holders[0].targets:
        if _zero_between_samples(series, holders[0].table, target, recipe):
            return say("dropped.sampled_together", name=target)
    return None


def _zero_between_samples(series: pl.Series, table: Table, target: str, recipe: Recipe) -> bool:
    """Where 0 stands for "no result", the same sample's other results are 0 on the same rows."""
    if series.dtype != pl.Float64 or 2 * (unsampled := table.frame[target] == 0).sum() < len(series):
        return False
    together = ((series == 0) == unsampled).sum() >= 0.98 * len(series)
    return together and plain_column(table, target, recipe.limits.get(target), is_result=True).bounds.no_zero


def _agree(name: str, first: Table, second: Table) -> bool:
    if not (first.times and second.times):
        return False
    _, here, there = np.intersect1d(first.times.clock, second.times.clock, return_indices=True)
    ours, theirs = first.frame[name].gather(here), second.frame[name].gather(there)
    return len(here) > 0 and ours.dtype == theirs.dtype and bool((ours == theirs).all())


def _counts_rows(series: pl.Series) -> bool:
    """A row, sample or heat number: whole numbers that hardly repeat and nearly always step one way."""
    if series.dtype != pl.Float64:
        return False
    values = series.head(5000).drop_nulls().to_numpy()
    if len(values) < 10 or (values % 1).any() or len(np.unique(values)) < 0.95 * len(values):
        return False
    steps = np.diff(values)
    return bool(max((steps > 0).mean(), (steps < 0).mean()) >= 0.9 and np.median(np.abs(steps)) <= 2)


def _may_be_swept(series: pl.Series) -> bool:
    """Among experiments, 600, 602, 604… is a setting, unless its name says that it numbers them."""
    return not names_a(series.name, "sample", "batch") and not (
        series.min() in (0, 1) and series.diff().abs().median() == 1
    )


def _moves_one_way(series: pl.Series) -> bool:
    """A set point that was raised a few times does not count, nor does an age that is reset."""
    if series.dtype != pl.Float64:
        return False
    values = series.gather_every(len(series) // 20_000 + 1).drop_nulls().to_numpy()
    steps = np.diff(values[(values != 0) & ~np.isin(np.abs(values), SENTINELS)])
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    return min(rises, falls) == 0 and max(rises, falls) >= _FEWEST_MOVES
