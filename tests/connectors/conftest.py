from collections import namedtuple

import polars as pl
import pytest
from simulated import kiln, times

import softassay

RealTable = namedtuple("RealTable", "path target rows expected")


@pytest.fixture(scope="session")
def kiln_file(tmp_path_factory):
    """A sensor for lime, from fuel, feed and ore every ten minutes."""
    path = tmp_path_factory.mktemp("kiln") / "kiln.sensor"
    frame = kiln().with_columns(times(400))
    settings = {"inputs": ["fuel", "feed", "ore"], "lab_delay": "1h", "model": "linear", "effort": "quick"}
    softassay.fit(frame, target="lime", **settings).save(path)
    return path


@pytest.fixture(
    scope="session", params=[("debutanizer", {"lab_delay": 8}), ("kamyr", {})], ids=["feedback", "gaps"]
)
def real_table(request, shared, tmp_path_factory):
    """A sensor, rows that it has not seen, and what `predict` makes of them."""
    name, settings = request.param
    frame = pl.read_csv(shared / "yardstick" / "tables" / f"{name}.csv", infer_schema_length=None).head(800)
    frame, path = frame.cast(pl.Float64), tmp_path_factory.mktemp(name) / f"{name}.sensor"
    target = frame.columns[-1]
    sensor = softassay.fit(frame[:-100], target=target, model="linear", effort="quick", **settings)
    sensor.save(path)
    expected = sensor.predict(frame[-100:]).select(f"{target}_{end}" for end in ("estimate", "low", "high"))
    return RealTable(path, target, frame[-100:].to_dicts(), expected.to_numpy())
