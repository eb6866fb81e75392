"""Reading for a fit. Of a Parquet table too large to hold, only the tags that show an effect are read."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from threadpoolctl import threadpool_limits

from softassay.errors import InputError
from softassay.fitting.dataset import prepare
from softassay.fitting.samples import number_categories
from softassay.fitting.splits import make_folds
from softassay.fitting.survey import MOST_INPUTS, Survey
from softassay.history.matching import folded
from softassay.history.read import skippable
from softassay.history.table import Table
from softassay.messages import Message, Progress, say
from softassay.recipe.recipe import Recipe, Source
from softassay.recipe.sources import ReadOptions
from softassay.recipe.toml import plain_settings
from softassay.signals.gather import Gathered, expanded, gather, read_each, read_source, stacked

MOST_CELLS = 320_000_000
"""As many as are read at once. A fit holds them twice over for a moment, which is 5 GB."""
_FEWEST_TAGS = 5
Sources = Sequence[tuple[Source, Any]]


def gather_to_fit(recipe: Recipe, sources: Sources, folder: Path, progress: Progress) -> list[Gathered]:
    tags, rows = oversized_tags(recipe, sources, folder)
    if not tags:
        return gather(recipe, sources, folder)
    read = partial(_without, recipe, sources, folder)
    room = min(max(MOST_CELLS // rows, _FEWEST_TAGS), MOST_INPUTS)
    reasons = {name: say("dropped.ignored") for name in tags if name in recipe.ignore}
    reasons |= {name: say("dropped.not_chosen") for name in tags if recipe.inputs and name not in reasons}
    candidates = [name for name in tags if name not in reasons]
    ranks = dict.fromkeys(candidates, (np.inf, 0.0))
    strengths: dict[str, dict[str, float]] = {}
    for first in range(0, len(candidates), step := max(room // 2, 1)) if len(candidates) > room else ():
        progress(0, say("shortlist.screening", first=first + 1, count=len(candidates)))
        group = candidates[first : first + step]
        found, unusable = _screened(recipe, partial(read, {*tags} - {*group}), group)
        reasons |= unusable
        for target, own in found.items():
            strengths.setdefault(target, {}).update(own)
    # The targets take turns, so that a weak one is not crowded out.
    for own in strengths.values():
        for rank, name in enumerate(sorted(own, key=lambda name: -own[name])):
            ranks[name] = min(ranks[name], (rank, -own[name]))
    ranked = sorted((name for name in candidates if name not in reasons), key=ranks.__getitem__)
    reasons |= dict.fromkeys(ranked[room:], say("shortlist.left_out", count=room))
    return [replace(each, table=replace(each.table, unread=reasons)) for each in read(reasons)]


def oversized_tags(recipe: Recipe, sources: Sources, folder: Path) -> tuple[list[str], int]:
    """If there are too many cells: the tags that the recipe does not need by name, and their rows."""
    files = [each for source, frame in sources if frame is None for each, _ in expanded(source, None, folder)]
    rows: dict[str, int] = {}
    for names, count in (skippable(folder / each.path) for each in files if not each.query):
        rows |= {name: rows.get(name, 0) + count for name in names}
    # Shuffled folds have no lab results in common to choose on, and the others read tags unnamed.
    needs_all = recipe.unordered or recipe.estimate_at or recipe.per_heat or recipe.burn_through
    if sum(rows.values()) <= MOST_CELLS or needs_all:
        return [], 0
    settings = {
        name: value for name, value in plain_settings(recipe).items() if name not in ("files", "ignore")
    }
    own = [source.model_dump(exclude={"path", "query"}, exclude_defaults=True) for source in files]
    named = normalize("NFKC", _text_of([settings, own])).casefold()
    return [name for name in rows if not _is_named(name, named)], max(rows.values())


def _text_of(setting: Any) -> str:
    """Every name and value in it, with no backslash or quotation mark escaped."""
    parts = list(setting.items()) if isinstance(setting, dict) else setting
    return ",".join(map(_text_of, parts)) if isinstance(parts, list | tuple) else str(parts)


def _is_named(name: str, text: str) -> bool:
    """Perhaps in a formula, or without its unit. To read a tag too many does no harm."""
    spellings = {folded(name), folded(name).partition("(")[0].partition("[")[0]}
    spaced = (r"\s*".join(map(re.escape, each)) for each in spellings if each)
    return any(re.search(rf"(?<![0-9a-z_]){each}(?![0-9a-z_])", text) for each in spaced)


def _without(recipe: Recipe, sources: Sources, folder: Path, unwanted: Collection[str]) -> list[Gathered]:
    def read(source: Source, frame: Any, options: ReadOptions, folder: Path) -> Table:
        own = skippable(folder / source.path)[0] if frame is None and not source.query else ()
        return read_source(source, frame, options, folder, {*own} & {*unwanted})

    return stacked(read_each(recipe, sources, folder, read))


def _screened(
    recipe: Recipe, read: partial[list[Gathered]], group: list[str]
) -> tuple[dict[str, dict[str, float]], dict[str, Message]]:
    """For each target the tags' strengths, and why some tags cannot serve.

    The strengths are from the lab results that every scored trial sensor is fitted on, so that the choice
    cannot flatter the scores.
    """
    try:
        dataset = prepare(*number_categories(recipe, read())[:2])
    except InputError as fault:
        if fault.message.code != "fitting.no_inputs_left":
            raise
        return {}, {}
    strengths, inputs = {}, [name for name in group if name in dataset.inputs]
    with threadpool_limits(1):
        for study in dataset.studies:
            folds = make_folds(study, dataset.groups, dataset.test_from)
            train = reduce(np.intersect1d, (fold.train for fold in folds if fold.scored))
            strengths[study.target.name] = Survey(study, train).strengths(inputs)
    return strengths, {each.name: each.reason for each in dataset.dropped if each.name in group}
