"""Advice stays where the data is, and declines what the data cannot show."""

import numpy as np
import polars as pl
import pytest

import softassay
from softassay.advice import Situation, advise, levers, what_if


def row(**values):
    return pl.DataFrame([values])


def refusal(*arguments, **options):
    with pytest.raises(softassay.InputError) as caught:
        advise(*arguments, **options)
    return caught.value.message


@pytest.fixture(scope="module")
def band(fit_trials):
    """b stays within 1 of a, although each covers 0 to 10."""
    rng = np.random.default_rng(0)
    a, c = rng.uniform(0, 10, (2, 500))
    b = a + rng.uniform(-1, 1, 500)
    return fit_trials(a=a, b=b, c=c, y=a - 2 * b + c)


@pytest.mark.parametrize("move", [{"a": "", "b": ""}, {"b": ""}])
def test_a_corner_that_each_range_allows_is_avoided(band, move):
    settings = {"a": 5} | advise(band, row(a=5.0, b=5.0, c=5.0), move, {"y": "max"}).settings
    assert 0.5 < settings["a"] - settings["b"] < 1.3


def test_limits_that_allow_only_that_corner(band):
    move = {"a": (8, 10), "b": (0, 2)}
    assert refusal(band, row(a=5.0, b=5.0, c=5.0), move, {"y": "max"}).code == "advice.nowhere"
    assert refusal(band, row(a=5.0, b=5.0, c=5.0), {"c": (20, 30)}, {"y": 0}).code == "advice.beyond_data"


def test_conditions_that_never_came_together(band):
    assert refusal(band, row(a=9.0, b=1.0, c=5.0), {"c": ""}, {"y": 9}).code == "advice.foreign"
    advice = advise(band, row(a=7.0, b=3.5, c=5.0), {"c": ""}, {"y": 7})
    assert not advice.supported and "advice.unusual" in {note.code for note in advice.notes}


def test_the_hole_in_a_ring_is_avoided(fit_trials, rng):
    angle, radius = rng.uniform(0, 2 * np.pi, 500), rng.uniform(4, 5, 500)
    a, b = radius * np.cos(angle), radius * np.sin(angle)
    advice = advise(fit_trials(a=a, b=b, y=a), row(a=4.5, b=0.0), {"a": "", "b": ""}, {"y": 0.5})
    assert advice.settings["a"] == pytest.approx(0.5, abs=0.1) and abs(advice.settings["b"]) < 5
    sensor = fit_trials(a=a, b=b, y=a + b)
    advice = advise(sensor, row(a=3.2, b=3.2), {"a": "", "b": ""}, {"y": 0})
    assert advice.reached and np.hypot(*advice.settings.values()) > 2.8


def test_each_product_has_its_own_range(fit_trials, rng):
    hard = rng.random(400) < 0.5
    dose = rng.uniform(0, 4, 400) + 6 * hard
    sensor = fit_trials(kind=np.where(hard, "hard", "soft"), dose=dose, y=dose + hard)
    advice = advise(sensor, row(kind="soft", dose=2.0), {"dose": "", "kind": ""}, {"y": "max"})
    assert 3.7 < advice.settings["dose"] < 4.5 and advice.declined["kind"].code == "advice.category"
    assert refusal(sensor, row(kind="new", dose=2.0), {"dose": ""}, {"y": 3}).code == "advice.foreign"


@pytest.fixture(scope="module")
def entangled(fit_trials):
    rng = np.random.default_rng(0)
    gas, free, sand, lime, valve = rng.uniform(1, 10, (5, 400))
    columns = {"gas": gas, "air": 9 * gas + rng.normal(0, 0.5, 400), "free": free, "sand": sand, "lime": lime}
    columns |= {
        "rest": 30 - sand - lime,
        "valve": valve,
        "loss": (valve - 5) ** 2,
        "rare": 1.0 * (np.arange(400) % 150 == 7),
    }
    return fit_trials(**columns, y=gas + free + sand + valve), pl.DataFrame(columns).filter(
        pl.col("gas").is_between(4, 5)
    )[0]


def test_which_inputs_can_be_moved(entangled, plane):
    found = {each.name: each for each in levers(entangled[0])}
    assert [name for name, each in found.items() if not each.refusal] == ["free"]
    assert (found["free"].low, found["free"].high) == pytest.approx((1, 10), abs=0.1)
    assert found["gas"].moves_with == ("air",) and {*found["rest"].moves_with} == {"sand", "lime"}
    assert found["rare"].refusal.code == "advice.never_moved"
    assert "never changes" in str(next(each for each in levers(plane) if each.name == "fixed").refusal)


def test_a_tied_input_is_declined_and_the_rest_is_advised(entangled):
    sensor, now = entangled
    assert "moved only together with air" in str(refusal(sensor, now, {"gas": ""}, {"y": "max"}))
    advice = advise(sensor, now, {"gas": "", "free": ""}, {"y": "max"})
    assert ([*advice.settings], [*advice.declined]) == (["free"], ["gas"])


def test_tied_inputs_may_move_together(entangled):
    gas, air = advise(*entangled, {"gas": "", "air": ""}, {"y": "max"}).settings.values()
    assert gas > 9.5 and air == pytest.approx(9 * gas, abs=2)


def test_a_twin_that_selection_dropped_still_counts(fit_trials, rng):
    a, c = rng.uniform(0, 10, (2, 300))
    sensor = fit_trials(
        a=a, b=2 * a + rng.normal(0, 0.05, 300), c=c, y=a + c, settings={"selection": "stepwise"}
    )
    (kept,) = {"a", "b"} & {*sensor.inputs}
    assert "moved only together" in str(refusal(sensor, row(a=5.0, b=10.0, c=5.0), {kept: ""}, {"y": 12}))


def test_a_sensor_without_skill_gives_no_advice(fit_trials, rng):
    sensor = fit_trials(a=rng.normal(size=200), y=rng.normal(size=200))
    assert refusal(sensor, row(a=0.0), {"a": (-1, 1)}, {"y": "max"}).code == "advice.no_skill"


def test_what_if_answers_outside_the_data_and_says_so(band):
    situation = Situation.at_end_of(band, row(a=5.0, b=5.0, c=5.0))
    near, far = (what_if(situation, {"a": 6, "b": b, "c": 5}) for b in ("6,5", 2))
    assert near.supported and near.expected["y"].estimate == pytest.approx(-2, abs=0.05)
    assert not far.supported and far.expected["y"].estimate == pytest.approx(7, abs=0.1)
    assert what_if(situation, {}).expected["y"].change.high == 0


def test_the_support_is_bounded_and_survives_awkward_columns(fit_trials, rng, tmp_path):
    a = rng.normal(101325, 0.5, 3000)
    sparse, steady = np.where(rng.random(3000) < 0.004, a, np.nan), np.where(np.arange(3000) == 9, 1.0, 0.0)
    fit_trials(a=a, sparse=sparse, steady=steady, y=a - 101325).save(tmp_path / "wide.sensor")
    sensor = softassay.load(tmp_path / "wide.sensor")
    assert len(sensor.support.regions[0].sample) == 1000
    advice = advise(sensor, row(a=101325.0, sparse=None, steady=0.0), {"a": ""}, {"y": 0.4})
    assert advice.settings["a"] == pytest.approx(101325.4, abs=0.02)


def test_the_gap_between_two_modes_is_avoided(fit_trials, rng):
    a, b = rng.choice([2, 8], 400) + rng.uniform(-0.5, 0.5, 400), rng.uniform(0, 10, 400)
    sensor = fit_trials(a=a, b=b, y=a + b)
    advice = advise(sensor, row(a=2.0, b=5.0), {"a": ""}, {"y": 8.5})
    assert not advice.reached and 2.4 < advice.settings["a"] < 2.8
    assert advise(sensor, row(a=2.0, b=5.0), {"a": ""}, {"y": 13}).settings["a"] == pytest.approx(8, abs=0.03)
    assert not advise(sensor, row(a=5.0, b=5.0), {"b": ""}, {"y": 11}).supported


def test_a_designed_experiment_is_read_between_its_levels(fit_trials, rng):
    heat = rng.choice([1100.0, 1150, 1200], 200)
    advice = advise(fit_trials(heat=heat, y=heat / 10), row(heat=1100.0), {"heat": ""}, {"y": 112.5})
    assert advice.settings["heat"] == pytest.approx(1125, abs=0.3)


@pytest.mark.parametrize(("off", "on"), [(0, 1), (0.1, 0.3), (1 / 3, 1)])
def test_a_switch_and_a_count_keep_to_their_levels(fit_trials, rng, off, on):
    switch, pumps, flow = rng.choice([0, 1], 300), rng.integers(1, 5, 300), rng.uniform(0, 3, 300)
    sensor = fit_trials(switch=np.where(switch, on, off), pumps=pumps, flow=flow, y=6 * switch + pumps + flow)
    now = row(switch=off, pumps=2, flow=1.5)
    settings = advise(sensor, now, {"switch": "", "flow": ""}, {"y": 9}).settings
    assert settings["switch"] == on and settings["flow"] == pytest.approx(1, abs=0.03)
    assert advise(sensor, now, {"switch": ""}, {"y": 5.5}).settings == {"switch": off}
    assert advise(sensor, now, {"pumps": ""}, {"y": 4.3}).settings == {"pumps": 3}
    assert advise(sensor, now, {"pumps": "1:4:0.1"}, {"y": 4.3}).settings == {"pumps": 2.8}


def test_one_condition_out_of_range_is_not_supported(plane, middle):
    assert not advise(plane, middle.with_columns(c=12.0), {"a": ""}, {"y": 25}).supported


def test_an_aim_beyond_the_data_always_moves_to_its_edge(fit_trials, rng):
    a, b = rng.normal(5, 2, (2, 600))
    sensor = fit_trials(a=a, b=b, y=b - a)
    for held in np.linspace(3, 7, 12):
        assert advise(sensor, row(a=held, b=5.0), {"b": ""}, {"y": -20}).settings["b"] < 1.5
