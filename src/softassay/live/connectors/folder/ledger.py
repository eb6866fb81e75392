"""What each file of a folder said when it was last read, and so what is new when it is read again."""

import time
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime

from pydantic import TypeAdapter

from softassay.live.clock import instant_of, moment_of
from softassay.live.connectors.folder.sheet import LabSheet, Quantity, Result
from softassay.live.connectors.link import Link
from softassay.live.payloads import Assay
from softassay.messages import Message, say
from softassay.signals.layout import spell_moment

_REMEMBERED_IDS, _REMEMBERED_WITHDRAWALS = 20_000, 5000
_ABSENT_SECONDS = 30 * 86400


@dataclass
class Entry:
    stamp: str = ""
    """Of the version that was read, if it had no fault."""
    read_at: float = 0
    results: dict[str, list[Result]] = field(default_factory=dict)

    def said(self) -> Counter[tuple[str, Result]]:
        return Counter((tag, each) for tag, results in self.results.items() for each in results)


@dataclass
class Samples:
    """Of one tag, over all the files."""

    first_times: dict[str, int] = field(default_factory=dict)
    """The sampling time with which each id first came."""
    withdrawn: list[tuple[int, float | None]] = field(default_factory=list)


_ENTRY, _SAMPLES = TypeAdapter(Entry), TypeAdapter(Samples)


class Ledger:
    """A file is entered in the store after its results, which do no harm if they are sent again."""

    def __init__(self, link: Link) -> None:
        self._link = link
        notes = link.notes().items()
        self._files = {
            key.removeprefix("file/"): _ENTRY.validate_python(note)
            for key, note in notes
            if key.startswith("file/")
        }
        self._samples = {
            key: _SAMPLES.validate_python(note) for key, note in notes if key.startswith("samples/")
        }
        self._said = Counter(pair for entry in self._files.values() for pair in entry.said())

    def has(self, name: str, stamp: str) -> bool:
        return name in self._files and self._files[name].stamp == stamp

    def apply(self, name: str, stamp: str, sheet: LabSheet) -> list[Message]:
        """Send what has changed in a file. Returns why any of it was refused."""
        before, assays = self._files.get(name, Entry()), []
        results, now = dict(before.results), self._link.hub.clock.now()
        early = []
        for tag, quantity in sheet.quantities.items():
            # A time that is still to come may be mistyped. If not, the result is taken when it has come.
            results[tag] = [each for each in quantity.results if self._instant(each.sampled, each.utc) <= now]
            early += quantity.results[len(results[tag]) :]
            due = replace(quantity, results=results[tag])
            assays += self._assays(tag, *self._changes(tag, before.results.get(tag, []), due))
        refused = self._link.submit(assays=assays)
        if early:
            refused.append(say("connections.not_yet", time=spell_moment(early[0].sampled, None)))
        entry = Entry("" if refused or sheet.faults else stamp, time.time(), results)
        self._link.note(f"file/{name}", _ENTRY.dump_python(entry))
        self._files[name] = entry
        self._said.update(entry.said().keys())
        self._said.subtract(before.said().keys())
        return refused

    def forget_all_but(self, present: Collection[str]) -> None:
        """A file that has gone is remembered for a while, for it may come back under another name."""
        for name in self._files.keys() - present:
            if time.time() - self._files[name].read_at > _ABSENT_SECONDS:
                self._said -= Counter(self._files.pop(name).said().keys())
                self._link.note(f"file/{name}", None)

    def _changes(self, tag: str, before: list[Result], now: Quantity) -> tuple[list[Result], list[Result]]:
        """The results to withdraw, and those to give."""
        earlier = {each.key: each for each in before}

        def is_news(result: Result) -> bool:
            # A copy of what another file said must not undo a correction that was made since.
            return earlier[result.key] != result if result.key in earlier else not self._said[tag, result]

        news = [*filter(is_news, now.results)]
        gone = [*_taken_out(before, now)]
        if voided := {each.key: each.reported for each in news if each.value is None}:
            said = (each for own, each in +self._said if own == tag and each.value is not None)
            gone += [each._replace(reported=voided[each.key]) for each in said if each.key in voided]
        return gone, [each for each in news if each.value is not None]

    def _assays(self, tag: str, gone: list[Result], given: list[Result]) -> list[Assay]:
        if not gone and not given:
            return []
        samples = self._samples.get(f"samples/{tag}", Samples())
        withdrawn = dict.fromkeys([*samples.withdrawn, *((each.sampled, each.value) for each in gone)])
        assays = [self._assay(tag, each, samples.first_times, withdrawn=True) for each in gone]
        for each in given:
            # The service takes a withdrawn result that comes again for a repeat, unless it is confirmed.
            is_back = (each.sampled, each.value) in withdrawn
            assays.append(self._assay(tag, each, samples.first_times, confirmed=is_back))
        first_times = dict([*samples.first_times.items()][-_REMEMBERED_IDS:])
        samples = Samples(first_times, [*withdrawn][-_REMEMBERED_WITHDRAWALS:])
        self._link.note(f"samples/{tag}", _SAMPLES.dump_python(samples))
        self._samples[f"samples/{tag}"] = samples
        return assays

    def _assay(
        self,
        tag: str,
        result: Result,
        first_times: dict[str, int],
        withdrawn: bool = False,
        confirmed: bool = False,
    ) -> Assay:
        sampled, sample, reported = _moment(result.sampled, result.utc), result.sample, result.reported
        # An id that comes again with another time, as 1# does each day, is told apart by that time.
        if sample and first_times.setdefault(sample, result.sampled) != result.sampled:
            sample = f"{sample} @ {sampled.isoformat(' ')}"
        if reported is not None:
            # Whatever the sheet says, its results are known by now.
            reported = min(
                self._instant(max(reported, result.sampled), result.utc), self._link.hub.clock.now()
            )
        return Assay(
            target=tag,
            value=result.value,
            sampled=sampled,
            reported=None if reported is None else moment_of(reported),
            sample=sample,
            withdrawn=withdrawn,
            confirmed=confirmed,
            stamped=True,
        )

    def _instant(self, clock: int, utc: bool) -> int:
        return instant_of(_moment(clock, utc), self._link.hub.zone)


def _taken_out(before: list[Result], now: Quantity) -> Iterator[Result]:
    """Those that someone deleted, as against those that a newer export no longer reaches back to."""
    earlier, present = {each.key for each in before}, {each.key for each in now.results}
    gone = [each for each in before if each.key not in present and each.value is not None]
    # A sheet that was edited keeps most of its results. One that another has replaced does not.
    edited = len({*before} & {*now.results}) >= sum(each.sampled >= now.first for each in gone)
    new = [each for each in now.results if each.key not in earlier]
    new_times, new_values = {each.sampled for each in new}, {(each.sample, each.value) for each in new}
    for each in gone:
        got_an_id = each.sample is None and each.sampled in new_times
        moved = each.sample is not None and (each.sample, each.value) in new_values
        if not got_an_id and (moved or each.sampled in now.cells or (edited and each.sampled >= now.first)):
            yield each


def _moment(clock: int, utc: bool) -> datetime:
    return moment_of(clock) if utc else moment_of(clock).replace(tzinfo=None)
