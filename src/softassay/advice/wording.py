"""What the chosen settings come to: the aims that they reach, the gain, and what the reader should know."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Literal

import numpy as np

from softassay.advice.brief import Brief
from softassay.advice.goals import Goals
from softassay.advice.results import Advice, Band, Expected, Prospect, Setting
from softassay.advice.situation import Situation
from softassay.messages import Message, say

_OVERHANG = 0.025
"""Of an interval's width. So much of it may lie beyond the aim without a note."""


def worded(
    situation: Situation,
    brief: Brief,
    found: Prospect,
    start: Mapping[str, float],
    idle: Collection[str],
    goals: Goals,
    early: bool,
) -> Advice:
    """`early` is whether the horizon ends before a move has acted in full."""
    aimed, expected = [found.expected[name] for name in brief.aims], dict(found.expected)
    reached = goals.reached(np.array([each.estimate for each in aimed])).tolist()
    directions = goals.direction(np.array([each.unmoved.estimate for each in aimed])).tolist()
    for (name, aim), own, hit, sign in zip(brief.aims.items(), aimed, reached, directions, strict=True):
        low, high = sorted((sign * own.change.low + 0.0, sign * own.change.high + 0.0))
        gain = Band(sign * own.change.estimate + 0.0, low, high)
        expected[name] = replace(own, aim=str(aim), reached=hit, gain=gain)
    settings = {name: found.settings[name] for name in brief.moves}
    moves = tuple(
        Setting(name, brief.levers[name].unit, situation.readings[name], value, _held_by(brief, name, value))
        for name, value in settings.items()
    )
    moved = any(each.advised != each.present for each in moves)
    missed = [name for name, hit in zip(brief.aims, reached, strict=True) if not hit]
    notes = (*_notes(brief, moves, expected, idle), *found.notes)
    notes += (say("advice.early"),) * (early and moved) + (
        say("advice.simulated"),
    ) * situation.sensor.result.simulated
    return Advice(
        **vars(replace(found, settings=settings, expected=expected, notes=notes)),
        headline=_headline(brief, moved, missed, powerless=len(idle) == len(moves)),
        reached=not missed,
        moved=moved,
        moves=moves,
        declined=brief.declined,
        cost=brief.cost(settings),
        unmoved_cost=brief.cost(start),
    )


def _held_by(brief: Brief, name: str, value: float) -> Literal["limit", "data"] | None:
    dial, (low, high) = brief.dials[name], brief.moves[name].ends
    if not 0 <= min(value - dial.low, dial.high - value) < 0.999 * dial.step:
        return None
    return "limit" if min(value - low, high - value) < 0.999 * dial.step else "data"


def _headline(brief: Brief, moved: bool, missed: list[str], powerless: bool) -> Message:
    extremes = any(aim.seek for aim in brief.aims.values())
    if powerless and (missed or extremes):
        return say("advice.powerless", names=list(brief.aims))
    if missed:
        return say("advice.out_of_reach" if moved else "advice.out_of_reach_stay", names=missed)
    if extremes:
        return say("advice.best" if moved else "advice.best_already")
    return say("advice.met_already" if not moved else "advice.cheapest" if brief.prices else "advice.reached")


def _notes(
    brief: Brief,
    moves: tuple[Setting, ...],
    expected: Mapping[str, Expected],
    idle: Collection[str],
) -> Iterator[Message]:
    if idle:
        yield say("advice.no_effect", names=list(idle), targets=list(brief.aims))
    if blank := [each.name for each in moves if each.present is None]:
        yield say("advice.blank", names=blank)
    if brief.prices and (free := [name for name in brief.moves if name not in brief.prices]):
        yield say("advice.unpriced", names=free)
    for name, dial in brief.dials.items():
        if dial.stepped and not brief.moves[name].step:
            yield say("advice.usual_step", name=name, step=f"{dial.step:g}")
    unsure = not any(each.gain and each.gain.low > 0 for each in expected.values())
    for name, aim in brief.aims.items():
        own, (low, high) = expected[name], aim.ends
        if (
            own.reached
            and low < high
            and max(low - own.low, own.high - high) > _OVERHANG * (own.high - own.low)
        ):
            yield say("advice.may_miss", name=name)
        if (unsure or aim.seek or not own.reached) and own.gain and own.gain.low < 0 < own.gain.estimate:
            yield say("advice.gain_unsure", name=name)
