"""How the error of a forecast grows with its reach."""

import numpy as np

from softassay.report.charts.series import numbers
from softassay.report.charts.style import BASELINE, SENSOR, Chart, Part, axis, chart
from softassay.report.wording import time_unit, with_unit, words
from softassay.results import TargetResult


def errors(target: TargetResult) -> Chart:
    horizons = target.horizons
    unit, size = time_unit(horizons[-1].seconds) if horizons[-1].seconds else ("rows", 1)
    ahead = numbers(np.array([each.seconds or each.steps for each in horizons]) / size)

    def line(name: str, color: str, values: list[float]) -> Part:
        style = {"mode": "lines+markers", "line": {"color": color, "width": 2}, "marker": {"size": 6}}
        return style | {"name": words(name), "x": ahead, "y": numbers(np.array(values))}

    data = [
        line("forecast", SENSOR, [each.rmse for each in horizons]),
        line("held_value", BASELINE, [each.held_rmse for each in horizons]),
    ]
    x = axis(words(f"ahead_in_{unit}"), rangemode="tozero")
    y = axis(with_unit(words("rmse"), target.unit), 26, rangemode="tozero", hoverformat=".3~g")
    return chart(data, x, y, legend=True, hovermode="x unified")
