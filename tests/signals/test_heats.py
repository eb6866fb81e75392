"""Event logs joined by heat, against figures worked out by hand or by a plain loop."""

from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from simulated import START, changed, numbers, times

import softassay
from softassay.fitting.dataset import prepare
from softassay.fitting.heats import plan_heats
from softassay.fitting.splits import make_folds
from softassay.history.write import write_csv
from softassay.recipe.recipe import Recipe, validated
from softassay.signals.gather import as_sources, gather
from softassay.signals.heats import join_heats

HEAT, TIME = pl.col("heat"), pl.col("time")
PER_HEAT = {
    "final": "last(temp)",
    "opening": "first(temp)",
    "waited": "since_first(temp)",
    "energy": "sum(power * (end - start))",
}
SETTINGS = {"key": "heat", "target": "final", "estimate_at": "last(temp)", "per_heat": PER_HEAT}


def at(minutes):
    return START + timedelta(minutes=int(minutes))


@cache
def ladle(heats=140):
    """A heat starts every 25 min and lasts up to 45, so they overlap. The truth is linear."""
    rng = np.random.default_rng(0)
    dips, arcs, lime = [], [], []
    for heat in range(1, heats + 1):
        start, length, opening = 25 * heat, int(rng.integers(30, 46)), rng.normal(1580, 15)
        added, energy = rng.choice([0, 100, 250]), 0
        for begin in (2, 12, 22)[: rng.integers(4)]:
            power, minutes = rng.uniform(1, 3), int(rng.integers(2, 7))
            arcs.append((heat, at(start + begin), at(start + begin + minutes), power))
            energy += power * minutes
        final = opening + 2 * energy - 0.7 * length - 0.04 * added + rng.normal(0, 0.5)
        dips += [(heat, at(start + t), v) for t, v in ((0, opening), (10, opening - 3), (length, final))]
        lime += [(heat, float(added))] * bool(added)
    return {
        "dips": pl.DataFrame(dips, ["heat", "time", "temp"], orient="row"),
        "arcs": pl.DataFrame(arcs, ["heat", "start", "end", "power"], orient="row"),
        "lime": pl.DataFrame(lime, ["heat", "lime"], orient="row"),
    }


def sources(folder, logs, known_at="estimate"):
    treatment = {"arcs": {"blank_is_zero": True}, "lime": {"blank_is_zero": True, "known_at": known_at}}
    for name, frame in logs.items():
        write_csv(frame, folder / f"{name}.csv")
    return [{"path": folder / f"{name}.csv", **treatment.get(name, {})} for name in logs]


def gathered(files, **settings):
    recipe = validated(Recipe, SETTINGS | settings, "the test")
    return recipe, gather(recipe, as_sources(files))


def joined(files, **settings):
    planned = plan_heats(*gathered(files, **settings))
    return join_heats(planned.plan, planned.tables).table.frame


@pytest.fixture(scope="module")
def sensor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ladle")
    early = {name: frame.filter(HEAT <= 100) for name, frame in ladle().items()}
    softassay.fit(sources(folder, early), lab_delay="2min", model="linear", **SETTINGS).save(folder / "s")
    return softassay.load(folder / "s")


def later(**changes):
    return [frame.filter(HEAT > 100) for frame in (ladle() | changes).values()]


def small_logs():
    dips = [(1, 0, 1600), (1, 10, 1590), (1, 30, 1610), (2, 100, 1570), (2, 110, 1575), (2, 130, None)]
    dips += [(3, 200, 0), (3, 230, 1605), (4, 300, 1580), (5, 900, 1585), (5, 930, 1595)]
    arcs = [(1, 2, 6, 2.0), (1, 20, 30, 3.0), (1, 28, 33, 50.0), (1, 31, 35, 70.0), (3, 205, 210, -999.0)]
    return {
        "dips": pl.DataFrame([(h, at(t), v) for h, t, v in dips], ["heat", "time", "temp"], orient="row"),
        "arcs": pl.DataFrame(
            [(f"00{h}", at(a), at(b), p) for h, a, b, p in arcs],
            ["heat", "start", "end", "power"],
            orient="row",
        ),
        "lime": pl.DataFrame({"heat": [1, 2, 5], "lime": [None, 40.0, 50.0]}),
    }


def test_each_summary_counts_only_what_was_over_by_the_estimate(tmp_path):
    more = {name: f"{name}(power)" for name in ("mean", "min", "max", "count", "duration", "since_last")}
    rows = joined(sources(tmp_path, small_logs()), per_heat=PER_HEAT | more | {"before": "last(temp)"})
    assert rows.row(0, named=True) == {
        **{"heat": "1", "final": 1610, "opening": 1600, "before": 1590, "waited": 30, "lime": 0},
        **{"energy": 38, "mean": 2.5, "min": 2, "max": 3, "count": 2, "duration": 28, "since_last": 0},
    }
    assert rows.select("heat", "final", "opening", "energy", "lime").rows()[1:] == [
        ("2", None, 1570, 0, 40),  # A blank final dip is no label, and no arc is no energy.
        ("3", 1605, None, None, 0),  # 0 °C and -999 are not readings.
        ("5", 1595, 1585, 0, 50),  # Heat 4 has no final dip at all.
    ]


def test_an_early_estimate_and_totals_that_come_later(tmp_path):
    files = sources(tmp_path, small_logs(), known_at="first(temp) + 20min")
    rows = joined(files, estimate_at="first(temp) + 8min").select("final", "waited", "energy", "lime")
    assert rows.row(0) == (1610, 8, 8, None)
    assert joined(files, estimate_at="first(temp)").select("opening", "energy").row(0) == (1600, 0)
    assert joined(files)["lime"].to_list() == [0, 40, 0, 50]


def test_absent_is_missing_unless_it_is_declared_zero(tmp_path):
    files = [each | {"blank_is_zero": False} for each in sources(tmp_path, small_logs())]
    assert joined(files).select("energy", "lime").rows()[:2] == [(38, None), (None, 40)]


def test_a_dip_without_a_time_leaves_no_earlier_one_as_the_label(tmp_path):
    logs = small_logs()
    logs["dips"] = changed(logs["dips"], "time", 2, None)
    assert joined(sources(tmp_path, logs))["final"].to_list() == [None, None, 1605, 1595]


def test_additions_by_material(tmp_path):
    additions = {
        "heat": [1, 1, 1, 5],
        "time": [at(1), at(2), at(3), at(901)],
        "what": [*"abab"],
        "kg": [1, 2, 4, 8],
    }
    per_heat = {"final": "last(temp)", "a": "sum(kg if what == 'a' else 0)", "latest": "last(what)"}
    rows = joined([small_logs()["dips"], pl.DataFrame(additions)], per_heat=per_heat)
    assert rows.select("a", "latest").drop_nulls().rows() == [(5, "a"), (0, "b")]


def test_a_target_may_be_derived_from_a_result_and_what_came_before(tmp_path):
    settings = {"target": "rise", "derived": {"rise": "final - opening"}, "lab_delay": "2min"}
    study = prepare(*gathered(sources(tmp_path, ladle()), **settings)).studies[0]
    rises = ladle()["dips"].group_by("heat").agg(pl.col("temp").last() - pl.col("temp").first())
    assert_allclose(np.sort(study.pairs.value), rises["temp"].sort())


def test_a_lost_reading_is_not_taken_for_a_blank_that_means_zero(sensor):
    dips, arcs, lime = later()
    lost = changed(arcs.with_columns(pl.col("power").cast(pl.String)), "power", 5, "Bad")
    lacking = sensor.predict([dips, lost, lime]).filter(pl.col("reason").str.contains("missing: energy"))
    assert lacking["heat"].to_list() == [str(arcs["heat"][5])]


def test_two_different_totals_for_a_heat_are_refused(tmp_path):
    lime = pl.concat([ladle()["lime"], ladle()["lime"][0].with_columns(lime=7.0)])
    with pytest.raises(softassay.InputError, match="how to combine them"):
        prepare(*gathered(sources(tmp_path, ladle() | {"lime": lime})))


def test_totals_are_not_known_by_default(tmp_path):
    files = sources(tmp_path, ladle(), known_at=None)
    dataset = prepare(*gathered(files))
    assert "lime" not in dataset.inputs
    assert [(each.name, each.reason.code) for each in dataset.dropped] == [("lime", "dropped.untimed_total")]
    for asking in (
        {"inputs": "lime"},
        {"derived": {"x": "2 * lime"}},
        {"per_heat": PER_HEAT | {"x": "sum(lime)"}},
    ):
        with pytest.raises(softassay.InputError, match='known_at = "estimate"'):
            prepare(*gathered(files, **asking))


@pytest.mark.parametrize("lab_delay", ["2min", 1])
def test_a_result_arrives_after_it_is_sampled_and_not_after_its_estimate(tmp_path, lab_delay):
    settings = {"estimate_at": "first(temp) + 5min", "lab_delay": lab_delay}
    dataset = prepare(*gathered(sources(tmp_path, ladle()), **settings))
    study = dataset.studies[0]
    sampled = ladle()["dips"].group_by("heat").agg(TIME.max()).sort("heat")["time"].to_physical().to_numpy()
    assert (study.pairs.arrival == np.searchsorted(study.rows.clock, sampled, side="right")).mean() > 0.8
    assert (study.pairs.arrival >= np.searchsorted(study.rows.clock, sampled, side="right")).all()
    assert (study.pairs.arrival - study.pairs.row)[:-1].min() == 2


def test_new_logs_are_recognised_by_their_columns_and_the_truth_is_found(sensor):
    estimates = sensor.predict(later())
    assert estimates.columns[:3] == ["time", "heat", "final_estimate"]
    truth = ladle()["dips"].group_by(HEAT.cast(pl.String)).agg(pl.col("temp").last())
    both = estimates.join(truth, on="heat")
    assert both.height == 40 and (both["final_estimate"] - both["temp"]).abs().mean() < 0.8
    assert sensor.predict(later()[::-1]).equals(estimates)


def test_what_comes_after_an_estimate_does_not_move_it(sensor):
    dips, arcs = ladle()["dips"], ladle()["arcs"]
    row = 3 * 120 - 1
    moment = dips["time"][row]
    overrunning = pl.DataFrame(
        [(120, moment - timedelta(minutes=1), moment + timedelta(minutes=1), 9.0)], arcs.schema, orient="row"
    )
    other = later(dips=changed(dips, "temp", row, dips["temp"][row] + 3), arcs=pl.concat([arcs, overrunning]))
    before, after = sensor.predict(later()), sensor.predict(other)
    moved = np.abs(numbers(before) - numbers(after)).max(axis=1) > 1e-9
    assert moved.any() and before.filter(moved)["time"].min() >= moment + timedelta(minutes=2)


def test_a_heat_in_progress_is_estimated_and_teaches_nothing(sensor, tmp_path):
    logs = {name: frame.filter(HEAT == 101) for name, frame in ladle().items()}
    begun = logs["dips"]["time"][0]
    arc = (101, begun + timedelta(minutes=25), begun + timedelta(minutes=30), 2.0)
    logs["arcs"] = pl.DataFrame([arc], logs["arcs"].schema, orient="row")
    logs |= {"dips": logs["dips"][:2], "lime": logs["lime"].clear()}
    state, estimates = sensor.step(sensor.start(), [each["path"] for each in sources(tmp_path, logs)])
    row = estimates.row(0, named=True)
    assert (row["time"], row["heat"], row["status"]) == (arc[2], "101", "uncertain")
    assert "in progress" in row["reason"]
    assert row["final_estimate"] == pytest.approx(logs["dips"]["temp"][0] + 20 - 21, abs=1.5)
    assert state.cleaning.clock == sensor.start().cleaning.clock
    just_begun = sensor.predict([logs["dips"][:1], logs["arcs"].clear(), logs["lime"]])
    assert "in progress" in just_begun["reason"][0] and "missing" not in just_begun["reason"][0]


def test_heats_in_two_steps_equal_one(sensor):
    state, first = sensor.step(sensor.start(), [frame.filter(HEAT <= 120) for frame in later()])
    second = sensor.step(state, [frame.filter(HEAT > 120) for frame in later()])[1]
    assert_allclose(numbers(pl.concat([first, second])), numbers(sensor.predict(later())), atol=1e-8)


def test_a_log_or_a_column_that_is_lacking_is_named(sensor):
    dips, arcs, lime = later()
    with pytest.raises(softassay.InputError, match=r"a log like arcs\.csv"):
        sensor.predict([dips, lime])
    with pytest.raises(softassay.InputError, match="needs “power”"):
        sensor.predict([dips, arcs.drop("power"), lime])
    with pytest.raises(softassay.InputError, match="no column “heat”"):
        sensor.predict([dips, arcs.drop("heat"), lime])


def test_files_without_any_times_are_joined_oldest_first(tmp_path, rng):
    heats = pl.DataFrame({"heat": range(60), "lime": rng.uniform(1, 2, 60), "weight": rng.uniform(5, 9, 60)})
    results = heats.select("heat", S=3 * pl.col("lime") + rng.normal(0, 0.05, 60), P=rng.normal(size=60))
    files = sources(
        tmp_path, {"lime": heats.sample(fraction=1, shuffle=True, seed=1), "lab": results.reverse()}
    )
    sensor = softassay.fit(files, key="heat", target="S", lab_delay=1, model="linear")
    assert set(sensor.inputs) == {"lime", "weight"}
    assert_allclose(sensor.predict(heats)["S_estimate"], results["S"], atol=0.2)


@pytest.mark.parametrize("unordered", [False, True])
def test_rows_of_one_heat_never_straddle_a_split(unordered):
    dips = ladle()["dips"].with_columns(noise=np.random.default_rng(1).normal(size=420))
    recipe = validated(Recipe, {"target": "temp", "key": "heat", "unordered": unordered}, "the test")
    dataset = prepare(recipe, gather(recipe, as_sources(dips)))
    heat = dips.sort("time", maintain_order=True)["heat"].to_numpy()[dataset.studies[0].pairs.row]
    for fold in make_folds(dataset.studies[0], dataset.groups, None):
        assert not {*heat[fold.train]} & {*heat[fold.test]}


def test_a_key_that_only_the_lab_file_has_keeps_its_samples_together(rng):
    readings = pl.DataFrame({"time": times(600), "flow": rng.normal(size=600)})
    lab = pl.DataFrame({"time": times(600)[::6], "cast": np.arange(100) // 7, "S": rng.normal(size=100)})
    recipe = validated(Recipe, {"target": "S", "key": "cast"}, "the test")
    dataset = prepare(recipe, gather(recipe, as_sources([readings, lab])))
    for fold in make_folds(dataset.studies[0], dataset.groups, None):
        assert not {*(fold.train // 7)} & {*(fold.test // 7)}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"key": None}, "must name the column"),
        ({"key": "melt"}, "melt"),
        ({"estimate_at": None}, "Say when the estimate is made"),
        ({"estimate_at": "last(temp) - 5min"}, r"first\(COLUMN\)"),
        ({"estimate_at": "last(lime)"}, "log with times"),
        ({"per_heat": {"final": "median(temp)"}}, "write one of first"),
        ({"per_heat": {"final": "last(tmep)"}}, "temp"),
        ({"per_heat": PER_HEAT | {"x": "sum(power * temp)"}}, "No one log"),
        ({"per_heat": PER_HEAT | {"x": "count(heat)"}}, "Say which"),
        ({"per_heat": PER_HEAT | {"x": "sum(power.real)"}}, "real|formula"),
        ({"per_heat": PER_HEAT | {"x": "duration(lime)"}}, "log with times"),
        ({"per_heat": PER_HEAT | {"power": "sum(power)"}}, "another name"),
    ],
)
def test_a_faulty_recipe_is_refused(tmp_path, settings, message):
    with pytest.raises(softassay.InputError, match=message):
        prepare(*gathered(sources(tmp_path, small_logs()), **settings))
