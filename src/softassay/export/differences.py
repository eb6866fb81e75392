"""How far an export's estimates are from the sensor's."""

from collections.abc import Iterator

import numpy as np

from softassay.arrays import Floats
from softassay.errors import InputError
from softassay.export.trial_rows import replayed
from softassay.fitting.scores import rmse
from softassay.messages import Message, say
from softassay.messages.figures import figure, quantity
from softassay.results import Difference
from softassay.sensor.sensor import Sensor
from softassay.signals.block import Block

_ROUNDING = 1e-6


def on_rows(sensor: Sensor, block: Block, exported: Floats, basis: str) -> Iterator[Difference]:
    """`exported` is rows by targets. Rows for which either gives no estimate are not compared."""
    said = replayed(sensor, block)
    for index, name in enumerate(sensor.targets):
        gaps = exported[:, index] - said[f"{name}_estimate"].to_numpy()
        if not np.isnan(gaps).all():
            yield _difference(sensor, index, gaps[~np.isnan(gaps)], basis)
        elif basis == "data":
            raise InputError("export.nothing_to_compare", name=name)


def in_validation(sensor: Sensor) -> Iterator[tuple[Difference, Message]]:
    """What doing without the lab changed in the trial sensors, on real rows that they had not seen."""
    for index, (target, result) in enumerate(zip(sensor.layout.targets, sensor.result.targets, strict=True)):
        if target.feedback:
            trace = result.trace
            own, whole = (
                quantity(rmse(said - trace.actual), target.unit) for said in (trace.fixed, trace.estimate)
            )
            errors = say("export.validation_errors", name=target.name, own=own, sensor=whole)
            yield _difference(sensor, index, trace.fixed - trace.estimate, "validation"), errors


def _difference(sensor: Sensor, index: int, gaps: Floats, basis: str) -> Difference:
    target, spread = sensor.layout.targets[index], sensor.estimators[index].tracker.scale
    rms, largest = rmse(gaps), float(np.abs(gaps).max())
    text = say(
        "export.same" if largest < _ROUNDING * spread else "export.differs",
        name=target.name,
        basis=say(f"export.on_{basis}", rows=len(gaps)),
        rms=quantity(rms, target.unit, 2),
        largest=quantity(largest, target.unit, 2),
        share=figure(100 * largest / spread, 2),
    )
    return Difference(target.name, basis, len(gaps), rms, largest, spread, text)
