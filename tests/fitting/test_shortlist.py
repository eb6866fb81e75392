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
