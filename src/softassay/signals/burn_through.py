"""The peak of a sinter strand's windbox temperatures. Each row is worked out alone, so it is causal."""

import numpy as np

from softassay.arrays import Flags, Floats
from softassay.recipe.burn_through import FEWEST_BOXES

# Waste gas is never this cold or this hot: such a reading is a broken thermocouple or a code for no value.
_COLDEST, _HOTTEST = 0.0, 999.0
# A box below these shares of its cooler neighbour reads the air around it. An end box has only one.
_DIP, _END_DIP = 0.5, 0.15


def peak(temperatures: Floats, positions: Floats) -> tuple[Floats, Floats]:
    """The position and temperature of each row's peak. `temperatures` are rows by boxes.

    A parabola goes through the hottest working box and its working neighbours. If an end box is the
    hottest, the peak is extrapolated, but by no more than the distance between the two end boxes.
    """
    order = np.argsort(positions, kind="stable")
    readings, positions = temperatures[:, order], positions[order]
    working = _working(readings)
    # The working boxes come first in each row, still in their order along the strand.
    boxes, count = np.argsort(~working, axis=1, kind="stable"), working.sum(axis=1)
    readings = np.take_along_axis(np.where(working, readings, -np.inf), boxes, axis=1)
    hottest = readings.argmax(axis=1)
    trio = np.maximum(np.minimum(hottest, count - 2), 1)[:, None] + [-1, 0, 1]
    x0, x1, x2 = positions[np.take_along_axis(boxes, trio, axis=1)].T
    y0, y1, y2 = np.take_along_axis(readings, trio, axis=1).T
    with np.errstate(all="ignore"):
        slope = (y1 - y0) / (x1 - x0)
        bend = ((y2 - y1) / (x2 - x1) - slope) / (x2 - x0)
        vertex = np.where(bend < 0, (x0 + x1) / 2 - slope / (2 * bend), np.where(y2 > y0, np.inf, -np.inf))
        position = np.clip(vertex, 2 * x0 - x1, 2 * x2 - x1)
        fitted = y0 + (position - x0) * (slope + bend * (position - x1))
        temperature = np.where(bend < 0, fitted, np.maximum(y0, y2))
    found = (count >= FEWEST_BOXES) & ((y0 != y1) | (y1 != y2))
    return np.where(found, position, np.nan), np.where(found, temperature, np.nan)


def _working(readings: Floats) -> Flags:
    plausible = (readings > _COLDEST) & (readings < _HOTTEST)
    known = np.where(plausible, readings, np.nan)
    before, after = _previous(known), _previous(known[:, ::-1])[:, ::-1]
    share = np.where(np.isnan(before) | np.isnan(after), _END_DIP, _DIP)
    return plausible & ~(known < share * np.fmin(before, after))


def _previous(known: Floats) -> Floats:
    """For each box, the nearest reading to its left."""
    padded = np.column_stack([np.full(len(known), np.nan), known[:, :-1]])
    latest = np.maximum.accumulate(np.where(np.isnan(padded), 0, np.arange(padded.shape[1])), axis=1)
    return np.take_along_axis(padded, latest, axis=1)
