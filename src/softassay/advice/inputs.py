"""Which inputs advice can move, and why not the others."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from softassay.advice.relations import relations_in
from softassay.advice.results import Lever
from softassay.messages import Message, say
from softassay.results import Influence
from softassay.sensor.sensor import Sensor
from softassay.sensor.support import Region
from softassay.signals.expressions import Expression

_BY_CHANCE = 9
"""Over the root of the number of assays: how far, in errors, chance moves an estimate across a range."""
_LEAST_SWING = 0.07
"""Of the target's spread. A swing that exceeds the sensor's error counts however small it is."""
_MOST_INDEPENDENT_ASSAYS = 2000
_FOLLOWING = 0.7


def levers(sensor: Sensor) -> tuple[Lever, ...]:
    """The sensor's inputs, and then the columns that it derives or left out."""
    targets = range(len(sensor.targets))
    return tuple(lever(sensor, name, targets) for name in column_names(sensor))


def column_names(sensor: Sensor) -> list[str]:
    return list(dict.fromkeys([*sensor.inputs, *sensor.layout.formulas, *_left_out(sensor)]))


def lever(sensor: Sensor, name: str, targets: Sequence[int], beside: Collection[str] = ()) -> Lever:
    """For an aim on `targets`, while the inputs `beside` it move too."""
    layout, regions = sensor.layout, regions_for(sensor, targets)
    if name in layout.formulas:
        parts = [each for each in sensor.inputs if each in layout.needed_for([name])]
        return Lever(name, "", None, None, say("advice.derived", name=name, parts=parts))
    if name not in sensor.inputs:
        return Lever(name, "", None, None, say("advice.left_out", name=name, reason=_left_out(sensor)[name]))
    unit = layout.columns[sensor.inputs.index(name)].unit
    if name in layout.levels or not regions:
        return Lever(
            name, unit, None, None, say("advice.category" if regions else "advice.no_numbers", name=name)
        )
    at, results = sensor.inputs.index(name), outcomes(sensor)
    rules = [sensor.estimators[target].tracker.conditioning for target in targets]
    usual = [each.usual[each.names.index(name)] for each in rules if name in each.names]
    lows, highs = np.array([*usual, *((each.low[at], each.high[at]) for each in regions)]).T
    low, high = float(lows.max()), float(highs.min())
    if name in results:
        return Lever(name, unit, low, high, say("advice.outcome", name=name))
    if low >= high or any(region.still[at] for region in regions):
        return Lever(name, unit, low, high, say("advice.never_moved", name=name))
    for region in regions:
        others = [each for each in region.names if each not in (name, *beside, *results)]
        if partners := relations_in(region).partners(name, others):
            movable = all(each in sensor.inputs and each not in layout.levels for each in partners)
            refusal = say("advice.tied" if movable else "advice.tied_to_fixed", name=name, partners=partners)
            return Lever(name, unit, low, high, refusal, tuple(partners) if movable else ())
    return Lever(name, unit, low, high, None)


def regions_for(sensor: Sensor, targets: Sequence[int]) -> list[Region]:
    support = sensor.support
    return [support.regions[at] for at in np.unique(support.region_of[list(targets)])] if support else []


def outcomes(sensor: Sensor) -> set[str]:
    """The columns that a target is worked out from. They follow a move, so they are no condition for it."""
    formulas = (Expression(target.formula) for target in sensor.layout.targets if target.formula)
    strand = sensor.settings.get("burn_through") or {}
    return {name for formula in formulas for name in formula.names} - {strand.get("speed")}


def effects(sensor: Sensor, name: str, targets: Sequence[int]) -> list[Influence]:
    """Its influences on these targets, direct or through a derived input, that are more than chance."""
    found = []
    for target in targets:
        result, spread = sensor.result.targets[target], sensor.estimators[target].tracker.scale
        chance = _BY_CHANCE * result.sensor.rmse / math.sqrt(min(result.assays, _MOST_INDEPENDENT_ASSAYS))
        least = max(chance, min(_LEAST_SWING * spread, result.sensor.rmse))
        found += [
            each
            for each in result.influences
            if (each.direction != "none" or np.ptp(each.response) > least)
            and name in sensor.layout.needed_for([each.name])
        ]
    return found


def followers(
    sensor: Sensor, leaders: Sequence[str], others: Sequence[str], targets: Sequence[int]
) -> set[str]:
    """Those of `others` that would hold the leaders back if they stayed where they are."""
    found: set[str] = set()
    for region in regions_for(sensor, targets):
        relations = relations_in(region)
        for name in leaders:
            chosen, share = relations.explaining(name, {*leaders, *others} - {name})
            found.update(region.names[relations.column[each]] for each in chosen if share > _FOLLOWING)
    return found & {*others}


def _left_out(sensor: Sensor) -> dict[str, Message]:
    return {
        str(each.name): each.reason for verdict in sensor.result.verdicts for each in verdict.dropped_columns
    }
