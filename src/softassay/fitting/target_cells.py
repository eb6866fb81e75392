"""Refusing a target whose unread cells are not lost results, but just the ones that matter."""

from collections.abc import Iterator, Sequence

import polars as pl

from softassay.errors import InputError
from softassay.fitting.naming import listed
from softassay.history.matching import lookup
from softassay.history.table import Table
from softassay.recipe.recipe import Recipe
from softassay.signals.expressions import Expression

_FEWEST_WORDS, _LEAST_SHARE = 3, 0.01


def check_target_cells(recipe: Recipe, tables: Sequence[Table], most_grades: int) -> None:
    for table in tables:
        known = [*table.frame.columns, *table.empty_columns]
        for name in _columns_behind(list(recipe.spec), recipe, known):
            if count := table.unused.get(name, {}).get("reading.above_limit"):
                raise InputError("grades.above_limit", name=name, place=table.source, count=count)
        for name in filter(
            None, (lookup(each, table.frame.columns) for each in listed(recipe.target, known))
        ):
            words = table.unused.get(name, {}).get("reading.not_a_number", 0)
            cells = table.frame[name].drop_nulls()
            if words >= max(_FEWEST_WORDS, _LEAST_SHARE * len(cells)) and _are_codes(cells, most_grades):
                codes = [f"{code:g}" for code in cells.unique().sort()]
                raise InputError(
                    "grades.codes_and_words", name=name, place=table.source, codes=codes, count=words
                )


def _columns_behind(targets: Sequence[str], recipe: Recipe, known: Sequence[str]) -> Iterator[str]:
    for target in targets:
        derived = lookup(target, recipe.derived)
        names = Expression(recipe.derived[derived]).names if derived else [target]
        yield from filter(None, (lookup(name, known) for name in names))


def _are_codes(cells: pl.Series, most: int) -> bool:
    return cells.dtype == pl.Float64 and cells.n_unique() <= most and bool((cells % 1 == 0).all())
