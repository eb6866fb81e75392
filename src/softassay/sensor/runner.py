"""A sensor that runs on one row at a time, with lab results coming in between. It changes in place."""

import io
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, NamedTuple
from zipfile import ZIP_STORED

import numpy as np
import polars as pl

from softassay.arrays import Floats
from softassay.errors import InputError, unknown_column
from softassay.history.matching import folded
from softassay.messages import Message, say
from softassay.recipe.bias import BiasRules
from softassay.results import Status
from softassay.sensor.bias import without_feedback
from softassay.sensor.estimates import ALONE, FLOOR, VALUE, WIDTH, Estimates
from softassay.sensor.lab_desk import ONE_ROW, DeskMemory, Fate, LabDesk, Result
from softassay.sensor.moments import clock_of
from softassay.sensor.row_count import Posted, RowCount
from softassay.sensor.sensor import Sensor, State
from softassay.sensor.status import WITHHELD
from softassay.sensor.storage import packed, unpacked
from softassay.signals.block import NEVER, Assays, Block, sample_number
from softassay.signals.layout import spell_moment
from softassay.signals.lineup import UNKNOWN_LEVEL

Moment = datetime | int
"""An int is microseconds since 1970, on the clock that the sensor was fitted on."""
_NOTHING = (math.nan,) * 3
_FLOATS = (float, np.floating)


class Estimate(NamedTuple):
    values: dict[str, tuple[float, float, float]]
    """For each target: the estimate, and the low and high end of its interval. NaN if there is none."""
    status: Status
    reasons: tuple[Message, ...]
    grade: str | None = None
    grade_probability: float | None = None


@dataclass
class _Memory:
    state: State
    desks: list[DeskMemory]
    time: int = NEVER
    count: RowCount = field(default_factory=RowCount)


class Runner:
    """It gives the numbers that `predict` gives, and the same calls always lead to the same memory."""

    def __init__(self, sensor: Sensor, bias: BiasRules | None = None, memory: bytes | None = None) -> None:
        rules, layout = bias or BiasRules(), sensor.layout
        if rules.is_filter:
            sensor = replace(sensor, estimators=tuple(map(without_feedback, sensor.estimators)))
        own = _Memory(sensor.start(), [DeskMemory() for _ in layout.targets])
        own = own if memory is None else unpacked(_Memory, io.BytesIO(memory), "memory")
        own.state = state = sensor.copy(own.state, reserve=True)
        self.sensor, self._memory, self._inputs, self._per = sensor, own, sensor.inputs, rules.per
        self._desks = {
            target.name: LabDesk(target, estimator, its, rules, desk)
            for target, estimator, its, desk in zip(
                layout.targets, sensor.estimators, state.estimators, own.desks, strict=False
            )
        }
        self._times_kept = 2 * max((desk.horizon for desk in self._desks.values()), default=1)
        self._table = np.empty((len(layout.columns) + len(layout.formulas), 1))
        self._read, derived = np.split(self._table, [len(layout.columns)])
        self._values = self._read[:, 0]
        self._rows = sensor.cleaner.blank_rows(np.empty(1, np.int64), self._read, derived)
        names = list(self._rows.columns)
        self._running = [
            (estimator, its, np.array([names.index(name) for name in estimator.inputs]))
            for estimator, its in zip(sensor.running, state.estimators, strict=True)
        ]
        self._codes = {
            index: {folded(level): float(code) for code, level in enumerate(column.levels)}
            for index, column in enumerate(layout.columns)
            if column.levels
        }

    def push(self, readings: Mapping[str, Any], time: Moment | None = None) -> Estimate:
        """Estimate one row. An absent tag has no reading, and a target's value is a lab result."""
        if time is None and self.sensor.layout.timed:
            raise InputError("sensor.time_needed")
        clock = max(self._memory.time + 1, 0) if time is None else self._clock(time)
        values = [readings.get(name) for name in self._inputs]
        for index in self._codes:
            values[index] = self.code(index, values[index])
        try:
            self._values[:] = values
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError("sensor.not_numbers", cause=str(error)) from error
        results = [(name, _assay(readings[name])) for name in self._desks if _label(readings.get(name))]
        self._check(clock)
        for name, value in results:
            self._report_stamped(name, value, clock)
        return self.push_row(clock, self._values, _label(readings.get(self._per)) if self._per else None)

    def code(self, column: int, text: object) -> float:
        """The number that stands for a category, in the column at this place among the inputs."""
        label = _label(text)
        return self._codes[column].get(folded(label), UNKNOWN_LEVEL) if label else math.nan

    def push_row(self, clock: int, values: Floats, product: str | None = None) -> Estimate:
        """As `push`, with numbers in the order of the sensor's inputs. NaN is no reading."""
        sensor, memory, rows = self.sensor, self._memory, self._rows
        self._check(clock)
        self._values[:], memory.time = values, clock
        if sensor.layout.timed:
            rows.clock[0] = clock + sensor.layout.rows_known_after
        else:
            rows.clock[0] = memory.count.rows
            memory.count.add_row(clock, self._times_kept)
            if memory.count.early:
                self._release()
        sensor.cleaner.clean(memory.state.cleaning, self._read, rows)
        results = [
            estimator.take(its, self._table.take(columns, axis=0), rows, ONE_ROW)
            for estimator, its, columns in self._running
        ]
        for desk, result in zip(self._desks.values(), results, strict=False):
            if desk.corrects:
                desk.correct(result, rows, product)
        return self._estimate(results)

    def report(
        self,
        target: str,
        value: float,
        sampled: Moment,
        reported: Moment | None = None,
        sample: str | None = None,
        confirmed: bool = False,
    ) -> None:
        """Give a lab result, before or after it is due. It is known by `sample`, or else by its time.

        It serves from `reported` on, or else after the lab delay. Given again, it changes nothing. With
        another value or time, it is a correction.
        """
        own, sampled = self._desk(target).target, self._clock(sampled)
        stated = sampled if reported is None else max(self._clock(reported), sampled)
        result = Result(
            _assay(value), sampled, stated, reported is not None, sample_number(sample), confirmed
        )
        self._post(target, self._name(sample or sampled), result, max(own.sampled_after, 0))

    def withdraw(self, target: str, sample: str | Moment) -> None:
        self._memory.count.drop(target, self._name(sample))
        self._desk(target).withdraw(self._name(sample), self._now)

    def fate(self, target: str, sample: str | Moment) -> Fate:
        name = self._name(sample)
        early = self._memory.count.awaits(target, name)
        return Fate.WAITING if early else self._desk(target).fate(name, self._now)

    def horizon(self, target: str) -> int:
        """For how many microseconds after its sample a result can be used or corrected."""
        horizon = self._desk(target).horizon
        return horizon if self.sensor.layout.timed else self._memory.count.span(horizon)

    def bias(self, target: str) -> float:
        """How far lab results moved the last estimate."""
        return self._desk(target).memory.bias

    @property
    def offsets(self) -> dict[str, float]:
        """What the bias rules or a freeze add to the estimates that follow from `state`."""
        return {name: desk.memory.offset * desk.corrects for name, desk in self._desks.items()}

    def is_frozen(self, target: str) -> bool:
        return self._desk(target).memory.frozen is not None

    def freeze(self, target: str, frozen: bool = True) -> None:
        """Hold the bias. New results are not used, then or later, but earlier ones can still be corrected."""
        self._desk(target).freeze(frozen, self._now)

    def reset(self, target: str) -> None:
        """Forget all that was learned from the lab since the fit."""
        self._desk(target).reset(self._now)

    def forecast(self, steps: int) -> pl.DataFrame:
        """The rows to come, if the inputs stay as they are."""
        forecaster, state = self.sensor.forecaster, self._memory.state
        forecaster.check(steps)
        if self._memory.time == NEVER:
            raise InputError("sensor.no_rows_yet")
        frame = forecaster.after(state.cleaning, state.estimators, None, steps, None, {})
        ends = ("estimate", "low", "high")
        return frame.with_columns(
            frame[f"{name}_{end}"] + by for name, by in self.offsets.items() for end in ends
        )

    @property
    def state(self) -> State:
        """A copy."""
        return self.sensor.copy(self._memory.state)

    def coming(self) -> Block:
        """One further row, with the present readings."""
        cleaning, layout = self._memory.state.cleaning, self.sensor.layout
        clock = cleaning.clock + (layout.timebase.step if layout.timed else 1)
        return Block(np.array([clock]), cleaning.present(layout)[:, None].copy(), Assays.none())

    def dump(self) -> bytes:
        """All that it remembers, for a later runner's `memory`."""
        desks = [desk.remembered() for desk in self._desks.values()]
        return packed(replace(self._memory, state=self.state, desks=desks), ZIP_STORED)

    @property
    def _now(self) -> int:
        return self._memory.state.cleaning.clock

    def _desk(self, target: str) -> LabDesk:
        if target not in self._desks:
            raise unknown_column(target, self._desks, say("remedy.sensor"))
        return self._desks[target]

    def _clock(self, moment: Moment) -> int:
        return clock_of(moment, self.sensor.result.utc, self.sensor.layout.timezone)

    def _name(self, sample: str | Moment) -> str:
        return f"id {sample}" if isinstance(sample, str) else f"at {self._clock(sample)}"

    def _check(self, clock: int) -> None:
        if clock <= self._memory.time:
            raise InputError("sensor.time_went_back", time=spell_moment(clock, self.sensor.layout.timezone))

    def _report_stamped(self, target: str, value: float, clock: int) -> None:
        """A target's value as it stands in a table's row is treated as `predict` treats it."""
        desk, last = self._desks[target], self._memory.state.cleaning.assays
        index = self.sensor.targets.index(target)
        if not (desk.target.held and value == last[index]):
            self._post(target, self._name(clock), Result(value, clock, clock), desk.target.sampled_after)
            last[index] = last[index] if desk.rejects(value) else value

    def _post(self, target: str, name: str, result: Result, shift: int) -> None:
        desk = self._desks[target]
        if self.sensor.layout.timed:
            sampled = result.sampled + shift
            reported = max(result.reported, sampled) if result.stated else sampled + desk.target.lab_delay
            desk.report(name, replace(result, sampled=sampled, reported=reported), self._now)
        else:
            self._memory.count.post(Posted(target, name, result, shift))
            self._release()

    def _release(self) -> None:
        for each in self._memory.count.released():
            self._desks[each.target].report(each.name, each.result, self._now)

    def _estimate(self, results: list[Estimates]) -> Estimate:
        sensor, values = self.sensor, {}
        findings = sensor.judge.findings(results, self._rows.down).tobytes()
        for (name, desk), result, found in zip(self._desks.items(), results, findings, strict=False):
            numbers = result.numbers.ravel().tolist()
            value, width = numbers[VALUE], numbers[WIDTH]
            values[name] = (
                _NOTHING if found & WITHHELD else (value, max(value - width, numbers[FLOOR]), value + width)
            )
            desk.memory.bias = (
                desk.memory.bias if desk.corrects else value - max(numbers[ALONE], numbers[FLOOR])
            )
        status, reasons = sensor.judge.verdict(findings)
        if not sensor.grader or any(found & WITHHELD for found in findings[: len(results)]):
            return Estimate(values, status, reasons)
        _, named, probability = sensor.grader.answer(
            sensor.targets, results, np.array([status == Status.BAD])
        )
        return Estimate(values, status, reasons, sensor.grader.names[named[0]], float(probability[0]))


def _label(cell: object) -> str:
    """Empty if the cell is. A whole number reads the same as a float or an int."""
    if cell is None:
        return ""
    if isinstance(cell, _FLOATS):
        return "" if math.isnan(cell) else f"{cell:.15g}"
    return str(cell).strip()


def _assay(value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    raise InputError("sensor.not_numbers", cause=str(value)[:80])
