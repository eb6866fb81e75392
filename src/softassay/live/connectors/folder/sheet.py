"""The lab results in one file, read as `predict` would read them for each sensor."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from softassay.errors import InputError
from softassay.history.matching import find_name
from softassay.history.names import names_a
from softassay.history.sheet import some
from softassay.history.table import Table
from softassay.live.wiring import Wiring
from softassay.messages import Message, say
from softassay.signals.kinds import names_in
from softassay.signals.reread import reread

MOST_RESULTS = 5000
"""Of one quantity in one file. The newest are taken."""
_STILL_EMPTY = ("reading.empty", "reading.no_rows")
_MISTYPED = ("reading.not_a_number", "reading.above_limit")
_YEAR_1971, _YEAR_2200 = 31_536_000_000_000, 7_258_118_400_000_000


class Result(NamedTuple):
    """Times are microseconds since 1970, in UTC or as the plant's clock shows them."""

    sampled: int
    sample: str | None
    value: float | None
    """None if the sheet marks it as withdrawn."""
    reported: int | None
    utc: bool

    @property
    def key(self) -> tuple[int, str | None]:
        return self.sampled, self.sample

    @property
    def latest(self) -> int:
        return max(self.sampled, self.reported or 0)


@dataclass(frozen=True)
class Quantity:
    results: list[Result]
    first: int
    """The earliest time that the sheet covers."""
    cells: set[int]
    """The times at which it has a cell for this quantity, be it blank."""


@dataclass
class LabSheet:
    quantities: dict[str, Quantity] = field(default_factory=dict)
    """By tag."""
    faults: list[Message] = field(default_factory=list)


def quantities_of(wiring: Wiring) -> dict[str, str]:
    """By tag: the targets, their parts, and the numbers that the fit took from a slower table."""
    inputs = zip(wiring.tags, wiring.sensor.layout.columns, strict=True)
    return {
        tag: each.name for tag, each in inputs if tag not in wiring.paced and not each.levels
    } | wiring.labs


def read_sheet(path: Path, wirings: Sequence[Wiring], options: Mapping[str, Any]) -> LabSheet:
    sheet, unreadable, columns = LabSheet(), [], []
    tags_by_name, read = defaultdict(set), dict[str, list[Table]]()
    for tag, name in (pair for wiring in wirings for pair in quantities_of(wiring).items()):
        tags_by_name[name].add(tag)
    for wiring in wirings:
        layout = wiring.sensor.layout
        way = repr((layout.files, layout.text_columns, [(each.name, each.unit) for each in layout.targets]))
        if way not in read:
            try:
                read[way] = reread(layout, path, options)[0]
            except InputError as fault:
                read[way] = []
                unreadable.append(fault.message)
        for table in read[way]:
            columns += names_in(table)
            for tag, name in quantities_of(wiring).items():
                formula, target = wiring.formulas.get(name), wiring.targets.get(tag)
                # The service works a derived target out from its parts.
                if not (formula and all(find_name(part, names_in(table)) for part in formula.names)):
                    _take(sheet, table, tag, name, bool(target and target.held), len(tags_by_name[name]) > 1)
    if sheet.quantities or sheet.faults:
        # One sensor's way of reading need not suit another's sheet, but a wrong unit must be told.
        sheet.faults += [fault for fault in unreadable if fault.code.startswith("signals.")]
    elif unreadable:
        sheet.faults += [fault for fault in unreadable[:1] if fault.code not in _STILL_EMPTY]
    else:
        names, targets = some([*dict.fromkeys(columns)]), some([*tags_by_name])
        sheet.faults.append(say("connections.no_results", names=names, targets=targets))
    return sheet


def _take(sheet: LabSheet, table: Table, tag: str, fitted: str, held: bool, name_is_shared: bool) -> None:
    by_tag = find_name(tag, names_in(table))
    name = by_tag or find_name(fitted, names_in(table))
    if name is None or tag in sheet.quantities:
        return
    if name_is_shared and not by_tag:
        sheet.faults.append(say("connections.whose_result", name=name))
    elif table.times is None:
        sheet.faults.append(say("connections.no_times"))
    else:
        results, clock = _results(table, name, held), table.times.clock
        first = results[-MOST_RESULTS].sampled if len(results) > MOST_RESULTS else int(clock[0])
        cells = {*clock.tolist()} if table.layout == "wide" else set()
        timely = [each for each in results if _YEAR_1971 <= each.sampled <= each.latest < _YEAR_2200]
        sheet.quantities[tag] = Quantity(timely[-MOST_RESULTS:], first, cells)
        sheet.faults += [note for note in table.notes if note.code == "reading.untimed_rows"]
        if count := _mistyped(table, name) + len(results) - len(timely):
            sheet.faults.append(say("connections.unusable_cells", name=name, count=count))


def _mistyped(table: Table, name: str) -> int:
    count = sum(table.unused.get(name, {}).get(code, 0) for code in _MISTYPED)
    if name in table.frame:
        cells = table.frame[name]
        count += cells.count() - cells.cast(pl.Float64, strict=False).count()
    return count


def _results(table: Table, name: str, held: bool) -> list[Result]:
    """In the order of sampling. Of a test and its retest, only the latter."""
    assert table.times
    if table.results is not None:
        frame = table.results.filter("final", quantity=name).drop_nulls("sampled")
    elif name in table.frame:
        ids = next((each for each in table.frame.columns if names_a(each, "sample")), None)
        frame = table.frame.select(
            value=pl.col(name).cast(pl.Float64, strict=False),
            sampled=pl.Series(table.times.clock),
            sample=pl.col(ids) if ids else None,
            reported=None,
        ).drop_nulls("value")
        frame = frame.filter(pl.col("sample").is_null() | pl.struct("sampled", "sample").is_last_distinct())
    else:
        return []
    if held:
        frame = frame.filter(pl.col("value").ne_missing(pl.col("value").shift()))
    # An id of digits was read as a number.
    sample = pl.col("sample").cast(pl.String).str.replace(r"^(\d+)\.0$", "$1").str.head(200)
    # Without ids, two results of one time are two samples.
    numbered = pl.format("#{}", pl.int_range(1, pl.len() + 1).over("sampled"))
    sample = sample.fill_null(pl.when(pl.col("sampled").is_duplicated()).then(numbered))
    utc = table.times.stamps.dtype == pl.Datetime("us", "UTC")
    rows = frame.select("sampled", sample, "value", "reported").iter_rows()
    return [Result._make((*row, utc)) for row in rows]
