"""What given settings would bring, and how sure that is."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from softassay.advice.inputs import effects, lever, outcomes, regions_for
from softassay.advice.request import typed_number
from softassay.advice.response import Response
from softassay.advice.results import Band, Expected, Prospect
from softassay.advice.situation import Situation
from softassay.advice.territory import Territory, strangeness
from softassay.advice.timing import spell_when, steps_ahead
from softassay.errors import InputError
from softassay.history.matching import resolve
from softassay.messages import Message, say
from softassay.results import Status
from softassay.sensor.estimates import WIDTH, Estimates

_UNUSUAL, _FOREIGN = 1.15, 2.0
"""Conditions this many times as far out as any on record."""
_EDGE = 0.05
_ERRORS_PART = 3.0
"""Over a move of this many standard deviations, the sensor's errors are taken to be half independent."""


@dataclass(frozen=True)
class Footing:
    """How well the training data covers the conditions that stay as they are."""

    territories: list[Territory]
    strangeness: float
    strange: list[str]

    @classmethod
    def of(
        cls, situation: Situation, names: Sequence[str], targets: Sequence[int], fixed: Mapping[str, float]
    ) -> "Footing":
        sensor, free = situation.sensor, {*names, *outcomes(situation.sensor)}
        readings = {**situation.readings, **fixed}
        conditions = {
            name: value for name, value in readings.items() if value is not None and name not in free
        }
        telling = {name: value for name, value in conditions.items() if effects(sensor, name, targets)}
        regions = regions_for(sensor, targets)
        territories = [Territory(region, names, conditions) for region in regions if names]
        return cls(territories, *max(strangeness(region, telling) for region in regions))

    @property
    def foreign(self) -> bool:
        return self.strangeness > _FOREIGN


def what_if(
    situation: Situation, settings: Mapping[str, Any], horizon: int | timedelta | None = None
) -> Prospect:
    """The estimates with some inputs set. Unlike advice, it answers outside the data too, and says so."""
    sensor, targets = situation.sensor, range(len(situation.sensor.targets))
    if not sensor.targets:
        raise InputError("advice.only_grades")
    numbers = [name for name in sensor.inputs if name not in sensor.layout.levels]
    given = {
        resolve(name, numbers, str(say("advice.inputs"))): typed_number(value)
        for name, value in settings.items()
    }
    chosen = {name: value for name, value in given.items() if value is not None}
    response = Response(situation, steps_ahead(situation, list(chosen), targets, horizon))
    changed = {name: value for name, value in chosen.items() if value != situation.readings[name]}
    unmoved = response.of({}, targets)
    found = prospect(response, Footing.of(situation, list(changed), targets, {}), changed, {}, unmoved)
    refusals = tuple(why for name in changed if (why := lever(sensor, name, targets, changed).refusal))
    supported = found.supported and not refusals
    return Prospect(chosen, found.expected, supported, found.steps, found.when, (*refusals, *found.notes))


def prospect(
    response: Response,
    footing: Footing,
    settings: Mapping[str, float],
    others: Mapping[str, float],
    unmoved: Sequence[Estimates],
) -> Prospect:
    """`settings` are those that the footing was made for, and `others` any further ones."""
    sensor, readings = response.situation.sensor, response.situation.readings
    results = response.of({**others, **settings}, range(len(sensor.targets)))
    status, reasons = response.status(results)
    point = np.array([*settings.values()])
    present = np.array([readings[name] for name in settings], np.float64)
    distance, widening = 0.0, 1.0
    for territory in footing.territories:
        start = np.where(np.isnan(present), territory.usual, present)
        distance = max(distance, territory.distance(point - start))
        widening = max(widening, territory.widening(start, point))
    for result, estimator in zip(results, sensor.estimators, strict=True):
        # A trend that is carried past every result on record may well level off there.
        beyond = np.abs(result.estimate - result.estimate.clip(*estimator.extremes)) * min(distance, 1)
        result.numbers[WIDTH] = np.hypot(result.half_width + (widening - 1) * result.half_width[0], beyond)
    known = all(territory.supports(point) for territory in footing.territories)

    notes: list[Message] = [] if known else [say("advice.unsupported")]
    if footing.strangeness > _UNUSUAL:
        notes.append(say("advice.unusual", names=footing.strange))
    supported = not notes and status != Status.BAD
    if known and distance and any(each.excess(point[None]).max() > -_EDGE for each in footing.territories):
        notes.append(say("advice.at_edge"))
    if reasons:
        notes.append(say("advice.bad" if status == Status.BAD else "advice.uncertain", reasons=list(reasons)))
    if doubts := [each for each in response.status(unmoved)[1] if each not in reasons]:
        notes.append(say("advice.unmoved_unsure", reasons=doubts))
    notes += [say("advice.unproven", name=each.name) for each in sensor.result.targets if not each.skill]
    expected = {
        target.name: _expected(target.unit, after, before, distance, response.steps)
        for target, after, before in zip(sensor.layout.targets, results, unmoved, strict=True)
    }
    when = spell_when(sensor, response.steps)
    return Prospect({**others, **settings}, expected, supported, response.steps, when, tuple(notes))


def held_half_width(result: Estimates) -> float:
    """At the last step, if the inputs do stay. Most of a forecast's interval is for their later moves."""
    return float(min(result.half_width[-1], result.half_width[0] * math.sqrt(len(result.half_width))))


def _expected(unit: str, after: Estimates, before: Estimates, distance: float, steps: int) -> Expected:
    """The sensor's two errors nearly cancel over a short move, and are independent over a long one."""
    path, unmoved = _bands(after), _bands(before)[-1]
    change = path[-1].estimate - unmoved.estimate
    half = (
        math.hypot(held_half_width(after), held_half_width(before))
        * distance
        / math.hypot(distance, _ERRORS_PART)
    )
    return Expected(
        unit,
        **vars(path[-1]),
        unmoved=unmoved,
        change=Band(change, change - half, change + half),
        path=path[:steps],
    )


def _bands(result: Estimates) -> tuple[Band, ...]:
    return tuple(map(Band, result.estimate.tolist(), result.low.tolist(), result.high.tolist()))
