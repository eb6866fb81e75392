"""Reading new files as those of the same columns were read when the sensor was fitted."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from softassay.errors import InputError
from softassay.history.matching import find_name
from softassay.history.read import format_of
from softassay.history.table import Table
from softassay.messages import say
from softassay.recipe.recipe import Source, validated
from softassay.recipe.sources import ReadOptions
from softassay.signals.conforming import check_like_the_fit, with_results_named_as_fitted
from softassay.signals.gather import (
    AMBIGUOUS_DATE,
    Data,
    Gathered,
    as_sources,
    expanded,
    read_source,
    stacked,
)
from softassay.signals.heats import join_heats, match_logs
from softassay.signals.kinds import closest_kind, likeness
from softassay.signals.layout import FileKind, Layout


def reread(layout: Layout, data: Data, options: Mapping[str, Any]) -> tuple[list[Table], int]:
    """Return the tables, and how many of the files had no rows. `options` override those of the fit."""
    given = given_options(options)
    parts: list[Gathered] = []
    empty: list[InputError] = []
    for source, frame in (each for pair in as_sources(data) for each in expanded(*pair, Path())):
        try:
            # A workbook or a database may have given the fit several tables, by sheet or by query.
            tables = _recognised(layout, source, frame, given | own_options(source))
        except InputError as fault:
            if fault.message.code != "reading.no_rows":
                raise
            empty.append(fault)
            continue
        parts += [Gathered(table, Source(path=source.path)) for table in tables]
    if not parts:
        raise empty[0]
    by_kind: dict[int | None, list[Gathered]] = {}
    for part in parts:
        by_kind.setdefault(closest_kind(part.table, [kind.columns for kind in layout.files]), []).append(part)
    # Files that were treated apart stay apart, however few rows they have to show it.
    tables = [each.table for group in by_kind.values() for each in stacked(group)]
    check_like_the_fit(layout, tables)
    return tables, len(empty)


def reread_joined(layout: Layout, data: Data, options: Mapping[str, Any]) -> list[Table]:
    """As `reread`, with event logs joined into one table of heats."""
    tables, empty = reread(layout, data, options)
    if layout.heats:
        return [join_heats(layout.heats, match_logs(layout.heats, tables, empty)).table]
    return tables


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return validated(ReadOptions, options, say("remedy.options")).model_dump(exclude_unset=True)


def own_options(source: Source) -> dict[str, Any]:
    return source.model_dump(include=source.model_fields_set & ReadOptions.model_fields.keys())


def fitted_options(layout: Layout, kind: FileKind, given: dict[str, Any]) -> dict[str, Any]:
    options = kind.options | given
    return options | {"text_columns": (*options.get("text_columns", ()), *layout.text_columns)}


def _recognised(layout: Layout, source: Source, frame: Any, given: dict[str, Any]) -> list[Table]:
    """Try each way of reading that the fit used, and keep the tables that turn out to be of its kind."""
    kinds = layout.files or (FileKind((), {}),)
    is_database = frame is None and source.query is None and _is_database(source.path)
    ways: dict[str, list[FileKind]] = {}
    for kind in kinds:
        query = kind.query if is_database else source.query
        ways.setdefault(repr((kind.options | given, query)), []).append(replace(kind, query=query))
    found: dict[str, tuple[float, Table]] = {}
    spare: list[Table] = []
    faults: list[InputError] = []
    for own in ways.values():
        try:
            reader = partial(read_source, source.model_copy(update={"query": own[0].query}), frame)
            table = read_like(layout, own, reader, given)
        except InputError as fault:
            faults.append(fault)
            continue
        score = max(likeness(table, kind.columns) for kind in own)
        part = repr((own[0].query, (own[0].options | given).get("sheet")))
        if score and score >= max(likeness(table, kind.columns) for kind in kinds):
            found[part] = max(found.get(part, (0.0, table)), (score, table), key=lambda pair: pair[0])
        spare.append(table)
    if not spare:
        raise faults[0]
    return [table for _, table in found.values()] or spare[:1]


def _is_database(path: str) -> bool:
    try:
        return format_of(Path(path)) == "sqlite"
    except InputError:
        return "://" in path


def read_like(
    layout: Layout, kinds: Sequence[FileKind], reader: Callable[[ReadOptions], Table], given: dict[str, Any]
) -> Table:
    """A short file may not show its order of dates or its time column, but the fit's files did."""
    options = fitted_options(layout, kinds[0], given)
    columns = [kind.columns for kind in kinds]

    def read(**settled: Any) -> Table:
        options.update(settled)
        return with_results_named_as_fitted(layout, reader(ReadOptions(**options)))

    try:
        table = read()
    except InputError as fault:
        order = next(filter(None, (kind.date_order for kind in kinds)), None)
        if fault.message.code != AMBIGUOUS_DATE or order is None:
            raise
        table = read(date_order=order)
        index = closest_kind(table, columns)
        if index is None or kinds[index].date_order is None:
            raise
        table = table if kinds[index].date_order == order else read(date_order=kinds[index].date_order)
    index = closest_kind(table, columns)
    time = None if index is None or "time" in options else kinds[index].time
    return read(time=time) if time and find_name(time, table.frame.columns) else table
