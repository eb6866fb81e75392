"""What `export` and `fit --portable` tell the user, against measurements made here."""

import json
import re
import sys

import numpy as np
import onnxruntime
import polars as pl
import pytest
from simulated import kiln
from typer.testing import CliRunner

import softassay
from softassay.cli import app
from softassay.export import write_export

SETTINGS = {"target": "lime", "lab_delay": 2, "effort": "quick", "ignore": ["ore"]}


@pytest.fixture(scope="module")
def drifting():
    return softassay.fit(kiln(drift=0.2), **SETTINGS)


@pytest.fixture
def command(drifting, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drifting.save("kiln.sensor")
    return lambda *arguments: CliRunner().invoke(app, ["export", "kiln.sensor", "--lang", "en", *arguments])


def test_the_cost_of_being_portable_is_against_the_ordinary_fit(drifting, tmp_path):
    sensor = softassay.fit(kiln(drift=0.2), portable=True, **SETTINGS)
    own, ordinary = sensor.result.targets[0], drifting.result.targets[0]
    assert ordinary.portable is None and np.array_equal(own.trace.clock, ordinary.trace.clock)
    assert own.portable.unrestricted_rmse == pytest.approx(ordinary.sensor.rmse, rel=1e-9)
    assert own.portable.extra_error == pytest.approx(own.sensor.rmse / ordinary.sensor.rmse - 1)
    assert own.portable.low < own.portable.extra_error < own.portable.high < 1
    assert sum(each.weight for each in own.leaderboard) == pytest.approx(1)
    softassay.write_report(sensor, tmp_path / "report.html")
    assert "without --portable" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_difference_on_data_is_that_of_the_written_file(command, drifting):
    frame = kiln(seed=1, drift=0.2)
    frame.write_csv("new.csv")
    said = json.loads(command("new.csv", "--to", "onnx", "--json").stdout)
    readings = frame.select(said["inputs"]).to_numpy()
    estimates = onnxruntime.InferenceSession(said["output"]).run(None, {"readings": readings})[0][:, 0]
    gaps = np.abs(estimates - drifting.predict(frame)["lime_estimate"].to_numpy())
    assert said["differences"][0]["largest"] == pytest.approx(gaps.max()) and gaps.max() > 1
    assert [part["code"] for part in said["left_out"]] == ["export.lab", "export.intervals"]


def test_without_data_the_lost_lab_feedback_is_measured_in_validation(drifting, tmp_path):
    (difference,) = write_export(drifting, tmp_path / "kiln.onnx").differences
    trace = drifting.result.targets[0].trace
    assert difference.basis == "validation" and difference.rows == len(trace.actual)
    # Without the lab the random walk goes uncorrected, and that is nearly all of the export's error.
    assert difference.rms == pytest.approx(np.sqrt(np.mean((trace.fixed - trace.actual) ** 2)), rel=0.15)
    assert difference.rms > 3 * drifting.result.targets[0].sensor.rmse


def test_a_block_of_a_learning_sensor_says_what_it_lacks(command):
    text = command("-o", "out/kiln.st").stdout
    assert (
        "Left out: what the sensor for “lime” learns" in text and "simulated rows, the export differs" in text
    )
    assert "No vendor's compiler" in text and pl.read_csv("out/kiln.vectors.csv").height > 200


def test_each_target_has_a_block_and_vectors_of_its_own(tmp_path):
    frame = kiln(150).with_columns((pl.col("fan") * 2 + pl.col("lime") / 50).alias("lime!"))
    sensor = softassay.fit(frame, target=["lime", "lime!"], model="linear", portable=True)
    result = write_export(sensor, tmp_path / "kiln.st", to="st", data=frame)
    names = re.findall(r"(?m)^FUNCTION_BLOCK (.*)", (tmp_path / "kiln.st").read_text(encoding="utf-8"))
    assert names == ["SoftSensor_lime", "SoftSensor_lime_2"]
    assert [round(pl.read_csv(path)["Estimate"].mean() / 50) for path in result.files[1:]] == [1, 0]
    assert max(each.largest for each in result.differences) < 1e-9


def test_without_the_onnx_library_the_extra_is_named(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    result = command("--to", "onnx")
    assert result.exit_code == 2 and ".[onnx]" in result.stderr


def test_trees_are_refused_with_a_remedy(tmp_path):
    settings = {"target": "lime", "model": "trees", "effort": "quick"}
    with pytest.raises(softassay.InputError, match=r"uses trees.*--portable.*--to onnx"):
        write_export(softassay.fit(kiln(80), **settings), tmp_path / "kiln.st", to="st")
    assert not list(tmp_path.iterdir())
    with pytest.raises(softassay.InputError, match="does not go with --model trees"):
        softassay.fit(kiln(80), portable=True, **settings)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ((), "export.format_needed"),
        (("--to", "c"), "export.unknown_format"),
        (("--to", "st", "-o", "kiln.onnx"), "cli.wrong_suffix"),
        (("--to", "st", "-o", "kiln.sensor"), "cli.overwrites_input"),
        (("kiln.vectors.csv", "--to", "st"), "cli.overwrites_input"),
        (("kiln.vectors.csv", "--to", "onnx"), "signals.absent_inputs"),
    ],
)
def test_faults_in_the_command(command, arguments, code):
    kiln(30).drop("fuel").write_csv("kiln.vectors.csv")
    result = command(*arguments, "--json")
    assert result.exit_code == 2 and json.loads(result.stdout)["error"]["code"].startswith(code)
