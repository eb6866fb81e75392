"""Leaks that only the numbers show, each beside the sound input that looks most like it."""

import numpy as np
import polars as pl
import pytest
from simulated import times, wander

from softassay.errors import InputError
from softassay.fitting.dataset import prepare
from softassay.recipe.recipe import Recipe
from softassay.signals.gather import as_sources, gather

ROWS = 400
A, B, Y, NOISE, AIM = (pl.col(name) for name in ("a", "b", "y", "noise", "aim"))
ROW = pl.int_range(pl.len())


def plant(seed=0):
    rng = np.random.default_rng(seed)
    a, b, c = (wander(rng, ROWS, 0.8) for _ in range(3))
    columns = {"a": 50 + 5 * a, "b": 20 + 2 * b, "c": c, "y": 9 + a + 0.5 * b + 0.2 * rng.normal(size=ROWS)}
    aim = np.repeat([8, 9, 10, 8.5, 9.5], ROWS // 5)
    return pl.DataFrame(columns).select(pl.all().round(3), aim=aim, noise=rng.normal(size=ROWS))


def prepared(*frames, **settings):
    recipe = Recipe.model_validate({"target": "y", **settings})
    frames = [frame.drop("noise", strict=False) for frame in frames]
    return prepare(recipe, gather(recipe, as_sources(frames)))


def suspects(*frames, **settings):
    return {each.name: each.reason.code.split(".")[1] for each in prepared(*frames, **settings).suspects}


def graded(low, middle, high):
    return pl.when(Y > 9.7).then(pl.lit(high)).when(Y < 8.3).then(pl.lit(low)).otherwise(pl.lit(middle))


@pytest.mark.parametrize(
    ("leak", "reason"),
    [
        (Y.round(1), "rescaled_target"),
        (Y.round(0), "rescaled_target"),
        (Y.log10(), "rescaled_target"),
        (Y.log10().round(3), "rescaled_target"),
        (Y.log(), "rescaled_target"),
        (1 / Y, "rescaled_target"),
        ((1.286 * Y).round(2), "rescaled_target"),
        (pl.when(ROW == 100).then(Y / 70).otherwise(Y / 100), "rescaled_target"),
        (Y - AIM, "adds_up_to_target"),
        ((AIM - Y).round(1), "adds_up_to_target"),
        (pl.when(ROW % 50 == 7).then(0).when(ROW % 9 > 0).then(Y - AIM), "adds_up_to_target"),
        (Y.rolling_mean(3), "averaged_target"),
        (Y.rolling_mean(12).round(2), "averaged_target"),
        (Y.rolling_mean(5, center=True), "averaged_target"),
        (Y.rolling_mean(4).shift(1), "averaged_target"),
        (Y.ewm_mean(alpha=0.3, adjust=False), "averaged_target"),
        (graded("偏低", "合格", "偏高"), "graded_target"),
        (graded("off", "in spec", "off"), "graded_target"),
        (graded(0.0, 1.0, 1.0), "graded_target"),
    ],
)
def test_a_column_worked_out_from_the_result_is_the_only_one_left_out(leak, reason):
    dataset = prepared(plant().with_columns(odd=leak), lab_delay=2)
    assert {each.name: each.reason.code for each in dataset.dropped} == {"odd": f"dropped.{reason}"}


def test_fractions_that_make_a_whole_with_the_target_are_left_out():
    frame = plant().with_columns(coarse=(30 + 2 * NOISE).round(2), dust=(5 + NOISE.shift(9, fill_value=0)))
    frame = frame.with_columns(middle=(100 - Y - pl.col("coarse") - pl.col("dust")).round(2))
    assert suspects(frame) == dict.fromkeys(["coarse", "dust", "middle"], "adds_up_to_target")


@pytest.mark.parametrize("late", [0, 2, 5])
@pytest.mark.parametrize("every", [(8, 9), (5, 12)])
def test_a_lab_tag_is_a_leak_if_interpolated_and_not_if_held(rng, late, every):
    at = np.cumsum(rng.integers(*every, 60))
    frame = plant().with_columns(times(ROWS, 60))
    lab = frame[at[at < ROWS]].select("time", "y")
    tag = pl.when(ROW.is_in(at.tolist())).then(Y)
    readings = frame.with_columns(drawn=tag.interpolate().shift(late), held=tag.forward_fill().shift(4))
    assert suspects(readings.drop("y"), lab, lab_delay="4h").keys() == {"drawn"}


@pytest.mark.parametrize(
    "columns",
    [
        {"y": 2 * A - B},
        {"y": 2 * A - B + 0.001 * NOISE},
        {"y": A + B},
        {"y": A - B + 0.01 * NOISE},
        {"y": 3 * A + 2},
        {"y": A + 0.02 * NOISE},
        {"y": (A / 10).exp()},
        {"y": pl.col("c").exp()},
        {"y": NOISE.exp(), "cause": NOISE, "related": NOISE + pl.col("c")},
        {"y": 3 * NOISE + 200, "cause": NOISE},
        {"y": A / B},
        {"y": (A / B * (1 + 0.008 * NOISE)).round(3)},
        {"y": Y.round(1), "analyser": (Y.round(1) + 0.08 * NOISE).round(1)},
        {"y": Y.round(1), "analyser": (Y.round(1) + 0.05 * NOISE).round(1)},
        {"y": AIM.round(0) + 0.1 * NOISE, "aim": AIM.round(0)},
        {"y": NOISE + 8 * (A > 50), "ore": pl.when(A > 50).then(pl.lit("rich")).otherwise(pl.lit("lean"))},
        {"known": Y.rolling_mean(3).shift(2)},
        {"known": Y.rolling_mean(24).shift(2).round(2)},
        {"known": Y.rolling_mean(3).shift(7)},
    ],
)
def test_an_exact_process_and_a_good_instrument_are_no_leaks(columns):
    assert suspects(plant().with_columns(**columns), lab_delay=2) == {}


def test_readings_that_are_logged_only_with_each_sample_are_kept():
    frame = plant().rename({"a": "Coke", "b": "Speed"}).with_columns(strength=Y + NOISE, 风温=NOISE.reverse())
    logged = pl.when(ROW % 4 == 0).then(pl.col("y", "Coke", "Speed", "风温", "strength"))
    assert suspects(frame.with_columns(logged)) == {"strength": "sampled_together"}


@pytest.mark.parametrize("columns", [{"x": Y.log10()}, {"x": Y / 100}, {"x": Y.shift(-1)}])
def test_the_only_input_stays_as_a_suspect_on_a_guess(columns):
    dataset = prepared(plant().select("y", **columns))
    assert dataset.inputs == ("x",) and [each.name for each in dataset.suspects] == ["x"]


def test_a_plain_copy_is_refused_even_as_the_only_input():
    with pytest.raises(InputError, match="equals"):
        prepared(plant().select("y", x=Y))


def test_keeping_a_suspect_leaves_the_other_inputs_in():
    dataset = prepared(plant().with_columns(copy=Y, rounded=Y.round(1)), keep=["copy"])
    assert dataset.inputs == ("a", "b", "c", "aim", "copy")
