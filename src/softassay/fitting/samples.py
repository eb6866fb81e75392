"""The lab samples that have a grade: from a column of categories, or from the limits on some targets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.fitting.naming import listed
from softassay.fitting.study import Study, check_count
from softassay.fitting.target_cells import check_target_cells
from softassay.history.matching import folded, resolve
from softassay.messages import say
from softassay.messages.figures import spell_grade
from softassay.recipe.recipe import Recipe
from softassay.signals.gather import Gathered

MOST_GRADES = 16
_MOST_GUIDES = 4


@dataclass(frozen=True)
class Category:
    """A target that holds the names of grades. It passes through the data's preparation as their numbers."""

    name: str
    grades: tuple[str, ...]


@dataclass(frozen=True)
class Samples:
    name: str
    grades: tuple[str, ...]
    actual: Ints
    """The grade of each sample."""
    study: Study
    """Of just these samples, each known once all its results are."""
    guides: tuple[Study, ...]
    """Quantities of the same samples, by which a classifier's inputs and their delays are chosen."""


def number_categories(
    recipe: Recipe, gathered: Sequence[Gathered]
) -> tuple[Recipe, Sequence[Gathered], Category | None]:
    """If a target is a category, return the recipe and the tables with its grades as numbers."""
    check_target_cells(recipe, [each.table for each in gathered], MOST_GRADES)
    known = [name for each in gathered for name in each.table.frame.columns]
    found = [
        category for name in listed(recipe.target, known) if (category := _category(name, known, gathered))
    ]
    if not found:
        return recipe, gathered, None
    if len(found) > 1 or recipe.spec:
        raise InputError("grades.one_grade", name=found[0].name)
    category, numbered = found[0], []
    numbers = {folded(grade): float(number) for number, grade in enumerate(category.grades)}
    for each in gathered:
        frame = each.table.frame
        if category.name in frame.columns:
            cells = frame[category.name].cast(pl.String)
            by_cell = {cell: numbers.get(folded(cell)) for cell in cells.drop_nulls().unique()}
            codes = cells.replace_strict(by_cell, default=None, return_dtype=pl.Float64)
            frame = frame.with_columns(codes)
        numbered.append(replace(each, table=replace(each.table, frame=frame)))
    changes = {
        "text_columns": (*recipe.text_columns, category.name),
        # With limits, a rare grade is not taken for a typing error.
        "limits": recipe.limits | {category.name: (-1.0, float(MOST_GRADES))},
    }
    return recipe.model_copy(update=changes), numbered, category


def _category(target: str, known: Sequence[str], gathered: Sequence[Gathered]) -> Category | None:
    try:
        name = resolve(target, known, "")
    except InputError:
        return None  # It is derived, or unknown, which is reported with the other names.
    holders = [each.table for each in gathered if each.table.frame.schema.get(name) == pl.String]
    if not holders:
        return None
    cells = pl.concat([table.frame[name].drop_nulls() for table in holders])
    # OK and ok are one grade, which is spelt as most cells have it.
    spellings = cells.alias("cell").value_counts().sort("count", "cell", descending=[False, True])["cell"]
    grades = tuple(sorted({folded(cell): cell for cell in spellings}.values()))
    check_count(name, len(cells))
    if len(grades) == 1:
        raise InputError("fitting.constant_target", name=name, value=grades[0])
    if len(grades) > min(MOST_GRADES, len(cells) // 4):
        details = {"count": len(grades), "examples": grades[:3], "most": MOST_GRADES}
        raise InputError("grades.too_many_grades", name=name, place=holders[0].source, **details)
    return Category(name, grades)


def category_samples(study: Study, category: Category) -> Samples:
    actual = study.pairs.value.astype(np.int64)
    counts = np.bincount(actual)
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts) - 1, _MOST_GUIDES)]
    guides = (replace(study, pairs=replace(study.pairs, value=1.0 * (actual == each))) for each in commonest)
    # A grade that the lab itself calls "unsure" must not be taken for the sensor's doubt.
    unsure = folded(say("grades.unsure").english)
    grades = tuple(
        say("grades.lab_grade", grade=each).english if folded(each) == unsure else each
        for each in category.grades
    )
    return Samples(category.name, grades, actual, study, tuple(map(_without_feedback, guides)))


def spec_samples(studies: Sequence[Study]) -> Samples:
    """`studies` are those of the targets with limits. A sample counts if it has a result for them all."""
    names, specs = [study.target.name for study in studies], studies[0].recipe.spec
    stamps = reduce(np.intersect1d, (study.stamps for study in studies), studies[0].stamps)
    check_count(", ".join(names), len(stamps), "grades.too_few_together")
    places = [np.searchsorted(study.stamps, stamps) for study in studies]
    shared = [
        replace(study, assays=study.assays[at], pairs=study.pairs[at])
        for study, at in zip(studies, places, strict=True)
    ]
    actual = np.zeros(len(stamps), np.int64)
    for bit, study in enumerate(shared):
        low, high = specs[study.target.name]
        actual += ((study.pairs.value < low) | (study.pairs.value > high)) << bit
    grades = tuple(spell_grade(number, names).english for number in range(2 ** len(names)))
    arrival = np.max([study.pairs.arrival for study in shared], axis=0)
    study = replace(shared[0], pairs=replace(shared[0].pairs, arrival=arrival))
    return Samples(", ".join(names), grades, actual, study, tuple(map(_without_feedback, shared)))


def _without_feedback(study: Study) -> Study:
    """A classifier reads windows of the process alone: no lab results, and no dynamic networks."""
    recipe = study.recipe.model_copy(update={"effort": "quick"})
    return replace(study, recipe=recipe, target=replace(study.target, feedback=False))
