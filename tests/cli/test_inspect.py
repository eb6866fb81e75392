import json
import tomllib
from pathlib import Path

import polars as pl
import pytest
from simulated import kiln, times
from typer.testing import CliRunner

from softassay.cli import app

ODD = 'fuel "x" \\ # =1'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = kiln(200).insert_column(0, times(200)).rename({"fuel": ODD, "fan": "fan\nseed = 7"})
    frame.write_csv("窑 1.csv", datetime_format="%d/%m/%Y %H:%M")


def run(*words):
    return CliRunner().invoke(app, list(words), catch_exceptions=False)


def inspect(*words):
    return run("inspect", "窑 1.csv", "--day-first", *words)


def fitted(*words):
    return json.loads(run("fit", *words, "--model", "linear", "--json").stdout)["targets"]


def test_a_starter_recipe_fits_once_the_target_is_named():
    assert inspect("--recipe", "plant/start.toml").exit_code == 0
    text = Path("plant/start.toml").read_text(encoding="utf-8")
    assert tomllib.loads(text) == {"files": ["../窑 1.csv"], "target": "", "date_order": "day-first"}
    assert "--target NAME" in run("fit", "plant/start.toml").stderr
    assert fitted("plant/start.toml", "--target", "lime")["lime"]["lags"][ODD] == [3]


def test_the_found_delays_are_written_as_a_recipe_takes_them():
    shown = inspect("--target", "lime", "--recipe", "start.toml", "--html", "page.html").stdout
    text = Path("start.toml").read_text(encoding="utf-8")
    text = text.replace("# delay =", "delay =").replace("# window =", "window =")
    assert (tomllib.loads(text)["delay"][ODD], tomllib.loads(text)["window"][ODD]) == ("30min", "10min")
    assert next(line for line in text.splitlines() if line.startswith("delay")) in shown
    Path("fixed.toml").write_text(text, encoding="utf-8")
    result = fitted("fixed.toml")["lime"]
    assert result["lags"][ODD] == [3] and result["rmse"] < 0.15
    inspect("--html", "plain.html")
    assert Path("page.html").stat().st_size > Path("plain.html").stat().st_size


def test_nothing_of_the_user_s_is_overwritten():
    Path("mine.toml").write_text('files = "窑 1.csv"\ndate_order = "day-first"', encoding="utf-8")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "never overwritten" in inspect("--recipe", "mine.toml").stderr
    assert "would be overwritten" in run("inspect", "mine.toml", "--table", "窑 1.csv").stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_event_logs_get_a_recipe_that_joins_them(rng):
    heats = pl.DataFrame({"heat": range(60), "gas": rng.normal(size=60)})
    heats.write_csv("gas.csv")
    dips = {"heat": [row // 2 for row in range(120)], "time": times(120), "T": rng.normal(1600, 9, 120)}
    pl.DataFrame(dips).write_csv("dips.csv")
    assert '--key "heat"' in run("fit", "dips.csv", "gas.csv", "--target", "T").stderr
    run("inspect", "dips.csv", "gas.csv", "--recipe", "heats.toml")
    assert fitted("heats.toml", "--target", "T")["T"]["assays"] == 60
