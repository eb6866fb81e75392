"""Checking a recipe against the data: every name is a column, and every span has a unit that fits."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from softassay.errors import InputError
from softassay.history.matching import find_name, resolve
from softassay.history.table import Table
from softassay.messages import say
from softassay.recipe.recipe import Recipe
from softassay.recipe.spans import rows_of
from softassay.signals.expressions import Expression

_BY_COLUMN = ("delay", "window", "hold", "limits", "spike", "frozen", "direction", "spec")


def as_in_data(recipe: Recipe, tables: Sequence[Table]) -> Recipe:
    """The recipe with each name spelt as the data spells it."""
    place = ", ".join(table.source for table in tables)
    known = [name for table in tables for name in (*table.frame.columns, *table.empty_columns)]
    times = [table.times.name for table in tables if table.times]

    def column(name: str) -> str:
        if find_name(name, times) and not find_name(name, known):
            raise InputError("fitting.time_is_no_input", name=name)
        return resolve(name, known, place)

    units = {name: table.units.get(name, "") for table in tables for name in table.frame.columns}
    derived, strand = {}, recipe.burn_through.formulas(column, units) if recipe.burn_through else {}
    for name, text in (strand | recipe.derived).items():
        if find_name(name, known):
            raise InputError("fitting.derived_exists", name=name, place=place)
        derived[name] = Expression(text).renamed(column)
        known.append(name)

    targets = tuple(dict.fromkeys(map(column, (*listed(recipe.target, known), *recipe.spec))))
    if not targets:
        raise InputError("recipe.no_target")
    changes: dict[str, Any] = {
        "derived": derived,
        "downtime": recipe.downtime and Expression(recipe.downtime).renamed(column),
        "target": targets,
        "inputs": tuple(dict.fromkeys(map(column, listed(recipe.inputs, known)))),
        "ignore": tuple(resolve(name, [*known, *times], place) for name in listed(recipe.ignore, known)),
        "keep": tuple(dict.fromkeys(map(column, listed(recipe.keep, known)))),
        "key": recipe.key and column(recipe.key),
        "hit": {
            name if name == "*" else resolve(name, targets, say("remedy.targets")): hit
            for name, hit in recipe.hit.items()
        },
    }
    for setting in _BY_COLUMN:
        changes[setting] = {column(name): value for name, value in getattr(recipe, setting).items()}
    if both := sorted({*changes["inputs"], *changes["keep"]} & {*changes["ignore"], *targets}):
        raise InputError("recipe.input_conflict", names=both)
    return recipe.model_copy(update=changes)


def listed(names: Sequence[str], known: Sequence[str]) -> list[str]:
    """Commas separate names, unless they are part of one."""
    parts = ([name] if find_name(name, known) else re.split("[,，]", name) for name in names)
    return [part.strip() for some in parts for part in some if part.strip()]


def check_units(recipe: Recipe, tables: Sequence[Table], timed: bool) -> None:
    spans = {"lab_delay": [recipe.lab_delay], "horizon": [recipe.horizon]}
    spans |= {
        setting: list(getattr(recipe, setting).values()) for setting in ("delay", "window", "hold", "frozen")
    }
    for setting, values in spans.items():
        if not timed and any(isinstance(value, timedelta) for value in values):
            raise InputError("fitting.span_needs_times", setting=setting, place=tables[0].source)
        if len(tables) > 1 and any(map(rows_of, values)):
            raise InputError("fitting.rows_across_clocks", setting=setting)
    if recipe.exclude and not timed:
        raise InputError("fitting.moment_needs_times", setting="exclude", place=tables[0].source)
