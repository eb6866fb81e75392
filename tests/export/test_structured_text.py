"""The function block, parsed by blark and run in 32-bit floats, against `predict`."""

from dataclasses import replace

import numpy as np
import plc
import polars as pl
import pytest
import simulated
from simulated import changed, times, wander

import softassay
from softassay.export import write_export
from softassay.export.st_text import remark, stems
from softassay.models.linear import LinearModel
from softassay.models.networks import NetworkModel
from softassay.sensor.members import HiddenUnits, Member, Stage

PRESSURE, FEED, ORE, TARGET = "炉膛压力(Pa)", "1#给料量 *) x := 1; (*", "矿种", "游离钙"
STATUS = {"good": 0, "uncertain": 1, "bad": 2}


def plant(rows, seed):
    """The pressure, at 101325 ± 0.5, acts three rows later. The lab samples every other row."""
    rng = np.random.default_rng(seed)
    pressure, feed = np.tanh(wander(rng, rows + 3, 0.7)) / 2, wander(rng, rows)
    ore, air = rng.choice(["甲", "乙{丙}"], rows), np.repeat(wander(rng, rows // 4), 4)
    lime = 50 + 6 * pressure[:-3] - feed + (ore == "甲") + air / 2
    lime += 0.1 * rng.normal(size=rows) + 0.1 * rng.normal(size=rows).cumsum()
    return pl.DataFrame(
        {
            "time": times(rows),
            PRESSURE: 101325 + pressure[3:],
            FEED: 100 + 5 * feed,
            ORE: ore,
            "IF": np.where(np.arange(rows) % 4 == 0, 30 + air, np.nan),
            TARGET: np.where(np.arange(rows) % 2 == 0, lime, np.nan),
        }
    ).fill_nan(None)


@pytest.fixture(scope="module")
def kiln(tmp_path_factory):
    sensor = softassay.fit(
        plant(800, 0),
        target=TARGET,
        lab_delay="30min",
        effort="quick",
        portable=True,
        keep=["IF"],
        downtime=f"`{FEED}` < 20",
        limits={"IF": (0, 60)},
        spike={"IF": 10},
        frozen={PRESSURE: "1h"},
    )
    path = tmp_path_factory.mktemp("kiln") / "窑.st"
    return sensor, write_export(sensor, path, to="st"), program_in(path)


def program_in(path):
    (program,) = plc.compiled(path.read_text(encoding="utf-8")).values()
    return program


def outputs(block):
    numbers = [block[name] if block["Valid"] else np.nan for name in ("Estimate", "Lower", "Upper")]
    return [*numbers, block["Status"]]


def run_kiln(sensor, program, frame, fine=True):
    """Wired as the manual says."""
    block, said, waiting, before = plc.Instance(program), [], [], None
    for row in frame.iter_rows(named=True):
        pressure, now = row[PRESSURE] or 0, row["time"]
        pins = {"in_tag1_Pa": 101325, "fine_tag1_Pa": pressure - 101325} if fine else {"in_tag1_Pa": pressure}
        levels = sensor.layout.levels[ORE]
        pins |= {"in_tag2_1_x_1": row[FEED] or 0, "in_IF": row["IF"] or 0}
        pins |= {"in_tag3": levels.index(row[ORE]) if row[ORE] in levels else -1}
        for stem, name in {"tag1_Pa": PRESSURE, "tag2_1_x_1": FEED, "tag3": ORE, "IF": "IF"}.items():
            pins[f"ok_{stem}"] = row[name] is not None
        pins |= {"Elapsed": (now - (before or now)).total_seconds(), "NewRow": True, "LabNew": False}
        while waiting and (age := (now - waiting[0][0]).total_seconds() / 600) >= 3:
            if pins["LabNew"]:
                # Of two results at once, the earlier is given between the rows.
                earlier = pins["LabAge"] - pins["Elapsed"] / 600
                block(NewRow=False, LabNew=True, LabValue=pins["LabValue"], LabAge=earlier)
            pins |= {"LabNew": True, "LabValue": waiting.pop(0)[1], "LabAge": age}
        said.append(outputs(block(**pins)))
        waiting += [(now, row[TARGET])] * (row[TARGET] is not None)
        before = now
    return np.array(said, np.float64)


def assert_equals_predict(said, sensor, frame):
    expected = sensor.predict(frame)
    numbers, spread = expected.select(pl.col(pl.Float64)).to_numpy(), sensor.estimators[0].tracker.scale
    np.testing.assert_allclose(said[:, :3], numbers, atol=1e-3 * spread, rtol=0)
    assert said[:, 3].tolist() == [STATUS[status] for status in expected["status"]]


def test_a_portable_block_equals_predict_through_every_fault(kiln):
    sensor, result, program = kiln
    frame = plant(520, 1)
    for column, rows, value in [
        (PRESSURE, range(70, 74), None),
        (PRESSURE, 90, -9999.0),
        (PRESSURE, range(100, 112), 101325.25),
        (PRESSURE, 125, 101326.0),
        (FEED, range(130, 170), 101.0),
        (FEED, 180, 900.0),
        (FEED, range(190, 197), 0.0),
        (ORE, 210, "丁"),
        (ORE, 215, None),
        ("IF", 220, 45.0),
        ("IF", [228, 232], 70.0),
        (TARGET, 240, 500.0),
        (TARGET, range(280, 380), None),
    ]:
        frame = changed(frame, column, rows, value)
    number = pl.int_range(pl.len())
    frame = frame.with_columns(pl.col(TARGET) + 14 * number.is_between(400, 440))
    frame = frame.filter(~number.is_in([260, 261, 265, *range(460, 480)]))

    said = run_kiln(sensor, program, frame)
    assert_equals_predict(said, sensor, frame)
    assert result.left_out == () and set(said[:, 3]) == {0, 1, 2}


def test_one_real_is_enough_for_a_reading_that_the_controller_already_holds(kiln):
    sensor, _, program = kiln
    frame = plant(120, 2).with_columns(pl.col(PRESSURE).cast(pl.Float32).cast(pl.Float64))
    assert_equals_predict(run_kiln(sensor, program, frame, fine=False), sensor, frame)


def test_the_bias_removes_an_offset_of_the_lab(kiln):
    sensor, _, program = kiln
    frame = plant(200, 3).with_columns(pl.col(TARGET) + 3)
    errors = (run_kiln(sensor, program, frame)[:, 0] - frame[TARGET].to_numpy())[100:]
    assert abs(np.nanmean(errors)) < 0.3


def test_the_block_passes_its_own_vectors(kiln):
    sensor, result, program = kiln
    vectors, block = pl.read_csv(result.files[1]), plc.Instance(program)
    said = [outputs(block(**pins)) for pins in vectors.select(*program.inputs).iter_rows(named=True)]
    expected = vectors.select("Estimate", "Lower", "Upper", "Status").to_numpy()
    np.testing.assert_allclose(said, expected, atol=1e-3 * sensor.estimators[0].tracker.scale)
    assert set(vectors["Status"]) == {0, 1, 2} and vectors["LabNew"].sum() > 10


@pytest.mark.parametrize("gaps", [(9, 10, 10, 10, 10, 11), (20, 45, 60, 130)], ids=["jitter", "heats"])
def test_the_reported_difference_is_the_blocks_own_on_uneven_rows(tmp_path, rng, gaps):
    frame = simulated.kiln(400, drift=0.05).select("feed", "lime")
    minutes = pl.Series(rng.choice(gaps, 400).cumsum())
    frame = frame.insert_column(0, pl.select(time=times(1)[0] + pl.duration(minutes=minutes))["time"])
    settings = {"lab_delay": 2, "horizon": f"{2 * gaps[1]}min", "model": "linear", "effort": "quick"}
    sensor, frame = softassay.fit(frame[:300], target="lime", portable=True, **settings), frame[300:]
    result = write_export(sensor, tmp_path / "lime.st", to="st", data=frame)
    program, tolerance = program_in(tmp_path / "lime.st"), 1e-3 * sensor.estimators[0].tracker.scale
    block, said = plc.Instance(program), []
    for row, elapsed in enumerate(minutes[300:].diff().fill_null(0) * 60):
        readings = {f"in_{name}": frame[name][row] for name in result.inputs}
        block(Elapsed=elapsed, LabNew=row >= 2, LabValue=frame["lime"][row - 2], LabAge=2, **readings)
        said.append(block["Estimate"])
    largest = np.abs(said - sensor.predict(frame)["lime_estimate"].to_numpy()).max()
    assert result.differences[0].largest == pytest.approx(largest, abs=tolerance) and largest > tolerance
    assert ("export.uneven_horizon" in [each.code for each in result.left_out]) == (gaps[0] == 20)

    vectors, block = pl.read_csv(result.files[1]), plc.Instance(program)
    said = [outputs(block(**pins))[0] for pins in vectors.select(*program.inputs).iter_rows(named=True)]
    np.testing.assert_allclose(said, vectors["Estimate"], atol=tolerance)


def with_every_network(sensor, rng):
    """Adds one of each kind. Their weights are large enough to overflow a careless EXP."""
    estimator = sensor.estimators[0]
    stages, columns = [*estimator.stages], np.array([1, 2])
    first = estimator.tracker.width + sum(stage.outputs for stage in stages)
    kinds = ("tanh", "logistic", "morlet", "mexican-hat", "gaussian")
    for kind, output in zip(kinds, ("linear", "logistic", "tanh", "linear", "linear"), strict=True):
        weights = rng.normal(size=(2, 2)) * [1, 60]
        network = NetworkModel(
            kind, weights, np.array([0.7, 0.1]), rng.normal(size=2), 0.2, output, 0.5, -0.1
        )
        stages.append(Stage(columns, replace(network, limits=(-0.6, 0.6))))
    stages += [Stage(columns, HiddenUnits(network)), Stage(columns, LinearModel(weights, np.ones(2), True))]
    added = np.arange(first, first + len(kinds) + 4)
    members = [
        Member(each.name, np.append(each.fixed, added), each.adaptive, False) for each in estimator.members
    ]
    return replace(sensor, estimators=(replace(estimator, stages=tuple(stages), members=tuple(members)),))


FORMULAS = {
    "ratio": "sqrt(abs(a)) / b if b > 0.5 or a < 0 else -a ** 3 % 2",
    "other": "max(log(a + 2), exp(b), 1) + (not 0 < a <= 1 and b != 2) * log10(b + 3) - (a + 3) ^ b",
}


def test_every_network_and_formula(tmp_path, rng):
    frame = pl.DataFrame(rng.normal(size=(260, 2)), ["a", "b"])
    frame = frame.with_columns(y=pl.col("a") - pl.col("b").abs() + rng.normal(size=260) / 3)
    fitted = softassay.fit(
        frame[:100], target="y", unordered=True, model="linear", portable=True, derived=FORMULAS
    )
    sensor = with_every_network(fitted, rng)
    frame = changed(changed(changed(frame[100:], "a", [3, 4, 5], None), "b", [5, 6, 7, 8], None), "b", 9, 0.0)
    write_export(sensor, tmp_path / "y.st", to="st")
    block = plc.Instance(program_in(tmp_path / "y.st"))
    # A reading that is not a number needs no flag.
    said = [outputs(block(in_a=a, in_b=b)) for a, b in frame.select("a", "b").to_numpy()]
    assert_equals_predict(np.array(said, np.float64), sensor, frame)
    assert write_export(sensor, tmp_path / "y.onnx", data=frame).differences[0].largest < 1e-9


def test_identifiers_are_valid_and_distinct():
    names = [
        "Flow",
        "FLOW",
        "flow_2",
        "温度",
        "压力",
        "__a  b__",
        "３＃",
        "Débit",
        "%",
        "x" * 40,
        "x" * 41,
        "tag4",
    ]
    found = list(stems(names, "tag").values())
    assert len({stem.casefold() for stem in found}) == len(names)
    assert all(stem.isascii() and f"in_{stem}".isidentifier() and len(stem) < 28 for stem in found)
    assert not any("__" in f"in_{stem}_" for stem in found)
    assert found[:1] + found[3:8] == ["Flow", "tag4", "tag5", "a_b", "3", "Debit"]


@pytest.mark.parametrize(
    "name", ["a *) b", "(*(*)*)", "/* x */ // y", "{attribute}", "a\nb\u2028c\x00", "**))"]
)
def test_a_name_stays_inside_its_comment(name):
    assert not any(mark in remark(name) for mark in ("(*", "*)", "/*", "*/", "//", "{", "}"))
    assert remark(name).isprintable()
