"""One version of a sensor at work: it turns its share of each event into estimates."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from softassay.live.cells import category_of, number_of
from softassay.live.clock import SECOND
from softassay.live.events import Arrival, BiasOrder, LabResult, Moment
from softassay.live.hub import Issued
from softassay.live.pages import Header, Page
from softassay.live.sampler import Row, Sampler, SamplerState
from softassay.live.wiring import Wiring
from softassay.messages import Message, say
from softassay.results import Status
from softassay.sensor.runner import Runner
from softassay.signals.block import NEVER

_log = logging.getLogger(__name__)
_MOST_FAILURES = 3
_MOST_NAMES = 5
_DAY = 86_400 * SECOND


@dataclass(frozen=True)
class Version:
    number: int
    digest: str
    since: int
    origin: Message


@dataclass
class RunState:
    """What a run remembers besides its runner's memory."""

    offset: int
    """From UTC to the sensor's own clock. It is fixed, so that a change to summer time is no gap."""
    sampler: SamplerState = field(default_factory=SamplerState)
    failures: int = 0
    slip: int = 0
    """Added as well since a rewind, because the runner's clock cannot go back."""


RUN_STATES = TypeAdapter(RunState)


class Run:
    def __init__(
        self, version: Version, wiring: Wiring, state: RunState, memory: bytes | None = None
    ) -> None:
        self.version, self.wiring, self.state = version, wiring, state
        self.name, self.sensor = wiring.entry.title, wiring.sensor
        self.runner = Runner(self.sensor, wiring.entry.bias, memory)
        self.sampler = Sampler(wiring, state.sampler)
        self.page = self.new_page()
        self.last: Issued | None = None
        self.last_row: Row | None = None
        self.interruption: Message | None = None
        """What has happened since the last row that makes it doubtful."""
        self.fault: Message | None = None
        self.seq = 0
        """The last event in the journal that its stored state has seen."""
        self.unsaved: tuple[int, float] | None = None
        """The first that it has not, and when that came on the monotonic clock."""
        self.saved_size = 0
        """Of its last snapshot, in bytes."""
        self.is_live, self.newest_result = False, NEVER
        self._categories = [index for index, column in enumerate(self.sensor.layout.columns) if column.levels]
        stated = (text for kind in self.sensor.layout.files for text in kind.options.get("missing", ()))
        self._missing = {number_of(text) for text in stated}

    def new_page(self) -> Page:
        header = Header(self.sensor.targets, self.sensor.inputs, tuple(self.sensor.layout.levels))
        return Page(self.name, self.version.number, header)

    def take(
        self, arrival: Arrival, moments: Sequence[Moment], results: Sequence[LabResult]
    ) -> tuple[list[Issued], int]:
        """Also returns how many rows came too late."""
        issued, late = [], 0
        for item in self._in_order(moments, results) if results else moments:
            if isinstance(item, LabResult):
                self._guarded(self._learn, item)
            elif self.sampler.is_late(item):
                late += 1
            else:
                issued += [self._issue(row) for row in self.sampler.take(item, arrival)]
        return issued, late

    def tick(self, time: int) -> list[Issued]:
        return [self._issue(row) for row in self.sampler.tick(time)]

    def obey(self, order: BiasOrder) -> None:
        for target in (name for name in order.targets if name in self.sensor.targets):
            if order.action == "reset":
                self._guarded(self.runner.reset, target)
            else:
                self._guarded(self.runner.freeze, target, order.action == "freeze")

    def rewind(self, time: int) -> None:
        if (ahead := self.sampler.reached - time) > 0:
            # Whole days, so that it keeps the time of day.
            self.state.slip += math.ceil(ahead / _DAY) * _DAY
            self.sampler.rewind(time)
            self.state.sampler, self.last, self.last_row = self.sampler.state, None, None
            self.page.cut(time)

    def fate(self, result: LabResult) -> str:
        if result.withdrawn or result.tag not in self.wiring.targets:
            return "withdrawn" if result.withdrawn else "no_feedback"
        return str(self.runner.fate(self.wiring.labs[result.tag], str(result.id)))

    def _in_order(self, moments: Sequence[Moment], results: Sequence[LabResult]) -> list[Moment | LabResult]:
        """Each result goes just before the first row that could know of it, and after its earlier forms."""
        placed: list[tuple[int, Moment | LabResult]] = []
        earlier: dict[int, int] = {}
        for result in results:
            time = self.wiring.sampled(result) if result.reported is None else result.reported
            earlier[result.id] = time = max(time, earlier.get(result.id, time))
            placed.append((time, result))
        placed += [(moment.time + self.wiring.shift, moment) for moment in moments]
        return [item for _, item in sorted(placed, key=itemgetter(0))]

    def _learn(self, result: LabResult) -> None:
        target, sample = self.wiring.labs[result.tag], str(result.id)
        offset = self.state.offset + self.state.slip
        if result.withdrawn or result.value is None or result.value in self._missing:
            self.runner.withdraw(target, sample)
        else:
            reported = None if result.reported is None else result.reported + offset
            # The runner adds a composite's period itself.
            sampled = min(self.wiring.sampled(result), result.sampled) + offset
            self.runner.report(target, result.value, sampled, reported, sample, result.confirmed)

    def _issue(self, row: Row) -> Issued:
        inputs: list[Any] = [cell if type(cell) is float else number_of(cell) for cell in row.cells]
        if self._missing:
            inputs = [math.nan if number in self._missing else number for number in inputs]
        for index in self._categories:
            inputs[index] = category_of(row.cells[index]) or math.nan
        issued = self._guarded(self._estimate, row, inputs)
        if issued:
            self.fault, self.state.failures = None, 0
        else:
            nothing = dict.fromkeys(self.sensor.targets, (math.nan,) * 3)
            issued = Issued(self.name, row.time, nothing, Status.BAD, (say("service.own_fault"),))
        self.page.add(issued, inputs)
        self.last, self.last_row, self.interruption = issued, row, None
        return issued

    def _estimate(self, row: Row, inputs: list[Any]) -> Issued:
        if self._categories:
            code = self.runner.code
            inputs = [
                code(index, each) if isinstance(each, str) else each for index, each in enumerate(inputs)
            ]
        clock = row.time + self.state.offset + self.state.slip
        estimate = self.runner.push_row(clock, np.array(inputs), product=category_of(row.product))
        status, reasons = estimate.status, tuple(estimate.reasons)
        for quality in ("uncertain", "bad") if row.doubts else ():
            if tags := [tag for tag, own in row.doubts.items() if own == quality]:
                status = max(status, Status.UNCERTAIN)
                reasons = (say(f"service.{quality}_quality", names=tags[:_MOST_NAMES]), *reasons)
        return Issued(
            self.name, row.time, estimate.values, status, reasons, estimate.grade, estimate.grade_probability
        )

    def _guarded(self, step: Callable[..., Any], *arguments: Any) -> Any:
        """A fault in one sensor must stop neither the others nor the replay of the journal."""
        try:
            return step(*arguments)
        except Exception:
            self.state.failures += 1
            self.fault = say("service.own_fault")
            if self.state.failures <= _MOST_FAILURES:
                _log.exception("%s: %s", self.name, self.fault)
            if self.state.failures == _MOST_FAILURES:
                self.runner = Runner(self.sensor, self.wiring.entry.bias)
            return None
