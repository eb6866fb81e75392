"""Whole processes, beside one that only imports scikit-learn's networks."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import softassay
from races.timing import OURS, Result, friedman, race

_PEER = "`import sklearn.neural_network`"


def _python(*words):
    return partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True, text=True)


def commands(options):
    importing, helping = _python("-c", _PEER.strip("`")), _python("-m", "softassay", "--help")
    yield Result("`--help`", race({OURS: helping, _PEER: importing}), 4, "", "predict" in helping().stdout)

    rows = round(1000 * options.scale)
    X, y, *_ = friedman(1000 + rows, 6, options.seed)
    frame = pl.DataFrame(X).with_columns(y=y)
    with TemporaryDirectory() as folder:
        sensor, new, output = (Path(folder, name) for name in ("y.sensor", "new.csv", "estimates.csv"))
        softassay.fit(frame[:1000], target="y").save(sensor)
        frame[1000:].write_csv(new)
        predicting = _python("-m", "softassay", "predict", sensor, new, "-o", output)
        seconds = race({OURS: predicting, _PEER: importing})
        written = pl.read_csv(output)["y_estimate"].count()
    yield Result(f"`predict` on {rows:,} rows", seconds, 1, f"{written:,} estimates", written == rows)
