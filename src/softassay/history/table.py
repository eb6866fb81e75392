"""What reading a file, a query or a frame gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from softassay.arrays import Ints
from softassay.messages import Message


@dataclass(frozen=True)
class Times:
    """When each row of a table was measured."""

    name: str
    """The header of the time column, or "time" if it had none."""
    stamps: pl.Series
    """Datetime in microseconds, for showing: UTC if the file had offsets or a zone was given, else naive."""
    clock: Ints
    """Microseconds since 1970, never decreasing. It equals `stamps` except in the hour that a naive
    local clock repeats in autumn, whose second pass is placed just before that hour ends."""
    dates_only: bool = False
    """The file gave days without a time of day."""


@dataclass(frozen=True)
class Shifts:
    """A column that names the shift of each date."""

    column: str
    names: tuple[str, ...]
    length: int = 0
    """Of the longest, if their starts were stated: the rows then stand at those. Otherwise 0."""


@dataclass(frozen=True)
class Table:
    source: str
    """A name for messages: the file's name without its folder, and the sheet if there are several."""
    frame: pl.DataFrame
    """Float64 for numbers, String for categories, Datetime for times other than `times`. Unusable cells
    are null, never NaN or infinite. Names are trimmed and distinct. Rows are in time order."""
    times: Times | None = None
    file_rows: Ints | None = None
    """Where each row stood among the rows read, counted from 0, if sorting by time moved any."""
    layout: Literal["wide", "long", "paired"] = "wide"
    units: dict[str, str] = field(default_factory=dict)
    results: pl.DataFrame | None = None
    """For a lab file that tells when results were reported: every result, superseded ones too, as
    `quantity`, `value`, `sampled` and `reported` (both on the scale of `Times.clock`), `final`,
    and the `sample` id if there is one. A null value is a withdrawal; `reported` is null if left blank."""
    unused: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each column, the number of cells that became null, by the message code of the reason."""
    notes: tuple[Message, ...] = ()
    """What else was dropped or decided: title rows, footers, empty columns, the encoding."""
    empty_columns: tuple[str, ...] = ()
    """Named columns without one usable cell. They are not in `frame`: dead tags rather than absent ones."""
    unread: dict[str, Message] = field(default_factory=dict)
    """Why some of those were not read at all."""
    untimed_rows: tuple[int, ...] = ()
    """Rows of a wide table that had values but no readable time, and are in neither `frame` nor `file_rows`:
    where each would stand, counted from 0, if they were put back among the rows in file order.
    In a table without times, these are the empty rows among the data."""
    shifts: Shifts | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    """How dates such as 04/03/2026 were read, if there were any: a later, shorter file may not show it."""

    def renamed(self, new: Mapping[str, str]) -> "Table":
        if not new:
            return self
        return replace(
            self,
            frame=self.frame.rename(dict(new), strict=False),
            units={new.get(name, name): unit for name, unit in self.units.items()},
            unused={new.get(name, name): counts for name, counts in self.unused.items()},
            empty_columns=tuple(new.get(name, name) for name in self.empty_columns),
            results=None
            if self.results is None
            else self.results.with_columns(pl.col("quantity").replace(new)),
        )
