"""The lab results now known, in the order and at the times that a faultless lab would have given them.

A result that comes late, out of order, corrected or withdrawn rewrites the book. So what a sensor learns from
the book depends on which results it knows, and not on how they reached it.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from softassay.arrays import Flags, Floats, Ints, require
from softassay.signals.block import NEVER, Records
from softassay.signals.lab_log import BORNE_OUT, HELD, LabInputs, LabLog


@dataclass(frozen=True)
class Entries(Records):
    """Results that have arrived. A sample is known by its first two fields."""

    sampled: Ints
    sample: Ints
    reported: Ints
    value: Floats
    """NaN if it is withdrawn."""
    confirmed: Flags
    key: Ints
    """By which a sensor tells whether it was fitted on this one."""
    row: Ints
    due: Ints
    """The numbers of its own row, and of the first that should have had it. A withdrawal is never due."""
    position: Ints
    windows: Floats
    blind: Flags

    def merged(self) -> "Entries":
        """In the order of sampling: each sample's latest version, due when its first was."""
        ranked = self[np.lexsort((self.reported, self.sample, self.sampled))]
        first = np.ones(len(self), np.bool_)
        first[1:] = (np.diff(ranked.sampled) != 0) | (np.diff(ranked.sample) != 0)
        if first.all():
            return ranked
        return replace(ranked[np.roll(first, -1)], due=np.minimum.reduceat(ranked.due, np.flatnonzero(first)))


@dataclass(frozen=True)
class Lessons(LabLog):
    """The log, with all that is needed to learn from it again."""

    row: Ints
    key: Ints
    all_windows: Floats
    blind: Flags


@dataclass(frozen=True)
class LabBook:
    entries: Entries
    """Those that may yet change."""
    held: Flags
    """Which of them wait for confirmation."""
    gate: Floats
    """Its memory before the first of them."""
    lessons: Lessons
    final: int
    """How many lessons at the front can no longer change."""
    forgotten: int
    """How many there were before those."""
    doubts: Ints
    """The numbers of the rows at which the latest result starts and stops being one that is held, in turn."""

    def __post_init__(self) -> None:
        require(self.gate.shape == (3,) and 0 <= self.final <= len(self.lessons), "lab results")
        require(len({len(each) for each in vars(self.lessons).values()}) == 1, "lab results")

    @classmethod
    def empty(cls, windows: int, followed: int) -> Self:
        whole, real, flags = np.empty(0, np.int64), np.empty(0), np.empty(0, np.bool_)
        inputs = np.empty((0, windows))
        entries = Entries(whole, whole, whole, real, flags, whole, whole, whole, whole, inputs, flags)
        lessons = Lessons(whole, whole, real, np.empty((0, followed)), whole, whole, inputs, flags)
        return cls(entries, flags, np.array([np.nan, np.nan, 0]), lessons, 0, 0, whole)

    def in_order(self, sampled: Ints, sample: Ints) -> Flags:
        """Which of these, coming one after another, would simply be added at the end."""
        pairs = np.append(self.entries.sample[-1:], sample), np.append(self.entries.sampled[-1:], sampled)
        order = np.lexsort(pairs)
        rank = np.empty(len(order), np.int64)
        rank[order] = np.cumsum(np.append(True, np.diff(np.array(pairs)[:, order]).any(axis=0)))
        return (rank > np.maximum.accumulate(np.append(0, rank))[:-1])[len(rank) - len(sample) :]

    def with_entries(self, new: Entries, lab: LabInputs, oldest: int, pinned: int) -> tuple["LabBook", int]:
        """Return the new book, and how many lessons since the start are as they were.

        No result can come any more for a row before `oldest`. Lessons from the `pinned`th on are kept.
        """
        entries = (self.entries + new).merged()
        standing = np.flatnonzero(~np.isnan(entries.value))
        value, confirmed = entries.value[standing], entries.confirmed[standing]
        verdicts = lab.judge(value, confirmed, self.gate.copy())
        # No result is due after a later sample's.
        due = np.minimum.accumulate(entries.due[standing][::-1])[::-1]
        arrival = np.where(verdicts == BORNE_OUT, np.roll(due, -1), due)
        taught = entries[standing[verdicts != HELD]]
        lessons = self.lessons[: self.final] + Lessons(
            arrival[verdicts != HELD],
            taught.position,
            taught.value,
            taught.windows.take(lab.followed, axis=1),
            taught.row,
            taught.key,
            taught.windows,
            taught.blind,
        )
        doubted = np.flatnonzero((verdicts == HELD) | (verdicts == BORNE_OUT))
        doubts = np.column_stack([due[doubted], np.append(due, -NEVER)[doubted + 1]]).ravel()
        held = np.zeros(len(entries), np.bool_)
        held[standing] = verdicts == HELD

        # A verdict stands once the next result, which may bear it out, can no longer change either.
        settled, gate = max(int(np.searchsorted(due, oldest)) - 1, 0), self.gate.copy()
        lab.judge(value[:settled], confirmed[:settled], gate)
        final = self.final + int((verdicts[:settled] != HELD).sum())
        still_open = entries.row >= oldest
        still_open[standing] = np.arange(len(standing)) >= settled

        # A row that may be learned again needs the results that it knew.
        again = np.append(lessons.row[max(pinned - self.forgotten, 0) :], entries.row[still_open]).min(
            initial=oldest
        )
        cut = min(max(int(np.searchsorted(lessons.arrival, again, side="right")) - lab.depth, 0), final)
        book = LabBook(
            entries[still_open],
            held[still_open],
            gate,
            lessons[cut:],
            final - cut,
            self.forgotten + cut,
            doubts,
        )
        return book, self.forgotten + _shared(self.lessons, lessons)


def _shared(old: Lessons, new: Lessons) -> int:
    count = min(len(old), len(new))
    same = [getattr(old, name)[:count] == getattr(new, name)[:count] for name in ("arrival", "row", "value")]
    return int(np.argmin(np.append(np.all(same, axis=0), False)))
