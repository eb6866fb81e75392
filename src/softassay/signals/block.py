"""The events that a sensor runs on: rows of readings, and lab results with their two times."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from softassay.arrays import Flags, Floats, Ints

NEVER = -(2**62)
"""A clock earlier than any, from which it is still safe to subtract."""


@dataclass(frozen=True)
class Records:
    """Arrays of one length, with an entry in each for every record."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*[array[index] for array in vars(self).values()])

    def __add__(self, later: Self) -> Self:
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))


@dataclass(frozen=True)
class Assays(Records):
    """In the order of sampling. Times are on the clock of the rows."""

    target: Ints
    value: Floats
    """NaN withdraws an earlier one."""
    sampled: Ints
    reported: Ints
    final: Flags
    """No retest replaced it. That is hindsight: only training and scoring may look at it."""
    sample: Ints
    """Tells apart samples that were taken at one time. A later assay of a sample replaces the earlier."""
    confirmed: Flags
    """Someone has vouched for it, so it is believed however far it jumps."""

    @classmethod
    def none(cls) -> Self:
        whole, flags = np.empty(0, np.int64), np.empty(0, np.bool_)
        return cls(whole, np.empty(0), whole, whole, flags, whole, flags)


@dataclass(frozen=True)
class Readings(Records):
    """Values of slow tables that become known only after the last row so far."""

    column: Ints
    known: Ints
    value: Floats

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


@dataclass(frozen=True)
class Block:
    clock: Ints
    """Strictly increasing: microseconds since 1970, or row numbers where there are no times."""
    values: Floats
    """The layout's columns by rows. NaN is no reading, and a category is its index among the levels."""
    assays: Assays

    def pieces(self, rows: int, also_at: int = 0) -> Iterator["Block"]:
        """Cut into blocks of at most `rows`, each with the assays that were sampled during it."""
        edges = sorted({*range(0, len(self.clock), rows), also_at, len(self.clock)})
        cuts = [0, *np.searchsorted(self.assays.sampled, self.clock[edges[1:-1]]), len(self.assays)]
        for piece, (first, end) in enumerate(pairwise(edges)):
            assays = self.assays[cuts[piece] : cuts[piece + 1]]
            yield Block(self.clock[first:end], self.values[:, first:end].copy(), assays)


@dataclass(frozen=True)
class Rows:
    """A block after cleaning."""

    clock: Ints
    columns: dict[str, Floats]
    """Read and derived columns by name. Slow tags are held; what is still NaN is missing."""
    down: Flags
    """The plant is down, or the period is excluded."""
    fresh: Flags
    """The row follows a gap, so no window reaches back past it."""

    def __getitem__(self, part: slice) -> "Rows":
        columns = {name: values[part] for name, values in self.columns.items()}
        return Rows(self.clock[part], columns, self.down[part], self.fresh[part])


def sample_number(name: str | None) -> int:
    """For `Assays.sample`, from the lab's own id."""
    return zlib.crc32(name.encode(errors="replace")) if name else 0
