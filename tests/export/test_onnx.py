"""ONNX Runtime against `predict`, with no more to go by than the manual and the model's metadata."""

import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from simulated import changed, kiln, times

import softassay
from softassay.export import write_export
from softassay.export.graph import DOUBLE, Graph, Value
from softassay.export.onnx_models import translated
from softassay.models.gaussian import fit_gaussian


def exported(sensor, folder):
    write_export(sensor, folder / "sensor.onnx")
    onnx.checker.check_model(folder / "sensor.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "sensor.onnx")
    return session, {
        key: json.loads(text) for key, text in session.get_modelmeta().custom_metadata_map.items()
    }


def run(session, about, frame):
    for name, levels in about["categories"].items():
        codes = pl.col(name).replace_strict(levels, range(len(levels)), default=-1)
        frame = frame.with_columns(pl.when(pl.col(name).is_not_null()).then(codes).alias(name))
    return session.run(None, {"readings": frame.select(about["inputs"]).cast(pl.Float64).to_numpy()})[0]


def assert_close(said, expected, sensor, share=1e-5):
    for own, name, estimator in zip(said.T, sensor.targets, sensor.estimators, strict=True):
        np.testing.assert_allclose(
            own, expected[f"{name}_estimate"], atol=share * estimator.tracker.scale, rtol=0
        )


def evenly(sensor):
    """So that every member counts, whichever won."""
    estimator = sensor.estimators[0]
    (mode,) = estimator.learned.modes
    blend = replace(mode.blend, weights=np.full(len(mode.blend.members), 1 / len(mode.blend.members)))
    learned = replace(estimator.learned, modes=(replace(mode, blend=blend),))
    return replace(sensor, estimators=(replace(estimator, learned=learned),))


def kinds_in(sensor):
    return {type(stage.model).__name__ for stage in sensor.estimators[0].stages}


def test_a_blend_with_trees_on_real_concrete(shared, tmp_path):
    frame = pl.read_csv(shared / "yardstick" / "tables" / "concrete.csv", infer_schema_length=None)
    sensor = evenly(softassay.fit(frame[:120], target=frame.columns[-1], unordered=True))
    assert {"Forest", "NetworkModel", "Bend", "LinearModel"} <= kinds_in(sensor)
    session, about = exported(sensor, tmp_path)
    frame = changed(
        changed(frame, frame.columns[0], range(0, 900, 7), None), frame.columns[3], range(9), -9999
    )
    assert about["rows"] == 1
    assert_close(run(session, about, frame), sensor.predict(frame), sensor)
    model = onnx.load(tmp_path / "sensor.onnx")
    assert model.ir_version <= 8 and model.opset_import[0].version == 13


def test_lags_and_a_dynamic_network_on_the_real_gas_furnace(shared, tmp_path):
    frame = pl.read_csv(shared / "yardstick" / "tables" / "gas-furnace.csv")
    sensor = evenly(softassay.fit(frame[:200], target=frame.columns[-1]))
    session, about = exported(sensor, tmp_path)
    assert "Scan" in {node.op_type for node in onnx.load(tmp_path / "sensor.onnx").graph.node}
    frame = changed(frame, about["inputs"][0], [0, 50, 51, 52], None)
    expected = sensor.predict(frame)
    assert_close(run(session, about, frame), expected, sensor)
    assert_close(run(session, about, frame[-about["rows"] :])[-1:], expected[-1:], sensor, share=1e-3)


def test_a_gaussian_process(rng):
    X = rng.normal(size=(60, 3))
    process, graph = fit_gaussian(X[:40], np.sin(X[:40]).prod(axis=1), rng), Graph()
    names = "X", translated(process, Value(graph, "X")).name
    ends = ([onnx.helper.make_tensor_value_info(name, DOUBLE, [None, None])] for name in names)
    body = onnx.helper.make_graph(graph.nodes, "process", *ends, graph.constants)
    model = onnx.helper.make_model(body, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=7)
    said = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"X": X})[0]
    np.testing.assert_allclose(said[:, 0], process.predict(X), atol=1e-9)


@pytest.mark.parametrize("model", ["pls", "rbf"])
def test_holes_in_the_real_digester(shared, tmp_path, model):
    frame = pl.read_csv(shared / "yardstick" / "tables" / "kamyr.csv", infer_schema_length=None)
    target, inputs = frame.columns[-1], frame.columns[5::-1]
    sensor = softassay.fit(frame[:200], target=target, inputs=inputs, model=model, effort="quick")
    session, about = exported(sensor, tmp_path)
    assert about["inputs"] == inputs and frame[inputs].null_count().sum_horizontal()[0] > 0
    assert_close(run(session, about, frame), sensor.predict(frame), sensor)


def test_columns_are_as_the_recipe_lists_them_and_downtime_gives_no_estimate(tmp_path):
    frame = kiln(120).rename({"feed": "Feed (t/h)"}).with_columns(valve=(pl.int_range(120) > 100).cast(int))
    settings = {"unordered": True, "model": "linear", "downtime": "valve > 0", "selection": "stepwise"}
    sensor = softassay.fit(frame, target="lime", inputs="fan, FEED,ore", **settings)
    session, about = exported(sensor, tmp_path)
    assert about["inputs"] == ["fan", "Feed (t/h)", "ore", "valve"] and "fan" not in sensor.inputs
    said = run(session, about, frame)
    assert_close(said, sensor.predict(frame), sensor)
    assert np.isnan(said).sum() == 19


def test_two_targets_with_categories_formulas_and_a_coarse_tag(tmp_path):
    def table(seed):
        frame = kiln(300, seed).with_columns(times(300), pl.col("fuel") / 6 + 101322)
        dust = 3 * pl.col("fan") - pl.col("fuel") + 101330 + np.random.default_rng(seed).normal(size=300)
        return frame.with_columns(dust=dust).rename({"feed": "给料 (t/h)"})

    derived = {"load": '`给料 (t/h)` * fan if ore == "B" else 0'}
    sensor = softassay.fit(table(0), target=["lime", "dust"], model="linear", derived=derived)
    session, about = exported(sensor, tmp_path)
    assert about["targets"] == ["lime", "dust"] and about["step_seconds"] == 600
    assert about["input_units"][1] == "t/h"
    frame = changed(changed(table(1), "ore", 20, "C"), "ore", 30, None)
    expected = sensor.predict(frame)
    assert_close(run(session, about, frame), expected, sensor)
    assert_close(run(session, about, frame[-about["rows"] :])[-1:], expected[-1:], sensor, share=1e-9)
