"""Estimates beside lab values: along the data, against each other, and as errors."""

from dataclasses import replace
from typing import Any

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.messages.figures import percent
from softassay.report.charts.series import (
    MOST_POINTS,
    Course,
    clock_axis,
    extremes,
    numbers,
    on_the_wall,
    shaded,
    span_of,
)
from softassay.report.charts.style import (
    BASELINE,
    LAB,
    MUTED,
    SENSOR,
    SENSOR_TINT,
    TOLERANCE_TINTS,
    Chart,
    Part,
    axis,
    chart,
    hover,
    literal,
)
from softassay.report.wording import with_unit, within, words
from softassay.results import FitResult, TargetResult, Trace


def estimates(result: FitResult, target: TargetResult, zone: str | None = None) -> Chart:
    """Estimate, interval and lab values in time order. Independent rows are ranked by their estimate."""
    trace, x = _along_clock(result, target.trace, zone)
    if not result.ordered:
        trace, x = _ranked(trace), axis(words("ranked_samples"), 70)
    timed = result.timed and result.ordered
    rows = np.union1d(_scattered_rows(trace), extremes(trace.estimate, MOST_POINTS // 3))
    course = Course.through(trace.clock, timed, rows)
    interval = words("interval", level=percent(result.level))
    lab = {"name": words("lab_value"), "marker": _dots(len(course.rows), LAB)}
    # Without skill the estimate can still hug the lab values. Beside the baseline, the reader sees why.
    naive = {"name": words(target.gain.baseline), "visible": "legendonly" if target.skill else True}
    data = [
        course.band(trace.low, trace.high, SENSOR_TINT) | {"name": interval, "legendrank": 3},
        *course.line(trace.baseline, BASELINE, 1, **naive, legendrank=4),
        *course.line(trace.estimate, SENSOR, 1.5, name=words("estimate"), legendrank=2),
        course.points(trace.actual) | lab | {"legendrank": 1},
    ]
    y = axis(with_unit(target.name, target.unit))
    return chart(data, x | span_of(trace.clock, timed), y, legend=True, hovermode="x unified")


def parity(target: TargetResult) -> Chart:
    rows = _scattered_rows(target.trace)
    actual, estimate = target.trace.actual[rows], target.trace.estimate[rows]
    low, high = _padded_range(np.concatenate([actual, estimate]))
    diagonal = {"mode": "lines", "x": [low, high], "y": [low, high], "hoverinfo": "skip"}
    data = [
        *_hit_bands(target, [low, high], [low, high]),
        diagonal | {"name": words("exact"), "line": {"color": MUTED, "width": 1, "dash": "dot"}},
        _cloud(actual, estimate, words("lab_value"), words("estimate")),
    ]
    x, y = (axis(with_unit(words(key), target.unit), range=[low, high]) for key in ("lab_value", "estimate"))
    return chart(data, x, y, legend=True)


def error_spread(target: TargetResult) -> Chart:
    """Histograms of the sensor's errors and of the better baseline's, on the same bins."""
    trace = target.trace
    own, naive = (_finite(values - trace.actual) for values in (trace.estimate, trace.baseline))
    both = np.abs(np.concatenate([own, naive, [0.0]]))
    # A few wild errors must not squeeze the rest into one bar: they are counted in the outermost ones.
    reach = float(min(both.max(), 2 * np.percentile(both, 98))) or 1.0
    bins = 2 * int(np.clip(np.sqrt(len(own)), 4, 20)) + 1
    edges = np.linspace(-reach, reach, bins + 1)
    middles = numbers((edges[1:] + edges[:-1]) / 2)

    def counted(errors: Floats, name: str) -> Part:
        counts, _ = np.histogram(errors.clip(-reach, reach), edges)
        labels = hover((words("error"), "x:.3~g"), (name, "y"))
        return {"x": middles, "y": counts.tolist(), "name": name, "hovertemplate": labels}

    outline = {"mode": "lines", "line": {"color": BASELINE, "width": 1.5, "shape": "hvh"}}
    data = [
        counted(own, words("sensor")) | {"type": "bar", "marker": {"color": SENSOR, "opacity": 0.8}},
        counted(naive, words(target.gain.baseline)) | outline,
    ]
    x, y = axis(with_unit(words("error"), target.unit)), axis(words("lab_results"), rangemode="tozero")
    return chart(data, x, y, legend=True, bargap=0.08)


def errors(result: FitResult, target: TargetResult, zone: str | None = None) -> Chart:
    """Errors in time order, or against the estimate for independent rows."""
    trace, x = _along_clock(result, target.trace, zone)
    rows, error = _scattered_rows(trace), trace.estimate - trace.actual
    if result.ordered:
        course = Course.through(trace.clock, result.timed, rows)
        labels = "%{x}<br>" + hover((words("error"), "y"))
        dots = {"marker": _dots(len(course.rows), SENSOR), "showlegend": False, "hovertemplate": labels}
        cloud: Part = course.points(error) | dots
        x |= span_of(trace.clock, result.timed)
    else:
        cloud = _cloud(trace.estimate[rows], error[rows], words("estimate"), words("error"))
        x = axis(with_unit(words("estimate"), target.unit))
    bands = _hit_bands(target, [min(cloud["x"]), max(cloud["x"])], [0, 0]) if cloud["x"] else []
    y = axis(with_unit(words("error"), target.unit), 24, zeroline=True)
    return chart([*bands, cloud], x, y, legend=bool(bands))


def _along_clock(result: FitResult, trace: Trace, zone: str | None) -> tuple[Trace, Part]:
    """With its axis. Times in UTC are shown in `zone`, if there is one."""
    shown = (zone or "UTC") if result.timed and result.utc else None
    return replace(trace, clock=on_the_wall(trace.clock, shown)), clock_axis(result.timed, shown)


def _ranked(trace: Trace) -> Trace:
    order = np.argsort(trace.estimate, kind="stable")
    columns = (trace.actual, trace.estimate, trace.low, trace.high, trace.baseline)
    return Trace(np.arange(1, len(order) + 1), *(column[order] for column in columns))


def _scattered_rows(trace: Trace) -> Ints:
    """An even sample and the worst misses. Highs and lows alone would make the errors look larger."""
    miss = np.abs(trace.estimate - trace.actual)
    rows = np.flatnonzero(np.isfinite(miss))
    if len(rows) <= MOST_POINTS:
        return rows
    worst = rows[np.argsort(miss[rows], kind="stable")[-MOST_POINTS // 100 :]]
    return np.union1d(rows[np.linspace(0, len(rows) - 1, MOST_POINTS - len(worst), dtype=int)], worst)


def _cloud(x: Floats, y: Floats, x_label: str, y_label: str) -> Part:
    return {
        "mode": "markers",
        "x": numbers(x),
        "y": numbers(y),
        "marker": _dots(len(x), SENSOR),
        "showlegend": False,
        "hovertemplate": hover((x_label, "x"), (y_label, "y")),
    }


def _hit_bands(target: TargetResult, x: list[Any], y: list[float]) -> list[Part]:
    """The first few tolerances, widest first, on both sides of the line through two points."""
    tolerances = sorted((hit.tolerance for hit in target.sensor.hits[: len(TOLERANCE_TINTS)]), reverse=True)
    return [
        shaded([*x, *reversed(x)], [y[0] - reach, y[1] - reach, y[1] + reach, y[0] + reach], tint)
        | {"name": literal(within(reach, target.unit))}
        for reach, tint in zip(tolerances, TOLERANCE_TINTS, strict=False)
    ]


def _dots(count: int, color: str) -> Part:
    size, opacity = (6, 0.8) if count <= 150 else (4.5, 0.7) if count <= 800 else (3, 0.55)
    return {"color": color, "size": size, "opacity": opacity}


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]


def _padded_range(values: Floats) -> tuple[float, float]:
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    margin = 0.05 * (high - low) or 1.0
    return low - margin, high + margin
