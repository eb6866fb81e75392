"""A Parquet table that is too large to hold is read a few tags at a time."""

import polars as pl
import pytest
from simulated import kiln, times

import softassay
from softassay.batch import fit_many
from softassay.fitting import shortlist

ROWS, ROOM = 600, 8
QUICK = {"target": "lime", "model": "linear", "effort": "quick"}


@pytest.fixture
def table(tmp_path, monkeypatch, rng):
    monkeypatch.setattr(shortlist, "MOST_CELLS", ROWS * ROOM)
    frame = kiln(ROWS).insert_column(0, times(ROWS))
    spares = [pl.Series(f"spare {index}", rng.normal(size=ROWS)) for index in range(45)]
    # It tells all, but only of the results that are scored.
    late = (
        pl.when(pl.int_range(pl.len()) > 0.55 * ROWS).then(pl.col("lime") - 50).otherwise(0)
        + pl.Series(rng.normal(size=ROWS)) / 3
    )
    frame = frame.select("time", *spares, pl.exclude("time"), late=late, copy=pl.col("lime"), flat=1.0)
    frame.write_parquet(path := tmp_path / "kiln.parquet")
    return path


def test_the_causes_are_kept_and_the_rest_explained(table, monkeypatch):
    widths, read_source = [], shortlist.read_source

    def watched(*arguments):
        widths.append((read := read_source(*arguments)).frame.width)
        return read

    monkeypatch.setattr(shortlist, "read_source", watched)
    sensor = softassay.fit(table, keep=["spare 40"], ignore=["spare 41"], **QUICK)
    result = sensor.result.targets[0]
    assert max(widths) == ROOM + len(["ore", "lime", "spare 40"])
    assert {"fuel", "feed", "ore", "spare 40"} <= {*sensor.inputs} and result.sensor.rmse < 0.15
    reasons = {each.name: each.reason.code for each in result.dropped_columns}
    assert (reasons["spare 41"], reasons["flat"]) == ("dropped.ignored", "dropped.constant")
    assert reasons["copy"] == "dropped.equals_target"
    assert reasons["late"] == "shortlist.left_out"
    assert sensor.predict(table).height == ROWS


def test_a_batch_gives_the_same_sensor(table):
    (recipe := table.with_suffix(".toml")).write_text(f'files = ["{table.name}"]\ntarget = "lime"')
    made = fit_many(recipe, table.parent, **QUICK).outcomes[0]
    softassay.fit(recipe, **QUICK).save(alone := table.with_name("alone.sensor"))
    assert made.sensor.read_bytes() == alone.read_bytes()


@pytest.mark.parametrize("name", [r"\\PI\lime", 'lime 6" sieve'])
def test_a_target_is_read_however_it_is_spelt(table, name):
    pl.read_parquet(table).rename({"lime": name}).write_parquet(table)
    assert "fuel" in softassay.fit(table, **QUICK | {"target": name}).inputs


def test_a_column_that_only_its_file_names_is_read(table):
    frame = pl.read_parquet(table)
    frame.with_columns(t=pl.col("time").dt.epoch("s")).drop("time").write_parquet(table)
    assert softassay.fit({"path": str(table), "time": "t"}, **QUICK).result.timed


def test_two_wide_tables_and_a_lab_file(table, rng):
    frame, other, lab = pl.read_parquet(table), table.with_name("other.parquet"), table.with_name("lab.csv")
    frame.drop("lime", "copy", "ore").write_parquet(table)
    frame.select("time", *(pl.Series(f"fan {n}", rng.normal(size=ROWS)) for n in range(41)))[
        ::2
    ].write_parquet(other)
    frame.select("time", "lime")[::3].write_csv(lab)
    sensor = softassay.fit([table, other, lab], **QUICK)
    assert {"fuel", "feed"} <= {*sensor.inputs}
    assert sensor.predict([table, other, lab]).height == ROWS
