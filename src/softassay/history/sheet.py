"""Named columns of cells as they were found, before anything is known about their meaning."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Literal

import numpy as np
import polars as pl

from softassay.arrays import Flags, Ints
from softassay.errors import InputError
from softassay.history.names import distinct
from softassay.messages import Message, say

Mark = Literal[".", ","]


@dataclass(frozen=True)
class Column:
    name: str
    """Empty if the header gave none."""
    values: pl.Series
    """Trimmed String, Float64 or Datetime."""
    unit: str = ""
    word_rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    words: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    """Text found among Float64 values, at the ascending `word_rows`. A few status words thus do not make
    half a million numbers take the room and time of text."""

    def text(self) -> pl.Series:
        if self.values.dtype != pl.Float64:
            return self.values.cast(pl.String)
        text = number_text(self.values)
        return text.scatter(self.word_rows, self.words) if len(self.words) else text

    def written(self) -> pl.Series:
        """The cells that are held as text, without blanks."""
        return self.values.drop_nulls() if self.values.dtype == pl.String else self.words

    def matching(self, pattern: str) -> Flags:
        """Which rows hold text that matches."""
        if self.values.dtype == pl.String:
            return self.values.str.contains(pattern).fill_null(False).to_numpy()
        found = np.zeros(len(self.values), bool)
        if len(self.words):
            found[self.word_rows] = self.words.str.contains(pattern).to_numpy()
        return found

    def filled(self) -> Flags:
        filled = self.values.is_not_null().to_numpy(writable=True)
        filled[self.word_rows] = True
        return filled

    def count(self) -> int:
        return self.values.count() + len(self.words)

    def take(self, rows: Ints) -> "Column":
        if not len(self.words):
            return replace(self, values=take(self.values, rows))
        places = np.searchsorted(self.word_rows, rows).clip(max=len(self.word_rows) - 1)
        kept = np.flatnonzero(self.word_rows[places] == rows)
        return replace(self, values=take(self.values, rows), word_rows=kept, words=self.words[places[kept]])


@dataclass
class Sheet:
    """It is changed in place, one column at a time, so that a large table is never held twice."""

    source: str
    columns: list[Column]
    lines: Ints
    """The line of the file, or row of the sheet or frame, that each row came from, counted from 1."""
    notes: list[Message] = field(default_factory=list)
    day: date | None = None
    """The date in the title, as on a daily report whose rows give only the time of day."""
    decimal: Mark | None = None
    """The decimal mark, if the reader had to find it out."""
    semicolons: bool = False
    blank_lines: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The empty lines below the header, which were dropped."""
    share_read: float = 1.0
    """Of its file, by the end of it."""
    is_cut_cleanly: bool = True
    """If it is a piece of a file, it has the rows that it would have as a part of the whole."""
    unread: tuple[str, ...] = ()
    """Further columns of numbers, which were not asked for."""

    def names(self) -> list[str]:
        return distinct(column.name or f"column {i + 1}" for i, column in enumerate(self.columns))

    def take(self, rows: Ints) -> None:
        self.lines = self.lines[rows]
        for i, column in enumerate(self.columns):
            self.columns[i] = column.take(rows)

    def drop(self, unwanted: Flags, note: str) -> None:
        if unwanted.any():
            self.notes.append(say(note, count=int(unwanted.sum()), lines=some(self.lines[unwanted])))
            self.take(np.flatnonzero(~unwanted))

    def fault(self, code: str, column: Column, row: int, **params: Any) -> InputError:
        """An error about one cell."""
        value, line = column.take(np.array([row])).text()[0], int(self.lines[row])
        name = column.name or "(no name)"
        return InputError(code, source=self.source, column=name, line=line, value=value, **params)


def take(values: pl.Series, rows: Ints) -> pl.Series:
    """Gather rows; a run of consecutive ones costs no copy."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1 and (np.diff(rows) == 1).all():
        return values.slice(int(rows[0]), len(rows))
    return values.gather(rows)


def trimmed(text: pl.Series) -> pl.Series:
    return text.str.strip_chars().replace("", None)


def number_text(numbers: pl.Series) -> pl.Series:
    return numbers.cast(pl.String).str.strip_suffix(".0")


def true_rows(flags: pl.Series) -> Ints:
    return flags.arg_true().to_numpy().astype(np.int64)


def some(items: Any, limit: int = 8) -> list[Any]:
    """The first few of a list or an array, for a message."""
    first = items[:limit]
    return (first.tolist() if isinstance(first, np.ndarray) else list(first)) + ["…"] * (len(items) > limit)
