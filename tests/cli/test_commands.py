import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest
from simulated import kiln, times
from typer.testing import CliRunner

import softassay
from softassay.cli import app

PROGRAM = [sys.executable, "-m", "softassay"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kiln(150).insert_column(0, times(150)).write_csv("kiln.csv")


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


def fit(*words, data="kiln.csv"):
    return run("fit", data, "--target", "lime", "--model", "linear", *words)


def rows_of(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_fit_leads_with_the_verdict_and_predict_writes_a_row_for_each():
    lines = fit("--lab-delay", "30min", "--hit", "0.2").stdout.splitlines()
    assert lines[0] == "lime can be estimated."
    assert lines[1].startswith("Error 0.1") and "for the mean" in lines[1]
    assert Path("kiln.html").is_file()
    before = Path("kiln.sensor").read_bytes()
    assert run("predict", "kiln.sensor", "kiln.csv", "-o", "out.csv").exit_code == 0
    header, *rows = rows_of("out.csv")
    assert header == ["time", "lime_estimate", "lime_low", "lime_high", "status", "reason"]
    assert [float(row[1]) for row in rows] == softassay.load("kiln.sensor").predict("kiln.csv")[
        "lime_estimate"
    ].to_list()
    assert rows[1][0] == "2026-03-01T00:10:00"
    assert Path("kiln.sensor").read_bytes() == before


def test_json_is_all_that_goes_to_standard_output():
    target = json.loads(fit("--json").stdout)["targets"]["lime"]
    assert target["skill"] is True and 0.08 < target["rmse"] < 0.15 and target["lags"]["fuel"] == [3]
    assert json.loads(run("predict", "kiln.sensor", "kiln.csv", "--json").stdout)["rows"] == 150
    assert json.loads(run("inspect", "kiln.csv", "--json").stdout)["tables"][0]["rows"] == 150
    assert (
        json.loads(fit("--json", "--ignore", "nothing").stdout)["error"]["code"] == "general.unknown_column"
    )


@pytest.mark.parametrize("name", ["kiln.tsv", "kiln.xlsx", "kiln.parquet"])
def test_every_kind_of_table_gives_the_same_score(name):
    frame = pl.read_csv("kiln.csv", try_parse_dates=True).with_columns(pl.col(pl.Float64).round(4))
    frame.write_csv("kiln.csv")
    writers = {"tsv": lambda: frame.write_csv(name, separator="\t"), "xlsx": lambda: frame.write_excel(name)}
    writers.get(name.split(".")[1], lambda: frame.write_parquet(name))()
    scores = [
        json.loads(fit("--json", data=data).stdout)["targets"]["lime"]["rmse"] for data in ("kiln.csv", name)
    ]
    assert scores[0] == scores[1]


def test_odd_names_stay_text():
    frame = pl.read_csv("kiln.csv").rename({"lime": "=1+1", "fuel": "<script>[red]\x1b[2J", "feed": "温度"})
    frame.write_csv("odd.csv")
    shown = run("fit", "odd.csv", "--target", "=1+1", "--model", "linear").stdout
    assert "<script>[red]" in shown and "温度" in shown and "\x1b" not in shown
    run("predict", "odd.sensor", "odd.csv", "-o", "out.csv")
    assert rows_of("out.csv")[0][1] == "'=1+1_estimate"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["fit", "kiln.csv"], "--target NAME"),
        (["fit", "absent.csv", "--target", "lime"], "absent.csv"),
        (["fit", "kiln.csv", "--target", "lime", "--delay", "2h"], "TAG=2h"),
        (["fit", "kiln.csv", "--target", "lime", "-o", "kiln.csv"], "would be overwritten"),
        (["fit", "kiln.csv", "--target", "lime", "-o", "kiln.html"], "End the name in .sensor"),
        (
            ["fit", "kiln.csv", "--target", "lime", "--model", "pls", "-o", "kiln.csv/a.sensor"],
            "Cannot write",
        ),
        (["predict", "kiln.csv", "kiln.csv"], "not a sensor file"),
        (["predict", "absent.sensor", "kiln.csv"], "Cannot read the sensor"),
        (["inspect", "kiln.csv", "--table", "kiln.csv"], "would be overwritten"),
        (["demo", "smelter"], "Choose one of: sinter-quality"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(words, message):
    before = Path("kiln.csv").read_bytes()
    result = run(*words)
    assert result.exit_code == 2 and message in result.stderr
    assert [(path.name, path.read_bytes()) for path in Path().iterdir()] == [("kiln.csv", before)]


def test_the_demo_is_called_simulated_and_spares_an_earlier_one():
    (earlier := Path("softassay-demo/sinter-quality")).mkdir(parents=True)
    (earlier / "recipe.toml").write_text("mine")
    shown = run("demo").stdout
    assert "can be estimated" in shown.splitlines()[0] and "simulated" in shown
    assert (earlier / "recipe.toml").read_text() == "mine"
    statuses = [row[-2] for row in rows_of("softassay-demo/sinter-quality-2/estimates.csv")]
    assert statuses.count("good") > len(statuses) / 2


def imported_by(*words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], *words], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_and_predict_do_not_load_what_they_do_not_need():
    run("fit", "kiln.csv", "--target", "lime")
    assert not imported_by("--help") & {"numpy", "polars", "pydantic"}
    loaded = imported_by("predict", "kiln.sensor", "kiln.csv")
    assert "polars" in loaded and not loaded & {"sklearn", "plotly", "pandas", "jinja2"}


def test_a_console_without_chinese_is_no_obstacle():
    pl.read_csv("kiln.csv").rename({"feed": "温度"}).write_csv("odd.csv")
    done = subprocess.run(
        [*PROGRAM, "inspect", "odd.csv"], env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True
    )
    assert done.returncode == 0 and b"fuel" in done.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one child process")
def test_ctrl_c_ends_a_fit_and_leaves_the_old_sensor():
    kiln(20_000).write_csv("kiln.csv")
    Path("kiln.sensor").write_text("old")
    words = [*PROGRAM, "fit", "kiln.csv", "--target", "lime", "--lab-delay", "1", "--effort", "thorough"]
    # A test run in the background inherits an ignored SIGINT.
    with subprocess.Popen(
        words,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any(line.startswith("Fitting") for line in process.stderr)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "Stopped. No file was left half written."
    assert process.returncode == 130
    assert sorted(path.name for path in Path().iterdir()) == ["kiln.csv", "kiln.sensor"]
    assert Path("kiln.sensor").read_text() == "old"
