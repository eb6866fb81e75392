"""One column of a table along its time, or its rows."""

import numpy as np
import polars as pl

from softassay.history.table import Table
from softassay.report.charts.series import MOST_POINTS, Course, clock_axis, on_the_wall, span_of
from softassay.report.charts.style import SENSOR, Chart, axis, chart, literal

_MOST_CATEGORIES = 6
_FEW_VALUES = 150


def trend(table: Table, name: str, most: int = MOST_POINTS, zone: str | None = None) -> Chart | None:
    """None for a column that has no course to draw: times, or names too many for an axis."""
    column, timed = table.frame[name], table.times is not None
    clock = table.times.clock if table.times else np.arange(1, len(column) + 1)
    if table.times and getattr(table.times.stamps.dtype, "time_zone", None):
        clock = on_the_wall(clock, zone)
    # Every trend of a table spans the whole table, with the same margins, so that events line up.
    x = clock_axis(timed, None) | span_of(clock, timed) | {"nticks": 7, "title": {"text": ""}}
    if column.null_count():
        clock, column = clock[column.is_not_null().to_numpy()], column.drop_nulls()

    if column.dtype == pl.String and column.n_unique() <= _MOST_CATEGORIES:
        categories = column.unique().sort()
        values = column.cast(pl.Enum(categories)).to_physical().to_numpy().astype(np.float64)
        marker = {"marker": {"color": SENSOR, "size": 5, "symbol": "square"}}
        data = [Course.along(clock, timed, values, most).points(values) | marker]
        ticks = [literal(category, 9) for category in categories]
        y = axis(tickvals=list(range(len(ticks))), ticktext=ticks, range=[-0.5, len(ticks) - 0.5])
    elif column.dtype == pl.Float64:
        values = column.to_numpy()
        data = Course.along(clock, timed, values, most).line(values, SENSOR, 1)
        if len(values) <= _FEW_VALUES:
            data[0] |= {"mode": "lines+markers", "marker": {"color": SENSOR, "size": 4}}
        y = axis(nticks=5)
    else:
        return None

    data = [part | {"hovertemplate": "%{x}<br>%{y}<extra></extra>"} for part in data]
    return chart(data, x, y, margin={"l": 64, "r": 34, "t": 6, "b": 22})
