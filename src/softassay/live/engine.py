"""The running service. Every change is written to the journal first, and only then made in memory."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from softassay.live.clock import SECOND, Clock, spell_time
from softassay.live.events import Arrival, Event, Loss, Rewind, Tick
from softassay.live.hub import Issued, Receipt, StoreError
from softassay.live.intake import Intake, Stamps
from softassay.live.lab_book import LabBook
from softassay.live.metrics import Meters
from softassay.live.pages import cut_history
from softassay.live.payloads import Batch
from softassay.live.site import Site
from softassay.live.startup import start_up
from softassay.live.station import Station, blank
from softassay.live.store import Store
from softassay.live.wiring import Wiring
from softassay.messages import Message, say
from softassay.recipe.spans import microseconds

_log = logging.getLogger(__name__)
_SETTLING = SECOND // 2
"""How long a row that is due waits for the rest of its readings, in real time."""
Listener = Callable[[Sequence[Issued]], None]


@dataclass(frozen=True)
class Connection:
    since: int
    fault: Message | None


class Engine:
    """A `Hub`. Whoever touches its stations, fleet or store from outside must hold `lock`."""

    def __init__(self, site: Site, site_path: Path, store: Store, clock: Clock) -> None:
        self.site, self.site_path, self.store, self.clock = site, site_path, store, clock
        self.lock, self.book, self.meters = threading.RLock(), LabBook(store.db), Meters()
        self.stations, self.fleet, self.zone = start_up(site, site_path.parent, store, clock.now())
        self.connections: dict[str, Connection] = {}
        self.troubles: dict[str, list[Message]] = {}
        self._listeners: list[Listener] = []
        self._stamps, self._ahead = Stamps(), microseconds(site.ahead)
        self._unrecorded_losses: list[str] = []

    def submit(self, batch: Batch, source: str, subscribed: bool = False, by: str | None = None) -> Receipt:
        """`by` is for the audit trail, if more is known than the source."""
        started = time.perf_counter()
        with self.lock:
            self._record_losses()
            arrival = Arrival(self.clock.now(), source, subscribed, [], [])
            intake = Intake(arrival, self.fleet.routes, self.book, self._stamps, self.zone, self._ahead)
            with self.store.writing():
                intake.take(batch)
                for result, before, change in intake.amendments:
                    sample = result.sample or spell_time(result.sampled, self.zone)
                    values = {"value": result.value, "before": before and before.value}
                    event = say(f"service.result_{change}", name=result.tag, sample=sample, **values)
                    learners = self.fleet.routes.learners[result.tag]
                    for name in {run.name for run in learners} or [None]:
                        self.store.audit(arrival.received, name, by or source, event)
                seq = self.store.journal(arrival) if arrival.moments or arrival.results else None
            receipt = intake.receipt
            if seq:
                receipt.estimates, receipt.late = self._apply(seq, arrival)
        self.meters.count(arrival, receipt, time.perf_counter() - started)
        return receipt

    def record(self, event: Event, *audited: tuple[str, str, Message]) -> None:
        """`audited` are the sensor, source and wording of each entry for the audit trail."""
        with self.lock:
            with self.store.writing():
                seq = self.store.journal(event)
                if isinstance(event, Rewind):
                    cut_history(self.store.db, event.sensor, event.time)
                for entry in audited:
                    self.store.audit(self.clock.now(), *entry)
            self._apply(seq, event)

    def tick(self) -> None:
        """Form the rows that are due, and tell listeners of estimates that have stopped being current."""
        with self.lock:
            settled = self.clock.now() - round(_SETTLING * self.clock.speed)
            with suppress(StoreError):
                self._record_losses()
                if self.fleet.due(settled):
                    self.record(Tick(settled))
            if self._listeners:
                self._announce()

    def connection(self, source: str, fault: Message | None) -> None:
        with self.lock:
            before = self.connections.get(source)
            changed = before is None or (before.fault is None) != (fault is None)
            self.connections[source] = Connection(
                self.clock.now() if changed or not before else before.since, fault
            )
            if before and before.fault != fault:
                event = (
                    say("service.lost", name=source, why=fault)
                    if fault
                    else say("service.connected", name=source)
                )
                _log.log(logging.WARNING if fault else logging.INFO, "%s", event)
            if fault and changed and self.fleet.interrupt(source):
                self._unrecorded_losses.append(source)
                self.tick()

    def trouble(self, source: str, faults: Sequence[Message]) -> None:
        with self.lock:
            for fault in faults:
                if fault not in self.troubles.get(source, ()):
                    _log.warning("%s: %s", source, fault)
            self.troubles[source] = list(faults)

    def notes(self, source: str) -> dict[str, str]:
        with self.lock:
            return self.store.notes(source)

    def note(self, source: str, key: str, text: str | None) -> None:
        with self.lock, self.store.writing():
            self.store.note(source, key, text)

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        with self.lock:
            self._listeners.append(listener)
            for station in self.stations.values():
                station.announced = False
        try:
            yield
        finally:
            with self.lock:
                self._listeners.remove(listener)

    def present(self, stations: Sequence[Station]) -> list[Issued]:
        with self.lock:
            now = self.clock.now()
            outages = {name: each.fault for name, each in self.connections.items() if each.fault}
            return [station.present(now, outages, self.zone, self._ahead) for station in stations]

    def current(self) -> list[Issued]:
        return self.present(list(self.stations.values()))

    def reading_tags(self) -> set[str]:
        return set(self.fleet.routes.readers)

    def lab_tags(self) -> set[str]:
        return set(self.fleet.routes.learners)

    def targets(self) -> dict[str, tuple[str, ...]]:
        return {name: each.live.sensor.targets if each.live else () for name, each in self.stations.items()}

    def wirings(self) -> dict[str, Wiring]:
        return {name: each.live.wiring for name, each in self.stations.items() if each.live}

    def _record_losses(self) -> None:
        """A connection may be lost while nothing can be written. The journal must have that first."""
        while self._unrecorded_losses:
            self.record(Loss(self._unrecorded_losses[0]))
            del self._unrecorded_losses[0]

    def _apply(self, seq: int, event: Event) -> tuple[list[Issued], int]:
        made, late = self.fleet.apply(seq, event)
        now, estimates = self.clock.now(), []
        for run, issued in made:
            oldest = now - run.wiring.stale_after - run.wiring.shift
            estimates += [
                each if (each.time or 0) >= oldest else replace(each, stale=True) for each in issued
            ]
            if issued and not estimates[-1].stale:
                station = self.stations[run.name]
                station.announced, station.issued_at = False, now
        self.meters.estimates.inc(len(estimates))
        self._tell(estimates)
        return estimates, late

    def _announce(self) -> None:
        untold, notices = [each for each in self.stations.values() if not each.announced], []
        for station, present in zip(untold, self.present(untold), strict=True):
            if present.stale:
                station.announced = True
                empty = blank(station.live) if station.live else present
                notices.append(replace(empty, time=present.time, reasons=present.reasons))
        self._tell(notices)

    def _tell(self, estimates: Sequence[Issued]) -> None:
        for listener in self._listeners if estimates else ():
            try:
                listener(estimates)
            except Exception:
                _log.exception("%s", say("service.own_fault"))
