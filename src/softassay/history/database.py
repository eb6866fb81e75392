"""The result of an SQL query, from a database that cannot be changed by it."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from softassay.errors import InputError
from softassay.history.frames import typed_sheet
from softassay.history.limits import check_size
from softassay.history.sheet import Sheet

_BATCH_ROWS = 20_000
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def run_query(database: str, query: str) -> Sheet:
    if database.startswith(("postgresql://", "postgres://")):
        return _query_postgres(database, query)
    # Whatever else looks like a connection string may hold a password, and is not repeated.
    if "://" in database or re.search(r"(?i)(password|pwd)\s*=", database):
        raise InputError("reading.unknown_database")
    return _query_sqlite(Path(database), query)


def _query_sqlite(path: Path, query: str) -> Sheet:
    if not path.is_file():
        raise InputError("reading.no_file", path=str(path))
    # SQLite takes a Windows share only as a path with an empty host.
    uri = re.sub("^file://(?!/)", "file:////", path.resolve().as_uri())
    try:
        with closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as connection:
            # Read-only mode alone would still let ATTACH and VACUUM INTO make files.
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            return _fetch(connection.execute(query), path.name)
    except sqlite3.Error as error:
        raise InputError("reading.query_failed", source=path.name, cause=str(error)) from None


def _query_postgres(url: str, query: str) -> Sheet:
    try:
        import psycopg
    except ImportError:
        raise InputError("reading.no_psycopg") from None
    # With a bare @ or / in it, a part of the password would be taken for the host, and shown.
    address = url.partition("://")[2]
    try:
        if address.count("@") > 1 or re.search(r"[/?].*@", address):
            raise psycopg.ProgrammingError
        settings: dict[str, Any] = psycopg.conninfo.conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        raise InputError("reading.bad_url") from None
    source = f"the database {settings.get('dbname', '')}".strip()

    def cause(error: Exception) -> str:
        text = str(error).strip().partition("\n")[0]
        for secret in filter(None, (settings.get("password"), settings.get("sslpassword"))):
            text = text.replace(secret, "***").replace(unquote(secret), "***")
        return text

    try:
        connection = psycopg.connect(**{"connect_timeout": 10, "client_encoding": "utf8", **settings})
    except psycopg.Error as error:
        raise InputError("reading.cannot_connect", source=source, cause=cause(error)) from None
    try:
        with closing(connection):
            connection.read_only = True
            # A cursor on the server takes one SELECT only, so the query cannot end the transaction.
            with connection.cursor("softassay") as cursor:
                return _fetch(cursor.execute(query.encode()), source)
    except psycopg.Error as error:
        raise InputError("reading.query_failed", source=source, cause=cause(error)) from None


def _fetch(cursor: Any, source: str) -> Sheet:
    names = [column[0] for column in cursor.description or ()]
    batches = []
    while rows := cursor.fetchmany(_BATCH_ROWS):
        batches.append(
            pl.DataFrame({str(i): _series(cells) for i, cells in enumerate(zip(*rows, strict=True))})
        )
        check_size(source, len(batches) * _BATCH_ROWS, len(names))
    if not batches:
        raise InputError("reading.empty_result", source=source)
    return typed_sheet(source, zip(names, pl.concat(batches, how="vertical_relaxed"), strict=True))


def _series(cells: tuple[Any, ...]) -> pl.Series:
    """An SQLite column can hold numbers and words together; then all are read as a file's text would be."""
    types = set(map(type, cells)) - {type(None)}
    if not types:
        return pl.Series(cells, dtype=pl.Null)
    if types <= {int}:
        return pl.Series(cells, dtype=pl.Int64)
    if types <= {int, float, Decimal}:
        return pl.Series([None if cell is None else float(cell) for cell in cells], dtype=pl.Float64)
    if types <= {datetime}:
        return pl.Series([cell.astimezone(UTC) if cell and cell.tzinfo else cell for cell in cells])
    return pl.Series(
        [None if isinstance(cell, bytes | None) else str(cell) for cell in cells], dtype=pl.String
    )
