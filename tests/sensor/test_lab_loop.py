"""Results that are corrected, moved or mistyped in the awkward ways that real labs find."""

from datetime import timedelta
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from simulated import changed, error, kiln, numbers, times

import softassay
from softassay import BiasRules, InputError, Runner

FRAME = kiln(900, drift=0.05).insert_column(0, times(900))
LATER = FRAME[300:]
ROWS, TIME, LIME = LATER.drop("lime").to_dicts(), LATER["time"].to_list(), LATER["lime"].to_list()


@cache
def fitted(timed=True):
    frame = FRAME[:300] if timed else FRAME[:300].drop("time")
    settings = {"model": "linear", "effort": "quick", "limits": {"lime": (30, 57)}}
    return softassay.fit(frame, target="lime", lab_delay="20min" if timed else 2, **settings)


def run(calls, rows=40, timed=True, rules=None, lab=()):
    """`calls` are (row, method, arguments after the target), made before that row. `lab` come on time."""
    runner, found = Runner(fitted(timed), rules), []
    calls = [*calls, *((row, "report", LIME[row], TIME[row]) for row in lab)]
    for row in range(rows):
        for _, method, *arguments in (call for call in calls if call[0] == row):
            getattr(runner, method)("lime", *arguments)
        found.append(runner.push(ROWS[row], TIME[row]).values["lime"])
    return runner, np.array(found)


def test_memory_is_bounded_when_every_result_is_retested():
    runner, sizes = Runner(fitted()), []
    for row in range(500):
        runner.push(ROWS[row], TIME[row])
        runner.report("lime", LIME[row] + 0.1, TIME[row])
        runner.report("lime", LIME[max(row - 8, 0)], TIME[max(row - 8, 0)])
        sizes += [len(runner.dump())] if row % 25 == 24 else []
    assert max(sizes[12:]) < 1.2 * max(sizes[:12])
    for row in range(492, 500):
        runner.report("lime", LIME[row], TIME[row])
    expected = numbers(fitted().predict(LATER[:501]))[-1]
    assert_allclose(runner.push(ROWS[500], TIME[500]).values["lime"], expected, rtol=0, atol=1e-8)


def test_a_result_dated_far_ahead_does_not_keep_all_later_ones_in_memory():
    runner, _ = run([(0, "report", 50, TIME[0] + timedelta(days=3650), None, "typo")], 1)
    for row in range(1, 260):
        runner.push(ROWS[row], TIME[row])
        runner.report("lime", -999, TIME[row])
    fates = [runner.fate("lime", sample) for sample in ("typo", TIME[1], TIME[250])]
    assert fates == ["waiting", "unknown", "rejected"]


@pytest.mark.parametrize("timed", [True, False])
def test_the_last_retest_counts_even_if_it_repeats_the_first_value(timed):
    first, second, third = (
        (20, "report", LIME[5] + by, TIME[5], TIME[at]) for by, at in [(0, 7), (1, 9), (0, 11)]
    )
    assert_allclose(run([first, third, second], timed=timed)[1], run([first], timed=timed)[1], atol=1e-9)


def test_an_overtaken_result_beyond_the_limits_is_never_used():
    retest = (6, "report", LIME[5], TIME[5], TIME[20])
    found = run([retest, (8, "report", 57.5, TIME[5], TIME[7], None, True)])[1]
    assert_allclose(found, run([retest])[1], atol=1e-9)


def test_a_result_that_is_withdrawn_before_it_is_due_leaves_no_trace():
    result, lab = (6, "report", LIME[5] + 1, TIME[5], TIME[7]), range(6, 30)
    found = run([result, (6, "withdraw", TIME[5]), result], lab=lab)[1]
    assert_allclose(found, run([result], lab=lab)[1], rtol=0, atol=1e-9)


def test_freezing_keeps_a_result_whose_retest_is_still_to_come():
    calls = [(6, "report", LIME[5] + 1, TIME[5], TIME[7]), (10, "report", LIME[5] + 2, TIME[5], TIME[15])]
    runner, found = run([*calls, (11, "freeze"), (20, "freeze", False)])
    assert runner.fate("lime", TIME[5]) == "used"
    assert_allclose(found[20:], run(calls)[1][20:], atol=1e-9)


def test_a_forecast_after_a_reset_has_no_bias():
    rules = BiasRules(gain=0.5)
    runner, _ = run([(6, "report", LIME[5] + 2, TIME[5])], rules=rules)
    runner.reset("lime")
    assert_allclose(numbers(runner.forecast(3)), numbers(run([], rules=rules)[0].forecast(3)), atol=1e-9)


def test_the_filter_learns_nothing_while_the_readings_are_lost():
    runner, _ = run([], rules=BiasRules(gain=0.5), lab=range(36))
    bias = runner.bias("lime")
    for row in range(40, 70):
        runner.push({}, TIME[row])
        if row == 60:
            runner.report("lime", LIME[row], TIME[row])
    assert (runner.fate("lime", TIME[60]), runner.bias("lime")) == ("unpaired", pytest.approx(bias, abs=1e-5))


@pytest.mark.parametrize("spellings", [("Q235", "ｑ２３５", " q 235", np.nan, ""), (45, 45.0, "45")])
def test_a_product_keeps_its_bias_however_it_is_spelled(spellings):
    runner = Runner(fitted(), BiasRules(gain=1, per="product"))
    for row in range(10):
        estimate = runner.push(ROWS[row] | {"product": spellings[0]}, TIME[row])
    runner.report("lime", estimate.values["lime"][0] + 1, TIME[9])
    for row, spelling in enumerate([spellings[0], *spellings], 10):
        runner.push(ROWS[row] | {"product": spelling}, TIME[row])
        assert runner.bias("lime") == pytest.approx(float(row > 10), abs=1e-5)


def test_a_clamp_sees_no_bias_in_an_estimate_that_is_held_at_zero():
    frame = FRAME.with_columns((pl.col("lime") - 50).clip(0))
    sensor = softassay.fit(frame[:300], target="lime", model="linear", effort="quick")
    plain, clamped = Runner(sensor), Runner(sensor, BiasRules(clamp=0.01))
    found = [(plain.push(row, row["time"]), clamped.push(row, row["time"])) for row in ROWS[:100]]
    assert any(own.values["lime"][0] == 0 for own, _ in found)
    assert all(own == other for own, other in found)


def test_without_times_a_corrected_sampling_time_stays_corrected():
    right = (8, "report", LIME[5] + 1, TIME[5], None, "S")
    found = run([(6, "report", LIME[5] + 1, TIME[25], None, "S"), right], timed=False)[1]
    assert_allclose(found, run([right], timed=False)[1], atol=1e-9)


def test_without_times_a_correction_replaces_a_result_that_is_not_yet_due():
    wrong, right = ((6, "report", LIME[5] + by, TIME[5], TIME[7]) for by in (1, 0))
    found = run([wrong, right[:-1]], timed=False)[1]
    assert_allclose(found, run([right], timed=False)[1], atol=1e-9)


def test_without_times_two_samples_between_the_same_rows_are_both_used():
    sampled = [TIME[5] + timedelta(minutes=minutes) for minutes in (2, 4)]
    runner, _ = run([(8, "report", LIME[5] + at / 10, own) for at, own in enumerate(sampled)], timed=False)
    assert [runner.fate("lime", own) for own in sampled] == ["used", "used"]


def test_without_times_a_held_tag_that_drops_out_brings_no_new_result():
    frame = changed(FRAME.drop("time"), "lime", np.flatnonzero(np.arange(900) % 4), None)
    frame = frame.with_columns(pl.col("lime").forward_fill())
    sensor = softassay.fit(frame[:400], target="lime", lab_delay=2, model="linear", effort="quick")
    frame, runner = changed(frame[400:440], "lime", 17, -999.0), Runner(sensor)
    found = [runner.push(row).values["lime"] for row in frame.iter_rows(named=True)]
    assert_allclose(found, numbers(sensor.predict(frame)), rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("value", "sampled", "cause"),
    [
        (None, TIME[3], "not a number"),
        ("high", TIME[3], "not a number"),
        (50, pd.NaT, "not a time"),
        (50, 2**70, "not a time"),
    ],
)
def test_a_blank_or_garbled_result_is_refused(value, sampled, cause):
    runner, _ = run([], 10)
    before = runner.dump()
    with pytest.raises(InputError, match=cause):
        runner.report("lime", value, sampled)
    assert runner.dump() == before


def test_results_for_rows_without_readings_do_not_spoil_the_sensor():
    blind = LATER
    for name in ("fuel", "feed", "fan", "ore"):
        blind = changed(blind, name, range(300, 330), None)
    after, right = (error(fitted().predict(each)[335:355], LATER[335:355]) for each in (blind, LATER))
    assert after < 1.5 * right


def test_a_lab_file_with_more_rows_than_the_readings_does_not_set_the_pace():
    readings, lab = LATER[:20].drop("lime"), LATER[:20].select("time", "lime")
    replicates = pl.concat([lab, lab.with_columns(pl.col("lime") + 0.05)]).sort("time")
    assert fitted().predict([readings, replicates])["time"].equals(readings["time"])


def test_results_still_teach_when_the_plant_has_left_its_training_range():
    moved = LATER.with_columns(pl.col("feed") + 40, pl.col("lime") - 8)
    estimates = fitted().predict(moved)
    assert "outside the training range" in estimates["reason"][100]
    assert error(estimates[100:], moved[100:]) < 0.5 * error(
        fitted().predict(moved.drop("lime"))[100:], moved[100:]
    )
