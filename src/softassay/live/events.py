"""What the journal holds. Applying the same events to the same state always gives the same estimates."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from softassay.live.payloads import Quality

Cell = float | str | None
BiasAction = Literal["freeze", "unfreeze", "reset"]


@dataclass(slots=True)
class Moment:
    """The readings that share a time."""

    time: int
    values: dict[str, Cell]
    doubts: dict[str, Quality] = field(default_factory=dict)
    """The tags whose quality is not good."""
    standing: bool = False
    """Each value stands until its tag's next. Otherwise they are one row of a table."""


@dataclass(frozen=True, slots=True)
class LabResult:
    """As it is now known."""

    id: int
    tag: str
    sample: str | None
    value: float | None
    sampled: int
    reported: int | None = None
    withdrawn: bool = False
    confirmed: bool = False
    stamped: bool = False
    """It came in a row, so `sampled` means what a time meant in the table of the fit."""
    first_value: float | None = None
    """What it was at first, if it has since been changed by hand."""


@dataclass(slots=True)
class Arrival:
    received: int
    source: str
    subscribed: bool
    moments: list[Moment]
    results: list[LabResult]
    kind: Literal["arrival"] = "arrival"


@dataclass(slots=True)
class Tick:
    """No more readings are awaited for rows that were due by `time`."""

    time: int
    kind: Literal["tick"] = "tick"


@dataclass(slots=True)
class Loss:
    source: str
    kind: Literal["loss"] = "loss"


@dataclass(slots=True)
class BiasOrder:
    sensor: str
    targets: list[str]
    action: BiasAction
    kind: Literal["bias"] = "bias"


@dataclass(slots=True)
class Rewind:
    """The clock had been ahead. The sensor's rows go on from `time`."""

    sensor: str
    time: int
    kind: Literal["rewind"] = "rewind"


Event = Arrival | Tick | Loss | BiasOrder | Rewind
EVENTS: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="kind")])
