"""How a sensor's estimates compare with the lab results that came after them, and when that is alarming."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress, islice

import numpy as np

from softassay.live.events import LabResult
from softassay.live.hub import Issued
from softassay.live.lab_book import LabBook
from softassay.live.pages import Page, Record
from softassay.live.run import Run
from softassay.live.views import Accuracy
from softassay.messages import Message, say
from softassay.results import Status
from softassay.signals.cleaning import screened

WINDOW = 30
_FEWEST = 8
_CHANCE = 0.001
"""Alarms are checked at every result, so each must be far too unlikely for chance."""
_WORSE = 1.5


@dataclass(frozen=True)
class Pair:
    result: int
    version: int
    actual: float
    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class Assessment:
    accuracy: dict[str, Accuracy] = field(default_factory=dict)
    alarms: tuple[Message, ...] = ()


class Finder:
    """Finds the row whose estimate a lab result is the answer for."""

    def __init__(self, run: Run, record: Record) -> None:
        self._run, self._record = run, record
        self._page: Page | None = None

    def row_for(self, result: LabResult) -> tuple[Page, int] | None:
        run, timing = self._run, self._run.wiring.timing(result.tag)
        moment = run.wiring.sampled(result) - run.wiring.shift - timing.horizon
        if moment > run.state.sampler.last_row + (run.wiring.step or run.wiring.stale_after):
            return None
        page = self._page
        if (
            page
            and len(page.times) > timing.horizon_rows
            and page.times[timing.horizon_rows] <= moment <= page.times[-1]
        ):
            rows = [
                (page, row) for row in reversed(page.span(page.times[0], moment)[-timing.horizon_rows - 1 :])
            ]
        else:
            rows = list(islice(self._record.rows(end=moment, backwards=True), timing.horizon_rows + 1))
        if len(rows) <= timing.horizon_rows:
            return None
        page, row = rows[0]
        self._page = page
        return rows[-1] if moment - page.times[row] <= run.wiring.reach(result.tag) else None

    def estimate_for(self, result: LabResult) -> Issued | None:
        found = self.row_for(result)
        return found and found[0].issued(found[1])

    def pairs(self, results: Sequence[LabResult]) -> list[Pair]:
        """An estimate that was marked bad made no claim, so it is not scored."""
        pairs = []
        for result in results:
            if result.value is None or not (found := self.row_for(result)):
                continue
            issued = found[0].issued(found[1])
            values = issued.values.get(self._run.wiring.labs[result.tag], (math.nan,) * 3)
            if issued.status != Status.BAD and math.isfinite(sum(values)):
                pairs.append(Pair(result.id, found[0].version, result.value, *values))
        return pairs


def to_score(run: Run, book: LabBook, tag: str) -> list[LabResult]:
    """The latest results, apart from those that are withdrawn, codes such as -999, or beyond the limits."""
    wiring = run.wiring
    reached = (
        run.state.sampler.last_row
        + wiring.shift
        + wiring.timing(tag).horizon
        + (wiring.step or wiring.stale_after)
        - 1
    )
    results = [result for result in book.latest(tag, WINDOW, end=reached) if not result.withdrawn]
    values = screened(np.array([result.value for result in results], float), wiring.targets[tag].bounds)
    return list(compress(results, ~np.isnan(values)))


def accuracy_of(run: Run, target: str, pairs: Sequence[Pair]) -> Accuracy:
    validated = run.sensor.result.targets[run.sensor.targets.index(target)].sensor.rmse
    if not pairs:
        return Accuracy(count=0, rmse=None, mean_error=None, coverage=None, validated_rmse=validated)
    errors = [pair.estimate - pair.actual for pair in pairs]
    return Accuracy(
        count=len(pairs),
        rmse=math.hypot(*errors) / math.sqrt(len(pairs)),
        mean_error=sum(errors) / len(pairs),
        coverage=sum(pair.low <= pair.actual <= pair.high for pair in pairs) / len(pairs),
        validated_rmse=validated,
    )


def assess(run: Run, record: Record, book: LabBook) -> Assessment:
    accuracy, alarms, finder = {}, [], Finder(run, record)
    for tag, target in run.wiring.targets.items():
        results = to_score(run, book, tag)
        pairs = finder.pairs(results)
        accuracy[target.name] = own = accuracy_of(run, target.name, pairs)
        # What an earlier version got wrong is no reason for an alarm about this one.
        errors = [pair.estimate - pair.actual for pair in pairs if pair.version == run.version.number]
        alarms += drift_alarms(target.name, errors, own.validated_rmse)
        if held := sum(run.fate(result) == "held" for result in results):
            alarms.append(say("service.held_results", name=target.name, count=held))
    return Assessment(accuracy, tuple(alarms))


def drift_alarms(name: str, errors: Sequence[float], validated: float) -> list[Message]:
    """Both tests count results, so that one mistyped value raises neither."""
    if len(errors) < _FEWEST:
        return []
    alarms, count, typical = [], len(errors), float(np.median(errors))
    # Nine in ten errors are within twice the RMSE, whatever the interval has since grown to.
    large = sum(abs(error) > 2 * validated for error in errors)
    rmse = math.hypot(*errors) / math.sqrt(count)
    if _at_least(large, count, 0.1) < _CHANCE and rmse > _WORSE * validated:
        alarms.append(
            say(
                "service.error_grew", name=name, count=count, rmse=f"{rmse:.3g}", validated=f"{validated:.3g}"
            )
        )
    one_sided = sum(error * typical > 0 for error in errors)
    if 2 * _at_least(one_sided, count, 0.5) < _CHANCE and abs(typical) > validated:
        code = "service.reads_high" if typical > 0 else "service.reads_low"
        alarms.append(say(code, name=name, count=count, size=f"{abs(typical):.3g}"))
    return alarms


def _at_least(hits: int, trials: int, chance: float) -> float:
    return sum(
        math.comb(trials, k) * chance**k * (1 - chance) ** (trials - k) for k in range(hits, trials + 1)
    )
