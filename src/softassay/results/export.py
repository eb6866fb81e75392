"""What an export holds, and how far it is from the sensor."""

from dataclasses import dataclass

from softassay.messages import Message


@dataclass(frozen=True)
class PortableCost:
    """A portable sensor beside the one that the same recipe gives without that limit, on the same rows."""

    rmse: float
    unrestricted_rmse: float
    extra_error: float
    """As a share of the unrestricted RMSE. `low` and `high` are its 95 % confidence range."""
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """Between the export's estimates and the sensor's, in the target's units."""

    target: str
    basis: str
    """The rows: "data" that was given, the fit's "validation" rows, or "simulated" ones."""
    rows: int
    rms: float
    largest: float
    spread: float
    """The standard deviation of the target in training."""
    text: Message


@dataclass(frozen=True)
class Export:
    files: tuple[str, ...]
    inputs: tuple[str, ...]
    """In the order that the export takes them."""
    targets: tuple[str, ...]
    rows: int
    """How many consecutive rows an estimate rests on."""
    notes: tuple[Message, ...]
    left_out: tuple[Message, ...]
    differences: tuple[Difference, ...]
    lines: tuple[Message, ...]
    """All of it in words, in the order to show them."""
