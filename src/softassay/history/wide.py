"""Tables with a column for each tag. Rows are put in time order, and are never merged."""

from collections import Counter

import numpy as np
import polars as pl

from softassay.arrays import Flags, Ints
from softassay.errors import InputError
from softassay.history.assembly import assemble, note_untimed, reported_column, results_frame
from softassay.history.clock import as_datetime, instants, stamps_of
from softassay.history.names import names_a, pair_name, stem
from softassay.history.quality import bad_rows, codes_of, has_quality_codes, is_quality_name
from softassay.history.sheet import Column, Sheet, take
from softassay.history.table import Table, Times
from softassay.history.time_columns import FoundTimes
from softassay.history.values import ValueReader, Values
from softassay.messages import say
from softassay.recipe.sources import ReadOptions


def read_wide(sheet: Sheet, found: FoundTimes, options: ReadOptions) -> Table:
    columns = _read_columns(sheet, found, options)
    if found.main is None:
        # Without times, only its place ties an estimate to its row, so the empty rows must be remembered.
        above = np.searchsorted(sheet.lines, sheet.blank_lines)
        above = above[above < len(sheet.lines)]
        return assemble(sheet, columns, None, untimed_rows=tuple((above + np.arange(len(above))).tolist()))
    timed = found.main.moments.micros.is_not_null().to_numpy()
    untimed = np.zeros(len(timed), bool)
    if not timed.all():
        numeric = [values.series for values in columns.values() if values.series.dtype == pl.Float64]
        for series in numeric or [values.series for values in columns.values()]:
            untimed |= series.is_not_null().to_numpy() & ~timed
        note_untimed(sheet, found.main, untimed, ~timed & ~untimed)
    rows = np.flatnonzero(timed)
    when = instants(sheet, found.main, rows, options.timezone)
    order = None if (np.diff(when.clock) >= 0).all() else np.argsort(when.clock, kind="stable")
    stamps, clock = (when.stamps, when.clock) if order is None else (when.stamps[order], when.clock[order])
    if order is not None:
        sheet.notes.append(say("reading.sorted"))
        rows = rows[order]
    if (stamps != clock).any():
        sheet.notes.append(say("reading.repeated_hour"))
    reported = reported_column(sheet, found, when.utc, options)
    name = sheet.columns[found.main.place].name
    # With the cells let go, each reordered column replaces its original instead of doubling it.
    sheet.columns.clear()
    if order is not None or len(rows) < len(timed):
        for key, values in columns.items():
            columns[key] = Values(take(values.series, rows), values.unit, values.unused)
    if len(columns) == 1 and not sheet.unread and _is_lone_pair(name, tag := next(iter(columns))):
        columns, name = {pair_name(name, "" if tag == "column 2" else tag): columns[tag]}, ""
    times = Times(name or "time", as_datetime(stamps, when.utc), clock, found.main.dates_only)
    return assemble(
        sheet,
        columns,
        times,
        file_rows=order,
        untimed_rows=tuple(np.flatnonzero(untimed[timed | untimed]).tolist()),
        results=None if reported is None else _results(columns, clock, reported.gather(rows)),
    )


def _read_columns(sheet: Sheet, found: FoundTimes, options: ReadOptions) -> dict[str, Values]:
    names, reader = sheet.names(), ValueReader(sheet, options)
    times = {column.place: column for column in found.columns}
    skipped = {place for column in found.columns for place in column.parts} | (
        found.main.places if found.main else set()
    )
    tags = [i for i in range(len(names)) if i not in times and i not in skipped]
    rejected, quality_places = quality_masks(sheet, tags, options)
    columns = {}
    for i, (name, column) in enumerate(zip(names, sheet.columns, strict=True)):
        if i in skipped or i in quality_places or not (column.name or column.count()):
            continue
        if i in times:
            stamps = stamps_of(sheet, times[i], options.timezone)
            lost = int((column.filled() & stamps.is_null().to_numpy()).sum())
            columns[name] = Values(stamps, "", +Counter({"reading.not_a_time": lost}))
            continue
        values = reader.read(column, name)
        if i == 0 and any(other.name for other in sheet.columns) and _counts_rows(column, values.series):
            sheet.notes.append(say("reading.row_numbers"))
        elif not column.name and values.series.dtype == pl.String and 2 * column.count() < len(sheet.lines):
            sheet.notes.append(say("reading.side_remarks", column=i + 1, first=column.written()[0][:60]))
        elif column.name or values.series.count():
            columns[name] = values.without(rejected[i], "reading.bad_quality") if i in rejected else values
    if not columns and not sheet.unread:
        raise InputError("reading.only_times", source=sheet.source)
    return columns


def quality_masks(sheet: Sheet, places: list[int], options: ReadOptions) -> tuple[dict[int, Flags], set[int]]:
    """The rejected rows of each tag that has a quality column, and the places of those columns.

    "Quality" or "Pump status" can also be a measurement, so a name alone is never enough.
    """
    columns = sheet.columns
    candidates = [i for i in places if is_quality_name(columns[i].name) and columns[i].count()]
    if not candidates:
        return {}, set()
    tags = [i for i in places if i not in candidates and columns[i].count()]
    by_stem = {stem(columns[i].name): i for i in tags} | {columns[i].name: i for i in tags}
    owners: dict[int, list[Column]] = {}
    used = set()
    for i in candidates:
        column, tag = columns[i], stem(columns[i].name)
        codes = set(codes_of(column).drop_nulls().unique().head(20))
        stated = any(code.lower() in codes for code in options.good_quality)
        plain = stated or has_quality_codes(column)
        flags = len(codes) <= 4 and all(code.isdecimal() for code in codes) and "0" in codes
        flags = flags and not names_a(column.name, "status")
        repeated = sum(columns[other].name == column.name for other in candidates) > 1
        if tag and tag in by_stem and (plain or flags):
            owned = [by_stem[tag]]
        elif (
            not tag
            and i - 1 in tags
            and (plain or flags)
            and (repeated or names_a(columns[i - 1].name, "value"))
        ):
            owned = [i - 1]
        elif not tag and plain and (stated or "192" in codes or len(tags) + len(sheet.unread) == 1):
            owned = tags
        else:
            continue
        used.add(i)
        for place in owned:
            owners.setdefault(place, []).append(column)
    if used:
        sheet.notes.append(
            say("reading.quality_columns", columns=[columns[i].name for i in sorted(used)][:8])
        )
    return {place: bad_rows(sheet, own, options.good_quality) for place, own in owners.items()}, used


def _is_lone_pair(over_times: str, over_values: str) -> bool:
    """One tag, named above its times or as in "FIC101 Time" and "FIC101 Value"."""
    if over_values == "column 2":
        return bool(over_times) and not names_a(over_times, "time")
    return stem(over_values) == stem(over_times) not in ("", over_values)


def _counts_rows(column: Column, values: pl.Series) -> bool:
    """The unnamed index that pandas and R write."""
    if column.name or values.dtype != pl.Float64 or values.null_count() or len(values) < 2:
        return False
    return values[0] in (0, 1) and bool((values.diff() == 1).all())


def _results(columns: dict[str, Values], sampled: Ints, reported: pl.Series) -> pl.DataFrame | None:
    ids = [values.series for name, values in columns.items() if names_a(name, "sample", "batch")]
    sample = ids[0].cast(pl.String) if ids else pl.lit(None, pl.String)
    rows = pl.DataFrame({"sampled": sampled, "reported": reported}).with_columns(sample=sample)
    parts = [
        rows.with_columns(quantity=pl.lit(name), value=values.series).drop_nulls("value")
        for name, values in columns.items()
        if values.series.dtype == pl.Float64 and not names_a(name, "sample", "batch")
    ]
    if not parts:
        return None
    every = pl.concat(parts).sort("reported", maintain_order=True)
    # Without an id, nothing shows that two rows of one time are the same sample.
    final = pl.struct("quantity", "sampled", "sample").is_last_distinct() | pl.col("sample").is_null()
    return results_frame([every.with_columns(final=final)])
