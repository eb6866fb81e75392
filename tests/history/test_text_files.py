import pytest

from softassay.history import limits

ROWS = [
    ["Time", "Feed", "炉温", "Ore"],
    ["2026-03-13 06:00", "61.5", "1248.6", "Oxide"],
    ["2026-03-13 07:00", "-2.25", "998.2", "Mixed ore"],
    ["2026-03-13 08:00", "", "1003", "Oxide"],
]
CELLS = {"Feed": [61.5, -2.25, None], "炉温": [1248.6, 998.2, 1003], "Ore": ["Oxide", "Mixed ore", "Oxide"]}


def saved(separator=",", end="\n", cell=str):
    return "".join(separator.join(map(cell, row)) + end for row in ROWS)


RESAVINGS = {
    "plain": saved(),
    "semicolons": saved(";"),
    "tabs": saved("\t", "\r\n"),
    "bars": saved("|"),
    "old Mac": saved(end="\r"),
    "quoted": saved(cell='"{}"'.format),
    "padded and quoted": saved(", ", cell='"{}"'.format),
    "aligned": saved("", cell="{:>20}".format),
    "kept as text": saved(cell='="{}"'.format),
    "decimal comma": saved(";").replace(".", ","),
    "quoted decimal comma": saved(cell='"{}"'.format).replace(".", ","),
    "thousands": saved(";").replace(".", ",").replace("1248", "1.248").replace("1003", "1.003"),
    "gbk": saved().encode("gbk"),
    "utf-16": saved("\t").encode("utf-16"),
    "byte-order mark": saved().encode("utf-8-sig"),
    "empty rows": saved(end="\n\n,,,\n"),
    "trailing separator": saved(end=",\n"),
    "no last newline": saved().rstrip(),
    "separator hint": "sep=;\n" + saved(";"),
    "title": "Daily report, line 2\n\n" + saved(),
    "metadata": "# Exported: 2026-04-01\nInterval,60\nStart,2026-03-13 06:00\n" + saved(),
    "units": saved().replace("Ore\n", "Ore\n,t/h,°C,\n", 1),
    "groups": "When,Process,,Lab\n" + saved(),
    "footer": saved() + "Average,29.6,1083,\nChecked by Wang\n",
    "repeated header": saved().replace("Mixed ore\n", "Mixed ore\nTime,Feed,炉温,Ore\n"),
    "letter case": saved().replace("1003,Oxide", "1003,oxide"),
}


@pytest.mark.parametrize("form", RESAVINGS)
def test_resavings_give_the_same_table(read, cells, stamps, form):
    table = read(RESAVINGS[form])
    assert cells(table) == CELLS
    assert stamps(table) == [row[0] for row in ROWS[1:]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,2\n", {"a": [1], "b": [2]}),
        ("Feed rate\n1.5\n2\n", {"Feed rate": [1.5, 2]}),
        ("1,2\n3,4\n", {"column 1": [1, 3], "column 2": [2, 4]}),
        ("y,400,410\n1.5,2,3\n2.5,4,5\n", {"y": [1.5, 2.5], "400": [2, 4], "410": [3, 5]}),
        ("Time,0.074,0.15\n2026-03-01,2,3\n", {"0.074": [2], "0.15": [3]}),
        ("Sample,1,2\nA,2.5,3.5\nB,1.5,0.5\n", {"Sample": ["A", "B"], "1": [2.5, 1.5], "2": [3.5, 0.5]}),
        ("a,a, b \n1,2,3\n", {"a": [1], "a (2)": [2], "b": [3]}),
        (",a\n0,5\n1,7\n", {"a": [5, 7]}),
        ('"Flow\nin",6" pipe\n1,2\n', {"Flow in": [1], '6" pipe': [2]}),
        ('a,b\n1,6" x\n2,8" y\n', {"a": [1, 2], "b": ['6" x', '8" y']}),
        ("a,b\nBad,Bad\n1,2\n", {"a": [None, 1], "b": [None, 2]}),
        ("a,b\nFrozen,Frozen\n1,2\n3,4\n", {"a": [None, 1, 3], "b": [None, 2, 4]}),
        ("a,b\n1,2\n3,4\nTotal,6\n", {"a": [1, 3], "b": [2, 4]}),
        ("who,b\nMax,2\nLi,4\nMax,6\n", {"who": ["Max", "Li", "Max"], "b": [2, 4, 6]}),
        ("ore,shift\nOxide,day\nMixed,night\n", {"ore": ["Oxide", "Mixed"], "shift": ["day", "night"]}),
        ("Heat,Steel,,\n,C,S,V\n1,0.2,0.01,0.1\n", {"Heat": [1], "C": [0.2], "S": [0.01], "V": [0.1]}),
        ("Time,A,,B\n,in,out,in\n2026-03-01,1,2,3\n", {"A in": [1], "out": [2], "B in": [3]}),
        ("Data (u,y)\n\n 1.5  2\n 2.5  3\n", {"u": [1.5, 2.5], "y": [2, 3]}),
        ("# u y\n1.5 2\n2.5 3\n", {"u": [1.5, 2.5], "y": [2, 3]}),
        ("Leach trials\nu y\n1.5 2\n2.5 3\n", {"u": [1.5, 2.5], "y": [2, 3]}),
        (
            "Feed rate   Grade\n      1.5       2\n                3\n      2.5       4\n",
            {"Feed rate": [1.5, None, 2.5], "Grade": [2, 3, 4]},
        ),
        ("Time a b\n2026-03-01 08:00:00 1 2\n", {"a": [1], "b": [2]}),
        ("#,a\n1,5\n2,7\n", {"#": [1, 2], "a": [5, 7]}),
        ("Time,Mean,Max\n2026-03-01,5,7\n", {"Mean": [5], "Max": [7]}),
        ("Count,Na,Total\n1,5,7\n", {"Count": [1], "Na": [5], "Total": [7]}),
        ("x\n1,5\n2,5\n", {"x": [1.5, 2.5]}),
        ("Plant,Smelter\nOperator,Wang\n\nx,y\n3,1\n", {"x": [3], "y": [1]}),
        ("Plant,Smelter\nOperator,Wang\nTime,a\n2026-03-01,1\n", {"a": [1]}),
        ("When,x\nSat 08:00 CET,5\n", {"When": ["Sat 08:00 CET"], "x": [5]}),
        ("*,^a$\n1,2\n", {"(*)": [1], "(^a$)": [2]}),
        ("Na\n1\n2\n", {"Na": [1, 2]}),
    ],
)
def test_headers_and_footers(read, cells, text, expected):
    assert cells(read(text)) == expected


def test_descriptions_and_units_under_the_names(read):
    table = read(",FI1.PV,TI2.PV,Air (m³/h)\n,Feed,Bath,Blast\n,t/h,degC,\n13-Mar-26 00:00,1,2,3\n")
    assert table.times.name == "time"
    assert table.units == {"FI1.PV": "t/h", "TI2.PV": "degC", "Air (m³/h)": "m³/h"}


@pytest.mark.parametrize(
    ("word", "encoding"), [("停机检修", "gbk"), ("Остановка", "cp1251"), ("Störung", "cp1252")]
)
def test_text_that_starts_late_shows_the_encoding(read, word, encoding):
    text = "a,state\n" + "123456,on\n" * 40_000 + f"1,{word}\n"
    assert read(text.encode(encoding)).frame["state"][-1] == word


def test_a_path_is_not_a_pattern(read, cells):
    assert cells(read("a\n1\n", name="线 [1].csv")) == {"a": [1]}


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        (b"", {}, "is empty"),
        ("Time,Feed\n", {}, "no rows"),
        (bytes(range(256)) * 4, {}, "binary"),
        ("<html><table><tr><td>1", {}, "web page"),
        ("Time,a,b\n2026-03-01,1,2\nTime,b,a\n2026-03-02,2,1\n", {}, "line 3: a second header"),
        ("a,b\n1,2\n3,4,5\n", {}, "line 3 has 3 cells"),
        ('a,b\n1,"x\n3,y\n', {}, "line 2: a quotation mark"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", {}, "middle of line 4"),
        ("a b c\n1 2 3\n4 5 6\n7 8\n", {}, "line 4 does not line up"),
        ("t,a\n2026-03-01,1\nResize to show all values,\n", {}, "cut short"),
        ("Tag,2026-03-01,2026-03-02,2026-03-03\nFeed,1,2,3\nAir,4,5,6\n", {}, "Transpose"),
        ("a\n1\n温\n".encode("gbk"), {"encoding": "utf-8"}, "line 3"),
        ("a\n1\n", {"encoding": "klingon"}, "no encoding called"),
        ("a\n1\n", {"encoding": "hex"}, "no encoding called"),
    ],
)
def test_unusable_files_are_refused_with_the_cause(refusal, content, options, said):
    assert said in refusal(content, **options)


def test_absent_files_and_folders(refusal, tmp_path):
    assert "no file" in refusal(tmp_path / "absent.csv")
    assert "is a folder" in refusal(tmp_path)


@pytest.mark.parametrize("limit", ["FILE_BYTES", "TABLE_CELLS", "COLUMNS"])
def test_limits(refusal, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    assert "the limit is" in refusal("a,b,c\n1,2,3\n")
