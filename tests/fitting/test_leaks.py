import numpy as np
import polars as pl
import pytest
from simulated import changed, kiln

import softassay
from softassay.fitting.leak_names import named_alike, named_as_repeats

LIME = pl.col("lime")
ROW = pl.int_range(pl.len())


def dropped(frame, **settings):
    sensor = softassay.fit(frame, **{"target": "lime", "model": "linear", **settings})
    reasons = {each.name: each.reason.code.split(".")[1] for each in sensor.result.targets[0].dropped_columns}
    assert not reasons.keys() & {*sensor.inputs}
    return reasons


@pytest.mark.parametrize(
    ("leak", "reason"),
    [
        (LIME, "equals_target"),
        (pl.when(ROW % 5 < 2).then(LIME).otherwise(LIME.mean()), "equals_target"),
        (100 - LIME, "rescaled_target"),
        (LIME.shift(-1), "equals_other_row"),
        (LIME.shift(2), "equals_other_row"),
        (ROW + 1000, "counter"),
        (pl.lit(7.0), "constant"),
        (pl.format("sample {}", ROW), "free_text"),
    ],
)
def test_a_leak_or_a_useless_column_is_named_and_left_out(leak, reason):
    assert dropped(kiln(150).with_columns(odd=leak), lab_delay=3) == {"odd": reason}


def test_a_result_that_is_back_in_time_and_an_online_analyser_are_no_leaks(rng):
    frame = kiln(150).with_columns(earlier=LIME.shift(3), analyser=LIME + 0.2 * rng.normal(size=150))
    assert dropped(frame, lab_delay=3) == {}


@pytest.mark.parametrize("held", [False, True])
def test_other_results_of_the_same_sample_are_left_out(rng, held):
    frame = kiln(400).with_columns(strength=LIME + rng.normal(size=400))
    for name in ("lime", "strength"):
        frame = changed(frame, name, np.flatnonzero(np.arange(400) % 4), None)
    frame = frame.with_columns(pl.col("lime", "strength").forward_fill()) if held else frame
    assert dropped(frame) == {"strength": "sampled_together"}


def test_the_parts_of_a_ratio_are_left_out(rng):
    frame = kiln(150).with_columns(bottom=rng.uniform(5, 6, 150)).with_columns(top=LIME * pl.col("bottom"))
    assert dropped(frame) == {"top": "part_of_target", "bottom": "part_of_target"}


def test_a_leak_that_is_asked_for_is_used_with_a_warning():
    sensor = softassay.fit(
        kiln(150).with_columns(copy=LIME), target="lime", inputs="copy, fuel", model="linear"
    )
    assert sensor.inputs == ("copy", "fuel")
    assert "verdict.leak_used" in {note.code for note in sensor.result.targets[0].notes}


def test_one_target_is_never_an_input_for_another():
    sensor = softassay.fit(
        kiln(150).with_columns(slag=LIME + pl.col("fan")), target=["lime", "slag"], model="pls"
    )
    assert set(sensor.inputs) == {"fuel", "feed", "fan", "ore"}


@pytest.mark.parametrize(
    ("target", "names", "kin"),
    [
        ("FeO (%)", ["CaO (%)", "SiO2 (%)", "Ore SiO2 (%)", "Speed"], ["CaO (%)", "SiO2 (%)"]),
        ("连铸正样Mn", ["连铸正样C", "连铸正样Si", "转炉终点Mn", "钢水净重"], ["连铸正样C", "连铸正样Si"]),
        ("index B", ["index A", "Temperature of system I"], ["index A"]),
        ("Slag Cu", ["Slag Fe3O4", "Matte Cu", "Slag temperature"], ["Slag Fe3O4"]),
        ("Y", ["P", "V", "F", "flow"], []),
        ("C", ["O2", "CO", "T", "flow"], []),
        ("T3", ["T1", "T2", "flow"], []),
        ("strength", ["C", "Si", "Mn", "speed"], []),
        ("Outlet T", ["Outlet P", "Inlet T", "flow"], []),
        ("铁水硅含量", ["铁水硫含量", "铁水锰含量", "铁水温度", "焦炭硫含量"], ["铁水硫含量", "铁水锰含量"]),
        ("烧结矿亚铁", ["烧结矿全铁", "烧结矿碱度", "混合料全铁", "机速"], ["烧结矿全铁", "烧结矿碱度"]),
        ("精矿铁品位", ["精矿二氧化硅含量", "原矿铁品位"], ["精矿二氧化硅含量"]),
        ("铁水[Si]", ["铁水[S]", "铁水[Mn]", "风温"], ["铁水[S]", "铁水[Mn]"]),
        ("硅铁加入量", ["锰铁加入量", "钢水净重"], []),
        ("SiO2(精矿)", ["SiO2(原矿)", "TFe(原矿)", "TFe（精矿）"], ["TFe（精矿）"]),
        ("Si (product)", ["Si (feed)", "Mn (feed)", "Mn (product) (%)"], ["Mn (product) (%)"]),
        ("Cu (wt%)", ["Au (g/t)", "Zn [ppm]", "flow"], ["Au (g/t)", "Zn [ppm]"]),
        ("Basicity (B2)", ["%CaO", "%SiO2", "Speed"], ["%CaO", "%SiO2"]),
        ("Tower C", ["Tower A", "Tower B", "flow"], []),
        ("Steel C", ["Steel S", "Steel T"], ["Steel S"]),
    ],
)
def test_names_of_one_sample(target, names, kin):
    assert named_alike(target, names) == kin


@pytest.mark.parametrize(
    ("target", "names", "repeats"),
    [
        ("FeO", ["FeO_2", "FeO复验", "FeO (2)", "Ore FeO", "FeO online"], ["FeO_2", "FeO复验", "FeO (2)"]),
        ("FeO 1", ["FeO 2", "Fan 2"], ["FeO 2"]),
        ("转鼓强度1", ["转鼓强度2", "风箱2"], ["转鼓强度2"]),
        ("Kappa", ["Kappa retest", "Kappa 2"], ["Kappa retest"]),
        ("Temperature 1", ["Temperature 2"], []),
        ("T3", ["T1", "T2"], []),
    ],
)
def test_names_of_a_second_determination(target, names, repeats):
    assert named_as_repeats(target, names) == repeats


def test_a_kept_leak_is_used_with_a_warning_beside_the_other_inputs():
    frame = kiln(150).with_columns(copy=LIME, percent=LIME / 100)
    sensor = softassay.fit(frame, target="lime", keep="COPY", model="linear")
    result = sensor.result.targets[0]
    assert [each.name for each in result.dropped_columns if each.name in ("copy", "percent")] == ["percent"]
    assert "copy" in sensor.inputs
    assert "dropped.not_chosen" not in {each.reason.code for each in result.dropped_columns}
    assert "verdict.leak_used" in {note.code for note in result.notes}
