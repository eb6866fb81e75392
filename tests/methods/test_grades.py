from functools import cache

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import norm
from simulated import changed, kiln

import softassay
from softassay import InputError
from softassay.fitting.specs import reporting_step, unrounded
from softassay.sensor.grades import Answers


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


def test_a_classifier_is_believed_no_further_than_the_estimates():
    answers = Answers.of(np.array([[0.83, 0.17]] * 3), np.array([[0.05, 0.95], [0.6, 0.4], [0.9, 0.1]]))
    assert answers.probability.tolist() == [0.05, 0.6, 0.83]
    assert answers.named(0.7).tolist() == [False, False, True]
    assert answers.named(0).tolist() == [False, True, True]
    sensor, new = two_specs("adaptive-bp")
    passed = sensor.predict(new).filter(grade="in spec")
    assert passed.height > 20 and (passed["FeO_in_spec"] * passed["R_in_spec"]).min() >= 0.7


def test_the_verdict_counts_the_off_spec_samples_caught_and_passed():
    grade = two_specs("linear")[0].result.grade
    off = np.array(grade.confusion)[1:]
    counts = (
        f"caught {off[:, 1:4].sum()} of {off.sum()} off-spec samples, passed {off[:, 0].sum()} as in spec"
    )
    assert counts in str(grade.verdict)


def test_a_grade_that_passes_most_off_spec_samples_is_not_called_good(rng):
    """Two in five of the faults follow from an input, and the others from nothing."""
    a, chance = rng.normal(size=1500), rng.random(1500)
    frame = pl.DataFrame({"a": a, "S": 5 * ((a > 1.4) | (chance < 0.14)) + rng.normal(0, 0.3, 1500)})
    grade = softassay.fit(
        frame, spec={"S": ":2.5"}, model="trees", unordered=True, effort="quick"
    ).result.grade
    assert grade.accuracy > grade.baselines["commonest"] + 0.03
    assert not grade.skill and "passes more off-spec samples than it catches" in str(grade.headline)


def test_the_probability_allows_for_the_rounding_of_the_lab(rng):
    a = rng.normal(size=600)
    frame = pl.DataFrame({"a": a, "S": np.round(0.02 + 0.008 * a + 0.002 * rng.normal(size=600), 2)})
    said = softassay.fit(frame, spec={"S": ":0.02"}, model="linear").predict(frame)
    assert said["S_in_spec"].mean() == pytest.approx((frame["S"] <= 0.02).mean(), abs=0.04)
    assert reporting_step(np.array([0.005, 0.01, 0.02, 0.03])) == pytest.approx(0.01)
    assert reporting_step(a) == 0
    assert unrounded((1.3, 1.57), 0.1) == pytest.approx((1.25, 1.55))


def test_results_above_a_limit_are_not_left_out_of_a_grade_unasked():
    lime = pl.col("lime")
    frame = kiln(120).with_columns(lime=pl.when(lime > 52).then(pl.lit(">52")).otherwise(lime.cast(str)))
    with pytest.raises(InputError, match=r"“lime” in .* results written as above a limit"):
        softassay.fit(frame, spec={"lime": ":52"})
    assert softassay.fit(frame, spec={"lime": ":52"}, missing=[">52"], model="linear").grader


def test_a_word_among_codes_is_not_left_out_of_a_regression():
    frame = graded(120).with_columns(pl.col("burn").replace({"good": "1", "hard": "2", "soft": "废品"}))
    with pytest.raises(InputError, match='--category "burn"'):
        softassay.fit(frame, target="burn")
    sensor = softassay.fit(frame, target="burn", text_columns=["burn"], model="linear")
    assert sensor.result.grade.grades == ("1", "2", "废品")


def test_case_makes_no_grade_and_the_lab_may_be_unsure_too(rng):
    labels = rng.permutation(["OK"] * 30 + ["ok"] * 10 + ["Unsure"] * 20)
    frame = kiln(60).drop("lime").with_columns(burn=labels)
    grade = softassay.fit(frame, target="burn", model="linear").result.grade
    assert (grade.grades, grade.counts) == (("OK", "Unsure (lab grade)"), (40, 20))
    assert "“Unsure (lab grade)” was named for only" in str(grade.notes[-1])


@pytest.mark.parametrize("model", ["linear", "adaptive-bp"])
def test_a_forecast_has_the_grade(model):
    sensor, new = two_specs(model)
    for a, grade, in_spec in (0.0, "in spec", 1), (1.8, "FeO off", 0):
        said = sensor.forecast(new, 1, plan=pl.DataFrame({"a": [a], "b": [0.5]}))
        assert (said["grade"][0], said["FeO_in_spec"][0]) == (grade, pytest.approx(in_spec, abs=0.05))
