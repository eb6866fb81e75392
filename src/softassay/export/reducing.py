"""What an export keeps of a sensor, itself as a sensor, and the words for what it leaves out."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from softassay.fitting.merging import merged, shares_of
from softassay.messages import Message, say
from softassay.models.kalman import Head, bias_head
from softassay.sensor.bias import without_feedback
from softassay.sensor.estimator import Estimator
from softassay.sensor.pruning import pruned
from softassay.sensor.sensor import Sensor
from softassay.signals.layout import Column, Layout
from softassay.signals.tracker import Tracker

_SLOWEST_GAIN = 0.02


def fixed_part(sensor: Sensor) -> Sensor:
    """The estimate from the inputs alone, which ONNX holds."""
    estimators = [pruned(without_feedback(_frozen(each))) for each in sensor.estimators]
    return _with(sensor, sensor.layout, estimators)


def block_part(sensor: Sensor) -> Sensor:
    """With its weights as they are now, and one bias that follows the lab: what a function block holds."""
    estimators = [pruned(_counting_steps(_frozen(each), sensor.layout)) for each in sensor.estimators]
    return _with(sensor, sensor.layout, estimators)


def horizon_in_steps(tracker: Tracker) -> int:
    return tracker.timing.horizon_rows + ceil(tracker.timing.horizon / tracker.timebase.step)


def one_target(sensor: Sensor, index: int) -> Sensor:
    layout = replace(sensor.layout, targets=sensor.layout.targets[index : index + 1])
    return _with(sensor, layout, [sensor.estimators[index]])


def left_out_of_onnx(sensor: Sensor, rows: int) -> Iterator[Message]:
    layout = sensor.layout
    yield from (say("export.lab", name=target.name) for target in layout.targets if target.feedback)
    yield say("export.intervals")
    if names := [column.name for column in layout.columns if column.hold]:
        yield say("export.hold", names=names)
    if names := [column.name for column in layout.columns if column.frozen or np.isfinite(column.spike)]:
        yield say("export.spikes", names=names)
    if (layout.timed or layout.downtime) and rows > 1:
        yield say("export.absent_rows")
    yield from _left_out_of_both(sensor)


def left_out_of_block(sensor: Sensor) -> Iterator[Message]:
    if not sensor.recipe.portable:
        for target in sensor.layout.targets:
            yield say("export.learning" if target.feedback else "export.width", name=target.name)
    timed = [each.tracker for each in sensor.estimators if each.tracker.lab and each.tracker.timing.horizon]
    if timed and not sensor.layout.evenly_timed:
        yield say("export.uneven_horizon", rows=horizon_in_steps(timed[0]))
    yield from _left_out_of_both(sensor)


def _left_out_of_both(sensor: Sensor) -> Iterator[Message]:
    if names := _untranslatable(sensor.layout):
        yield say("export.peak", names=names)
    if (rule := sensor.layout.stop_condition) and rule.finds_peak:
        yield say("export.downtime", rule=rule.text)
    if sensor.layout.heats:
        yield say("export.heats")
    if sensor.layout.excluded:
        yield say("export.excluded")
    if sensor.grader:
        yield say("export.grades")


def _untranslatable(layout: Layout) -> list[str]:
    return [name for name, formula in layout.formulas.items() if formula.finds_peak]


def _with(sensor: Sensor, layout: Layout, estimators: list[Estimator]) -> Sensor:
    """A derived input that cannot be translated becomes a column, which the caller must give."""
    given, rule = _untranslatable(layout), layout.stop_condition
    layout = replace(
        layout,
        columns=(*layout.columns, *map(Column, given)),
        derived=tuple(entry for entry in layout.derived if entry[0] not in given),
        downtime=rule.text if rule and not rule.finds_peak else None,
        excluded=(),
    ).reduced_to({name for estimator in estimators for name in estimator.inputs})
    return replace(
        sensor, layout=layout, estimators=tuple(estimators), grader=None, outlooks=(), support=None
    )


def _counting_steps(estimator: Estimator, layout: Layout) -> Estimator:
    """A block counts its horizon as it counts its lags: in steps of time, or else in rows."""
    tracker, steps = estimator.tracker, horizon_in_steps(estimator.tracker)
    span, rows = (steps * layout.timebase.step, 0) if layout.evenly_timed else (0, steps)
    timing = replace(tracker.timing, horizon=span, horizon_rows=rows)
    return replace(estimator, tracker=replace(tracker, timing=timing))


def _frozen(estimator: Estimator) -> Estimator:
    modes = estimator.learned.modes
    shares, intervals = [shares_of(estimator, mode) for mode in modes], [mode.interval for mode in modes]
    return merged(estimator, shares, intervals, _bias(estimator) if estimator.tracker.lab else None)


def _bias(estimator: Estimator) -> Head:
    """It follows the lab as fast as the members' own constant terms do on average."""
    blend = estimator.learned.modes[-1].blend
    heads = [estimator.learned.heads[index] for index in blend.members]
    drifts = np.array([head.drift[-1] if head else 0.0 for head in heads])
    gain = blend.weights @ (np.sqrt(drifts**2 + 4 * drifts) - drifts) / 2
    noise = np.mean([head.noise for head in heads if head] or [1.0])
    return bias_head(max(float(gain), _SLOWEST_GAIN), float(noise))
