"""From what the user names as data to tables."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from softassay.errors import InputError
from softassay.history.read import read_query, read_table
from softassay.history.stack import stack_alike
from softassay.history.table import Table
from softassay.recipe.recipe import Recipe, Source
from softassay.recipe.sources import ReadOptions
from softassay.signals.kinds import closest_kind, names_in

Data = Any
"""A path, a pandas or Polars frame, a dict like an entry of a recipe's `files`, or a list of these."""
Reader = Callable[[Source, Any, ReadOptions, Path], Table]
AMBIGUOUS_DATE = "reading.ambiguous_date"
_TREATMENT = ("role", "period", "stamped", "known_after", "blank_is_zero", "known_at")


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
            sources.append((Source(path=str(item) if "://" in str(item) else Path(item).as_posix()), None))
        elif isinstance(item, dict) and "path" in item:
            sources.append((Source.checked(item), None))
        elif hasattr(item, "columns"):
            sources.append((Source(path=""), item))
        else:
            raise InputError("signals.not_data", kind=type(item).__name__)
    if not sources:
        raise InputError("recipe.no_files")
    return sources


def gather(recipe: Recipe, sources: Sequence[tuple[Source, Any]], folder: Path = Path()) -> list[Gathered]:
    """Read every source, and join those of one kind, such as a file for each month."""
    return stacked(read_each(recipe, sources, folder, read_source))


def read_each(
    recipe: Recipe, sources: Sequence[tuple[Source, Any]], folder: Path, read: Reader
) -> list[Gathered]:
    sources = [each for source, frame in sources for each in expanded(source, frame, folder)]
    tables: dict[int, Table] = {}
    doubts: dict[int, InputError] = {}
    for place, (source, frame) in enumerate(sources):
        try:
            tables[place] = read(source, frame, recipe.read_options(source), folder)
        except InputError as fault:
            if fault.message.code != AMBIGUOUS_DATE:
                raise
            doubts[place] = fault
    for place, doubt in doubts.items():
        # The first days of a month are ambiguous alone, but not beside a longer file of the same kind.
        source, frame = sources[place]
        orders = {table.date_order for table in tables.values() if table.date_order}
        if len(orders) != 1:
            raise doubt
        options = recipe.read_options(source).model_copy(update={"date_order": orders.pop()})
        table = read(source, frame, options, folder)
        if not any(
            other.date_order and {*names_in(other)} == {*names_in(table)} for other in tables.values()
        ):
            raise doubt
        tables[place] = table
    return [Gathered(tables[place], source) for place, (source, _) in enumerate(sources)]


def expanded(source: Source, frame: Any, folder: Path) -> list[tuple[Source, Any]]:
    """A star in a file's name stands for any text: neither a recipe nor Windows has a shell to see to it."""
    path = folder / source.path
    if frame is not None or source.query or "*" not in path.name or path.exists():
        return [(source, frame)]
    pattern = path.name.replace("[", "[[]").replace("**", "*")
    # Excel keeps a lock file beside each open workbook.
    names = sorted(each.name for each in path.parent.glob(pattern) if not each.name.startswith("~$"))
    paths = [Path(source.path).with_name(name).as_posix() for name in names or [path.name]]
    return [(source.model_copy(update={"path": each}), None) for each in paths]


def stacked(parts: Sequence[Gathered]) -> list[Gathered]:
    by_treatment: dict[Any, list[Gathered]] = {}
    for part in parts:
        by_treatment.setdefault(tuple(getattr(part.source, name) for name in _TREATMENT), []).append(part)
    return [
        Gathered(table, group[closest_kind(table, [names_in(part.table) for part in group]) or 0].source)
        for group in by_treatment.values()
        for table in stack_alike([part.table for part in group])
    ]


def read_source(
    source: Source, frame: Any, options: ReadOptions, folder: Path = Path(), unwanted: Collection[str] = ()
) -> Table:
    if source.query is None:
        return read_table(folder / source.path if frame is None else frame, options, unwanted)
    database = source.path if "://" in source.path else str(folder / source.path)
    return read_query(database, source.query, options)
