"""What the connectors share: a thread of their own, and telling the service how they fare."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from threading import Event, Thread
from typing import Any

from softassay.errors import InputError
from softassay.live.hub import Hub
from softassay.live.payloads import (
    MOST_ASSAYS,
    MOST_READINGS,
    MOST_ROWS,
    MOST_VALUES,
    Assay,
    Batch,
    Reading,
    Row,
)
from softassay.messages import Message, say

_MOST_SHOWN = 20
_PASSING_SECONDS, _PARTING_SECONDS = 600, 15
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 10.0
_LOGIN_PAUSE = 60
"""Servers lock an account after a few quick failures."""
_log = logging.getLogger(__name__)


class Link:
    """One source as the service sees it. Only its own thread uses it."""

    def __init__(self, hub: Hub, name: str) -> None:
        if name in hub.connections:
            raise InputError("connections.same_name", name=name)
        self.hub, self.name = hub, name
        self._fault: Message | None = say("connections.connecting")
        self._lasting: dict[str, Message] = {}
        self._passing: dict[str, tuple[float, Message]] = {}
        self._shown: list[Message] = []
        self._pause, self._up_since = _FIRST_PAUSE, 0.0
        hub.connection(name, self._fault)

    def up(self) -> None:
        if self._fault:
            self._fault, self._up_since = None, time.monotonic()
            self.hub.connection(self.name, None)

    def down(self, error: Exception) -> None:
        if not self._fault and time.monotonic() - self._up_since > _LONGEST_PAUSE:
            self._pause = _FIRST_PAUSE
        if (fault := cause_of(error)) != self._fault:
            if fault.code == "connections.unexpected":
                _log.error("%s", self.name, exc_info=error)
            self._fault = fault
            self.hub.connection(self.name, fault)

    def pause(self) -> float:
        """The seconds to wait before the next attempt. They grow until a connection lasts."""
        if self._fault and self._fault.code == "connections.login_refused":
            return _LOGIN_PAUSE
        pause, self._pause = self._pause, min(2 * self._pause, _LONGEST_PAUSE)
        return pause

    def trouble(self, place: str, fault: Message | None) -> None:
        """What is wrong with one node, topic or file, until it is mended."""
        if fault:
            self._lasting[place] = fault
        else:
            self._lasting.pop(place, None)

    def refuse(self, fault: Message) -> None:
        """Nothing will mend it, so it is shown for a while. Only the last of each kind is kept."""
        self._passing[fault.code] = (time.monotonic() + _PASSING_SECONDS, fault)

    def show_troubles(self) -> None:
        now = time.monotonic()
        faults = [*(fault for until, fault in self._passing.values() if until > now), *self._lasting.values()]
        if len(faults) > _MOST_SHOWN:
            faults[_MOST_SHOWN - 1 :] = [say("connections.more", count=len(faults) - _MOST_SHOWN + 1)]
        if faults != self._shown:
            self._shown = faults
            self.hub.trouble(self.name, faults)

    def notes(self) -> dict[str, Any]:
        """What this source has noted, even before a restart."""
        return {key: json.loads(text) for key, text in self.hub.notes(self.name).items()}

    def note(self, key: str, content: Any) -> None:
        """None forgets it."""
        self.hub.note(self.name, key, None if content is None else json.dumps(content))

    def submit(
        self,
        rows: Sequence[Row] = (),
        readings: Sequence[Reading] = (),
        assays: Sequence[Assay] = (),
        subscribed: bool = False,
    ) -> list[Message]:
        """Store them in as few batches as may be. Returns why any were refused."""
        refused, widest = [], max((len(row.values) for row in rows), default=0)
        most_rows = max(1, min(MOST_ROWS, MOST_VALUES // (widest or 1)))
        while rows or readings or assays:
            batch = Batch(
                rows=[*rows[:most_rows]], readings=[*readings[:MOST_READINGS]], assays=[*assays[:MOST_ASSAYS]]
            )
            refused += self.hub.submit(batch, self.name, subscribed).refused
            rows, readings, assays = rows[most_rows:], readings[MOST_READINGS:], assays[MOST_ASSAYS:]
        return refused


def cause_of(error: Exception) -> Message:
    if isinstance(error, InputError):
        return error.message
    if isinstance(error, TimeoutError):
        return say("connections.no_answer")
    if isinstance(error, OSError):
        return say("connections.unreachable", cause=error.strerror or str(error))
    return say("connections.unexpected", cause=type(error).__name__)


@contextmanager
def in_thread(name: str, work: Callable[[Event], None]) -> Iterator[None]:
    """Run `work` during the block, in the caller's language. It must return soon after its event is set."""
    stopping = Event()
    thread = Thread(target=copy_context().run, args=(work, stopping), name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        # A network drive that has gone can hold a thread for ever.
        thread.join(_PARTING_SECONDS)
