"""From what the user names as data to tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from softassay.errors import InputError
from softassay.history.read import read_table
from softassay.history.table import Table
from softassay.recipe.recipe import Recipe, Source

Data = Any
"""A path, a pandas or Polars frame, or a list of these."""


@dataclass(frozen=True)
class Gathered:
    table: Table
    source: Source


def as_sources(data: Data) -> list[tuple[Source, Any]]:
    """Each item's source, with its frame if it is one."""
    sources = []
    for item in data if isinstance(data, list | tuple) else [data]:
        if isinstance(item, Source):
            sources.append((item, None))
        elif isinstance(item, str | PathLike):
            sources.append((Source(path=Path(item).as_posix()), None))
        elif hasattr(item, "columns"):
            sources.append((Source(path=""), item))
        else:
            raise InputError("signals.not_data", kind=type(item).__name__)
    if not sources:
        raise InputError("recipe.no_files")
    return sources


def gather(recipe: Recipe, sources: Sequence[tuple[Source, Any]], folder: Path = Path()) -> list[Gathered]:
    """Read every source, and join those of one kind, such as a file for each month."""
    by_treatment: dict[Any, list[Gathered]] = {}
    for source, frame in sources:
        treatment = (source.role, source.period, source.stamped, source.known_after)
        by_treatment.setdefault(treatment, []).append(Gathered(_read(recipe, source, frame, folder), source))
    return [
        Gathered(table, group[0].source)
        for group in by_treatment.values()
        for table in _stacked([each.table for each in group])
    ]


def _stacked(tables: list[Table]) -> list[Table]:
    if len(tables) == 1:
        return tables
    from softassay.history.stack import stack_alike

    return stack_alike(tables)


def _read(recipe: Recipe, source: Source, frame: Any, folder: Path) -> Table:
    options = recipe.read_options(source)
    if source.query is None:
        return read_table(folder / source.path if frame is None else frame, options)
    from softassay.history.read import read_query

    return read_query(
        source.path if "://" in source.path else str(folder / source.path), source.query, options
    )
