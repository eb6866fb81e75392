"""All that a connector sees of the service."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Literal, Protocol

from softassay.errors import InputError
from softassay.live.clock import Clock
from softassay.live.payloads import Batch
from softassay.live.wiring import Wiring
from softassay.messages import Message
from softassay.results import Status

Change = Literal["new", "repeated", "corrected", "confirmed", "withdrawn", "superseded"]


class StoreError(InputError):
    """The store could not be written, so nothing of what was sent has been taken. Send it again later."""


@dataclass(frozen=True, slots=True)
class Issued:
    """One sensor's estimate for one row."""

    sensor: str
    time: int | None
    """Of the row. None if there has been none yet."""
    values: Mapping[str, tuple[float, float, float]]
    """Estimate, low and high by target. NaN if withheld."""
    status: Status
    reasons: tuple[Message, ...] = ()
    grade: str | None = None
    grade_probability: float | None = None
    stale: bool = False
    """It does not describe the plant now: its row is old, or the sensor's readings have stopped."""


@dataclass
class Receipt:
    taken: bool = False
    """Some of it was meant for a sensor here, and is on disk."""
    estimates: list[Issued] = field(default_factory=list)
    assays: list[tuple[int, Change]] = field(default_factory=list)
    """The number in the store of each result that was taken, and what it changed."""
    refused: list[Message] = field(default_factory=list)
    """One for each row, reading or result that was not taken. The rest were."""
    unknown_tags: list[str] = field(default_factory=list)
    late: int = 0
    """How often a sensor passed over a row that it had seen, or that was older than its last."""


class Hub(Protocol):
    """Any thread may call it. Calls block, so a coroutine goes through `asyncio.to_thread`."""

    clock: Clock
    zone: tzinfo | None
    """Of times without an offset. None is the computer's own."""

    @property
    def connections(self) -> Mapping[str, object]:
        """By the name of each source so far."""

    def submit(self, batch: Batch, source: str, subscribed: bool = False) -> Receipt:
        """Returns once the batch is on disk and its estimates are issued, or raises `StoreError`.

        `subscribed` says that the source reports every change, so that its readings stand for as long as
        it is connected. Otherwise they lapse when the sender falls silent.
        """

    def connection(self, source: str, fault: Message | None) -> None:
        """A source is connected, or with a `fault` it is not. After a fault it must send all values anew."""

    def trouble(self, source: str, faults: Sequence[Message]) -> None:
        """What is wrong at a source that otherwise works, such as an unreadable sheet. Replaces the last."""

    def notes(self, source: str) -> dict[str, str]:
        """What a connector has noted in the store, by key."""

    def note(self, source: str, key: str, text: str | None) -> None:
        """On disk when it returns, or `StoreError`. None forgets it. Retention leaves notes alone."""

    def listening(self, listener: Callable[[Sequence[Issued]], None]) -> AbstractContextManager[None]:
        """Within the block, the listener hears each estimate in order. It must only queue them and return.

        When a sensor's last estimate stops being current it hears a stale, bad one with no values.
        """

    def current(self) -> list[Issued]:
        """Each sensor's last estimate, with the status that it has now."""

    def reading_tags(self) -> set[str]: ...

    def lab_tags(self) -> set[str]: ...

    def targets(self) -> dict[str, tuple[str, ...]]:
        """By sensor. One that could not be loaded has none."""

    def wirings(self) -> dict[str, Wiring]:
        """Of each live sensor, by name."""
