"""What advice answers. These hold only numbers, text and messages, so that they go into JSON as they are."""

from dataclasses import dataclass
from typing import Literal

from softassay.messages import Message


@dataclass(frozen=True)
class Band:
    """A value with its interval, at the sensor's level."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Lever:
    """An input, and whether advice can move it."""

    name: str
    unit: str
    low: float | None
    high: float | None
    """Its usual range in training, if it is a number that the sensor reads."""
    refusal: Message | None
    """Why it cannot be moved alone. None if it can."""
    moves_with: tuple[str, ...] = ()
    """It can be moved after all if these are moved too."""


@dataclass(frozen=True)
class Setting:
    name: str
    unit: str
    present: float | None
    """None if it is still blank."""
    advised: float
    held_by: Literal["limit", "data"] | None
    """It stands at an end of its stated limits, or of its range in training."""


@dataclass(frozen=True)
class Expected:
    """For one target. `estimate`, `low` and `high` are with the settings applied."""

    unit: str
    estimate: float
    low: float
    high: float
    unmoved: Band
    """If nothing is done."""
    change: Band
    """The first less the second."""
    path: tuple[Band, ...]
    """With the settings held, at each step up to the result. Empty if they act within their own row."""
    aim: str | None = None
    reached: bool | None = None
    gain: Band | None = None
    """The change, counted positive towards the aim."""


@dataclass(frozen=True)
class Prospect:
    """What some settings would give."""

    settings: dict[str, float]
    expected: dict[str, Expected]
    supported: bool
    """The training data has such settings under such conditions."""
    steps: int
    """How many rows ahead the result is, as `forecast` counts. 0 is the row itself, as `predict` gives."""
    when: Message
    notes: tuple[Message, ...]


@dataclass(frozen=True, repr=False)
class Advice(Prospect):
    headline: Message
    reached: bool
    """Every aim is expected to be met."""
    moved: bool
    """False if the advice is to leave everything as it is."""
    moves: tuple[Setting, ...]
    declined: dict[str, Message]
    """Inputs on which there is no advice, and why. They are held, and are not among the settings."""
    cost: float | None
    unmoved_cost: float | None
    """None without prices."""

    def __repr__(self) -> str:
        settings = (f"{name} = {value:.15g}" for name, value in self.settings.items())
        return "\n".join(map(str, (self.headline, *settings, *self.declined.values(), *self.notes)))
