from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import norm
from simulated import changed, kiln

import softassay
from softassay import InputError


def graded(rows=500, seed=0):
    lime = pl.col("lime")
    grade = (
        pl.when(lime < 49).then(pl.lit("soft")).when(lime < 52).then(pl.lit("good")).otherwise(pl.lit("hard"))
    )
    return kiln(rows, seed).with_columns(burn=grade).drop("lime")


@cache
def two_specs(model):
    rng = np.random.default_rng(0)
    a, b, first, second = rng.normal(size=(4, 700))
    frame = pl.DataFrame(
        {"a": a, "b": b, "FeO": 10 + 2 * a + 0.5 * first, "R": 1.4 + 0.1 * b + 0.02 * second}
    )
    return softassay.fit(frame[:500], spec={"FeO": "8:12", "R": "1.3:"}, model=model), frame[500:]


def test_the_probabilities_are_those_of_the_true_noise():
    sensor, new = two_specs("linear")
    said, feo, basicity = sensor.predict(new), 10 + 2 * new["a"].to_numpy(), 1.4 + 0.1 * new["b"].to_numpy()
    first, second = norm.cdf(12, feo, 0.5) - norm.cdf(8, feo, 0.5), norm.sf(1.3, basicity, 0.02)
    likeliest = np.maximum(first, 1 - first) * np.maximum(second, 1 - second)
    for column, truth in ("FeO_in_spec", first), ("R_in_spec", second), ("grade_probability", likeliest):
        assert np.abs(said[column].to_numpy() - truth).mean() < 0.04
    # Row by row, they are as sure as the interval beside them.
    own = norm(said["FeO_estimate"], (said["FeO_high"] - said["FeO_low"]) / 2 / norm.ppf(0.95))
    np.testing.assert_allclose(said["FeO_in_spec"], own.cdf(12) - own.cdf(8), atol=0.04)
    assert set(said["grade"].filter(likeliest < 0.55)) == {"unsure"}
    assert set(said["grade"].filter((first < 0.1) & (second > 0.9))) == {"FeO off"}
    assert set(said["grade"].filter((first > 0.9) & (second > 0.9))) == {"in spec"}


@pytest.mark.parametrize("model", ["linear", "adaptive-bp"])
def test_validation_tells_how_often_new_grades_are_right(model):
    sensor, new = two_specs(model)
    off = (~new["FeO"].is_between(8, 12)).to_numpy() + 2 * (new["R"] < 1.3).to_numpy()
    truth, said = np.array(["in spec", "FeO off", "R off", "FeO, R off"])[off], sensor.predict(new)["grade"]
    grade = sensor.result.grade
    used = next(each for each in grade.recognition if each.threshold == 0.7)
    assert grade.skill and (sensor.grader.classifier is not None) == (model == "adaptive-bp")
    assert (said.to_numpy() == truth).mean() == pytest.approx(used.right, abs=0.15)
    assert (said.to_numpy() == truth)[said != "unsure"].mean() > 0.8
    assert np.trace(grade.confusion) / grade.scored == pytest.approx(used.right)
    assert np.sum(grade.confusion, axis=0)[-1] / grade.scored == pytest.approx(used.unsure)


def test_the_reinforced_step_is_shown_beside_a_fixed_one_from_the_same_start():
    curves = two_specs("adaptive-bp")[0].result.grade.training.curves
    assert curves["reinforced"][0] == curves["fixed"][0] and curves["reinforced"][50] < curves["fixed"][50]


@pytest.mark.parametrize("model", ["auto", "linear", "pls", "bp", "adaptive-bp", "lm", "wavelet", "rbf"])
def test_every_model_can_learn_a_category(model):
    frame = graded()
    sensor = softassay.fit(frame[:400], target="burn", model=model, unsure_below=0)
    said = sensor.predict(frame[390:].drop("burn"))
    assert said.columns == ["grade", "grade_probability", "status", "reason"]
    assert sensor.result.grade.skill and (said["grade"][10:] == frame["burn"][400:]).mean() > 0.6


def test_the_baselines_know_only_the_grades_that_had_been_reported():
    frame = graded(200)
    grade = softassay.fit(frame, target="burn", lab_delay=3, model="linear").result.grade
    burn, scored = frame["burn"].to_list(), range(200 - grade.scored, 200)
    commonest = [max(sorted(set(burn)), key=burn[: row - 2].count) for row in scored]
    assert grade.baselines["last_known"] == np.mean([burn[row] == burn[row - 3] for row in scored])
    assert grade.baselines["commonest"] == np.mean(np.array(commonest) == burn[scored.start :])


@pytest.mark.parametrize("unordered", [False, True])
def test_grades_by_chance_show_no_skill_and_a_rare_one_is_named(unordered, rng):
    labels = rng.permutation(["A"] * 27 + ["B"] * 25 + ["C"] * 4 + ["D"] * 3)
    frame = kiln(59).drop("lime").with_columns(burn=labels)
    sensor = softassay.fit(frame, target="burn", model="adaptive-bp", unordered=unordered)
    grade = sensor.result.grade
    assert not grade.skill and grade.counts == (27, 25, 4, 3)
    assert "“D”: only 3" in str(grade.notes[-1])
    assert (sensor.predict(kiln(200, seed=1))["grade"] == "unsure").mean() > 0.7


def test_grades_are_the_same_block_by_block_and_from_the_file(tmp_path):
    frame = kiln(400)
    sensor = softassay.fit(frame[:300], spec={"lime": "49:52"}, lab_delay=2, model="adaptive-bp")
    new = changed(changed(changed(frame[300:], "fuel", 40, None), "feed", 40, None), "ore", 40, None)
    whole = sensor.predict(new)
    sensor.save(tmp_path / "kiln.sensor")
    loaded = softassay.load(tmp_path / "kiln.sensor")
    state, parts = loaded.start(), []
    for first in range(0, 100, 7):
        state, part = loaded.step(state, new[first : first + 7])
        parts.append(part)
    assert_frame_equal(pl.concat(parts), whole)
    assert whole["status"][40] == "bad" and whole["grade"][40] in (None, "unsure")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "burn", "spec": {"fuel": "1:2"}}, "is a grade already"),
        ({"spec": {"burn": "1:2"}}, "is a grade already"),
        ({"spec": {"fule": "1:2"}}, "fuel"),
        ({"spec": {"fuel": "2:1"}}, "low limit must be below"),
        ({"spec": dict.fromkeys("abcde", "1:2")}, "too many grades"),
    ],
)
def test_bad_input_is_explained(settings, message):
    with pytest.raises(InputError, match=message):
        softassay.fit(graded(60), **settings)
