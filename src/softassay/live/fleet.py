"""All the runs of a site: handing each its share of an event, and saving them."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from softassay.live.events import Arrival, BiasOrder, Event, LabResult, Loss, Moment, Rewind, Tick
from softassay.live.hub import Issued
from softassay.live.pages import FULL
from softassay.live.routes import Routes
from softassay.live.run import Run
from softassay.live.store import Store
from softassay.live.versions import Versions
from softassay.messages import say

_SAVE_AFTER = 600
"""Seconds. No run is saved sooner, unless its page is full."""
_PER_SECOND, _PER_ROW, _PER_JOURNAL_BYTE = 20_000, 600, 2
"""The bytes of snapshots that each of these earns. More would wear the disk, and fewer lengthen a replay."""


class Fleet:
    def __init__(self, store: Store, runs: Iterable[Run]) -> None:
        self._store, self.versions = store, Versions(store)
        self.unassessed: dict[str, None] = {}
        """The sensors that have had a lab result since they were last compared with the lab."""
        self._allowance, self._reckoned = 0.0, (time.monotonic(), store.journalled)
        self.enlist(runs)

    def enlist(self, runs: Iterable[Run]) -> None:
        self.runs = list(runs)
        self.routes = Routes(self.runs)

    def apply(self, seq: int, event: Event) -> tuple[list[tuple[Run, list[Issued]]], int]:
        """Returns the live runs' new estimates, and how many rows came too late for them."""
        made, late, now = [], 0, time.monotonic()
        for run, (moments, results) in self._shares(event).items():
            if seq <= run.seq:
                continue
            run.unsaved, issued, passed_over = run.unsaved or (seq, now), list[Issued](), 0
            match event:
                case Arrival():
                    issued, passed_over = run.take(event, moments, results)
                case Tick():
                    issued = run.tick(event.time)
                case Loss():
                    run.sampler.lose(event.source)
                case BiasOrder():
                    run.obey(event)
                case Rewind():
                    run.rewind(event.time)
            self._allowance += _PER_ROW * len(issued)
            if run.is_live:
                made.append((run, issued))
                late += passed_over
                run.newest_result = max([run.newest_result, *(result.sampled for result in results)])
                # A result that came ahead of its row can be compared only now.
                if results or (issued and (issued[0].time or 0) <= run.newest_result):
                    self.unassessed[run.name] = None
        return made, late

    def due(self, time: int) -> list[Run]:
        return [
            run for run in self.runs if (closing := run.sampler.closes_at()) is not None and closing <= time
        ]

    def interrupt(self, source: str) -> bool:
        """Tell whether any run is fed by a source that has been lost."""
        fed = [run for run in self.runs if source in run.sampler.sources]
        for run in fed:
            run.interruption = say("service.was_lost", name=source)
        return bool(fed)

    def save_in_turn(self, now: int) -> None:
        """Save the runs that have waited longest, as far as the allowance goes. Large ones so come seldom."""
        then, journalled = self._reckoned
        self._reckoned = present, journal = time.monotonic(), self._store.journalled
        self._allowance += _PER_SECOND * (present - then) + _PER_JOURNAL_BYTE * (journal - journalled)
        waiting = {
            run: run.unsaved
            for run in self.runs
            if run.unsaved and (present - run.unsaved[1] > _SAVE_AFTER or len(run.page.times) >= FULL)
        }
        for run in sorted(waiting, key=waiting.__getitem__):
            if self._allowance < 0:
                return
            self._save(run, now)
            self._allowance -= run.saved_size
        # What was not needed is not kept for a burst.
        self._allowance = min(self._allowance, 0)

    def save_all(self, now: int) -> None:
        for run in self.runs:
            if run.unsaved:
                self._save(run, now, turn_page=True)

    def _save(self, run: Run, now: int, turn_page: bool = False) -> None:
        """By itself, for SQLite's log must hold a whole transaction."""
        with self.saving([run], now, turn_page):
            pass

    @contextmanager
    def saving(self, runs: Collection[Run], now: int, turn_pages: bool = False) -> Iterator[None]:
        """One transaction, which stores these runs and drops the events that no run needs any more."""
        db = self._store.db
        with self._store.writing():
            seq = self._store.last_seq()
            for run in runs:
                self.versions.save(run, seq)
                run.page.save(db, run.is_live, now)
            needed = (run.unsaved[0] for run in self.runs if run.unsaved and run not in runs)
            db.execute("DELETE FROM journal WHERE seq < ?", [min(needed, default=seq + 1)])
            yield
        for run in runs:
            run.seq, run.unsaved = seq, None
            if turn_pages or len(run.page.times) >= FULL:
                run.page = run.new_page()

    def _shares(self, event: Event) -> dict[Run, tuple[list[Moment], list[LabResult]]]:
        shares: dict[Run, tuple[list[Moment], list[LabResult]]] = defaultdict(lambda: ([], []))
        match event:
            case Arrival():
                readers = self.routes.readers
                for moment in event.moments:
                    for run in {run: None for tag in moment.values for run in readers.get(tag, ())}:
                        shares[run][0].append(moment)
                for result in event.results:
                    for run in self.routes.learners.get(result.tag, ()):
                        shares[run][1].append(result)
                return shares
            case Tick():
                runs = self.due(event.time)
            case Loss():
                runs = [run for run in self.runs if event.source in run.sampler.sources]
            case BiasOrder() | Rewind():
                runs = [run for run in self.runs if run.name == event.sensor]
        return {run: shares[run] for run in runs}
