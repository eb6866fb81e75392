"""How a network's error fell as it trained."""

import numpy as np

from softassay.report.charts.series import Course
from softassay.report.charts.style import BASELINE, LAB, MUTED, SENSOR, Chart, axis, chart, literal
from softassay.report.wording import with_unit, words
from softassay.results import Training

_COLORS = {"training": SENSOR, "validation": BASELINE, "test": LAB, "fitness": SENSOR}


def curves(training: Training, unit: str) -> list[Chart]:
    """One chart of the curves by epoch, after one of the genetic search if there was any."""
    drawn = {name: curve for name, curve in training.curves.items() if curve}
    by_generation = {name: drawn.pop(name) for name in drawn.keys() & {"fitness"}}
    return [
        _falling_error(group, step, unit)
        for group, step in ((by_generation, "generation"), (drawn, "epoch"))
        if group
    ]


def _falling_error(group: dict[str, tuple[float, ...]], step: str, unit: str) -> Chart:
    data = []
    for name, curve in group.items():
        errors = np.array(curve, dtype=float)
        course = Course.along(np.arange(len(errors)), False, errors, most=600)
        label = words(f"curve_{name}") if name in _COLORS else literal(name)
        data += course.line(errors, _COLORS.get(name, MUTED), 1.8, name=label)
    y = axis(with_unit(words("rmse"), unit), 26, type="log", minorloglabels="complete")
    return chart(data, axis(words(step)), y, legend=True, hovermode="x unified")
