"""How close the estimates and forecasts came to the lab."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from softassay.arrays import Floats, Ints


@dataclass(frozen=True)
class Hit:
    tolerance: float
    rate: float
    """The share of estimates within the tolerance of the lab value, from 0 to 1."""


@dataclass(frozen=True)
class Scores:
    rmse: float
    mae: float
    r2: float | None
    """None if the scored lab values are all equal."""
    max_error: float
    hits: tuple[Hit, ...]
    coverage: float
    """The share of lab values inside the interval, from 0 to 1."""
    interval_width: float


@dataclass(frozen=True)
class Gain:
    """The share of the better baseline's RMSE that the sensor removes, with its 95 % confidence range."""

    baseline: Literal["last_lab_value", "mean"]
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Trace:
    """Every scored lab result, in the order of the data, beside what was estimated without knowing it."""

    clock: Ints
    """Microseconds since 1970 if `FitResult.timed`, else row numbers from 1."""
    actual: Floats
    estimate: Floats
    low: Floats
    high: Floats
    baseline: Floats
    """The better naive baseline."""
    fixed: Floats = field(default_factory=lambda: np.empty(0))
    """From the inputs alone, without anything learned in service: what an ONNX export would have said."""


@dataclass(frozen=True)
class Horizon:
    """Out-of-sample errors of forecasts this far ahead, with the inputs held."""

    steps: int
    seconds: float | None
    """None if rows are not evenly spaced in time."""
    rmse: float
    held_rmse: float
    """Of the last known value."""
    half_width: float
    count: int


@dataclass(frozen=True)
class StartScores:
    """Of a network alone, on the sensor's scored rows."""

    start: str
    """Either "genetic" or "random"."""
    rmse: float
    max_error: float
    hits: tuple[Hit, ...]
