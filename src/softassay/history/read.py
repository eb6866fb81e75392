"""Files, frames and queries in, a `Table` out."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import polars as pl

from softassay.errors import InputError
from softassay.history import limits
from softassay.history.clock import check_zone
from softassay.history.database import run_query
from softassay.history.delimited import delimited_sheets
from softassay.history.frames import parquet_sheets, plain_tags, read_frame
from softassay.history.long import find_long, read_long
from softassay.history.matching import find_name
from softassay.history.paired import find_pairs, read_paired
from softassay.history.sheet import Sheet, some
from softassay.history.shifts import with_shifts
from softassay.history.stack import stack_alike
from softassay.history.table import Table
from softassay.history.time_columns import find_times
from softassay.history.wide import read_wide
from softassay.history.workbook import Workbook
from softassay.messages import say
from softassay.recipe.sources import ReadOptions

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NO_DATA = ("reading.empty", "reading.no_rows", "reading.only_times")


def read_table(
    source: Path | pl.DataFrame | Any, options: ReadOptions, unwanted: Collection[str] = ()
) -> Table:
    """Read a text file, a workbook, a Parquet file, or a Polars or pandas frame.

    `unwanted` are among the `skippable` columns, and count as empty.
    """
    check_zone(options.timezone)
    if not isinstance(source, str | PathLike):
        return interpret(read_frame(source), options)
    path = Path(source)
    if (kind := format_of(path)) == "sqlite":
        raise InputError("reading.needs_query", source=path.name)
    with _opening(path):
        if kind != "parquet" and (size := path.stat().st_size) > limits.FILE_BYTES:
            limit = limits.FILE_BYTES // 2**30
            raise InputError("reading.huge_file", source=path.name, size=size / 2**30, limit=limit)
        if kind == "workbook":
            return _read_workbook(path, options)
    [sheet] = sheets_of(path, options, unwanted, whole=True)
    return interpret(sheet, options)


def sheets_of(path: Path, options: ReadOptions, unwanted: Collection[str], whole: bool) -> Iterator[Sheet]:
    """A text or Parquet file as one sheet, or as pieces of bounded size."""
    with _opening(path):
        is_parquet = format_of(path) == "parquet"
        yield from (
            parquet_sheets(path, whole, unwanted) if is_parquet else delimited_sheets(path, options, whole)
        )


def skippable(path: Path) -> tuple[list[str], int]:
    """The columns that need not be read, and the rows. Only Parquet has any, since it is kept by column."""
    return plain_tags(path) if path.is_file() and format_of(path) == "parquet" else ([], 0)


def read_query(database: str, query: str, options: ReadOptions) -> Table:
    """Read the result of one SELECT from an SQLite file or a postgresql:// URL."""
    check_zone(options.timezone)
    return interpret(run_query(database, query), options)


def format_of(path: Path) -> Literal["workbook", "parquet", "sqlite", "text"]:
    """The content decides, because many a historian's ".xls" is text."""
    with _opening(path):
        if not path.is_file():
            raise InputError("reading.folder" if path.is_dir() else "reading.no_file", path=str(path))
        with path.open("rb") as file:
            start = file.read(16)
    if start.startswith(_WORKBOOK_STARTS):
        return "workbook"
    is_binary = not start[4:].decode("latin-1").isprintable() and start[4:5] not in b"\t\r\n"
    if start.startswith(b"PAR1") and is_binary:
        return "parquet"
    return "sqlite" if start == b"SQLite format 3\0" else "text"


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError("reading.cannot_read", path=str(path), cause=error.strerror or str(error)) from error


def interpret(sheet: Sheet, options: ReadOptions) -> Table:
    """The sheet is used up."""
    found, shifts = with_shifts(sheet, find_times(sheet, options), options.shifts)
    if sheet.unread:
        table = read_wide(sheet, found, options)
    elif found.main is not None and (pairs := find_pairs(sheet, found)):
        table = read_paired(sheet, pairs, options)
    elif layout := find_long(sheet, found):
        table = read_long(sheet, layout, found, options)
    else:
        table = read_wide(sheet, found, options)
    return replace(
        table, shifts=shifts, date_order=None if found.date_order == "year-first" else found.date_order
    )


def _read_workbook(path: Path, options: ReadOptions) -> Table:
    book = Workbook(path)
    if options.sheet is not None:
        name = find_name(options.sheet, book.sheet_names)
        if name is None:
            raise InputError(
                "reading.unknown_sheet", source=path.name, sheet=options.sheet, sheets=book.sheet_names
            )
        return interpret(book.sheet(name), options)

    tables, faults = _read_sheets(book, book.sheet_names, options)
    # The first days of a month are ambiguous on their own, but not beside a sheet with later ones.
    orders = {table.date_order for table in tables.values()} - {None}
    doubtful = [name for name, fault in faults.items() if fault.message.code == "reading.ambiguous_date"]
    if doubtful and len(orders) == 1:
        settled, _ = _read_sheets(book, doubtful, options.model_copy(update={"date_order": orders.pop()}))
        tables |= settled
    with_data = [
        name for name in book.sheet_names if name in tables and pl.Float64 in tables[name].frame.dtypes
    ]
    with_data = [name for name in with_data if name not in book.hidden] or with_data
    for name, fault in faults.items():
        # A sheet of notes has no column of the name that --time gives.
        aside = name in book.hidden or fault.message.code.startswith("general.unknown_column")
        if not (name in tables or fault.message.code in _NO_DATA or (aside and with_data)):
            raise fault
    if not tables:
        raise next(iter(faults.values()), InputError("reading.empty", source=path.name))
    with_data = with_data or list(tables)
    stacks = stack_alike([tables[name] for name in with_data])
    if len(stacks) > 1:
        raise InputError("reading.several_sheets", source=path.name, sheets=with_data)
    blank = [name for name, fault in faults.items() if fault.message.code == "reading.empty"]
    skipped = [name for name in book.sheet_names if name not in with_data and name not in blank]
    notes = (say("reading.skipped_sheets", sheets=some(skipped)),) if skipped else ()
    return replace(stacks[0], source=path.name, notes=stacks[0].notes + notes)


def _read_sheets(
    book: Workbook, names: list[str], options: ReadOptions
) -> tuple[dict[str, Table], dict[str, InputError]]:
    tables, faults = {}, {}
    for name in names:
        try:
            tables[name] = interpret(book.sheet(name), options)
        except InputError as fault:
            faults[name] = fault
    return tables, faults
