"""No command overwrites what it reads, or keeps quiet about what it changed."""

import json
from pathlib import Path

import polars as pl
import pytest
from simulated import kiln
from typer.testing import CliRunner

import softassay
from softassay.cli import app


def run(line):
    return CliRunner().invoke(app, line.split())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kiln(100).write_csv("m-1.csv")
    kiln(100, seed=1).write_csv("m-2.csv")


@pytest.mark.parametrize(
    "line",
    [
        "predict k.sensor m-*.csv -o m-2.csv",
        "forecast k.sensor m-*.csv --steps 2 -o m-2.csv",
        "inspect r.toml --table m-2.csv",
        "fit r.toml -o data",
        "fit d*a --target lime -o data",
    ],
)
def test_no_input_is_overwritten(line):
    Path("data").write_bytes(before := Path("m-2.csv").read_bytes())
    Path("r.toml").write_text('files = ["m-*.csv", { path = "data" }]\ntarget = "lime"')
    result = run(line)
    assert result.exit_code == 2
    assert "would be overwritten" in result.stderr
    assert Path("m-2.csv").read_bytes() == Path("data").read_bytes() == before


def test_the_summary_tells_of_results_that_reading_changed():
    lime = pl.col("lime")
    written = (
        pl.when(lime < 47).then(pl.lit("<47")).when(lime > 54).then(pl.lit(">54")).otherwise(lime.cast(str))
    )
    kiln(200).with_columns(lime=written).write_csv("k.csv")
    shown = run("fit k.csv --target lime --model linear --effort quick").stdout
    assert "“lime” below a detection limit" in shown
    assert "above the range of the measurement" in shown


def test_an_option_that_cannot_be_parsed_gives_json():
    result = run("fit m-1.csv --target lime --seed x --json")
    assert result.exit_code == 2
    assert "--seed" in json.loads(result.stdout)["error"]["text"]


def test_a_backslash_in_a_recipe_is_explained():
    Path("r.toml").write_text('files = ["new\\temp.csv"]\ntarget = "lime"')
    assert 'Write "new/temp.csv"' in run("fit r.toml").stderr


def test_an_unknown_column_lists_each_name_of_the_logs_once():
    logs = [pl.DataFrame({"heat": [1, 2], name: [3.5, 4.5]}) for name in ("lime", "power")]
    with pytest.raises(softassay.InputError, match="heat, lime, power"):
        softassay.fit(logs, target="zzz", key="heat")
