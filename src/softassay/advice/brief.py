"""A request, checked against a sensor: its names resolved, and the inputs that cannot be moved set aside."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Self, TypeVar

from softassay.advice.habits import usual_step
from softassay.advice.inputs import column_names, lever, regions_for
from softassay.advice.request import Aim, Move, Request
from softassay.advice.results import Lever
from softassay.advice.space import Dial
from softassay.errors import InputError
from softassay.history.matching import lookup, resolve
from softassay.messages import Message, say
from softassay.sensor.sensor import Sensor

Given = TypeVar("Given")


@dataclass(frozen=True)
class Brief:
    aims: dict[str, Aim]
    targets: list[int]
    """Those with an aim, by their place among the sensor's."""
    moves: dict[str, Move]
    levers: dict[str, Lever]
    dials: dict[str, Dial]
    prices: dict[str, float]
    declined: dict[str, Message]

    @classmethod
    def of(cls, sensor: Sensor, request: Request) -> Self:
        if not sensor.targets:
            raise InputError("advice.only_grades")
        aims = _by_name(request.aim, sensor.targets, say("advice.targets"))
        targets = [sensor.targets.index(name) for name in aims]
        if unproven := [each.name for each in sensor.result.targets if each.name in aims and not each.skill]:
            raise InputError("advice.no_skill", names=unproven)
        for name in request.move:
            if not lookup(name, sensor.inputs) and lookup(name, sensor.targets):
                raise InputError("advice.moves_target", name=name)
        moves = _by_name(request.move, column_names(sensor), say("advice.inputs"))
        prices = _by_name(request.cost, moves, say("advice.moved_inputs"))

        declined: dict[str, Message] = {}
        # An input that may only move with another falls out when that one does.
        while True:
            levers = {name: lever(sensor, name, targets, moves) for name in moves}
            if not (refused := {name: each.refusal for name, each in levers.items() if each.refusal}):
                break
            declined |= refused
            moves = {name: move for name, move in moves.items() if name not in refused}
        if not moves:
            reasons = reduce(
                lambda said, more: say("advice.sentences", said=said, more=more), declined.values()
            )
            raise InputError("advice.nothing_movable", reasons=reasons)
        region = max(regions_for(sensor, targets), key=lambda each: len(each.sample))
        dials = {name: Dial.of(levers[name], move, usual_step(region, name)) for name, move in moves.items()}
        priced = {name: price for name, price in prices.items() if price is not None and name in moves}
        return cls(aims, targets, moves, levers, dials, priced, declined)

    def cost(self, settings: Mapping[str, float]) -> float | None:
        return sum(price * settings[name] for name, price in self.prices.items()) if self.prices else None


def _by_name(given: Mapping[str, Given], known: Collection[str], place: Message) -> dict[str, Given]:
    found: dict[str, Given] = {}
    for typed, value in given.items():
        if found.setdefault(name := resolve(typed, known, str(place)), value) != value:
            raise InputError("advice.given_twice", name=name)
    return found
