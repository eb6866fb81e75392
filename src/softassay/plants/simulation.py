"""What the simulators share: disturbances, transport, instruments and clocks."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import accumulate

import numpy as np
import polars as pl
from numpy.random import Generator

from softassay.arrays import Floats

Values = float | Floats
START = datetime(2026, 1, 5)


@dataclass(frozen=True)
class Records:
    history: dict[str, pl.DataFrame]
    """The tables that the recipe names, by file name."""
    new_readings: pl.DataFrame


def settled(values: Floats, time_constant: float) -> Floats:
    """A first-order lag, its time constant in rows."""
    gain = -np.expm1(-1 / time_constant)
    return np.array(list(accumulate(values.tolist(), lambda state, new: state + gain * (new - state))))


def wander(rng: Generator, rows: int, spread: float, memory: float) -> Floats:
    """A disturbance around zero with the standard deviation `spread`, that lasts about `memory` rows."""
    shocks = rng.normal(0, spread, rows)
    shocks[1:] /= np.sqrt(np.tanh(0.5 / memory))
    return settled(shocks, memory)


def set_points(rng: Generator, rows: int, spread: float, held: float) -> Floats:
    """An operator's moves around zero, each held for `held` rows on average."""
    moves = np.cumsum(rng.random(rows) < 1 / held)
    return rng.uniform(-1, 1, rows + 1)[moves] * spread * np.sqrt(3)


def delayed(values: Floats, rows: int, mixed_over: int = 1) -> Floats:
    """The mean of `mixed_over` rows, the newest of them `rows` back."""
    padded = np.concatenate([np.full(rows + mixed_over - 1, values[0]), values])
    return np.convolve(padded, np.full(mixed_over, 1 / mixed_over), "valid")[: len(values)]


def measured(rng: Generator, values: Floats, noise: float, decimals: int) -> pl.Series:
    shown = pl.Series(np.round(values + rng.normal(0, noise, len(values)), decimals))
    return shown if decimals else shown.cast(pl.Int64)


def clock(rows: int, step: timedelta) -> pl.Series:
    return pl.datetime_range(START, START + (rows - 1) * step, step, eager=True)


def with_fault(frame: pl.DataFrame, tag: str, first: int, rows: int) -> pl.DataFrame:
    """Blank one tag for a while, as a failed instrument does."""
    working = ~pl.int_range(pl.len()).is_between(first, first + rows, closed="left")
    return frame.with_columns(pl.when(working).then(pl.nth(frame.get_column_index(tag))))
