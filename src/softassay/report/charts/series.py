"""Long series made fit to draw: few enough points, every spike kept, and no line across a gap."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Flags, Floats, Ints
from softassay.report.charts.style import Part, axis, time_axis
from softassay.report.wording import words

MOST_POINTS = 3000


def numbers(values: Floats) -> list[float | None]:
    """For JSON: rounded to a ten-thousandth of the usual range, and None where there is no number."""
    finite = np.isfinite(values)
    if not finite.any():
        return [None] * len(values)
    # Not the whole range: one sentinel of 1e30 would round all the rest to zero.
    low, high = np.percentile(values[finite], [10, 90], method="nearest")
    decimals = 4 - math.floor(math.log10(high - low)) if high > low else 12
    return [round(value, decimals) if math.isfinite(value) else None for value in values.tolist()]


def extremes(values: Floats, most: int) -> Ints:
    """At most `most` rows: the ends, and the lowest and the highest of every stretch of rows."""
    rows = len(values)
    if rows <= most:
        return np.arange(rows)
    size = math.ceil(rows / (most // 2 - 1))
    starts = np.arange(0, rows, size)
    stretches = np.pad(values, (0, len(starts) * size - rows), mode="edge").reshape(-1, size)
    blank = np.isnan(stretches)
    lowest = starts + np.where(blank, np.inf, stretches).argmin(axis=1)
    highest = starts + np.where(blank, -np.inf, stretches).argmax(axis=1)
    return np.unique(np.concatenate([[0, rows - 1], lowest, highest]))


def _gaps(clock: Ints, shown: int) -> Ints:
    """The rows that follow a pause much longer than is usual in this series."""
    steps = np.diff(clock)
    sample = steps[:: 1 + len(steps) // 5000]
    if not sample.any():
        return np.flatnonzero(steps) + 1
    usual, long = np.percentile(sample[sample > 0], [50, 90], method="lower")
    # A thinned line that broke at pauses shorter than its own steps would fall apart into dots.
    return np.flatnonzero(steps > max(4 * usual * len(clock) / shown, 2 * long)) + 1


@dataclass(frozen=True)
class Course:
    """The rows of a series that are drawn, and where they lie along the horizontal axis."""

    rows: Ints
    places: list[Any]
    follows_gap: Flags

    @classmethod
    def along(cls, clock: Ints, timed: bool, values: Floats, most: int = MOST_POINTS) -> "Course":
        return cls.through(clock, timed, extremes(values, most))

    @classmethod
    def through(cls, clock: Ints, timed: bool, rows: Ints) -> "Course":
        stretch = np.searchsorted(_gaps(clock, len(rows)), rows, side="right")
        return cls(rows, places(clock[rows], timed), np.diff(stretch, prepend=0) > 0)

    def points(self, values: Floats) -> Part:
        return {"mode": "markers", "x": self.places, "y": numbers(values[self.rows])}

    def line(self, values: Floats, color: str, width: float, **settings: Any) -> list[Part]:
        """A line, and dots for the values that have no neighbour to be joined to."""
        shown = numbers(values[self.rows])
        x: list[Any] = []
        y: list[float | None] = []
        alone = []
        for run in self._runs(np.isfinite(values[self.rows])):
            if run.stop - run.start == 1:
                alone.append(run.start)
            else:
                x += [*self.places[run], None]
                y += [*shown[run], None]
        line = {"mode": "lines", "x": x, "y": y, "line": {"color": color, "width": width}}
        dots = {
            "mode": "markers",
            "x": [self.places[row] for row in alone],
            "y": [shown[row] for row in alone],
            "marker": {"color": color, "size": 4},
            "showlegend": not x,
        }
        settings = {"legendgroup": settings.get("name", ""), **settings}
        return [part | settings for part in (line, dots) if part["x"]]

    def band(self, low: Floats, high: Floats, color: str) -> Part:
        """One closed outline for each run, since Plotly's fill between two lines bridges gaps."""
        lower, upper = numbers(low[self.rows]), numbers(high[self.rows])
        x: list[Any] = []
        y: list[float | None] = []
        for run in self._runs(np.isfinite(low[self.rows]) & np.isfinite(high[self.rows])):
            x += [*self.places[run], *reversed(self.places[run]), None]
            y += [*upper[run], *reversed(lower[run]), None]
        return shaded(x, y, color)

    def _runs(self, known: Flags) -> list[slice]:
        joined = known[1:] & known[:-1] & ~self.follows_gap[1:]
        starts = np.flatnonzero(known & np.append(True, ~joined))
        ends = np.flatnonzero(known & np.append(~joined, True))
        return [slice(start, end + 1) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


def shaded(x: list[Any], y: list[Any], color: str) -> Part:
    return {"mode": "none", "x": x, "y": y, "fill": "toself", "fillcolor": color, "hoverinfo": "skip"}


def clock_axis(timed: bool, zone: str | None) -> Part:
    return time_axis(words("time_in_zone", zone=zone) if zone else "") if timed else axis(words("row"))


def on_the_wall(clock: Ints, zone: str | None) -> Ints:
    """Times in UTC as the clocks in `zone` showed them."""
    if not zone:
        return clock
    moments = pl.Series(clock).cast(pl.Datetime("us", "UTC")).dt.convert_time_zone(zone)
    return moments.dt.replace_time_zone(None).to_physical().to_numpy()


def span_of(clock: Ints, timed: bool) -> Part:
    """An axis range that the data fills. Plotly's own leaves a wide margin around dots."""
    if len(clock) < 2 or clock[0] == clock[-1]:
        return {}
    margin = max(1, (clock[-1] - clock[0]) // 200)
    return {"range": places(np.array([clock[0] - margin, clock[-1] + margin]), timed)}


def places(clock: Ints, timed: bool) -> list[Any]:
    """Times become text, because Plotly would shift numbers into the time zone of the reader's computer."""
    if not timed:
        return clock.tolist()
    moments = clock.astype("datetime64[us]")
    if not (clock % 60_000_000).any():
        return np.datetime_as_string(moments, unit="m").tolist()
    return np.datetime_as_string(moments, unit="ms" if (clock % 1_000_000).any() else "s").tolist()
