"""How one input moves the estimate, and after what delay."""

from collections.abc import Sequence

import numpy as np

from softassay.report.charts.series import numbers
from softassay.report.charts.style import SENSOR, SENSOR_TINT, Chart, Part, axis, chart, hover, literal
from softassay.report.wording import time_unit, with_unit, words
from softassay.results import Influence


def response(influence: Influence, among: Sequence[Influence], target_unit: str) -> Chart:
    """All of `among` share one vertical scale, so that a weak input looks weak."""
    changes = np.abs([change for other in among for change in other.response])
    reach = 1.1 * float(changes[np.isfinite(changes)].max(initial=0)) or 1.0
    change = with_unit(words("change"), target_unit)
    trace: Part = {"y": numbers(np.array(influence.response, dtype=float))}
    if influence.direction == "category":
        # By position, so that Plotly does not take a category such as 2026-01 for a date.
        places, names = list(range(len(influence.levels))), [str(level) for level in influence.levels]
        trace |= {
            "type": "bar",
            "x": places,
            "marker": {"color": SENSOR},
            "hovertext": [literal(name, 30) for name in names],
            "hovertemplate": "%{hovertext}<br>" + hover((change, "y:.3~g")),
        }
        x = axis(tickvals=places, ticktext=[literal(name, 12) for name in names], showgrid=False)
    else:
        trace |= {
            "mode": "lines",
            "x": numbers(np.array(influence.levels, dtype=float)),
            "line": {"color": SENSOR, "width": 2},
            "hovertemplate": hover((influence.name, "x"), (change, "y:.3~g"), width=28),
        }
        x = axis(with_unit(influence.name, influence.unit), 34)
    return chart([trace], x, axis(change, 22, range=[-reach, reach], zeroline=True), bargap=0.45)


def delay_scan(influence: Influence, timed: bool) -> Chart:
    delays, shares = np.array(influence.delay_scan, dtype=float).T
    unit, size = time_unit(delays.max()) if timed else ("rows", 1)
    delay = words(f"delay_in_{unit}")
    trace = {
        "mode": "lines+markers",
        # Without a dot, a peak at no delay would hide in the axis line.
        "marker": {
            "size": (7 * ((shares == shares.max()) & (delays == 0))).tolist(),
            "color": SENSOR,
            "opacity": 1,
        },
        "cliponaxis": False,
        "x": numbers(delays / size),
        "y": numbers(100 * shares),
        "line": {"color": SENSOR, "width": 2},
        "fill": "tozeroy",
        "fillcolor": SENSOR_TINT,
        "hovertemplate": hover((delay, "x:.3~g"), (words("explained"), "y:.1f")),
    }
    # With an axis that ends at its own peak, the noise of an unrelated input would look like a finding.
    top = max(10.0, 110 * float(shares[np.isfinite(shares)].max(initial=0)))
    return chart(
        [trace],
        axis(delay, range=[delays.min() / size, delays.max() / size]),
        axis(words("explained"), range=[0, top]),
    )
