"""From a batch as it was sent to an event for the journal, entering its lab results on the way."""

import math
from dataclasses import replace
from datetime import datetime, tzinfo
from operator import attrgetter

import numpy as np

from softassay.errors import InputError, unknown_column
from softassay.history.matching import lookup
from softassay.live.cells import cell_of, number_of
from softassay.live.clock import instant_of, spell_time
from softassay.live.events import Arrival, Cell, LabResult, Moment
from softassay.live.hub import Change, Receipt
from softassay.live.lab_book import LabBook
from softassay.live.payloads import MOST_VALUES, Assay, Batch, Quality, Value
from softassay.live.routes import Routes
from softassay.messages import say
from softassay.signals.cleaning import screened

_MOST_LISTED = 100
_MOST_TIES = 1000


class Stamps:
    """Gives each row a time of its own, and the same one when it is sent again."""

    def __init__(self) -> None:
        self._last_unstamped = 0
        self._tied: dict[str, tuple[int, list[dict[str, Cell]]]] = {}

    def on_arrival(self, now: int, latest: int) -> int:
        following = self._last_unstamped + 1
        self._last_unstamped = following if now < following <= latest else now
        return self._last_unstamped

    def apart(self, source: str, stamp: int, readings: dict[str, Cell]) -> int:
        """As in `predict`, rows that differ but have one stamp are set a microsecond apart."""
        last, rows = self._tied.get(source, (None, []))
        if stamp != last:
            self._tied[source] = stamp, [readings]
            return stamp
        if readings.keys().isdisjoint(rows[0]):
            return stamp
        if readings not in rows and len(rows) < _MOST_TIES:
            rows.append(readings)
        return stamp + (rows.index(readings) if readings in rows else 0)


class Intake:
    """For one batch, inside one transaction."""

    def __init__(
        self, arrival: Arrival, routes: Routes, book: LabBook, stamps: Stamps, zone: tzinfo | None, ahead: int
    ) -> None:
        self.arrival, self.receipt = arrival, Receipt()
        self.amendments: list[tuple[LabResult, LabResult | None, Change]] = []
        """Each result that was corrected, confirmed or withdrawn, what it was before, and which of these."""
        self._routes, self._book, self._stamps, self._zone = routes, book, stamps, zone
        self._latest = arrival.received + ahead
        self._unknown: dict[str, None] = {}

    def take(self, batch: Batch) -> None:
        if (count := sum(len(row.values) for row in batch.rows)) > MOST_VALUES:
            raise InputError("service.too_many_values", count=count, most=MOST_VALUES)
        self._take_rows(batch)
        self._take_readings(batch)
        for assay in batch.assays:
            try:
                self._take_assay(assay)
            except InputError as fault:
                name = assay.sample or (str(assay.sampled) if assay.sampled else "")
                self._refuse(
                    InputError("service.result_refused", name=assay.target, sample=name, why=fault.message)
                )
        self.arrival.moments.sort(key=attrgetter("time"))
        self.receipt.taken |= bool(self.arrival.moments or self.receipt.assays)
        self.receipt.unknown_tags = list(self._unknown)[:_MOST_LISTED]

    def _take_rows(self, batch: Batch) -> None:
        stamped = []
        for row in batch.rows:
            try:
                time = (
                    self._stamps.on_arrival(self.arrival.received, self._latest)
                    if row.time is None
                    else self._time(row.time)
                )
                stamped.append((time, row))
            except InputError as fault:
                self._refuse(fault)
        for stamp, row in sorted(stamped, key=lambda entry: entry[0]):
            moment, results = Moment(stamp, {}), dict[str, Cell]()
            for name, value in row.values.items():
                self._sort(name, value, row.quality.get(name, "good"), moment, results)
            if moment.values:
                moment.time = self._stamps.apart(self.arrival.source, stamp, moment.values)
                self.arrival.moments.append(moment)
            self._take_stamped(results, moment)

    def _take_readings(self, batch: Batch) -> None:
        by_time: dict[datetime | None, tuple[Moment, dict[str, Cell]]] = {}
        for reading in batch.readings:
            try:
                if reading.time not in by_time:
                    time = self.arrival.received if reading.time is None else self._time(reading.time)
                    by_time[reading.time] = Moment(time, {}, standing=True), {}
                self._sort(reading.tag, reading.value, reading.quality, *by_time[reading.time])
            except InputError as fault:
                self._refuse(fault)
        for moment, results in sorted(by_time.values(), key=lambda entry: entry[0].time):
            if moment.values:
                self.arrival.moments.append(moment)
            self._take_stamped(results, moment)

    def _sort(
        self, name: str, value: Value, quality: Quality, moment: Moment, results: dict[str, Cell]
    ) -> None:
        """Put a value among the readings, the results, or both."""
        routes = self._routes
        tag = name if name in routes.readers else routes.tag_called(name)
        if tag is None:
            self._unknown[name] = None
            return
        cell, self.receipt.taken = None if quality == "bad" else cell_of(value), True
        if tag in routes.readers:
            moment.values[tag] = cell
            if quality != "good":
                moment.doubts[tag] = quality
        if tag in routes.learners and quality == "good":
            results[tag] = cell

    def _take_stamped(self, results: dict[str, Cell], moment: Moment) -> None:
        for tag, cell in results.items():
            value = number_of(cell)
            if not math.isnan(value) and not self._is_repeated(tag, value, moment):
                given = LabResult(0, tag, None, value, moment.time, stamped=True)
                self._enter(given, self._book.find(tag, None, moment.time))

    def _is_repeated(self, tag: str, value: float, moment: Moment) -> bool:
        """Some tags show each result until the next, and some are measured far more often than a row."""
        target = self._routes.targets.get(tag)
        is_held = target is not None and target.held
        if not is_held and not moment.standing:
            return False
        if target and np.isnan(screened(np.array([value]), target.bounds))[0]:
            return True
        if not (earlier := self._book.latest(tag, 1, end=moment.time)):
            return False
        if not is_held and tag in self._routes.measured:
            return 4 * (moment.time - earlier[0].sampled) < 3 * self._routes.measured[tag]
        return value in (earlier[0].value, earlier[0].first_value)

    def _take_assay(self, assay: Assay) -> None:
        routes = self._routes
        tag = routes.tag_called(assay.target) or lookup(assay.target, routes.learners)
        if tag is None:
            raise unknown_column(assay.target, routes.learners, str(say("service.the_lab_tags")))
        sampled, reported = (
            None if time is None else self._time(time) for time in (assay.sampled, assay.reported)
        )
        number = number_of(cell_of(assay.value))
        value = None if math.isnan(number) else number
        if value is None and assay.value is not None and not assay.withdrawn:
            raise InputError("service.not_a_number", value=str(assay.value))
        sample = (assay.sample or "").strip() or None
        known = self._book.find(tag, sample, sampled, value)
        if sampled is None:
            if known is None:
                raise InputError("service.no_time" if value is not None else "service.unknown_result")
            sampled = known.sampled
        if reported is not None and reported < sampled:
            raise InputError("service.reported_early")
        if tag in routes.readers and value is not None and not assay.withdrawn:
            # Another quantity of the lab's serves some sensor as an input.
            self.arrival.moments.append(Moment(sampled, {tag: value}))
        if tag not in routes.learners:
            return
        given = LabResult(
            0, tag, sample, value, sampled, reported, assay.withdrawn, assay.confirmed, assay.stamped
        )
        self.receipt.assays.append(self._enter(given, known))

    def _enter(self, given: LabResult, known: LabResult | None) -> tuple[int, Change]:
        result, change = self._book.enter(given, known, self.arrival.received)
        if change not in ("repeated", "superseded"):
            self.arrival.results.append(result)
            if change != "new":
                self.amendments.append((result, known, change))
            self._derive_from(result)
        return result.id, change

    def _derive_from(self, part: LabResult) -> None:
        """A derived target is reported with the last of its parts, and withdrawn with the first."""
        for tag, formula, operands in self._routes.derived.get(part.tag, ()):
            found = [self._book.find(each, part.sample, part.sampled) for each in operands.values()]
            parts = [each for each in found if each and each.value is not None and not each.withdrawn]
            value = math.nan
            if len(parts) == len(operands):
                columns = {name: np.array([each.value]) for name, each in zip(operands, parts, strict=True)}
                value = float(formula.evaluate(columns, {}, 1)[0])
            known = self._book.find(tag, part.sample, part.sampled, value)
            given = replace(part, id=0, tag=tag, first_value=None)
            if not math.isnan(value):
                reported = max((each.reported for each in parts if each.reported is not None), default=None)
                self._enter(replace(given, value=value, reported=reported), known)
            elif known:
                self._enter(replace(given, value=None, withdrawn=True), known)

    def _time(self, moment: datetime) -> int:
        if (instant := instant_of(moment, self._zone)) > self._latest:
            now = spell_time(self.arrival.received, self._zone)
            raise InputError("service.in_the_future", time=spell_time(instant, self._zone), now=now)
        return instant

    def _refuse(self, fault: InputError) -> None:
        self.receipt.refused.append(fault.message)
