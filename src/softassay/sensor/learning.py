"""Learning in service. What is learned follows from the lab book, and is learned again when that changes."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Flags, Floats, Ints, require
from softassay.sensor.combining import DIFFICULTY, ESTIMATE, Learned, Mode, Wiring
from softassay.sensor.members import Member
from softassay.signals.block import Records
from softassay.signals.lab_book import LabBook

TRUSTED = 0.5
"""Members that need the lab only learn from rows whose last lab result is trusted this much."""


@dataclass(frozen=True)
class Checkpoint:
    lessons: int
    """How many there had been since the start."""
    learned: Learned | None
    """None is what the fit learned."""


@dataclass(frozen=True)
class Course(Records):
    """The lessons from a checkpoint on, in the target's standard units."""

    signals: Floats
    value: Floats
    """NaN for one that is to teach nothing."""
    trusted: Flags
    known: Ints
    """How many of the book's lessons each one's own row knew."""


@dataclass(frozen=True)
class Learning:
    checkpoints: tuple[Checkpoint, ...]
    """From one that no correction can reach, to the present."""
    lines: Floats
    """What was in force before the book's first lesson, and after each."""
    forgotten: int = 0

    def __post_init__(self) -> None:
        require(self.checkpoints and self.lines.ndim == 2, "learning")
        require(len(self.lines) == self.checkpoints[-1].lessons - self.forgotten + 1, "learning")

    def back_to(self, unchanged: int, book: LabBook) -> "Learning":
        """At the last checkpoint that these lessons lead to."""
        kept = tuple(each for each in self.checkpoints if each.lessons <= unchanged)
        lines = self.lines[book.forgotten - self.forgotten : kept[-1].lessons - self.forgotten + 1]
        return Learning(kept, lines, book.forgotten)

    def after(
        self, course: Course, book: LabBook, fitted: Learned, members: tuple[Member, ...], wiring: Wiring
    ) -> "Learning":
        if not len(course):
            return self
        last, lines = self.checkpoints[-1], np.vstack([self.lines, np.tile(self.lines[-1], (len(course), 1))])
        learned = _learn(last.learned or fitted, course, members, wiring, lines)
        kept = [*self.checkpoints, Checkpoint(last.lessons + len(course), learned)]
        while kept[1:] and kept[1].lessons <= book.forgotten + book.final:
            del kept[0]
        # The second takes over from the first in time. Most corrections are of the latest results.
        return Learning((*kept[:2], *kept[2:][-2:]), lines, self.forgotten)


def _learn(
    start: Learned, course: Course, members: tuple[Member, ...], wiring: Wiring, lines: Floats
) -> Learned:
    """Fill in the last lines. Each part learns from what the parts before it had said for that row."""
    signals, new = course.signals, lines[-len(course) :]
    values = course.value, np.where(course.trusted, course.value, np.nan)
    heads = []
    for member, head, places in zip(members, start.heads, wiring.heads, strict=True):
        if head:
            rest = values[member.reads_lab] - member.fixed_part(signals)
            head, new[:, places] = head.learn(signals.take(member.adaptive, axis=1), rest)
        heads.append(head)

    said, blends = wiring.combine(signals, lines, course.known)[0], []
    for index, mode in enumerate(start.modes):
        blend, new[:, wiring.mode_at(index) + mode.blend.members] = mode.blend.learn(
            values[index][:, None] - said
        )
        blends.append(blend)

    said, modes = wiring.combine(signals, lines, course.known)[1], []
    for index, (mode, blend) in enumerate(zip(start.modes, blends, strict=True)):
        misses = (values[index] - said[:, index, ESTIMATE]) / said[:, index, DIFFICULTY]
        widths = lines[:, wiring.widths_of(index)].copy()
        modes.append(Mode(blend, mode.difficulty, mode.interval.learn(widths, misses, course.known)))
        lines[:, wiring.widths_of(index)] = widths
    return Learned(tuple(heads), tuple(modes))
