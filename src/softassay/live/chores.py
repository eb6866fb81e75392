"""What the service does unasked: keeping time, saving runs, watching accuracy and pruning the store."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count

from softassay.live.accuracy import assess
from softassay.live.engine import Engine
from softassay.live.hub import StoreError
from softassay.live.pages import Record
from softassay.live.startup import SERVICE
from softassay.live.station import Station
from softassay.messages import Message, say
from softassay.recipe.spans import microseconds

_log = logging.getLogger(__name__)
_BEAT, _STALL_BEATS = 0.05, 5
_ASSESSING = 0.02
"""Seconds at a time."""


@contextmanager
def doing_chores(engine: Engine) -> Iterator[None]:
    stop = threading.Event()
    thread = threading.Thread(target=_work, args=(engine, stop), name="chores", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _work(engine: Engine, stop: threading.Event) -> None:
    beats_apart: list[tuple[int, Callable[[], None]]] = [
        (1, _Timekeeper(engine).tick),
        (5, partial(save_some, engine)),
        (7, partial(assess_some, engine)),
        (41, partial(prune, engine)),
    ]
    for beat in count():
        if stop.wait(_BEAT):
            return
        for chore in (chore for apart, chore in beats_apart if beat % apart == 0):
            try:
                # The store remembers why it failed, and the chore comes round again.
                with suppress(StoreError):
                    chore()
            except Exception:
                _log.exception("%s", say("service.own_fault"))


class _Timekeeper:
    """After the process has stalled, the connectors first get a moment to hand in what came meanwhile."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._last, self._beats_to_wait = engine, time.monotonic(), 0

    def tick(self) -> None:
        with self._engine.lock:
            if self._beats_to_wait:
                self._beats_to_wait -= 1
            elif time.monotonic() - self._last > _STALL_BEATS * _BEAT:
                self._beats_to_wait = _STALL_BEATS
            if not self._beats_to_wait:
                self._engine.tick()
            self._last = time.monotonic()


def save_some(engine: Engine) -> None:
    with engine.lock:
        engine.fleet.save_in_turn(engine.clock.now())


def prune(engine: Engine) -> None:
    settings, store = engine.site.store, engine.store
    with engine.lock, store.writing():
        fits = store.prune(engine.clock.now(), microseconds(settings.keep), settings.limit)
        engine.trouble(store.path.name, [] if fits else [say("service.store_over_limit")])
        if store.fault:
            # With no sender to try again, this is how the service finds that there is room once more.
            store.audit(engine.clock.now(), None, SERVICE, say("service.store_recovered"))


def assess_some(engine: Engine) -> None:
    end = time.monotonic() + _ASSESSING
    with engine.lock:
        while engine.fleet.unassessed and time.monotonic() < end:
            reassess(engine, engine.stations[next(iter(engine.fleet.unassessed))])


def reassess(engine: Engine, station: Station) -> None:
    """If it has had a lab result since the last time. Alarms that come or go are audited."""
    run = station.live
    if station.name not in engine.fleet.unassessed:
        return
    del engine.fleet.unassessed[station.name]
    if run is None:
        return
    before = {_subject(alarm): alarm for alarm in station.assessment.alarms}
    station.assessment = assess(run, Record(engine.store.db, station.name, run.page), engine.book)
    after = {_subject(alarm): alarm for alarm in station.assessment.alarms}
    events = [say("service.alarm_raised", alarm=after[key]) for key in after.keys() - before.keys()]
    events += [say("service.alarm_cleared", alarm=before[key]) for key in before.keys() - after.keys()]
    for event in events:
        _log.warning("%s: %s", station.name, event)
        with suppress(StoreError), engine.store.writing():
            engine.store.audit(engine.clock.now(), station.name, SERVICE, event)


def _subject(alarm: Message) -> tuple[str, str]:
    return alarm.code, alarm.params["name"]
