import pytest

from softassay.errors import InputError
from softassay.history.stack import stack_alike


def test_months_with_an_overlap_and_a_new_tag(read, cells, noted):
    january = read("Time,a,lab\n2026-01-31 23:00,1,Bad\n2026-02-01 00:00,2,\n", name="jan.csv")
    february = read("TIME,A,lab,new\n2026-02-01 00:00,2,8.5,5\n2026-02-01 01:00,3,,6\n", name="feb.csv")
    lab = read("Time,FeO\n2026-02-01 00:00,9\n")
    both, apart = stack_alike([january, lab, february])
    assert apart is lab
    assert cells(both) == {"a": [1, 2, 3], "lab": [None, 8.5, None], "new": [None, 5, 6]}
    assert (both.empty_columns, both.file_rows) == ((), None)
    assert noted(both)["stacked"] == {"sources": ["jan.csv", "feb.csv"], "repeats": 1}


def test_heats_of_one_day_in_two_files_given_backwards(read, cells):
    early = read("Date,heat\n2026-01-30,1\n2026-01-31,2\n2026-01-31,3\n")
    late = read("Date,heat\n2026-01-31,3\n2026-01-31,4\n2026-02-01,5\n")
    (both,) = stack_alike([late, early])
    assert cells(both) == {"heat": [1, 3, 4, 2, 5]}
    assert both.file_rows.tolist() == [3, 0, 1, 4, 2]


def test_two_lines_over_one_period_stay_apart(read):
    lines = [read(f"Time,x\n2026-03-01,{x}\n2026-03-02,{x}\n") for x in (1, 2)]
    assert len(stack_alike(lines)) == 2


def test_tables_without_times(read, cells):
    texts = ["key,gas\n1,5\n2,6\n3,7\n", "key,wire\n1,9\n", "key,gas\n2,6\n3,7\n4,8\n"]
    gas, wire = stack_alike([read(text) for text in texts])
    assert (cells(gas), wire.frame.height) == ({"key": [1, 2, 3, 4], "gas": [5, 6, 7, 8]}, 1)


def test_codes_that_are_all_digits_in_one_file(read, cells):
    (both,) = stack_alike([read("grade,x\n304,1\n"), read("grade,x\nQ235,2\n")])
    assert cells(both)["grade"] == ["304", "Q235"]


def test_a_retest_in_the_next_file(read, cells):
    header = "Sampled,Reported,Analyte,Result\n"
    first = read(header + "2026-01-31 22:00,2026-01-31 23:00,Cu,1.4\n")
    second = read(header + "2026-01-31 22:00,2026-02-01 03:00,Cu,0.7\n")
    (both,) = stack_alike([first, second])
    assert both.results.select("value", "final").rows() == [(1.4, False), (0.7, True)]
    assert cells(both) == {"Cu": [0.7]}


def test_local_and_utc_times_do_not_mix(read):
    with pytest.raises(InputError, match="--timezone"):
        stack_alike([read("Time,x\n2026-01-01 08:00,1\n"), read("Time,x\n2026-02-01 08:00Z,1\n")])
