"""Large files as a series of small tables, for as long as that gives what reading them whole would."""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from softassay.errors import InputError
from softassay.history.clock import check_zone
from softassay.history.matching import find_name, folded
from softassay.history.quality import bad_rows, codes_of, is_quality_name
from softassay.history.read import format_of, interpret, sheets_of, skippable
from softassay.history.sheet import Column, Sheet
from softassay.history.table import Table
from softassay.history.units import units_differ
from softassay.messages import Progress, say
from softassay.recipe.recipe import Source
from softassay.recipe.sources import ReadOptions
from softassay.signals.conforming import result_names
from softassay.signals.gather import Data, as_sources, expanded
from softassay.signals.kinds import closest_kind, names_in
from softassay.signals.layout import Layout
from softassay.signals.reread import fitted_options, given_options, own_options, read_like, reread

FEWEST_BYTES = 2**25
"""Less than this, in all the files, is read whole."""


class ReadWhole(Exception):
    """The data is small, or its pieces cannot be understood apart."""


@contextmanager
def or_whole() -> Iterator[None]:
    """A fault in a piece may be none in the whole, which is also where it is best explained."""
    try:
        yield
    except InputError as fault:
        raise ReadWhole from fault


def need(condition: object) -> None:
    if not condition:
        raise ReadWhole


@dataclass(frozen=True, eq=False)
class _File:
    layout: Layout
    source: Source
    given: dict[str, Any]

    def tables(self, progress: Callable[[float], None] = lambda share: None) -> Generator[Table, None, None]:
        layout, path = self.layout, Path(self.source.path)
        options = ReadOptions(**fitted_options(layout, layout.files[0], self.given))
        check_zone(options.timezone)
        used = {folded(name) for name in (*_used(layout), options.time or layout.files[0].time or "")}
        known = {folded(name) for name in layout.files[0].columns}
        unwanted = {name for name in skippable(path)[0] if folded(name) in known - used}
        codes: dict[str, set[frozenset[str]]] = {}
        for place, sheet in enumerate(_sheets(path, options, unwanted)):
            need(sheet.is_cut_cleanly and (sheet.decimal or not _has_commas(sheet)))
            with or_whole():
                table = read_like(layout, layout.files[:1], partial(_interpreted, sheet), self.given)
                _check_qualities(sheet, table, options.good_quality, codes)
            # Where a date is written once for many rows, that of the first is in the piece before.
            need(not (place and table.times and table.untimed_rows[:1] == (0,)))
            yield table
            progress(sheet.share_read)

    def sets_the_pace(self) -> bool:
        """It is of the kind whose rows get the estimates."""
        try:
            if self.source.query or format_of(Path(self.source.path)) not in ("text", "parquet"):
                return False
            with closing(self.tables()) as tables:
                return _is_main(self.layout, next(tables))
        except (InputError, ReadWhole):
            return False


def split_up(
    layout: Layout, data: Data, options: Mapping[str, Any], progress: Progress
) -> tuple[Iterator[Table], list[Table]]:
    """The pieces of the files that set the pace, and the other tables whole."""
    pairs = [each for pair in as_sources(data) for each in expanded(*pair, Path())]
    need(layout.files and not layout.heats and not layout.serial and all(frame is None for _, frame in pairs))
    paths = [Path(source.path) for source, _ in pairs]
    need(sum(path.stat().st_size for path in paths if path.is_file()) >= FEWEST_BYTES)
    files = [_File(layout, source, given_options(options) | own_options(source)) for source, _ in pairs]
    pacing = [file for file in files if file.sets_the_pace()]
    need(pacing and (layout.timed or len(files) == 1))
    rest = [file.source for file in files if file not in pacing]
    with or_whole():
        others = reread(layout, rest, options)[0] if rest else []
    need(not any(_is_main(layout, table) for table in others))

    def report(done: int, share: float) -> None:
        progress((done + share) / len(pacing), say("progress.estimating"))

    each = (file.tables(partial(report, done)) for done, file in enumerate(pacing))
    return _consistent(layout, chain.from_iterable(each)), others


def _consistent(layout: Layout, tables: Iterator[Table]) -> Iterator[Table]:
    """All that reading decides from the cells must come out the same in every piece."""
    facts: dict[object, object] = {}
    units: dict[str, str] = {}
    reached = None
    for table in tables:
        need(
            table.layout == "wide" and table.file_rows is None and table.results is None and not table.shifts
        )
        used = [spelt for name in _used(layout) if (spelt := find_name(name, table.frame.columns))]
        found: dict[object, object] = {("type", name): table.frame[name].dtype for name in used}
        found["names"] = {*names_in(table)}
        found["times"] = table.times and (table.times.name, table.times.stamps.dtype, table.date_order)
        need(all(facts.setdefault(key, value) == value for key, value in found.items()))
        need(not any(units_differ(unit, units.setdefault(name, unit)) for name, unit in table.units.items()))
        if table.times:
            need(reached is None or table.times.clock[0] > reached)
            reached = table.times.clock[-1]
        yield table


def _sheets(path: Path, options: ReadOptions, unwanted: set[str]) -> Iterator[Sheet]:
    try:
        yield from sheets_of(path, options, unwanted, whole=False)
    except InputError as fault:
        # The blank rows that Excel leaves below the data can fill a piece.
        need(fault.message.code != "reading.no_rows")
        raise


def _check_qualities(
    sheet: Sheet, table: Table, good: tuple[str, ...], seen: dict[str, set[frozenset[str]]]
) -> None:
    """A quality code must mean in each piece what it does among all: 0 is bad only beside 192."""

    def rejected(name: str, codes: frozenset[str]) -> set[str]:
        column = Column(name, pl.Series(sorted(codes)))
        return {
            *column.values.filter(
                bad_rows(Sheet(sheet.source, [column], np.arange(len(codes))), [column], good)
            )
        }

    for name, column in zip(sheet.names(), sheet.columns, strict=True):
        if is_quality_name(column.name) and column.count() and name not in names_in(table):
            own, known = frozenset(codes_of(column).drop_nulls().unique()), seen.setdefault(name, set())
            if own not in known:
                known.add(own)
                among_all = rejected(column.name, own.union(*known))
                need(all(rejected(column.name, codes) == among_all & codes for codes in known))


def _is_main(layout: Layout, table: Table) -> bool:
    return closest_kind(table, [kind.columns for kind in layout.files]) == 0


def _used(layout: Layout) -> list[str]:
    return [*(column.name for column in layout.columns), *result_names(layout), *filter(None, [layout.key])]


def _has_commas(sheet: Sheet) -> bool:
    """The decimal mark is then found by a vote of the cells, which each piece would hold apart."""
    return any(column.written().str.contains("[0-9][,，][0-9]").any() for column in sheet.columns)


def _interpreted(sheet: Sheet, options: ReadOptions) -> Table:
    return interpret(replace(sheet, columns=[*sheet.columns], notes=[*sheet.notes]), options)
