"""Several tables of one kind, such as one for each month, as one."""

from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from softassay.arrays import Flags, Ints
from softassay.errors import InputError
from softassay.history.matching import folded
from softassay.history.sheet import number_text
from softassay.history.table import Table, Times
from softassay.history.units import units_differ
from softassay.messages import say


def stack_alike(tables: list[Table]) -> list[Table]:
    """Tables of one kind become one, in the place of the first of them; the others stay apart."""
    stacks: list[Table] = []
    sources: list[list[str]] = []
    repeats: list[int] = []
    for table in tables:
        for i, stack in enumerate(stacks):
            if (both := _stacked(stack, table)) is not None:
                repeats[i] += stack.frame.height + table.frame.height - both.frame.height
                stacks[i] = both
                sources[i].append(table.source)
                break
        else:
            stacks.append(table)
            sources.append([table.source])
            repeats.append(0)
    return [_labelled(*each) for each in zip(stacks, sources, repeats, strict=True)]


def _labelled(table: Table, sources: list[str], repeats: int) -> Table:
    if len(sources) == 1:
        return table
    note = say("reading.stacked", sources=sources, repeats=repeats)
    source = " + ".join(sources) if len(sources) == 2 else f"{sources[0]} … {sources[-1]}"
    return replace(table, source=source, notes=(*table.notes, note))


def _stacked(first: Table, second: Table) -> Table | None:
    second = _spelt_like(second, first)
    if not _alike(first, second):
        return None
    upper, lower = _same_types(first.frame, second.frame, f"{first.source} + {second.source}")
    if first.times is None or second.times is None:
        count = _edge_overlap(upper, lower)
        twins = (np.arange(upper.height - count, upper.height), np.arange(count))
    else:
        if first.times.stamps.dtype != second.times.stamps.dtype:
            raise InputError("reading.mixed_zones", source=f"{first.source} + {second.source}")
        found = _twins(upper, first.times.clock, lower, second.times.clock, first.layout == "wide")
        if found is None:
            return None
        twins = found
    _check_units(first, second)
    fresh = np.ones(lower.height, bool)
    fresh[twins[1]] = False
    merged = _completed(upper, lower, *twins, newer=_last_known(second) >= _last_known(first))
    frame = pl.concat([merged, lower if fresh.all() else lower.filter(fresh)], how="diagonal")
    unused = {
        name: dict(Counter(first.unused.get(name)) + Counter(second.unused.get(name)))
        for name in first.unused | second.unused
    }
    empty = tuple(
        name for name in dict.fromkeys(first.empty_columns + second.empty_columns) if name not in frame
    )
    notes = [note for note in first.notes + second.notes if note.code != "reading.empty_columns"]
    notes = [note for i, note in enumerate(notes) if "count" in note.params or note not in notes[:i]]
    if empty:
        notes.append(say("reading.empty_columns", count=len(empty), columns=list(empty[:8])))
    read_before = first.frame.height + len(first.untimed_rows)
    both = replace(
        first,
        frame=frame,
        units=second.units | first.units,
        results=_results(first, second),
        unused=unused,
        shifts=first.shifts or second.shifts,
        notes=tuple(notes),
        empty_columns=empty,
        untimed_rows=first.untimed_rows + _shifted(second, fresh, read_before),
    )
    if first.times is None or second.times is None:
        return both
    return _in_order(both, first.times, second.times, first, second, fresh)


def _names(table: Table) -> list[str]:
    return [*table.frame.columns, *table.empty_columns]


def _spelt_like(table: Table, model: Table) -> Table:
    """Follow the other table's letter case and spacing."""
    own, known = set(_names(table)), set(_names(model))
    spelling = {folded(name): name for name in known - own}
    new = {name: spelling.pop(folded(name)) for name in sorted(own - known) if folded(name) in spelling}
    return table.renamed(new)


def _check_units(first: Table, second: Table) -> None:
    for name, unit in first.units.items():
        if units_differ(unit, other := second.units.get(name, "")):
            places = {"source": first.source, "other_source": second.source}
            raise InputError("reading.units_differ", column=name, unit=unit, other=other, **places)


def _alike(first: Table, second: Table) -> bool:
    if (first.times is None) != (second.times is None):
        return False
    ours, theirs = set(_names(first)), set(_names(second))
    shared = len(ours & theirs)
    if ours == theirs:
        return True
    if first.times is None or second.times is None:
        # Logs by heat share their key and little else.
        grown = (ours <= theirs or theirs <= ours) and 3 * shared >= 2 * len(ours | theirs)
        return grown or 5 * shared >= 4 * len(ours | theirs)
    a, b = first.times.clock, second.times.clock
    overlap = min(a[-1], b[-1]) - max(a[0], b[0])
    if 2 * overlap > min(a[-1] - a[0], b[-1] - b[0]):
        # Over the same period, a lab sheet and a process sheet may share a few columns.
        return 5 * shared >= 4 * len(ours | theirs)
    return 2 * shared > min(len(ours), len(theirs)) and 2 * shared >= max(len(ours), len(theirs))


def _same_types(upper: pl.DataFrame, lower: pl.DataFrame, source: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    for name in [name for name in upper.columns if name in lower and upper[name].dtype != lower[name].dtype]:
        pair = [upper[name], lower[name]]
        if all(column.dtype.is_temporal() for column in pair):
            raise InputError("reading.mixed_zones", source=source)
        numbers, words = sorted(pair, key=lambda column: column.dtype != pl.Float64)
        # Fractions are measurements, and a month of words instead is a dead tag. Whole numbers are codes.
        if numbers.dtype == pl.Float64 and words.dtype == pl.String and (numbers != numbers.round()).any():
            pair = [column.cast(pl.Float64, strict=False) for column in pair]
        else:
            pair = [number_text(c) if c.dtype == pl.Float64 else c.cast(pl.String) for c in pair]
        upper, lower = upper.with_columns(pair[0]), lower.with_columns(pair[1])
    return upper, lower


def _edge_overlap(upper: pl.DataFrame, lower: pl.DataFrame) -> int:
    """How many rows both end the one table and begin the other."""
    shared = [name for name in upper.columns if name in lower]
    if not shared:
        return 0
    ours, theirs = (
        frame.select(shared).hash_rows().to_numpy() for frame in (upper.tail(lower.height), lower)
    )
    for start in np.flatnonzero(ours == theirs[0])[:100]:
        count = len(ours) - int(start)
        # One or two equal cells can be chance.
        if count * len(shared) > 2 and (ours[start:] == theirs[:count]).all():
            return count
    return 0


def _twins(
    upper: pl.DataFrame, ours: Ints, lower: pl.DataFrame, theirs: Ints, wide: bool
) -> tuple[Ints, Ints] | None:
    """The rows that both tables hold; None if they tell different stories of one period, as two lines do."""
    left, right = np.flatnonzero(np.isin(ours, theirs)), np.flatnonzero(np.isin(theirs, ours))
    shared = [name for name in upper.columns if name in lower]
    if not len(left) or not shared:
        return left[:0], right[:0]
    a, b = upper.select(shared)[left], lower.select(shared)[right]
    one_each = len(left) == len(right) == len(np.unique(ours[left]))
    if one_each:
        # A blank contradicts nothing: the lab result may have come between the two exports.
        agree = np.logical_and.reduce([(a[name] == b[name]).fill_null(True).to_numpy() for name in shared])
        twins = left[agree], right[agree]
    else:
        keyed = [
            pl.DataFrame({"row": rows, "clock": clock[rows], "cells": cells.hash_rows()}).with_columns(
                nth=pl.int_range(pl.len()).over("clock", "cells")
            )
            for rows, clock, cells in ((left, ours, a), (right, theirs, b))
        ]
        matched = keyed[0].join(keyed[1], on=["clock", "cells", "nth"], maintain_order="left")
        twins = matched["row"].to_numpy(), matched["row_right"].to_numpy()
    disputed = len(np.setdiff1d(ours[left], ours[twins[0]]))
    if disputed > 1 and 2 * disputed > min(len(np.unique(ours)), len(np.unique(theirs))):
        return None
    # Where the file had a row for each value, a second value for a time is a correction of the first.
    return (left, right) if one_each and not wide else twins


def _completed(
    upper: pl.DataFrame, lower: pl.DataFrame, ours: Ints, theirs: Ints, newer: bool
) -> pl.DataFrame:
    """Merge each repeated row with its twin, whose values stand if its table is the newer."""
    merged = []
    for column in lower if len(ours) else ():
        own = upper[column.name] if column.name in upper else column.clear(upper.height)
        a, b = own.gather(ours), column.gather(theirs)
        if not (cells := b.fill_null(a) if newer else a.fill_null(b)).equals(a):
            merged.append(own.clone().scatter(ours, cells))
    return upper.with_columns(merged)


def _last_known(table: Table) -> int:
    if table.results is not None and table.results["reported"].count():
        return int(table.results["reported"].drop_nulls().to_numpy().max())
    return 0 if table.times is None else int(table.times.clock[-1])


def _file_rows(table: Table) -> Ints:
    return np.arange(table.frame.height) if table.file_rows is None else table.file_rows


def _shifted(table: Table, fresh: Flags, read_before: int) -> tuple[int, ...]:
    """Where a table's untimed rows stand once it follows another and has lost its repeated rows."""
    untimed = np.array(table.untimed_rows, np.int64)
    timed_before = untimed - np.arange(len(untimed))
    lost_before = np.searchsorted(np.sort(_file_rows(table)[~fresh]), timed_before)
    return tuple((read_before + untimed - lost_before).tolist())


def _in_order(both: Table, ours: Times, theirs: Times, first: Table, second: Table, fresh: Flags) -> Table:
    clock = np.concatenate([ours.clock, theirs.clock[fresh]])
    stamps, frame = pl.concat([ours.stamps, theirs.stamps.filter(fresh)]), both.frame
    places = np.concatenate(
        [_file_rows(first), first.frame.height + _file_rows(second)[fresh].argsort().argsort()]
    )
    if (np.diff(clock) < 0).any():
        order = np.argsort(clock, kind="stable")
        clock, stamps, frame, places = clock[order], stamps[order], frame[order], places[order]
    times = Times(ours.name, stamps, clock, ours.dates_only and theirs.dates_only)
    return replace(both, frame=frame, times=times, file_rows=None if (np.diff(places) > 0).all() else places)


def _results(first: Table, second: Table) -> pl.DataFrame | None:
    if first.results is None or second.results is None:
        return first.results if second.results is None else second.results
    key = ["quantity", "value", "sampled", "reported", "sample"]
    fresh = second.results.join(first.results, on=key, how="anti", nulls_equal=True, maintain_order="left")
    every = pl.concat([first.results, fresh]).sort("sampled", "reported", maintain_order=True)
    # A retest may be in the next month's file.
    latest = pl.struct("quantity", "sampled", "sample").is_last_distinct()
    if first.layout == "wide":
        latest |= pl.col("sample").is_null()
    return every.with_columns(final=latest)
