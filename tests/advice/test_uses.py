"""The published uses, on the simulated plants' true equations, and alloying on a real plant's heats."""

import tomllib
from pathlib import Path

import advice as benchmark
import pytest

import softassay
from softassay.advice import Request, Situation, recommend

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def test_the_converter_hits_carbon_and_temperature_together():
    scores = benchmark.converter_trial(seed=7, model="demo", cases=50)
    assert scores["joint hits"] >= 0.9 and scores["as blown"] < 0.5
    assert scores["result inside"] > 0.8 and scores["gain inside"] > 0.8


def test_magnesium_gets_nearly_all_the_gain():
    assert benchmark.magnesium_trial(seed=7, model="demo", cases=20)["share of gain"] >= 0.9


@pytest.mark.parametrize("plant", ["calciner", "burn-through"])
def test_a_held_set_point_does_about_what_was_expected(plant):
    scores = benchmark.TRIALS[plant](seed=7, model="demo", cases=20)
    assert scores["reached"] >= 0.75 and 0.7 < scores["true / expected change"] < 1.4


@pytest.fixture
def alloying(shared):
    def last_heat(target):
        recipe = tomllib.loads((EXAMPLES / "alloying.toml").read_text(encoding="utf-8"))
        heats = shared / "plants" / "alloying" / recipe.pop("files")[0]
        sensor = softassay.fit(heats, **recipe | {"target": target, "model": "linear", "effort": "quick"})
        return Situation.at_end_of(sensor, heats)

    return last_heat


def test_manganese_is_not_cut_because_its_effect_hardly_shows(alloying):
    prices = {"锰硅合金FeMn64Si27": 8.15, "锰硅合金FeMn68Si18": 8.15}
    request = Request.checked(move=dict.fromkeys(prices, "0:2000"), aim={"连铸正样Mn": "0.012:"}, cost=prices)
    advice = recommend(alloying("连铸正样Mn"), request)
    assert advice.reached and sum(advice.settings.values()) > 1450


def test_the_cheapest_vanadium(alloying):
    """At the contest's prices, ferrovanadium is cheaper for each kg of vanadium than its nitride."""
    target = "连铸正样V_val"
    prices = {"氮化钒铁FeV55N11-A": 350, "钒氮合金(进口)": 350, "钒铁(FeV50-B) (2)": 205}
    request = Request.checked(move=dict.fromkeys(prices, "0:100:1"), aim={target: "0.025:0.04"}, cost=prices)
    advice = recommend(alloying(target), request)
    assert advice.reached and advice.supported and advice.cost < advice.unmoved_cost
    assert advice.expected[target].low > 0.0245
    assert all(value % 1 == 0 for value in advice.settings.values())
    assert max(advice.settings, key=advice.settings.get) == "钒铁(FeV50-B) (2)"
