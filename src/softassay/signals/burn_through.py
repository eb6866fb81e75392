"""The peak of a sinter strand's windbox temperatures. Each row is worked out alone, so it is causal."""

from collections.abc import Callable
from typing import Any

import numpy as np

from softassay.arrays import Flags, Floats
from softassay.recipe.burn_through import FEWEST_BOXES

# In °C. Waste gas is never this cold or this hot: the thermocouple is broken, or reads the air around it.
_COLDEST, _HOTTEST = 45.0, 999.0
_BOILING = 100.0
"""The gas stays below this until the bed has dried, so a strand that is nowhere hotter is not burning."""
# A box is dead below these shares of the gas on both sides of it. An end box has only one side.
_DIP, _END_DIP = 0.5, 0.15
# A box this many times as hot as both its neighbours is stuck, if it is also hotter than strands
# get, or if the gas rises again beyond it, by this factor, to a peak of its own.
_SPIKE, _UNHEARD_OF, _SECOND_PEAK = 1.5, 600.0, 1.25


def peak(temperatures: Floats, positions: Floats) -> tuple[Floats, Floats]:
    """The position and temperature of each row's peak. `temperatures` are rows by boxes.

    A parabola goes through the hottest working box and its working neighbours. If an end box is the
    hottest, the peak is extrapolated, but by no more than the distance between the two end boxes.
    There is no value where dead boxes may hide the peak.
    """
    order = np.argsort(positions, kind="stable")
    readings, positions = temperatures[:, order], positions[order]
    working = _working(readings)
    # The working boxes come first in each row, still in their order along the strand.
    boxes, count = np.argsort(~working, axis=1, kind="stable"), working.sum(axis=1)
    readings = np.take_along_axis(np.where(working, readings, -np.inf), boxes, axis=1)
    hottest = readings.argmax(axis=1)
    trio = np.maximum(np.minimum(hottest, count - 2), 1)[:, None] + [-1, 0, 1]
    chosen = np.take_along_axis(boxes, trio, axis=1)
    x0, x1, x2 = positions[chosen].T
    y0, y1, y2 = np.take_along_axis(readings, trio, axis=1).T
    with np.errstate(all="ignore"):
        slope = (y1 - y0) / (x1 - x0)
        bend = ((y2 - y1) / (x2 - x1) - slope) / (x2 - x0)
        vertex = np.where(bend < 0, (x0 + x1) / 2 - slope / (2 * bend), np.where(y2 > y0, np.inf, -np.inf))
        position = np.clip(vertex, 2 * x0 - x1, 2 * x2 - x1)
        fitted = y0 + (position - x0) * (slope + bend * (position - x1))
        temperature = np.where(bend < 0, fitted, np.maximum(y0, y2))
    first, last = chosen[:, 0], chosen[:, 2]
    hidden = (
        (last - first > 3) | ((vertex < x0) & (first > 0)) | ((vertex > x2) & (last < len(positions) - 1))
    )
    burning = readings.max(axis=1) > _BOILING
    found = (count >= FEWEST_BOXES) & ((y0 != y1) | (y1 != y2)) & burning & ~hidden
    return np.where(found, position, np.nan), np.where(found, temperature, np.nan)


def _working(readings: Floats) -> Flags:
    known = np.where((readings > _COLDEST) & (readings < _HOTTEST), readings, np.nan)
    known[_stuck_high(known)] = np.nan
    # The hottest on each side, and not the neighbour, which may be dead as well.
    before, after = _both_ways(lambda boxes: np.fmax.accumulate(_previous(boxes), axis=1), known)
    share = np.where(np.isnan(before) | np.isnan(after), _END_DIP, _DIP)
    return ~np.isnan(known) & ~(known < share * np.fmin(before, after))


def _stuck_high(known: Floats) -> Flags:
    spike = known > _SPIKE * np.fmax(*_both_ways(_previous, known))
    rises_again = np.logical_or(*_both_ways(_rises_later, known))
    return spike & ((known > _UNHEARD_OF) | rises_again)


def _rises_later(known: Floats) -> Flags:
    """For each box, whether the gas to its right climbs again from its neighbour."""
    following = _previous(known[:, ::-1])
    hottest = np.fmax.accumulate(following, axis=1)
    return ((hottest > _SECOND_PEAK * following) & (hottest > 2 * _BOILING))[:, ::-1]


def _both_ways(look: Callable[[Floats], Any], known: Floats) -> tuple[Any, Any]:
    return look(known), look(known[:, ::-1])[:, ::-1]


def _previous(known: Floats) -> Floats:
    """For each box, the nearest reading to its left."""
    padded = np.column_stack([np.full(len(known), np.nan), known[:, :-1]])
    latest = np.maximum.accumulate(np.where(np.isnan(padded), 0, np.arange(padded.shape[1])), axis=1)
    return np.take_along_axis(padded, latest, axis=1)
