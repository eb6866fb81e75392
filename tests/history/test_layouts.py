import pytest

T0, T1, T2 = (f"2026-03-01 0{hour}:00" for hour in range(3))


@pytest.mark.parametrize(
    "header", ["Tag,Time,Value", "NAME,TS,VALUE", "位号,时间,数值", "Тег;Время;Значение", "TagName,When,PV"]
)
def test_long(read, cells, header):
    text = f"\nB,{T1},Run\nA,{T0},1.5\nA,{T2},Bad\nB,{T0},Stop\n"
    table = read(header + text.replace(",", ";" if ";" in header else ","))
    assert (table.layout, cells(table)) == ("long", {"A": [1.5, None, None], "B": ["Stop", "Run", None]})


@pytest.mark.parametrize("header", ["Time,Grade,Strength", "Time,Grade,Result", "Time,Material,Amount"])
def test_three_columns_are_not_always_long(read, header):
    assert read(f"{header}\n{T0},A,1\n{T1},B,2\n").layout == "wide"


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("Quality", "Good", "Bad"),
        ("Quality", "192", "0"),
        ("StatusCode", "0", "2147483648"),
        ("Validity", "1", "0"),
        ("Questionable", "False", "True"),
        ("Status", "Authorised", "Rejected"),
        ("质量", "好", "坏"),
    ],
)
def test_quality_codes(read, cells, name, good, bad):
    table = read(f"Tag,Time,Value,{name}\nA,{T0},1,{good}\nA,{T1},2,{bad}\n")
    assert (cells(table), table.unused) == ({"A": [1, None]}, {"A": {"reading.bad_quality": 1}})


def test_quality_codes_that_could_mean_either(read, refusal, cells):
    text = f"Tag,Time,Value,Quality\nA,{T0},1,0\nA,{T1},2,1\n"
    assert "--good-quality" in refusal(text)
    assert cells(read(text, good_quality=("1",))) == {"A": [None, 2]}


def test_quality_columns_in_a_wide_table(read, cells):
    table = read(f"Time,A,A Quality,B,B.Q\n{T0},1,Good,3,0\n{T1},2,Bad,4,192\n")
    assert cells(table) == {"A": [1, None], "B": [None, 4]}


def test_quality_can_be_a_measurement(read):
    table = read(f"Time,Pump,Pump status,Acid,Quality\n{T0},1.5,0,3,Good\n{T1},2.5,1,4,Bad\n")
    assert (table.frame.width, table.unused) == (4, {})


def test_retests_withdrawals_and_sampling_points(read, cells):
    table = read(
        "Sample,Point,Sampled,Reported,Analyte,Result,Unit,Status\n"
        f"1,Slag,{T0},{T2},Cu,0.7,%,Retest\n1,Slag,{T0},{T1},Cu,1.4,%,Final\n"
        f"2,Matte,{T0},{T1},Cu,60,%,Final\n"
        f"3,Slag,{T1},{T1},Cu,0.8,%,Final\n3,Slag,{T1},{T2},Cu,0.8,%,Withdrawn\n"
    )
    assert cells(table) == {"Matte Cu": [60, None], "Slag Cu": [0.7, None]}
    assert table.units == {"Matte Cu": "%", "Slag Cu": "%"}
    slag = table.results.filter(quantity="Slag Cu")
    assert slag.select("value", "final").rows() == [(1.4, False), (0.7, True), (0.8, False), (None, True)]
    assert (slag["reported"] - slag["sampled"]).to_list() == [3600e6, 7200e6, 0, 3600e6]


def test_two_samples_of_one_time_are_not_a_retest(read, cells):
    table = read("Heat,Date,Analyte,Result\n7,2026-03-01,C,0.1\n8,2026-03-01,C,0.2\n8,2026-03-01,Mn,1.3\n")
    assert cells(table) == {"C": [0.1, 0.2], "Mn": [None, 1.3], "Heat": [7, 8]}


def test_a_wide_lab_sheet_with_report_times(read):
    table = read(f"Sample ID,Reported,Sampled,FeO\nS1,{T1},{T0},8.1\nS1,{T2},{T0},8.4\n")
    assert (table.times.name, table.frame["FeO"].to_list()) == ("Sampled", [8.1, 8.4])
    assert table.results.select("value", "final").rows() == [(8.1, False), (8.4, True)]


@pytest.mark.parametrize(
    "header",
    ["A,,B,", ",A,,B", "Time,A,Time,B", "A Time,A Value,B Time,B Value", "A,,B,\nTime,Value,Time,Value"],
)
def test_pairs(read, cells, stamps, header):
    table = read(f"{header}\n{T0},1,{T1},3\n{T2},2\n")
    assert (table.layout, stamps(table)) == ("paired", [T0, T1, T2])
    assert cells(table) == {"A": [1, None, 2], "B": [None, 3, None]}


@pytest.mark.parametrize("header", ["A,", "A,\nNumber of Values:,2", "A Time,A ValueY"])
def test_a_single_pair(read, cells, header):
    assert cells(read(f"{header}\n{T0},1\n{T1},2\n")) == {"A": [1, 2]}


def test_a_signal_beside_a_value_is_not_a_tag_name(read):
    assert read(f"Time,Signal,Value\n{T0},1.5,3\n{T1},2.5,4\n").layout == "wide"
    assert read(f"Time,Sensor,x,y,Result\n{T0},A,1,2,3\n{T1},B,2,3,4\n").layout == "wide"


def test_units_under_pairs(read):
    table = read(f"A,,B,\n,t/h,,kW\n{T0},1,{T1},3\n")
    assert table.units == {"A": "t/h", "B": "kW"}


def test_an_event_log_is_not_pairs(read):
    assert read(f"Start,Power,End,Energy\n{T1},1,{T2},3\n").frame.columns == ["Power", "End", "Energy"]
