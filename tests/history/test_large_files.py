"""Large files take a quicker way, which must give what the careful one gives."""

import subprocess
import sys

import pytest

from softassay.history import delimited


@pytest.fixture
def rows(rng):
    numbers = rng.normal(500, 20, (3000, 4)).round(2)
    return [
        [f"2026-03-{1 + i // 1440:02} {i // 60 % 24:02}:{i % 60:02}", *map(str, row), "", "7"]
        for i, row in enumerate(numbers)
    ]


@pytest.fixture
def small_blocks(monkeypatch):
    def shrink():
        monkeypatch.setattr(delimited, "HEAD_BYTES", 4096)
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 8192)

    return shrink


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ",")])
def test_blocks_agree_with_one_careful_reading(read, rows, small_blocks, separator, mark):
    rows[900][1], rows[901][1], rows[902][2], rows[903][2] = "I/O Timeout", "", "<0.5", " 3.5 "
    rows[1500][3], rows[1501][3], rows[2000][4], rows[2999][5] = "NaN", "−4.5", '"two\nlines"', "8.25"
    rows[2500][6] = "007"
    lines = [separator.join(row).replace(".", mark) for row in [["Time", *"abcd", "lab", "grade"], *rows]]
    lines[1200] = lines[1200].replace(rows[1199][2].replace(".", mark), "1.250" if mark == "," else "1250")
    lines[1800:1800] = ["", lines[0]]
    text = "\r\n".join([*lines, f"Total{separator}1", ""])
    careful = read(text, text_columns=("grade",))
    small_blocks()
    quick = read(text, text_columns=("grade",))

    assert quick.frame.equals(careful.frame)
    assert (quick.unused, quick.notes) == (careful.unused, careful.notes)
    assert quick.frame["b"].gather([902, 903, 1199]).to_list() == [0.25, 3.5, 1250]
    assert quick.frame["lab"].drop_nulls().to_list() == [8.25]
    assert quick.frame["grade"][2500] == "007"
    assert quick.unused["a"] == {"reading.status_word": 1}


def test_a_late_fault_names_its_line(refusal, rows, small_blocks):
    small_blocks()
    rows[500][1] = "Bad"
    rows[2500].append("9")
    assert "line 2502 has 8 cells" in refusal("\n".join(map(",".join, [["Time", *"abcdef"], *rows, []])))


def test_a_plain_file_loads_no_optional_library(tmp_path):
    path = tmp_path / "plain.csv"
    path.write_text("a,b\n1,2\n", encoding="utf-8")
    code = (
        "import sys; from softassay.history.read import ReadOptions, read_table;"
        "read_table(sys.argv[1], ReadOptions());"
        "assert not {'chardet', 'fastexcel', 'psycopg', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, path], check=True)
