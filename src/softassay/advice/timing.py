"""When a move has had its effect."""

import math
from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from softassay.advice.inputs import effects, lever
from softassay.advice.response import Response
from softassay.advice.situation import Situation
from softassay.errors import InputError
from softassay.messages import Message, say
from softassay.messages.figures import spell_clock
from softassay.recipe.spans import microseconds, rows_of
from softassay.sensor.sensor import Sensor

_MINOR = 0.25
"""Of the strongest input's influence. The delay of a weaker one is too unsure to go by."""
_ARRIVED, _SETTLED = 0.95, 0.15
_SHORTEST_PROBE, _MOST_ROUNDS, _MOST_STEPS = 30, 200, 2000


def steps_ahead(
    situation: Situation, names: Sequence[str], targets: Sequence[int], horizon: int | timedelta | None
) -> int:
    """0 if the inputs act within their own row."""
    sensor = situation.sensor
    if horizon is not None:
        return _stated_steps(sensor, horizon)
    found = [(name, at, each) for name in names for at in targets for each in effects(sensor, name, [at])]
    strongest = max((each.share for *_, each in found), default=0)
    major = {(name, at): each for name, at, each in found if each.share >= _MINOR * strongest}
    lag = max((max(each.lags, default=0) for each in major.values()), default=0)
    results = (sensor.result.targets[at] for at in targets)
    inertia = any(test.lags and test.name == result.name for result in results for test in result.lag_tests)
    if not sensor.outlooks or not (lag or inertia or sensor.recipe.horizon):
        return 0
    return max([lag + 1, *(_settling(situation, name, at, lag) for name, at in major)])


def spell_when(sensor: Sensor, steps: int) -> Message:
    if not steps:
        return say("advice.at_once")
    layout, horizon = sensor.layout, sensor.recipe.horizon
    rows = steps + rows_of(horizon)
    if not layout.evenly_timed:
        return say("advice.after", span=spell_clock(rows, timed=False))
    return say(
        "advice.after", span=spell_clock(rows * layout.timebase.step + microseconds(horizon), timed=True)
    )


def _stated_steps(sensor: Sensor, horizon: int | timedelta) -> int:
    """A sensor that estimates ahead has covered part of the way already."""
    layout, own = sensor.layout, sensor.recipe.horizon
    if not horizon:
        return 0
    if not sensor.outlooks:
        raise InputError("advice.no_horizon")
    if isinstance(horizon, timedelta) and not layout.evenly_timed:
        raise InputError("advice.horizon_in_rows")
    ahead = microseconds(horizon) - microseconds(own)
    steps = max(rows_of(horizon) - rows_of(own) + math.ceil(ahead / layout.timebase.step), 1)
    if steps > _MOST_STEPS:
        raise InputError("advice.horizon_too_far", most=_MOST_STEPS)
    return steps


def _settling(situation: Situation, name: str, target: int, lag: int) -> int:
    """The step at which the response to a step in the input has arrived, and stays."""
    sensor, outlook = situation.sensor, situation.sensor.outlooks[target]
    usual = lever(sensor, name, [target])
    if usual.low is None or usual.high is None:
        return 1
    length = max(3 * (lag + outlook.wait + outlook.interval), _SHORTEST_PROBE)
    response = Response(situation, min(length, lag + min(_MOST_ROUNDS * outlook.wait, _MOST_STEPS)))
    trials = [{name: usual.low + share * (usual.high - usual.low)} for share in (0.35, 0.65)]
    below, above = (result.estimate for result in response.each(trials, target))
    if (final := above[-1] - below[-1]) == 0:
        return 1
    done = (above - below) / final
    astray = np.flatnonzero(np.abs(done - 1) > _SETTLED)
    return 1 + int(max(np.argmax(done >= _ARRIVED), astray.max(initial=-1) + 1))
