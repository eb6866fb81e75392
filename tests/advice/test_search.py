"""Advice against closed forms."""

import numpy as np
import polars as pl
import pytest
from scipy.optimize import linprog

from softassay.advice import advise

BOTH = {"a": (0, 10), "b": (0, 10)}


def codes(advice):
    return {note.code for note in advice.notes}


def test_the_smallest_move_lies_along_the_gradient(plane, middle):
    advice = advise(plane, middle, BOTH, {"y": 25})
    assert advice.settings == pytest.approx({"a": 7, "b": 6}, abs=0.05)
    assert advice.reached and advice.moved and advice.supported
    gain = advice.expected["y"].gain
    assert gain.low < 2 * advice.settings["a"] + advice.settings["b"] - 15 < gain.high < gain.low + 0.5


def test_the_expected_result_is_what_predict_gives(plane, middle):
    advice = advise(plane, middle, BOTH, {"y": 17})
    before, after = (plane.predict(middle.with_columns(**each)) for each in ({}, advice.settings))
    for name, own in advice.expected.items():
        assert [own.estimate, own.low, own.high] == pytest.approx(after.select(f"^{name}_.*$").row(0))
        assert own.unmoved.estimate == pytest.approx(before[f"{name}_estimate"][0])


def test_two_aims_are_met_together(plane, middle):
    advice = advise(plane, middle, BOTH, {"y": 21, "y2": 2})
    assert advice.settings == pytest.approx({"a": 6, "b": 4}, abs=0.03)


def test_aims_that_conflict_are_not_called_reached(plane, middle):
    advice = advise(plane, middle, {"a": ""}, {"y": 24, "y2": -2})
    assert not advice.reached and 3 < advice.settings["a"] < 7


def test_a_range_that_is_met_is_not_given_up_for_an_aim_out_of_reach(plane, middle):
    advice = advise(plane, middle, {"a": "", "b": (0, 7)}, {"y": 100, "y2": ":1"})
    assert advice.settings == pytest.approx({"a": 7.9, "b": 7}, abs=0.08)
    assert advice.expected["y2"].reached and not advice.reached


@pytest.mark.parametrize("aim", [20, (18, 23), ":22", "19:"])
def test_an_aim_that_is_met_moves_nothing(plane, middle, aim):
    exact = plane.predict(middle)["y_estimate"][0]
    advice = advise(plane, middle, BOTH, {"y": exact if aim == 20 else aim})
    assert (advice.settings, advice.moved, advice.reached) == ({"a": 5, "b": 5}, False, True)


def test_a_range_is_entered_with_the_whole_interval_and_no_further(plane, middle):
    expected = advise(plane, middle, BOTH, {"y": (23, 28)}).expected["y"]
    assert expected.low == pytest.approx(23, abs=0.02)


def test_an_aim_out_of_reach_gets_the_closest_settings(plane, middle):
    advice = advise(plane, middle, {"a": (4, 6), "b": (0, 99)}, {"y": 100})
    assert not advice.reached and advice.headline.code == "advice.out_of_reach"
    assert advice.settings["a"] == 6 and 9.9 < advice.settings["b"] <= 10
    assert [each.held_by for each in advice.moves] == ["limit", "data"]


def test_a_maximum_keeps_to_the_range_of_another_target(plane, middle):
    advice = advise(plane, middle, {"a": (2, 8), "b": (2, 7)}, {"y": "max", "y2": ":-1"})
    assert advice.settings["b"] == 7 and 5.8 < advice.settings["a"] < 6


def test_the_cheapest_settings_are_those_of_the_linear_program(plane, middle):
    limits, prices = {"a": (3, 8), "b": (3, 8), "c": (3, 8)}, {"a": 5, "b": 1, "c": 3}
    advice = advise(plane, middle, limits, {"y": "19:"}, cost=prices)
    least = advice.expected["y"].estimate
    best = linprog([*prices.values()], [[-2, -1, -1]], [-least], bounds=[*limits.values()])
    assert least == pytest.approx(19.1, abs=0.05) and advice.unmoved_cost == 45
    assert [*advice.settings.values()] == pytest.approx(best.x, abs=0.05)
    assert advice.cost == pytest.approx(best.fun, rel=0.005)


def test_steps_are_exact_and_another_input_makes_up_for_them(plane, middle):
    advice = advise(plane, middle, {"a": "0.1:10:1.1", "b": (0, 10)}, {"y": 25})
    assert advice.settings["a"] == 6.7 and advice.settings["b"] == pytest.approx(6.6, abs=0.05)


def test_whole_steps_are_searched_and_not_just_rounded(plane, middle):
    advice = advise(plane, middle, {"a": (0, 10, 2), "b": (0, 10, 3)}, {"y": 26})
    assert advice.settings == {"a": 6, "b": 9}


@pytest.mark.parametrize("only", [(4, 4), (4, 9, 50)])
def test_limits_that_leave_one_value(plane, middle, only):
    advice = advise(plane, middle, {"a": only, "b": ""}, {"y": 21})
    assert advice.settings == pytest.approx({"a": 4, "b": 8}, abs=0.02)


def test_a_setting_outside_its_limits_is_brought_in(plane, middle):
    advice = advise(plane, middle, {"a": (6, 9)}, {"y": (10, 30)})
    assert advice.settings == {"a": 6}


@pytest.mark.parametrize("blank", [lambda row: row.drop("a"), lambda row: row.with_columns(a=None)])
def test_an_input_that_is_not_yet_set(plane, middle, blank):
    advice = advise(plane, blank(middle), {"a": (0, 10)}, {"y": 24})
    assert advice.settings["a"] == pytest.approx(7, abs=0.03) and advice.moves[0].present is None
    assert codes(advice) == {"advice.blank"}


def test_an_input_without_effect_is_not_cut_to_save_money(plane, middle):
    advice = advise(plane, middle, {"a": "", "idle": ""}, {"y": 22}, cost={"a": 1, "idle": 100})
    assert advice.settings["idle"] == 5 and "advice.no_effect" in codes(advice)
    assert advise(plane, middle, {"idle": ""}, {"y": "max"}).headline.code == "advice.powerless"


def test_the_higher_of_two_peaks_is_found(fit_trials, rng):
    x = rng.uniform(0, 10, 400)
    sensor = fit_trials(model="trees", x=x, y=np.exp(-((x - 2) ** 2)) + 2 * np.exp(-((x - 7.5) ** 2)))
    assert advise(sensor, pl.DataFrame({"x": [2.0]}), {"x": ""}, {"y": "max"}).settings["x"] == pytest.approx(
        7.5, abs=0.2
    )


def test_the_steps_of_trees_are_not_exploited(fit_trials, rng):
    a, b = rng.uniform(0, 10, (2, 500))
    sensor, errors = fit_trials(noise=1, model="trees", a=a, b=b, y=a + b), []
    for start in rng.uniform(3, 7, (12, 2)):
        advice = advise(sensor, pl.DataFrame({"a": start[:1], "b": start[1:]}), BOTH, {"y": start.sum() + 3})
        errors.append(sum(advice.settings.values()) - start.sum() - 3)
    assert abs(np.mean(errors)) < 0.25 and np.abs(errors).max() < 1


def test_a_derived_input_follows_its_parts(fit_trials, rng):
    alloy, steel = rng.uniform(50, 150, 300), rng.uniform(5, 10, 300)
    recipe = {"derived": {"dose": "alloy / steel"}, "inputs": ["dose"]}
    sensor = fit_trials(alloy=alloy, steel=steel, y=alloy / steel, settings=recipe)
    advice = advise(
        sensor, pl.DataFrame({"alloy": [100.0], "steel": 8.0}), {"alloy": "", "dose": ""}, {"y": 15}
    )
    assert advice.settings == pytest.approx({"alloy": 120}, abs=0.3)
    assert advice.declined["dose"].code == "advice.derived"


@pytest.mark.parametrize(("start", "nearer"), [(2.0, 4), (9.5, 8)])
def test_the_nearer_side_of_a_peak_is_taken(fit_trials, rng, start, nearer):
    x = rng.uniform(0, 10, 400)
    sensor = fit_trials(model="auto", x=x, y=-((x - 6) ** 2))
    advice = advise(sensor, pl.DataFrame({"x": [start]}), {"x": ""}, {"y": -4})
    assert advice.settings["x"] == pytest.approx(nearer, abs=0.1)


@pytest.mark.parametrize(("aim", "a"), [(22.01, 6), (21.99, 6), (18.01, 4), (17.99, 4)])
def test_of_steps_that_do_equally_well_the_nearest_wins(plane, middle, aim, a):
    assert advise(plane, middle, {"a": "0:10:1", "b": "0:10:1"}, {"y": aim}).settings == {"a": a, "b": 5}


def test_a_setting_at_the_end_of_the_data_has_no_needless_digits(plane, middle):
    setting = advise(plane, middle, {"a": ""}, {"y": "max"}).settings["a"]
    assert 9.9 < setting == round(setting, 3) <= 10


def test_a_small_effect_counts_if_it_is_plain(fit_trials, rng):
    a, b = rng.uniform(0, 10, (2, 400))
    sensor, now = fit_trials(a=a, b=b, y=10 * a + 0.1 * b), pl.DataFrame({"a": [5.0], "b": 5.0})
    assert advise(sensor, now, {"b": ""}, {"y": 50.8}).settings["b"] == pytest.approx(8, abs=0.2)


def test_a_gain_from_an_implausible_reading_is_called_uncertain(plane, middle):
    advice = advise(plane, middle.with_columns(a=70.0), {"a": (0, 99)}, {"y": 24})
    assert advice.settings["a"] == pytest.approx(7, abs=0.03) and "advice.unmoved_unsure" in codes(advice)


def test_a_wider_interval_at_the_edge_is_not_chased(fit_trials, rng):
    a = rng.uniform(0, 10, 1000)
    advice = advise(fit_trials(noise=2, a=a, y=a), pl.DataFrame({"a": [3.0]}), {"a": ""}, {"y": "5.7:"})
    assert advice.reached and 8.5 < advice.settings["a"] < 9.5
