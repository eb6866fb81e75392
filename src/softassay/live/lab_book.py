"""Lab results and their identity: whether one is new, a repeat, a correction or a withdrawal."""

import sqlite3
from dataclasses import astuple, fields, replace

from pydantic import TypeAdapter

from softassay.errors import InputError
from softassay.live.events import LabResult
from softassay.live.hub import Change
from softassay.live.pages import FOREVER
from softassay.signals.block import NEVER

_FIELDS = [field.name for field in fields(LabResult)]
_SELECT = f"SELECT {', '.join(_FIELDS)} FROM assays"
_RESULTS = TypeAdapter(list[LabResult])


class LabBook:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def numbered(self, number: int) -> LabResult | None:
        return next(iter(self._where("id = ?", number)), None)

    def latest(self, tag: str, limit: int, start: int = NEVER, end: int = FOREVER) -> list[LabResult]:
        """Newest first."""
        return self._where(
            "tag = ? AND sampled BETWEEN ? AND ? ORDER BY sampled DESC LIMIT ?", tag, start, end, limit
        )

    def find(
        self, tag: str, sample: str | None, sampled: int | None, value: float | None = None
    ) -> LabResult | None:
        """The result that this one repeats or amends.

        Two sources may bring one result, of which only one knows the sample's name. A lab may use a name
        again, so another time is a correction only with the same value, and of a name that is unique so far.
        """
        named = self._where("tag = ? AND sample = ? ORDER BY sampled DESC LIMIT 2", tag, sample)
        if sampled is None:
            return next(iter(named), None)
        at_that_time = self._where("tag = ? AND sampled = ?", tag, sampled)
        found = [each for each in at_that_time if each.sample == sample]
        found += [each for each in named if len(named) == 1 and value is not None and each.value == value]
        found += [each for each in at_that_time if not (sample and each.sample)]
        return next(iter(found), None)

    def enter(self, given: LabResult, known: LabResult | None, now: int) -> tuple[LabResult, Change]:
        """Write a result over the one that `find` gave. What it leaves as None stays as it was."""
        if known is None:
            # A withdrawal that says when it was made may have overtaken its result.
            if given.value is None and not (given.withdrawn and given.reported is not None):
                raise InputError(
                    "service.unknown_result" if given.withdrawn or given.confirmed else "service.no_value"
                )
            result = given
            change: Change = "withdrawn" if given.withdrawn else "new"
        else:
            result, change = _revised(known, given)
        if result != known:
            query = "INSERT OR REPLACE INTO assays VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            number = self._db.execute(query, (known and known.id, *astuple(result)[1:], now)).lastrowid
            result = replace(result, id=number or 0)
        return result, change

    def _where(self, condition: str, *values: object) -> list[LabResult]:
        found = self._db.execute(f"{_SELECT} WHERE {condition}", values)
        return _RESULTS.validate_python([dict(zip(_FIELDS, row, strict=True)) for row in found])


def _revised(known: LabResult, given: LabResult) -> tuple[LabResult, Change]:
    later = 0 if given.reported is None or known.reported is None else given.reported - known.reported
    # A table that is sent again does not undo what was put right by hand.
    if later < 0 or (given.stamped and given.value is not None and given.value == known.first_value):
        return known, "superseded"
    known = replace(known, sample=known.sample or given.sample)
    reported = known.reported if given.reported is None else given.reported
    first = known.value if known.first_value is None and not given.stamped else known.first_value
    amended = replace(known, reported=reported, first_value=first)
    if given.withdrawn:
        return (known, "repeated") if known.withdrawn else (replace(amended, withdrawn=True), "withdrawn")
    value = known.value if given.value is None else given.value
    if value is None or (given.value is None and not given.confirmed):
        raise InputError("service.no_value")
    if (value, given.sampled) != (known.value, known.sampled) or (known.withdrawn and later > 0):
        corrected = replace(amended, value=value, confirmed=given.confirmed, withdrawn=False)
        if given.sampled != known.sampled:
            corrected = replace(corrected, sampled=given.sampled, stamped=given.stamped)
        return corrected, "corrected"
    if given.confirmed and (known.withdrawn or not known.confirmed):
        return replace(amended, confirmed=True, withdrawn=False), "confirmed"
    return known, "repeated"
