"""How a network's error fell as it trained."""

import numpy as np

from softassay.report.charts.series import Course, numbers
from softassay.report.charts.style import (
    BASELINE,
    LAB,
    MUTED,
    RULE,
    SENSOR,
    Chart,
    axis,
    chart,
    hover,
    literal,
)
from softassay.report.wording import with_unit, words
from softassay.results import Training

_COLORS = {
    "training": SENSOR,
    "validation": BASELINE,
    "test": LAB,
    "fitness": SENSOR,
    "reinforced": SENSOR,
    "fixed": BASELINE,
}


def curves(training: Training, unit: str) -> list[Chart]:
    """One chart of the curves by epoch, after one of the genetic search if there was any."""
    drawn = {name: curve for name, curve in training.curves.items() if curve}
    by_generation = {name: drawn.pop(name) for name in drawn.keys() & {"fitness"}}
    return [
        _falling_error(group, step, with_unit(words("rmse"), unit))
        for group, step in ((by_generation, "generation"), (drawn, "epoch"))
        if group
    ]


def steps(training: Training) -> Chart:
    """A classifier's error under each rule for the step."""
    return _falling_error(training.curves, "epoch", words("summed_error"))


def sizes(training: Training, unit: str) -> Chart:
    best = min(training.sizes.values())
    title = with_unit(words("rmse"), unit)
    bars = {
        "type": "bar",
        "x": list(training.sizes),
        "y": numbers(np.array(list(training.sizes.values()))),
        "marker": {"color": [SENSOR if error == best else RULE for error in training.sizes.values()]},
        "hovertemplate": hover((words("hidden_units"), "x"), (title, "y:.3~g")),
    }
    return chart([bars], axis(words("hidden_units"), dtick=1, showgrid=False), axis(title, 26), bargap=0.35)


def _falling_error(group: dict[str, tuple[float, ...]], step: str, title: str) -> Chart:
    data = []
    for name, curve in group.items():
        errors = np.array(curve, dtype=float)
        course = Course.along(np.arange(len(errors)), False, errors, most=600)
        label = words(f"curve_{name}") if name in _COLORS else literal(name)
        data += course.line(errors, _COLORS.get(name, MUTED), 1.8, name=label)
    y = axis(title, 26, type="log", minorloglabels="complete")
    drawn = [error for curve in group.values() for error in curve if 0 < error < np.inf]
    if drawn and 5 < max(drawn) / min(drawn) < 300:
        y["dtick"] = "D2"  # 1, 2 and 5: a label for every digit would overlap.
    return chart(data, axis(words(step)), y, legend=True, hovermode="x unified")
