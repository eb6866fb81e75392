"""The settings that may be advised: within their limits, on their steps, and supported by the data."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np

from softassay.advice.request import Move
from softassay.advice.results import Lever
from softassay.advice.territory import Territory
from softassay.arrays import Flags, Floats
from softassay.errors import InputError

_RESOLUTION = 2000
"""Without a step, a setting is rounded so that its usual range has at least this many values."""
_MOST_NEIGHBOURS = 1500
_HAIR = 0.003


@dataclass(frozen=True)
class Dial:
    """The values that one input may take."""

    name: str
    low: float
    high: float
    step: float
    stepped: bool
    """The step was stated, or is the plant's habit. Otherwise it only drops meaningless digits."""
    spread: float
    """The size of move that counts as 1."""

    @classmethod
    def of(cls, lever: Lever, move: Move, usual_step: float | None) -> "Dial":
        assert lever.low is not None and lever.high is not None
        low, high, span = max(move.ends[0], lever.low), min(move.ends[1], lever.high), lever.high - lever.low
        step, origin = (move.step, move.low or 0) if move.step else (usual_step, lever.low)
        if step and low <= high:
            low = max(_on_step(low, origin, step, math.ceil), low)
            high = min(_on_step(high, origin, step, math.floor), high)
        if low > high:
            raise InputError(
                "advice.beyond_data", name=lever.name, low=f"{lever.low:.6g}", high=f"{lever.high:.6g}"
            )
        fine = 10.0 ** math.floor(math.log10(span / _RESOLUTION))
        return cls(lever.name, low, high, step or fine, bool(step), span / 4)

    def snapped(self, value: float, finer: int = 1) -> float:
        """An input without a step may be rounded `finer`."""
        origin, step = (self.low, self.step) if self.stepped else (0, float(f"{self.step / finer:.0e}"))
        low, high = _on_step(self.low, origin, step, math.ceil), _on_step(self.high, origin, step, math.floor)
        nearest = min(max(_on_step(value, origin, step, round), low), high)
        # The limits may be less than a step apart.
        return min(max(nearest, self.low), self.high)


@dataclass(frozen=True)
class Space:
    dials: Sequence[Dial]
    territories: Sequence[Territory]
    start: Floats
    """The present settings, or the usual ones where they are blank."""
    may_stay: Flags
    """Which of them may stay as they are."""
    prices: Floats

    @cached_property
    def ends(self) -> Floats:
        return np.array([(dial.low, dial.high) for dial in self.dials]).T

    @cached_property
    def spreads(self) -> Floats:
        return np.array([dial.spread for dial in self.dials])

    @cached_property
    def steps(self) -> Floats:
        return np.array([dial.step for dial in self.dials])

    @cached_property
    def stepped(self) -> Flags:
        return np.array([dial.stepped for dial in self.dials])

    def excess(self, points: Floats) -> Floats:
        return np.hstack([territory.excess(points) for territory in self.territories])

    def moved(self, points: Floats) -> Floats:
        return (((points - self.start) / self.spreads) ** 2).sum(axis=-1)

    def effort(self, points: Floats) -> Floats:
        """The cost, with the size of the move to settle ties; or without prices, that size alone."""
        if not self.prices.any():
            return self.moved(points)
        dearest = np.abs(self.prices * self.spreads).max()
        return (points - self.start) @ self.prices / dearest + 1e-4 * self.moved(points)

    def scattered(self, count: int, around: Floats | None = None) -> Floats:
        """Points to ask the sensor about: over all that is allowed, or near one point."""
        low, high = self.ends
        if around is not None:
            low, high = (
                np.maximum(low, around - (high - low) / 6),
                np.minimum(high, around + (high - low) / 6),
            )
        # A Latin hypercube that takes in both ends, since the best settings often lie at one.
        shares = np.random.default_rng(0).permuted(np.tile(np.linspace(0, 1, count), (len(low), 1)), axis=1)
        return self.territories[0].drawn_in(low + shares.T * (high - low)).clip(*self.ends)

    def on_steps(self, points: Floats) -> Floats:
        low, steps = self.ends[0], self.steps
        return np.where(self.stepped, low + np.rint((points - low) / steps) * steps, points).clip(*self.ends)

    def neighbours(self, point: Floats) -> Floats:
        """The whole steps around a point, nearest first. Inputs without a step keep their value."""
        steps, count = self.steps[self.stepped], int(self.stepped.sum())
        width = min(int(_MOST_NEIGHBOURS ** (1 / count)), 12)
        offsets = (
            np.array(list(itertools.product(np.arange(width) - (width - 1) / 2, repeat=count)))
            if width > 1
            else np.random.default_rng(0).uniform(-0.6, 0.6, (_MOST_NEIGHBOURS, count))
        )
        points = np.tile(point, (len(offsets), 1))
        points[:, self.stepped] += offsets * steps
        points = np.unique(self.on_steps(np.vstack([point, points])), axis=0)
        return points[np.argsort((((points - point) / self.spreads) ** 2).sum(axis=1), kind="stable")]

    def rounded(self, point: Floats) -> Floats | None:
        """The neatest form of these settings that is supported, if any is.

        An input without a step that is all but at an end, or where it was, is put exactly there.
        """

        def snapped(values: Floats, finer: int = 1) -> Floats:
            return np.array(
                [dial.snapped(each, finer) for dial, each in zip(self.dials, values, strict=True)]
            )

        neat = snapped(point)
        kept = np.where(self.may_stay & (self.start == self.start.clip(*self.ends)), self.start, np.inf)
        for mark in (*map(snapped, self.ends), kept):
            neat = np.where((np.abs(point - mark) < _HAIR * self.spreads) & ~self.stepped, mark, neat)
        forms = np.array([neat, snapped(point), snapped(point, finer=100)])
        return next(iter(forms[self.excess(forms).max(axis=1) <= 0]), None)


def _on_step(value: float, origin: float, step: float, whole: Callable[[Decimal], int]) -> float:
    """In decimal, so that three steps of 0.1 are 0.3."""
    own, first, stride = (Decimal(repr(float(each))) for each in (value, origin, step))
    # A step that was worked out, not typed, may be a little out in its last digits.
    steps = Decimal(f"{(own - first) / stride:.9f}")
    return float(first + whole(steps) * stride)
