"""From a request to advice: the search, and whether what it finds is worth a move."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from softassay.advice.brief import Brief
from softassay.advice.goals import NOTICEABLE, Goals
from softassay.advice.inputs import effects, followers
from softassay.advice.prospects import Footing, held_half_width, prospect
from softassay.advice.request import Request
from softassay.advice.response import Response
from softassay.advice.results import Advice
from softassay.advice.search import search
from softassay.advice.situation import Situation
from softassay.advice.space import Space
from softassay.advice.timing import steps_ahead
from softassay.advice.wording import worded
from softassay.arrays import Floats
from softassay.errors import InputError
from softassay.sensor.estimates import Estimates
from softassay.sensor.sensor import Sensor
from softassay.signals.gather import Data

_LEAST_SAVING = 0.002
"""Of the cost."""
_MOST_SAMPLES = 200


def advise(
    sensor: Sensor,
    data: Data,
    move: Mapping[str, Any],
    aim: Mapping[str, Any],
    cost: Mapping[str, Any] | None = None,
    horizon: Any = None,
    **options: Any,
) -> Advice:
    """Settings that meet an aim, under the conditions on the last row of files or frames.

    `move` gives each input's `(low, high)` or `(low, high, step)`, and `aim` each target's value,
    `(low, high)`, "max" or "min". With the `cost` of a unit of each input, the cheapest settings win over the
    smallest move. `horizon` says when the aim is to be met. `options` are those for reading, as in `predict`.
    """
    request = Request.checked(move=move, aim=aim, cost=cost, horizon=horizon)
    unset = Brief.of(sensor, request).moves
    return recommend(Situation.at_end_of(sensor, data, unset, **options), request)


def recommend(situation: Situation, request: Request) -> Advice:
    sensor, brief = situation.sensor, Brief.of(situation.sensor, request)
    if situation.cleaned.down[0]:
        raise InputError("advice.down")
    start = _starting_point(situation, brief)
    response = Response(situation, steps_ahead(situation, [*brief.moves], brief.targets, request.horizon))
    unmoved = response.of(start, range(len(sensor.targets)))
    now, goals = _judged(sensor, brief, [unmoved[at] for at in brief.targets])
    active = _active(sensor, brief, only_saving=not goals.pull.any() and bool(goals.reached(now).all()))
    allowed = {
        name: situation.readings[name] is not None and move.ends[0] <= start[name] <= move.ends[1]
        for name, move in brief.moves.items()
    }
    idle = {
        name: value if allowed[name] else brief.dials[name].snapped(value)
        for name, value in start.items()
        if name not in active
    }
    footing = Footing.of(situation, active, brief.targets, idle)
    if footing.foreign:
        raise InputError("advice.foreign", names=footing.strange)
    space = Space(
        dials=[brief.dials[name] for name in active],
        territories=footing.territories,
        start=np.array([start[name] for name in active]),
        may_stay=np.array([allowed[name] for name in active]),
        prices=np.array([brief.prices.get(name, 0.0) for name in active]),
    )
    point = _best(response, brief, space, idle, now, goals).tolist() if active else []

    found = prospect(response, footing, dict(zip(active, point, strict=True)), idle, unmoved)
    if faults := [note for note in found.notes if note.code == "advice.bad"]:
        raise InputError("advice.bad_readings", **faults[0].params)
    early = request.horizon is not None and response.steps < steps_ahead(
        situation, active, brief.targets, None
    )
    return worded(situation, brief, found, start, idle, goals, early)


def _active(sensor: Sensor, brief: Brief, only_saving: bool) -> list[str]:
    """The inputs to search over. The others are only brought within their limits.

    To cut an input whose effect is faint looks like a free saving, but operators who dose it well leave
    just such a faint trace.
    """
    clear_only = only_saving and bool(brief.prices)
    effective = [
        name
        for name in brief.moves
        if any(each.direction != "none" or not clear_only for each in effects(sensor, name, brief.targets))
    ]
    following = followers(sensor, effective, [*brief.moves], brief.targets)
    return [name for name in brief.moves if name in effective or name in following]


def _starting_point(situation: Situation, brief: Brief) -> dict[str, float]:
    """An input that is still blank starts from what is usual under these conditions."""
    readings = {name: situation.readings[name] for name in brief.moves}
    blank = [name for name, value in readings.items() if value is None]
    usual = Footing.of(situation, blank, brief.targets, {}).territories[0].usual.tolist() if blank else []
    return {name: usual[blank.index(name)] if value is None else value for name, value in readings.items()}


def _judged(
    sensor: Sensor, brief: Brief, results: Sequence[Estimates], widening: float = 1
) -> tuple[Floats, Goals]:
    units, halves = np.array([(each.half_width[0], held_half_width(each)) for each in results]).T
    spreads = np.array([sensor.estimators[at].tracker.scale for at in brief.targets])
    widened = halves + (widening - 1) * units
    goals = Goals.of(list(brief.aims.values()), widened, units, spreads, sensor.result.level)
    return np.array([each.estimate[-1] for each in results]), goals


def _best(
    response: Response,
    brief: Brief,
    space: Space,
    idle: Mapping[str, float],
    now: Floats,
    goals: Goals,
) -> Floats:
    names, may_stay = [dial.name for dial in space.dials], space.may_stay.all()
    if may_stay and goals.met(now) and not goals.pull.any() and not space.prices.any():
        return space.start

    def widening(point: Floats) -> float:
        return max(territory.widening(space.start, point) for territory in space.territories)

    def check(point: Floats) -> tuple[Floats, Goals]:
        results = response.of({**idle, **dict(zip(names, point, strict=True))}, brief.targets)
        return _judged(response.situation.sensor, brief, results, widening(point))

    sweep = response.sweep({**idle, **dict(zip(names, space.start, strict=True))}, names, brief.targets)
    # A forecast for each point takes far longer than an estimate.
    samples = min((4 + 6 * len(names)) * (1 if response.steps else 4), _MOST_SAMPLES)
    found = search(space, goals, sweep, check, samples)
    if found and goals.margin.any() and not goals.pull.any() and widening(found[0]) > 1:
        # The wider interval at the edge pushes a range's aim further in, which can cost more than it saved.
        bulk = replace(space, territories=[territory.bulk() for territory in space.territories])
        other = search(bulk, goals, sweep, check, samples)
        if other and goals.met(other[1]) and space.effort(other[0]) < space.effort(found[0]):
            found = other
    if found is None and not may_stay:
        raise InputError("advice.nowhere", names=names)
    if found is None or (may_stay and not _worthwhile(space, *found, now, goals)):
        return space.start
    return found[0]


def _worthwhile(space: Space, point: Floats, then: Floats, now: Floats, goals: Goals) -> bool:
    closer, higher = goals.miss(now) - goals.miss(then), goals.merit(then) - goals.merit(now)
    if not goals.met(now) and (closer > NOTICEABLE or goals.reached(then).sum() > goals.reached(now).sum()):
        return True
    if closer < -NOTICEABLE and not goals.met(then):
        return False
    saving = space.prices @ (space.start - point) > _LEAST_SAVING * np.abs(space.prices * space.start).sum()
    return bool(higher > NOTICEABLE or (saving and higher > -2 * NOTICEABLE))
