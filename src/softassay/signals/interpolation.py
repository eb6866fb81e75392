"""Telling a lab value that a historian has drawn straight lines through from one that is merely smooth."""

import math

import numpy as np

from softassay.arrays import Floats, Ints

_SAMPLE = 20_000
_FEWEST_LINES = 5
_SHARE_ON_LINES = 0.4
_SHARE_ON_TIMETABLE = 0.75
# Given four times the slack, a line follows a smooth curve twice as far, but gets hardly past a corner.
_SLACK, _PAST_A_CORNER = 4, 1.4


def on_a_timetable(spans: Ints) -> bool:
    """Then the corners are a lab's samples, and all between them is invented.

    Corners at any time are what a historian's compression leaves of an analyser's trace. Its lines stay
    close to what was measured, and only give the future away if they are fed back before they end.
    """
    usual = np.median(spans) if len(spans) else 0
    # By time and not by count, since compression leaves many short lines and a few very long ones.
    ordinary = spans[np.abs(spans - usual) <= usual / 4]
    return bool(usual and ordinary.sum() >= _SHARE_ON_TIMETABLE * spans.sum())


def line_spans(values: Floats, clock: Ints) -> Ints:
    """The lengths of the sloping lines, ending in corners, on which the values lie to within their rounding.

    Empty unless many of the values do.
    """
    values, clock = values[:_SAMPLE], clock[:_SAMPLE]
    if len(values) >= 2 * _FEWEST_LINES:
        steps, axes = np.diff(clock), [np.arange(len(values))]
        if steps.min() > 0 and steps.min() != steps.max():
            axes.append(clock - clock[0])
        for axis in axes:
            starts, ends = _lines(axis.tolist(), values.tolist(), _rounding(values)).T
            if len(starts) >= _FEWEST_LINES and (ends - starts).sum() >= _SHARE_ON_LINES * len(values):
                return clock[ends] - clock[starts]
    return np.empty(0, np.int64)


def _rounding(values: Floats) -> float:
    """Of the largest values, which lose most where a fixed number of digits is written."""
    largest = np.unique(np.abs(values))[-50:]
    single_precision = 3e-7 * float(largest[-1])
    for decimals in range(8):
        scaled = largest * 10**decimals
        if np.abs(scaled - np.rint(scaled)).max() < 0.01:
            return 10.0**-decimals + single_precision
    return single_precision


def _lines(axis: list[int], values: list[float], rounding: float) -> Ints:
    start, last, lines = 0, len(values) - 1, []
    while start < last:
        end = _line_end(axis, values, start, last, rounding)
        if end - start > 1 and abs(values[end] - values[start]) > _SLACK * rounding:
            beyond = start + int(_PAST_A_CORNER * (end - start)) + 1
            if _line_end(axis, values, start, min(beyond, last), _SLACK * rounding) < beyond:
                lines.append((start, end))
        start = end
    return np.array(lines, np.int64).reshape(-1, 2)


def _line_end(axis: list[int], values: list[float], start: int, last: int, slack: float) -> int:
    """The furthest row to which a line from `start` passes within `slack` of every row between."""
    low, high = -math.inf, math.inf
    for row in range(start + 1, last + 1):
        run, rise = axis[row] - axis[start], values[row] - values[start]
        if not low <= rise / run <= high:
            return row - 1
        low, high = max(low, (rise - slack) / run), min(high, (rise + slack) / run)
    return last
