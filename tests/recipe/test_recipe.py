import tomllib
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import kiln, times

import softassay
from softassay.recipe.recipe import Recipe, validated
from softassay.recipe.spans import parse_span, spell_span
from softassay.recipe.toml import read_settings, recipe_text


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("3", 3),
        (3.0, 3),
        ("3 rows", 3),
        ("4h", timedelta(hours=4)),
        ("1.5 H", timedelta(minutes=90)),
        ("1h30min", timedelta(minutes=90)),
        ("4小时", timedelta(hours=4)),
    ],
)
def test_spans_as_people_type_them(text, span):
    assert parse_span(text) == span


@given(st.integers(0, 10**8))
def test_a_span_reads_back_as_it_was_spelt(seconds):
    assert parse_span(spell_span(timedelta(seconds=seconds))) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": []}, "--target NAME"),
        ({"lab_dealy": 3}, "Did you mean “lab_delay”"),
        ({"lab_delay": "soon"}, "“soon” will not do for lab_delay.*such as 90s"),
        ({"lab_delay": -1}, "will not do for lab_delay"),
        ({"lab_delay": 2.5}, "whole number of rows"),
        ({"lab_delay": 0}, "estimate itself"),
        ({"lab_delay": 2, "unordered": True}, "needs rows in time order"),
        ({"model": "forest"}, "'auto', 'linear'"),
        ({"hit": -1}, "greater than 0"),
        ({"limits": {"a": "9:3"}}, "low limit must be below"),
        ({"test_from": "02/03/2026"}, "year first"),
        ({"inputs": "a", "ignore": "a"}, "cannot be an input and also"),
    ],
)
def test_a_bad_setting_is_named_with_its_remedy(settings, message):
    with pytest.raises(softassay.InputError, match=message):
        validated(Recipe, {"target": "y", **settings}, "the options")


def test_a_recipe_reads_back_from_its_text():
    recipe = Recipe(
        files=["炉 1.csv", {"path": "lab.xlsx", "sheet": "三月", "period": "8h"}],
        target=['Valve 6", north', "[a]"],
        lab_delay="90min",
        delay={"a b": 3},
        limits={"FeO": ":12"},
        hit=["0.5", "[a]=2"],
        exclude=[["2026/3/1", "2026-03-04"]],
        network={"hidden": 4},
        test_from="2026-05-01 8:00",
    )
    assert Recipe(**tomllib.loads(recipe_text(recipe))) == recipe
    assert recipe.exclude[0][1].day == 5


@pytest.mark.parametrize(
    "address", ["postgresql://me:s3cr@t@localhost/lab", "postgresql://me@localhost/lab?password=s3cr"]
)
def test_a_database_password_is_never_kept(address):
    text = recipe_text(Recipe(files=[{"path": address, "query": "select 1"}], target="y"))
    assert tomllib.loads(text)["files"][0]["path"] == "postgresql://me@localhost/lab"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"target = FeO", "not valid TOML.*line 1"),
        ('target = "温度"'.encode("gbk"), "UTF-8"),
        (b"format = 2", "newer"),
    ],
)
def test_a_bad_recipe_file_is_refused(tmp_path, content, message):
    (tmp_path / "r.toml").write_bytes(content)
    with pytest.raises(softassay.InputError, match=message):
        read_settings(tmp_path / "r.toml")


def test_the_recipe_in_a_result_reproduces_the_sensor(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kiln(120).insert_column(0, times(120)).write_csv("kiln.csv")
    first = softassay.fit("kiln.csv", target="LIME", lab_delay="30min", hit=0.2, seed=3, ignore="fan")
    # As Notepad saves it.
    (tmp_path / "again.toml").write_text(first.result.recipe, encoding="utf-8-sig", newline="\r\n")
    first.save("first.sensor")
    softassay.fit(tmp_path / "again.toml").save("second.sensor")
    assert (tmp_path / "first.sensor").read_bytes() == (tmp_path / "second.sensor").read_bytes()
