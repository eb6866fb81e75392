"""Small systems whose truth is known."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter

START = datetime(2026, 3, 1)


def wander(rng, rows, memory=0.9):
    """A first-order process with unit variance."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=rows))


def times(rows, minutes=10):
    return pl.Series("time", [START + timedelta(minutes=minutes * row) for row in range(rows)])


def kiln(rows=400, seed=0, noise=0.1, drift=0.0):
    """lime = 50 + 2·fuel three rows earlier − feed, plus 1 for ore B, with `fan` playing no part."""
    rng = np.random.default_rng(seed)
    fuel, feed, fan = (wander(rng, rows + 3, 0.7) for _ in range(3))
    ore = rng.choice(["A", "B"], rows)
    lime = 50 + 2 * fuel[:-3] - feed[3:] + (ore == "B") + noise * rng.normal(size=rows)
    lime += drift * rng.normal(size=rows).cumsum()
    columns = {"fuel": 20 + fuel[3:], "feed": 100 + 5 * feed[3:], "fan": fan[3:], "ore": ore, "lime": lime}
    return pl.DataFrame(columns)


def changed(frame, column, rows, value):
    """A copy with some cells set to a value, which may be None."""
    chosen = pl.int_range(pl.len()).is_in(np.atleast_1d(rows).tolist())
    return frame.with_columns(pl.when(chosen).then(pl.lit(value)).otherwise(pl.col(column)).alias(column))


def numbers(estimates):
    return estimates.select(pl.col(pl.Float64)).to_numpy()


def error(estimates, frame, target="lime"):
    return float(np.sqrt(((estimates[f"{target}_estimate"] - frame[target]) ** 2).mean()))


def calciner(seed=0, rows=400):
    """The published lags: the temperature's own 1 to 3, gas 3 and 4, feed 5 and oxygen 1."""
    rng = np.random.default_rng(seed)
    gas, feed, oxygen, pressure = (wander(rng, rows + 50, 0.6) for _ in range(4))
    drive = 0.8 * np.roll(gas, 3) + 0.5 * np.roll(gas, 4) - 0.7 * np.roll(feed, 5) - 0.4 * np.roll(oxygen, 1)
    heat = 1000 + lfilter([1], [1, -0.9, 0.45, -0.25], drive + 0.2 * rng.normal(size=rows + 50))
    return pl.DataFrame({"gas": gas, "feed": feed, "oxygen": oxygen, "pressure": pressure, "T": heat})[50:]
