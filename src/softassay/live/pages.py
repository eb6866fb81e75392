"""The history of rows and estimates. It is stored in pages of packed arrays, not a record for each value."""

import math
import sqlite3
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field, replace

from pydantic import TypeAdapter

from softassay.live.hub import Issued
from softassay.messages import Message
from softassay.results import Status
from softassay.signals.block import NEVER

FULL = 256
FOREVER = -NEVER
Remark = tuple[Status, tuple[Message, ...], str | None]
"""A status, its reasons and a grade. Few of them recur on many rows."""


@dataclass
class Header:
    targets: tuple[str, ...]
    inputs: tuple[str, ...]
    categories: tuple[str, ...]
    """The inputs that are stored as indexes into `words`."""
    words: dict[str, int] = field(default_factory=dict)
    remarks: list[Remark] = field(default_factory=list)


_HEADERS = TypeAdapter(Header)


@dataclass
class Page:
    sensor: str
    version: int
    header: Header
    times: "array[int]" = field(default_factory=lambda: array("q"))
    remarks: "array[int]" = field(default_factory=lambda: array("i"))
    estimates: "array[float]" = field(default_factory=lambda: array("d"))
    """For each row: estimate, low and high of each target, and then the grade's probability."""
    inputs: "array[float]" = field(default_factory=lambda: array("d"))

    @property
    def width(self) -> int:
        return 3 * len(self.header.targets) + 1

    def add(self, issued: Issued, inputs: Sequence[float | str]) -> None:
        header, remark = self.header, (issued.status, issued.reasons, issued.grade)
        if remark not in header.remarks:
            header.remarks.append(remark)
        self.times.append(issued.time or 0)
        self.remarks.append(header.remarks.index(remark))
        for name in header.targets:
            self.estimates.extend(issued.values[name])
        self.estimates.append(math.nan if issued.grade_probability is None else issued.grade_probability)
        words = header.words
        self.inputs.extend([words.setdefault(v, len(words)) if isinstance(v, str) else v for v in inputs])

    def issued(self, row: int) -> Issued:
        numbers = self.estimates[row * self.width : (row + 1) * self.width]
        triples = zip(numbers[0::3], numbers[1::3], numbers[2::3], strict=False)
        status, reasons, grade = self.header.remarks[self.remarks[row]]
        values = dict(zip(self.header.targets, triples, strict=True))
        return Issued(self.sensor, self.times[row], values, status, reasons, grade, numbers[-1])

    def span(self, start: int, end: int) -> range:
        return range(bisect_left(self.times, start), bisect_right(self.times, end))

    def cut(self, time: int) -> None:
        """Drop the rows after this time."""
        rows = bisect_right(self.times, time)
        del self.times[rows:], self.remarks[rows:]
        del self.estimates[rows * self.width :], self.inputs[rows * len(self.header.inputs) :]

    def snapshot(self) -> "Page":
        """A copy that other threads may read while this one grows."""
        header = replace(self.header, words=dict(self.header.words), remarks=list(self.header.remarks))
        arrays = map(copy, (self.times, self.remarks, self.estimates, self.inputs))
        return Page(self.sensor, self.version, header, *arrays)  # type: ignore[arg-type]

    def save(self, db: sqlite3.Connection, live: bool, now: int) -> None:
        """A page that is still growing replaces its earlier self."""
        if self.times:
            place = self.sensor, self.version, live, self.times[0], self.times[-1], now
            arrays = (each.tobytes() for each in (self.times, self.remarks, self.estimates, self.inputs))
            entry = (*place, _HEADERS.dump_json(self.header), *arrays)
            db.execute("INSERT OR REPLACE INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", entry)


@dataclass(frozen=True)
class Record:
    """What was issued under a sensor's name, or with `version` what that version made in any role."""

    db: sqlite3.Connection
    sensor: str
    open_page: Page | None
    version: int | None = None

    def pages(
        self, start: int = NEVER, end: int = FOREVER, backwards: bool = False, inputs: bool = False
    ) -> Iterator[Page]:
        """Those that may have rows from `start` to `end`."""
        newest = [page for page in [self.open_page] if page and page.times and page.times[0] <= end]
        if backwards:
            yield from newest
        which = "sensor = :sensor AND live" if self.version is None else "version = :version"
        query = f"""
            SELECT version, header, times, remarks, estimates, {"inputs" if inputs else "x''"} FROM pages
            WHERE {which} AND first <= :end AND first >= coalesce(
                (SELECT max(first) FROM pages WHERE {which} AND first <= :start), :start)
            ORDER BY first {"DESC" if backwards else ""}"""
        end = newest[0].times[0] - 1 if newest else end
        names = {"sensor": self.sensor, "version": self.version, "start": start, "end": end}
        for version, header, times, remarks, estimates, values in self.db.execute(query, names):
            numbers = array("q", times), array("i", remarks), array("d", estimates), array("d", values)
            yield Page(self.sensor, version, _HEADERS.validate_json(header), *numbers)
        if not backwards:
            yield from newest

    def rows(
        self, start: int = NEVER, end: int = FOREVER, backwards: bool = False
    ) -> Iterator[tuple[Page, int]]:
        for page in self.pages(start, end, backwards):
            span = page.span(start, end)
            yield from ((page, row) for row in (reversed(span) if backwards else span))


def cut_history(db: sqlite3.Connection, sensor: str, time: int) -> None:
    """Delete what any version of a sensor has stored for later times."""
    db.execute("DELETE FROM pages WHERE sensor = ? AND first > ?", (sensor, time))
    query = "SELECT version, live, stored FROM pages WHERE sensor = ? AND last > ?"
    for version, live, stored in db.execute(query, (sensor, time)).fetchall():
        (page,) = Record(db, sensor, None, version).pages(time, time, inputs=True)
        page.cut(time)
        page.save(db, live, min(stored, time))
