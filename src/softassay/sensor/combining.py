"""From signals to each member's estimate and each mode's, under the weights in force for its row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.compiled import compiled
from softassay.models.bias import BiasHead
from softassay.models.kalman import Head
from softassay.sensor.blend import Blend
from softassay.sensor.difficulty import Difficulty, signs
from softassay.sensor.interval import Interval
from softassay.sensor.members import Member

ESTIMATE, DIFFICULTY, HALF_WIDTH = range(3)
_SETTINGS = 7


@dataclass(frozen=True)
class Mode:
    """One way of estimating: from the inputs alone, or with lab results as well."""

    blend: Blend
    difficulty: Difficulty
    interval: Interval


@dataclass(frozen=True)
class Learned:
    """All that changes in service."""

    heads: tuple[Head | BiasHead | None, ...]
    modes: tuple[Mode, ...]
    """Without the lab, and then with it if results arrive."""


@dataclass(frozen=True)
class Wiring:
    """What estimates need of `Learned` fits in one line of numbers: a 1, each head's weights, and for each
    mode a weight for every member and the interval's two widths. This says where each part stands."""

    terms: Ints
    """(member, signal, place of its weight), by member."""
    heads: tuple[slice, ...]
    difficulties: Floats
    """For each mode: its settings, and how much each member's dissent counts."""

    @classmethod
    def of(cls, members: Sequence[Member], modes: Sequence[Mode]) -> Self:
        terms, heads, place = [], [], 1
        for index, member in enumerate(members):
            heads.append(slice(place, place := place + len(member.adaptive)))
            places = [0] * len(member.fixed) + list(range(heads[-1].start, place))
            terms += [(index, *term) for term in zip([*member.fixed, *member.adaptive], places, strict=True)]
        difficulties = np.zeros((len(modes), _SETTINGS + len(members)))
        for line, mode in zip(difficulties, modes, strict=True):
            own = mode.difficulty
            line[:_SETTINGS] = own.usual_dissent, own.centre, own.spread, *own.weights
            line[_SETTINGS + mode.blend.members] = own.heed
        return cls(np.array(terms, np.int64).reshape(-1, 3), tuple(heads), difficulties)

    def mode_at(self, index: int) -> int:
        return self.heads[-1].stop + index * (len(self.heads) + 2)

    def widths_of(self, index: int) -> slice:
        return slice(self.mode_at(index + 1) - 2, self.mode_at(index + 1))

    def line(self, learned: Learned) -> Floats:
        line = np.zeros(self.mode_at(len(learned.modes)))
        line[0] = 1
        for head, places in zip(learned.heads, self.heads, strict=True):
            line[places] = head.weights if head else 0
        for index, mode in enumerate(learned.modes):
            line[self.mode_at(index) + mode.blend.members] = mode.blend.weights
            line[self.widths_of(index)] = mode.interval.widths
        return line

    def combine(self, signals: Floats, lines: Floats, in_force: Ints) -> tuple[Floats, Floats]:
        """Return rows by members, and rows by modes by (`ESTIMATE`, `DIFFICULTY`, `HALF_WIDTH`)."""
        members = np.zeros((len(signals), len(self.heads)))
        modes = np.empty((len(signals), len(self.difficulties), 3))
        _combine(signals, lines, in_force, self.terms, self.difficulties, members, modes)
        return members, modes


@compiled
def _combine(
    signals: Floats,
    lines: Floats,
    in_force: Ints,
    terms: Ints,
    difficulties: Floats,
    members: Floats,
    modes: Floats,
) -> None:
    count = members.shape[1]
    for row in range(len(signals)):
        line, total = in_force[row], 0.0
        for term in range(len(terms)):
            total += lines[line, terms[term, 2]] * signals[row, terms[term, 1]]
            if term + 1 == len(terms) or terms[term + 1, 0] != terms[term, 0]:
                members[row, terms[term, 0]], total = total, 0.0
        for mode in range(len(difficulties)):
            at, own = lines.shape[1] - (len(difficulties) - mode) * (count + 2), difficulties[mode]
            estimate = dissent = 0.0
            for member in range(count):
                estimate += lines[line, at + member] * members[row, member]
            for member in range(count):
                dissent += own[_SETTINGS + member] * (members[row, member] - estimate) ** 2
            disputed, high, low = signs(np.sqrt(dissent), estimate, own[0], own[1], own[2])
            difficulty = own[3] + own[4] * disputed + own[5] * high + own[6] * low
            modes[row, mode, ESTIMATE], modes[row, mode, DIFFICULTY] = estimate, difficulty
            modes[row, mode, HALF_WIDTH] = difficulty * lines[line, at + count + 1]
