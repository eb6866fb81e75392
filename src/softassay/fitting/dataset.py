"""From tables to cleaned rows and the targets' studies, with an account of all that was left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.fitting.accounts import account, account_for_logs
from softassay.fitting.derived_targets import strand_speed, with_limits_in_targets
from softassay.fitting.heats import joins_heats, plan_heats
from softassay.fitting.leaks import Leak, find_leaks
from softassay.fitting.naming import as_in_data, check_units
from softassay.fitting.planning import clock_of, file_kind, plan_layout
from softassay.fitting.replicates import with_replicates
from softassay.fitting.roles import Role, assign_roles, check_clocks, sort_columns
from softassay.fitting.study import Study, check_count, study_target
from softassay.history.table import Table
from softassay.messages import say
from softassay.recipe.recipe import Recipe, Source
from softassay.results import Dropped, SourceResult
from softassay.signals.cleaning import CleaningState, clean
from softassay.signals.gather import Gathered
from softassay.signals.heats import join_heats
from softassay.signals.layout import Layout
from softassay.signals.lineup import line_up
from softassay.signals.order import oldest_first, serial_column


@dataclass(frozen=True)
class Dataset:
    layout: Layout
    inputs: tuple[str, ...]
    studies: tuple[Study, ...]
    groups: Ints | None
    """For each row, its heat or batch, or the experiment that it repeats."""
    test_from: int | None
    """On the scale of `Study.stamps`."""
    dropped: tuple[Dropped, ...]
    suspects: tuple[Dropped, ...]
    """Inputs that look like leaks. They are among `dropped` unless asked for, or all that there is."""
    sources: tuple[SourceResult, ...]
    utc: bool


def prepare(recipe: Recipe, gathered: Sequence[Gathered]) -> Dataset:
    if joins_heats(recipe, gathered):
        return _prepare_heats(recipe, gathered)
    if len(gathered) > 1:
        check_clocks(recipe, gathered)
        return _prepare(recipe, gathered)
    table, source = gathered[0].table, gathered[0].source
    serial = None if recipe.unordered else serial_column(table, recipe.key)
    return _prepare(recipe, [Gathered(oldest_first(table, serial), source)], serial=serial)


def _prepare_heats(recipe: Recipe, gathered: Sequence[Gathered]) -> Dataset:
    planned = plan_heats(recipe, gathered)
    joined = join_heats(planned.plan, planned.tables)
    serial = None if recipe.unordered else serial_column(joined.table, planned.plan.key)
    rows = Gathered(oldest_first(joined.table, serial), Source(path=""))
    facts = {
        "heats": planned.plan,
        "files": tuple(file_kind(recipe, each.table, each.source) for each in gathered),
    }
    dataset = _prepare(planned.recipe, [rows], serial=serial, **facts)
    sources = account_for_logs(recipe, gathered, planned, joined, dataset.sources[0])
    return replace(dataset, dropped=(*dataset.dropped, *planned.dropped), sources=sources)


def _prepare(recipe: Recipe, gathered: Sequence[Gathered], **facts: Any) -> Dataset:
    """`facts` are further fields of the layout."""
    tables = [each.table for each in gathered]
    timed = tables[0].times is not None and not recipe.unordered
    recipe = with_limits_in_targets(as_in_data(recipe, tables))
    check_units(recipe, tables, timed)
    roles = assign_roles(recipe, gathered)
    for role in roles:
        for name in role.targets:
            check_count(name, role.table.frame[name].count())
    inputs, dropped = sort_columns(recipe, roles)
    _check_inputs_remain(inputs, dropped)
    layout = replace(plan_layout(recipe, roles, inputs, timed, "heats" in facts), **facts)

    block, main, _ = line_up(layout, tables)
    state, rows, believed, rejected = clean(layout, CleaningState.start(layout), block)
    labs = [next(role for role in roles if name in role.targets) for name in recipe.target]
    studies = tuple(
        study_target(recipe, layout, index, rows, believed, rejected, lab.period if len(roles) > 1 else 0)
        for index, lab in enumerate(labs)
    )
    leaks = _suspects(studies, labs, inputs)
    suspects = tuple(Dropped(name, leak.reason) for name, leak in leaks.items())
    left_out = _left_out(recipe, inputs, leaks)
    inputs = [name for name in inputs if name not in left_out]
    dropped = [*(each for each in suspects if each.name in left_out), *dropped]
    _check_inputs_remain(inputs, dropped)

    sources = tuple(account(role, layout, state.rejected, roles) for role in roles)
    utc = main.times is not None and main.times.stamps.dtype != pl.Datetime("us")
    groups, test_from = _groups(recipe.key, main, studies, labs), _test_from(recipe, main, timed)
    if not layout.ordered:
        groups = with_replicates(groups, studies, inputs)
    return Dataset(layout, tuple(inputs), studies, groups, test_from, tuple(dropped), suspects, sources, utc)


def _check_inputs_remain(inputs: Sequence[str], dropped: Sequence[Dropped]) -> None:
    if not inputs:
        reasons = [say("dropped.entry", name=each.name, reason=each.reason) for each in dropped[:5]]
        raise InputError("fitting.no_inputs_left" if reasons else "fitting.no_inputs", reasons=reasons)


def _suspects(studies: Sequence[Study], labs: Sequence[Role], inputs: Sequence[str]) -> dict[str, Leak]:
    found: dict[str, Leak] = {}
    for study, lab in zip(studies, labs, strict=True):
        for name, leak in find_leaks(study, lab, inputs).items():
            # The burn-through time is worked out from the speed, but that is known at once.
            if leak.reason.code == "dropped.part_of_target" and name == strand_speed(study.recipe, inputs):
                continue
            if name not in found or leak.certain > found[name].certain:
                found[name] = leak
    return {name: found[name] for name in inputs if name in found}


def _left_out(recipe: Recipe, inputs: Sequence[str], leaks: Mapping[str, Leak]) -> list[str]:
    unwanted = [name for name in leaks if name not in (*recipe.inputs, *recipe.keep)]
    # A guess is no ground for refusing to fit. What stays is still a suspect, and the verdict warns of it.
    return unwanted if len(unwanted) < len(inputs) else [name for name in unwanted if leaks[name].certain]


def _groups(key: str | None, main: Table, studies: Sequence[Study], labs: Sequence[Role]) -> Ints | None:
    """A row that names no heat is a group of its own."""

    def ranks(table: Table) -> Ints:
        return table.frame[key or ""].rank("dense").cast(pl.Int64).fill_null(0).to_numpy(writable=True)

    if key is None:
        return None
    groups = ranks(main) if key in main.frame else np.zeros(len(studies[0].rows.clock), np.int64)
    for study, table in zip(studies, (lab.table for lab in labs), strict=True):
        if key not in main.frame and key in table.frame and table.times:
            at = np.searchsorted(table.times.clock, study.stamps).clip(max=table.frame.height - 1)
            groups[study.pairs.row] = ranks(table)[at]
    return np.where(groups > 0, groups, -1 - np.arange(len(groups)))


def _test_from(recipe: Recipe, main: Table, timed: bool) -> int | None:
    if recipe.test_from is None:
        return None
    if isinstance(recipe.test_from, int) == timed:
        code = "fitting.test_from_needs_date" if timed else "fitting.moment_needs_times"
        raise InputError(code, setting="test_from", place=main.source)
    return recipe.test_from if isinstance(recipe.test_from, int) else clock_of(recipe.test_from, recipe, main)
