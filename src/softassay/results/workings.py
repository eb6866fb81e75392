"""What a sensor is made of, what it left out, and how it came to be so."""

from dataclasses import dataclass, field
from typing import Literal

from softassay.messages import Message


@dataclass(frozen=True)
class Contender:
    """One of the models that were tried."""

    name: str
    description: Message
    rmse: float
    """On the same rows as the sensor's score."""
    weight: float
    """Its share in the final sensor, from 0 to 1."""


@dataclass(frozen=True)
class Influence:
    """How the estimate depends on one input. It describes the sensor, and does not prove a cause."""

    name: str
    unit: str
    share: float
    """Of all the movement in the estimate, from 0 to 1."""
    direction: Literal["up", "down", "mixed", "none", "category"]
    timing: Message | None
    """The delay and window in words, or that the data shows none. None for unordered rows."""
    lags: tuple[int, ...]
    """The rows back, of the window that matters most."""
    levels: tuple[float, ...] | tuple[str, ...]
    """Values of the input across its usual range, or its categories."""
    response: tuple[float, ...]
    """The mean estimate with the input at each level, less the mean estimate, in the target's units."""
    delay_scan: tuple[tuple[float, float], ...] = ()
    """(delay, share of the otherwise unexplained error that the input explains at that delay). Delays
    are in seconds if `FitResult.timed`, else in rows."""


@dataclass(frozen=True)
class Training:
    """How a network in the final fit trained."""

    name: str
    description: Message
    stop: Message
    curves: dict[str, tuple[float, ...]]
    """RMSE in the target's units by epoch: "training", perhaps "validation". "fitness" is by generation."""
    sizes: dict[int, float] = field(default_factory=dict)
    """If its hidden size was searched for: the RMSE that each size was judged by."""


@dataclass(frozen=True)
class Dropped:
    """A column, or a lab result, that was not used."""

    name: str | Message
    reason: Message


@dataclass(frozen=True)
class LagTest:
    """What the F-test found for one input, or for the target's own past."""

    name: str
    lags: tuple[int, ...]
    """The rows back. Empty if none is significant."""
    order: int
    timing: Message
    statistic: float
    critical: float
    """The F that chance would reach."""


@dataclass(frozen=True)
class SelectionStep:
    name: str
    added: bool
    rmse: float
    """Of the model that selects, cross-validated, after this step."""
