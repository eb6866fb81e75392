"""From tables to cleaned rows and the targets' studies, with an account of all that was left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.fitting import leaks
from softassay.fitting.accounts import account, account_for_logs
from softassay.fitting.heats import joins_heats, plan_heats
from softassay.fitting.naming import as_in_data, check_units
from softassay.fitting.planning import clock_of, file_kind, plan_layout
from softassay.fitting.roles import Role, assign_roles, check_clocks, sort_columns
from softassay.fitting.study import Study, check_count, study_target
from softassay.history.table import Table
from softassay.messages import Message, say
from softassay.recipe.burn_through import PEAK_FUNCTIONS
from softassay.recipe.recipe import Recipe, Source
from softassay.results import Dropped, SourceResult
from softassay.signals.cleaning import CleaningState, clean
from softassay.signals.expressions import Expression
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
    """For each row, its heat or batch."""
    test_from: int | None
    """On the scale of `Study.stamps`."""
    dropped: tuple[Dropped, ...]
    suspects: tuple[Dropped, ...]
    """Inputs that look like leaks. They are among `dropped` unless the user asked for them."""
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
    recipe = as_in_data(recipe, tables)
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
    leaking: dict[str, Message] = {}
    for study, lab in zip(studies, labs, strict=True):
        leaking = _leaks(study, lab, inputs) | leaking
    suspects = tuple(Dropped(name, leaking[name]) for name in inputs if name in leaking)
    if not recipe.inputs:
        inputs, dropped = [name for name in inputs if name not in leaking], [*suspects, *dropped]
        _check_inputs_remain(inputs, dropped)

    sources = tuple(account(role, layout, state.rejected, roles) for role in roles)
    utc = main.times is not None and main.times.stamps.dtype != pl.Datetime("us")
    groups, test_from = _groups(recipe.key, main, studies, labs), _test_from(recipe, main, timed)
    return Dataset(layout, tuple(inputs), studies, groups, test_from, tuple(dropped), suspects, sources, utc)


def _check_inputs_remain(inputs: Sequence[str], dropped: Sequence[Dropped]) -> None:
    if not inputs:
        reasons = [say("dropped.entry", name=each.name, reason=each.reason) for each in dropped[:5]]
        raise InputError("fitting.no_inputs_left" if reasons else "fitting.no_inputs", reasons=reasons)


def _leaks(study: Study, lab: Role, inputs: Sequence[str]) -> dict[str, Message]:
    target, pairs, layout, frame = study.target.name, study.pairs, study.layout, lab.table.frame
    columns = [name for name in inputs if name not in layout.formulas]
    numeric = [name for name in columns if name not in layout.levels]
    readings = {name: study.rows.columns[name][pairs.row] for name in numeric}
    found: dict[str, Message] = {}
    if not lab.is_lab:
        beside = [name for name in columns if name in frame.columns]
        for name in leaks.named_alike(target, [name for name in beside if name in numeric]):
            found[name] = say("dropped.named_alike", name=target)
        for name in {*leaks.listed_among(frame.columns, {target, *found})} & {*beside}:
            found[name] = say("dropped.listed_among", name=target)
        for name in leaks.sampled_together(frame, target, beside, study.target.held):
            found[name] = say("dropped.sampled_together", name=target)
    formula = study.target.formula or ""
    # Windboxes are read as they happen, so they give nothing away about a peak that is still to come.
    ahead = formula.startswith(PEAK_FUNCTIONS) and bool(study.recipe.horizon)
    operands = Expression(formula).names if formula and not ahead else []
    for name in (*operands, *leaks.ratio_parts(readings, pairs.value)):
        found[name] = say("dropped.part_of_target", name=target)

    results = {target: pairs.value}
    if lab.is_lab and lab.table.times:
        # A process file may repeat any result of the sample, under any name.
        at = np.searchsorted(lab.table.times.clock, study.stamps).clip(max=frame.height - 1)
        results |= {
            s.name: s.gather(at).to_numpy() for s in frame if s.dtype == pl.Float64 and s.name != target
        }
    for name, values in readings.items():
        for result, known in results.items():
            # Comparing every pair of columns in full would be slow, and few share any value at all.
            plausible = result == target or np.isclose(values[::7], known[::7], rtol=1e-6, atol=0).any()
            if plausible and (reason := leaks.copies(values, known, pairs.row, pairs.arrival, result)):
                found[name] = reason
                break
    for name in inputs:
        if name in layout.formulas and (parts := sorted(layout.needed_for([name]) & found.keys())):
            found[name] = say("dropped.derived_from_leak", names=parts)
    return found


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
