"""A sensor's fixed part as an ONNX model, and running that model."""

import json
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import onnxruntime
from onnx import helper

from softassay.arrays import Flags, Floats
from softassay.export.graph import DOUBLE, Graph, Value
from softassay.export.onnx_models import TREE_DOMAIN, simulated, translated
from softassay.export.onnx_signals import channels_of, columns_of, evaluated, in_grains, window_means
from softassay.fitting.naming import listed
from softassay.history.matching import lookup
from softassay.messages import Message
from softassay.sensor.estimator import Estimator
from softassay.sensor.sensor import Sensor
from softassay.signals.layout import Column

INPUT, OUTPUT = "readings", "estimates"
_OPSET = 13
# The first in which trees may have 64-bit thresholds.
_TREE_OPSET = 3
_ROWS_AT_ONCE = 2000


def matrix_columns(sensor: Sensor) -> list[Column]:
    """Those that the recipe lists keep their places even if unused, so that a new fit moves none."""
    read = {column.name: column for column in sensor.layout.columns}
    raw = {*read, *(name for kind in sensor.layout.files for name in kind.columns)}
    known = [*raw, *sensor.layout.formulas]
    named = [lookup(name, known) or "" for name in listed(sensor.recipe.inputs, known)]
    return [read.get(name, Column(name)) for name in dict.fromkeys([*named, *read]) if name in raw]


def rows_needed(sensor: Sensor) -> int:
    return max(map(_rows_needed, sensor.estimators))


def onnx_bytes(sensor: Sensor, notes: Sequence[Message], left_out: Sequence[Message]) -> bytes:
    """`sensor` has been reduced to its fixed part."""
    graph, layout, given = Graph(), sensor.layout, matrix_columns(sensor)
    columns = columns_of(layout, given, Value(graph, INPUT))
    estimates = graph.side_by_side([_estimate(estimator, columns) for estimator in sensor.estimators])
    if rule := layout.stop_condition:
        estimates = (evaluated(rule, layout, columns).then("Abs") > 0.0).where(np.nan, estimates)
    graph.nodes.append(helper.make_node("Identity", [estimates.name], [OUTPUT]))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, DOUBLE, ["rows", len(parts)])]
        for name, parts in ((INPUT, given), (OUTPUT, sensor.targets))
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    if any(node.domain == TREE_DOMAIN for node in graph.nodes):
        opsets.append(helper.make_opsetid(TREE_DOMAIN, _TREE_OPSET))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "softassay", inputs, outputs, graph.constants),
        opset_imports=opsets,
        ir_version=helper.find_min_ir_version_for(opsets),
        producer_name="softassay",
        producer_version=sensor.result.version,
        doc_string="\n".join(map(str, notes)),
    )
    metadata = {
        "inputs": [column.name for column in given],
        "input_units": [column.unit for column in given],
        "categories": layout.levels,
        "targets": sensor.targets,
        "target_units": [target.unit for target in layout.targets],
        "rows": rows_needed(sensor),
        "step_seconds": layout.timebase.step / 1e6 if layout.evenly_timed else None,
        "simulated": sensor.result.simulated,
        "left_out": [part.english for part in left_out],
    }
    helper.set_model_props(
        model, {key: json.dumps(each, ensure_ascii=False) for key, each in metadata.items()}
    )
    return model.SerializeToString()


def run_onnx(content: bytes, readings: Floats, fresh: Flags, rows: int) -> Floats:
    """As the manual tells a caller to: no run spans a gap, and each has the `rows` before it."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, 1
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    parts = []
    for start, end in pairwise([0, *(np.flatnonzero(fresh[1:]) + 1), len(readings)]):
        for first in range(start, end, _ROWS_AT_ONCE):
            lead = min(first - start, rows)
            given = readings[first - lead : min(first + _ROWS_AT_ONCE, end)]
            parts.append(session.run(None, {INPUT: np.ascontiguousarray(given)})[0][lead:])
    return np.vstack(parts)


def _windows_read(estimator: Estimator) -> Flags:
    read = np.concatenate([stage.columns for stage in estimator.stages])
    return np.isin(1 + np.arange(len(estimator.tracker.windows)), read)


def _simulates(estimator: Estimator) -> bool:
    return estimator.tracker.simulator is not None and bool(_windows_read(estimator)[-1])


def _rows_needed(estimator: Estimator) -> int:
    tracker = estimator.tracker
    if _simulates(estimator):
        return tracker.reach * tracker.settling
    return int(tracker.windows[_windows_read(estimator), 2].max(initial=1))


def _estimate(estimator: Estimator, columns: dict[str, Value]) -> Value:
    tracker = estimator.tracker
    channels, usable = channels_of(tracker.conditioning, columns)
    graph, ones = channels.graph, channels.take([0]) * 0.0 + 1.0
    if tracker.simulator:
        output = in_grains(simulated(tracker.simulator, channels)) if _simulates(estimator) else ones
        channels = graph.side_by_side([channels, output])
    # The fixed part reads none of the lab inputs, which only keep their places.
    lab_inputs = [ones * np.zeros(tracker.width - 1 - len(tracker.windows))] if tracker.lab else []
    signals = graph.side_by_side([ones, window_means(channels, tracker.windows), *lab_inputs])
    *stages, total = estimator.stages
    for stage in stages:
        signals = graph.side_by_side([signals, translated(stage.model, signals.take(stage.columns))])
    estimate = translated(total.model, signals.take(total.columns)) * tracker.scale + tracker.centre
    return usable.where(estimate.then("Max", 0.0) if estimator.never_negative else estimate, np.nan)
