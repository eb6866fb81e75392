"""Every command speaks either language, and a sensor's file and machine-read output depend on neither."""

import csv
import json
import locale
import re
from html import unescape
from pathlib import Path

import pytest
import typer
from simulated import changed, kiln, times
from typer.testing import CliRunner

import softassay
from softassay.cli import app
from softassay.cli.language import chosen_language, translate_help
from softassay.messages import language, speaking

CHINESE = re.compile("[一-鿿]")
FIT = "fit kiln.csv --target lime --model linear --lab-delay 2 --hit 0.2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kiln(150).write_csv("kiln.csv")


def run(line):
    return CliRunner().invoke(app, line, catch_exceptions=False)


def english_in(text, *names):
    """Words that are neither a column's name, an option nor an abbreviation."""
    known = {*kiln(5).columns, "kiln", "csv", "sensor", "html", "softassay", "recipe", "toml", "fit", *names}
    return set(re.findall(r"(?<![\w-])[A-Za-z][a-z]{2,}", text, re.ASCII)) - known


def visible(path):
    page = re.sub(
        r"<(script|noscript|style|pre)\b.*?</\1>", "", Path(path).read_text(encoding="utf-8"), flags=re.S
    )
    return unescape(re.sub(r"<[^>]*>", " ", page))


def test_a_sensor_is_the_same_in_both_languages_and_reports_in_either():
    limit = kiln(150)["lime"].quantile(0.97)
    run(f"{FIT} --spec lime=:{limit} -o en.sensor")
    summary = run(f"{FIT} --spec lime=:{limit} -o zh.sensor --lang zh").stdout
    assert summary.startswith("lime 可以估计。")
    assert english_in(summary, "delay", "window") == set()
    assert Path("en.sensor").read_bytes() == Path("zh.sensor").read_bytes()
    with speaking("zh"):
        softassay.write_report(softassay.load("en.sensor"), "later.html")
    assert english_in(visible("later.html")) == set()
    assert '<html lang="zh-CN">' in Path("later.html").read_text(encoding="utf-8")
    assert not CHINESE.search(visible("en.html"))


def test_what_programs_read_stays_english():
    run(f"{FIT} --spec lime=:{kiln(150)['lime'].median()}")
    changed(kiln(150), "feed", 70, None).write_csv("new.csv")
    tables = {}
    for name in ("en", "zh"):
        run(f"predict kiln.sensor new.csv -o {name}.csv --lang {name}")
        tables[name] = list(csv.DictReader(Path(f"{name}.csv").read_text(encoding="utf-8-sig").splitlines()))
    reasons = {name: {row.pop("reason") for row in rows} for name, rows in tables.items()}
    assert tables["zh"] == tables["en"]
    assert "missing: feed" in reasons["en"] and "缺少测量值：feed" in reasons["zh"]


def test_inspection_in_chinese():
    kiln(150).insert_column(0, times(150)).write_csv("kiln.csv")
    shown = run("--lang zh inspect kiln.csv --html kiln.html").stdout
    assert english_in(shown + visible("kiln.html"), "time") == set()
    assert language() == "en"


@pytest.mark.parametrize("option", ["--lab-delay soon", "--level 7", "--effort huge", "--limits feed=9:1"])
def test_a_refusal_is_wholly_chinese_under_the_same_code(option):
    error = json.loads(run(f"fit kiln.csv --target lime {option} --json --lang zh").stdout)["error"]
    assert error["code"] == "recipe.bad_setting"
    typed = re.findall("[a-z]+", option)
    assert english_in(error["text"], *typed, "quick", "normal", "thorough") == set()


@pytest.mark.parametrize(
    ("arguments", "variables", "system", "expected"),
    [
        ("", {}, "C", "en"),
        ("", {}, "Chinese (Simplified)_China.936", "zh"),
        ("", {}, "German_Germany.1252", "en"),
        ("", {"LANG": "zh_CN.UTF-8"}, "C", "zh"),
        ("", {"LANG": "zh_CN.UTF-8", "LC_ALL": "en_GB.UTF-8"}, "C", "en"),
        ("", {"LANG": "zh_CN.UTF-8", "SOFTASSAY_LANG": "en"}, "C", "en"),
        ("fit --lang=ＺＨ", {"SOFTASSAY_LANG": "en"}, "C", "zh"),
        ("--lang 中文 fit", {}, "C", "zh"),
    ],
)
def test_the_choice_of_language(monkeypatch, arguments, variables, system, expected):
    monkeypatch.setattr("os.environ", variables)
    monkeypatch.setattr(locale, "setlocale", lambda category: system)
    assert chosen_language(arguments.split()) == expected


def test_an_unknown_language_is_refused():
    result = run("inspect kiln.csv --lang fr")
    assert result.exit_code == 2 and "Use en or zh" in result.stderr


def test_all_help_is_in_chinese_too():
    group = typer.main.get_command(app)
    translate_help(group)
    commands = {"softassay": group, **group.commands}
    texts = {(name, each.name): each.help for name, own in commands.items() for each in (own, *own.params)}
    assert [place for place, text in texts.items() if not CHINESE.search(text or "")] == []
    assert "化验滞后" in run("fit --help --lang zh").stdout
    assert not CHINESE.search(run("fit --help").stdout.replace("中文", ""))
