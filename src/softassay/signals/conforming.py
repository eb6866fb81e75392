"""Checking that new tables mean what those of the fit meant: the same results, units and kind of sampling."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from softassay.errors import InputError
from softassay.history.matching import find_name, folded
from softassay.history.names import unit_in
from softassay.history.sheet import some
from softassay.history.table import Table
from softassay.history.units import units_differ
from softassay.signals.cleaning import screened
from softassay.signals.expressions import Expression
from softassay.signals.interpolation import line_spans, on_a_timetable
from softassay.signals.kinds import closest_kind, names_in
from softassay.signals.layout import Column, Layout, Target
from softassay.signals.lineup import lab_of, usual_step


def with_results_named_as_fitted(layout: Layout, table: Table) -> Table:
    """A missing input is refused, but missing results are not, so `FeO` must be found for `FeO (%)`."""
    fitted = [name for kind in layout.files for name in kind.columns]
    strangers = [name for name in table.frame.columns if not find_name(name, fitted)]
    new = {}
    for name in (name for name in result_names(layout) if not find_name(name, names_in(table))):
        alike = [other for other in strangers if _bare(other) == _bare(name)]
        if len(alike) == 1 and sum(_bare(other) == _bare(name) for other in {*fitted}) == 1:
            new[alike[0]] = name
    return table.renamed(new)


def check_like_the_fit(layout: Layout, tables: Sequence[Table]) -> None:
    logged = [column for log in layout.heats.logs for column in log.columns] if layout.heats else []
    known: list[Column | Target] = [*logged] or [*layout.columns, *layout.targets]
    for table in tables:
        for each in known:
            unit = table.units.get(find_name(each.name, table.units) or "", "")
            # Two logs may each have a column of one name.
            if all(units_differ(unit, other.unit) for other in known if other.name == each.name):
                raise InputError(
                    "signals.other_unit", name=each.name, unit=unit, place=table.source, fitted=each.unit
                )
    if layout.heats:
        return
    for table in tables if len(tables) > 1 else ():
        if (
            table.shifts
            and not table.shifts.length
            and not any(each.sampled_after > 0 for each in layout.targets)
        ):
            raise shifts_need_starts(table)
        if layout.files and closest_kind(table, [kind.columns for kind in layout.files]) is None:
            names, targets = some(table.frame.columns), [target.name for target in layout.targets]
            raise InputError("signals.unused_file", place=table.source, names=names, targets=targets)
    for target in layout.targets:
        if target.feedback and (home := lab_of(target.name, tables)):
            _check_not_interpolated(target, *home, layout.timed)


def shifts_need_starts(table: Table) -> InputError:
    assert table.shifts
    names = table.shifts.names
    example = " ".join(f"--shift {name}=HH:MM" for name in names)
    return InputError(
        "reading.shifts_need_starts",
        source=table.source,
        column=table.shifts.column,
        names=list(names),
        example=example,
    )


def _check_not_interpolated(target: Target, table: Table, name: str, timed: bool) -> None:
    values = screened(table.frame[name].cast(pl.Float64, strict=False).to_numpy(), target.bounds)
    clock = table.times.clock if timed and table.times else np.arange(len(values))
    clock, values = clock[~np.isnan(values)], values[~np.isnan(values)]
    # Results that come no faster than in the fit are taken as they were then.
    if 1.5 * usual_step(clock) < target.interval and on_a_timetable(line_spans(values, clock)):
        raise InputError("signals.interpolated", name=name, place=table.source)


def result_names(layout: Layout) -> list[str]:
    if layout.heats:
        formulas = [each.formula for log in layout.heats.logs for each in log.summaries if each.outcome]
        return [name for text in formulas for name in Expression(text).names]
    return [
        name
        for each in layout.targets
        for name in (Expression(each.formula).names if each.formula else [each.name])
    ]


def _bare(name: str) -> str:
    unit = unit_in(name)
    return folded(name[: name.rindex(unit)]).rstrip("([,") if unit else folded(name)
