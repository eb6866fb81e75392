import json

import pytest
from typer.testing import CliRunner

from softassay.cli import app
from softassay.messages import speaking


@pytest.fixture
def run(plane, middle, tmp_path):
    plane.save(tmp_path / "plane.sensor")
    middle.write_csv(tmp_path / "now.csv")
    start = ["advise", str(tmp_path / "plane.sensor"), str(tmp_path / "now.csv")]
    return lambda line: CliRunner().invoke(app, [*start, *line.split()])


def test_json(run):
    found = json.loads(run("--move a=0:10:0.5 --move fixed=0:9 --aim y=23 --cost a=2 --json").stdout)
    assert (found["settings"], found["cost"], found["reached"]) == ({"a": 6.5}, 13, True)
    assert found["expected"]["y"]["gain"]["estimate"] == pytest.approx(3, abs=0.02)
    assert found["declined"]["fixed"]["code"] == "advice.left_out"


def test_text(run):
    text = run("--move a=4:6 --aim y=30").stdout
    assert "cannot be reached" in text and "at its limit" in text and "Nothing was written" in text


def test_what_a_chinese_keyboard_types(run):
    typed = json.loads(run("--move Ａ＝０：８：０,５ --aim y＝最大 --json").stdout)
    assert typed["settings"] == {"a": 8}


def test_every_message_is_worded_in_chinese(plane, middle):
    from softassay.advice import advise

    with speaking("zh"):
        assert "无法达到目标" in repr(advise(plane, middle, {"a": (4, 6)}, {"y": 30}))


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--aim y=1", "--move"),
        ("--move a=1:2", "--aim"),
        ("--move a --aim y=1", "NAME=VALUE"),
        ("--move a=5 --aim y=1", "LOW:HIGH"),
        ("--move a=6:2 --aim y=1", "backwards"),
        ("--move a=1:9:0 --aim y=1", "step"),
        ("--move a=1:9 --aim y=1,650", "thousands"),
        ("--move a=nan:9 --aim y=1", "not a number"),
        ("--move a=1:9 --aim y=high", "max or min"),
        ("--move a=1:9 --aim z=1", "no column “z”"),
        ("--move y=1:9 --aim y=1", "is a target"),
        ("--move a=1:9 --move A=2:3 --aim y=1", "twice"),
        ("--move a=1:9 --aim y=1 --cost b=1", "no column “b”"),
        ("--move a=1:9 --aim y=1 --horizon 5", "independent"),
        ("--move fixed=1:9 --aim y=1", "never changes"),
    ],
)
def test_a_faulty_request_is_explained(run, line, said):
    result = run(f"{line} --json")
    assert result.exit_code == 2 and said in json.loads(result.stdout)["error"]["text"]
