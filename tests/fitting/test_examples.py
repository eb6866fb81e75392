"""The example recipes, on the real files as their publishers left them."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import softassay

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def example(shared, tmp_path):
    def fit(name, **settings):
        recipe = EXAMPLES / f"{name}.toml"
        assert len(recipe.read_text(encoding="utf-8").splitlines()) <= 20
        for path in (recipe, *(shared / "plants" / name).iterdir()):
            shutil.copyfile(path, tmp_path / path.name)
        return softassay.fit(tmp_path / recipe.name, **{"model": "linear", **settings})

    return fit


def test_ore_processing(example):
    sensor = example("ore-processing", target="index B", hit=[])
    known_after = {column.name: column.known_after / 3.6e9 for column in sensor.layout.columns}
    assert (known_after["Mineral_parameter_1"], known_after["Temperature of system I"]) == (24, 0)
    assert not any(name.startswith("index") for name in sensor.inputs)
    assert sensor.result.targets[0].sensor.rmse < sensor.result.targets[0].last_lab_value.rmse


def test_ladle_furnace(example, shared):
    sensor = example("ladle-furnace", test_from="2019-07-04 09:17", model="auto", effort="quick")
    result = sensor.result.targets[0]
    assert result.assays == 2475 and len(result.trace.actual) == 743
    assert result.sensor.mae <= 6.5

    dips = pl.read_csv(shared / "plants/ladle-furnace/temp.csv").group_by("key").agg(pl.col("Temperature"))
    finals = [each[-1] for each in dips["Temperature"].to_list() if len(each) > 1 and each[-1]]
    assert np.isin(result.trace.actual, finals).all() and len(finals) == result.assays


@pytest.mark.parametrize("with_recipe", [True, False])
def test_sinter_daily_uses_no_result_of_the_same_sample(example, shared, with_recipe):
    files = sorted((shared / "plants/sinter-daily").iterdir())
    settings = {"target": ["TI", "Basicity"], "lab_delay": "1d", "model": "linear"}
    sensor = example("sinter-daily") if with_recipe else softassay.fit(files, **settings)
    assert "Furnace Temp." in sensor.inputs
    assert not [
        name for name in sensor.inputs if "%" in name or name in ("RI", "RDI", "Avl. lime", "MgO/Al2O3")
    ]


def test_the_lab_sheet_alone_gives_basicity_none_of_its_oxides(shared):
    sensor = softassay.fit(shared / "plants/sinter-daily/lab.csv", target="Basicity", model="linear")
    assert not [name for name in sensor.inputs if "O" in name or "Fe" in name or "lime" in name]


def test_alloying(example):
    sensor = example("alloying")
    assert sensor.result.targets[0].skill and sensor.result.targets[0].assays == 810
    assert not any(name.startswith("连铸正样") for name in sensor.inputs)
    assert sensor.result.sources[0].unused["转炉终点温度"] == {"signals.sentinel": 90}
