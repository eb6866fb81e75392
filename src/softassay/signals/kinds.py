"""Telling by its columns which kind of file a table is, whatever it is called."""

from collections.abc import Sequence

from softassay.history.matching import folded
from softassay.history.table import Table


def names_in(table: Table) -> list[str]:
    """Of all its columns: the dead ones, and last that of the times."""
    return [*table.frame.columns, *table.empty_columns, *([table.times.name] if table.times else [])]


def likeness(table: Table, columns: Sequence[str], besides: str | None = None) -> float:
    """From 0 to 1. A time column or a key in common does not count for anything by itself."""
    own, other = ({*map(folded, names)} - {folded(besides or "")} for names in (names_in(table), columns))
    telling = own - {folded(table.times.name)} if table.times and len(own) > 1 else own
    return len(own & other) / len(own | other) if telling & other else 0.0


def closest_kind(table: Table, kinds: Sequence[Sequence[str]], besides: str | None = None) -> int | None:
    scores = [likeness(table, columns, besides) for columns in kinds]
    return scores.index(max(scores)) if any(scores) else None


def shared_columns(tables: Sequence[Table]) -> list[str]:
    return [name for name in tables[0].frame.columns if all(name in table.frame for table in tables)]
