"""The fitted sensor."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import require
from softassay.messages import Progress, quietly, say
from softassay.recipe.recipe import Recipe, validated
from softassay.results import FitResult, Status
from softassay.sensor.estimator import Estimator, EstimatorState
from softassay.sensor.output import as_given, by_heat, labelled, same_kind
from softassay.sensor.status import judge, withheld
from softassay.sensor.storage import read_archive, write_archive
from softassay.signals.block import Block, Readings
from softassay.signals.cleaning import CleaningState, clean
from softassay.signals.gather import Data
from softassay.signals.heats import join_heats, match_logs
from softassay.signals.layout import Layout
from softassay.signals.lineup import line_up
from softassay.signals.order import oldest_first
from softassay.signals.reread import reread

_ROWS_AT_ONCE = 8192
_STATUS_NAMES = [status.name.lower() for status in Status]


@dataclass(frozen=True)
class State:
    """All that a running sensor remembers. A step returns a new one and leaves the old one as it was."""

    cleaning: CleaningState
    estimators: tuple[EstimatorState, ...]
    waiting: Readings = field(default_factory=Readings.none)

    def save(self, path: str | PathLike[str]) -> None:
        write_archive(self, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "State":
        return read_archive(cls, Path(path))


@dataclass(frozen=True, eq=False, repr=False)
class Sensor:
    """Immutable. `result` tells how well it did in validation."""

    layout: Layout
    estimators: tuple[Estimator, ...]
    settings: dict[str, Any]
    result: FitResult = field(compare=False)

    def __post_init__(self) -> None:
        require(len(self.estimators) == len(self.layout.targets) > 0, "targets")
        available = {*self.inputs, *self.layout.formulas}
        require(all(self.layout.needed_for(each.inputs) <= available for each in self.estimators), "inputs")

    def __repr__(self) -> str:
        return "\n".join(f"{target.headline} {target.verdict}" for target in self.result.targets)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(column.name for column in self.layout.columns)

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.layout.targets)

    @cached_property
    def recipe(self) -> Recipe:
        return validated(Recipe, self.settings, "the sensor's recipe")

    def save(self, path: str | PathLike[str]) -> None:
        write_archive(self, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Sensor":
        return read_archive(cls, Path(path))

    def predict(self, data: Data, progress: Progress = quietly, **options: Any) -> Any:
        """Estimate each row of a file or frame, starting from what `fit` learned.

        Returns a pandas frame with the same index for a pandas frame, and otherwise a Polars frame.
        `options` are the recipe's options for reading, such as `sheet` or `date_order`.
        """
        return self.step(self.start(), data, progress, **options)[1]

    def start(self) -> State:
        return State(CleaningState.start(self.layout), tuple(each.start() for each in self.estimators))

    def step(
        self, state: State, data: Data, progress: Progress = quietly, **options: Any
    ) -> tuple[State, Any]:
        """As `predict`, for rows that follow those which `state` has seen. Returns the new state too.

        Event logs must hold whole heats. One that is in progress leaves no trace in the state, so that it
        can be given again.
        """
        progress(0, say("progress.reading"))
        layout, (tables, empty) = self.layout, reread(self.layout, data, options)
        joined = join_heats(layout.heats, match_logs(layout.heats, tables, empty)) if layout.heats else None
        tables = [oldest_first(table, layout.serial) for table in ([joined.table] if joined else tables)]
        block, main, waiting = line_up(layout, tables, state.cleaning.clock, state.waiting)
        lasting = len(block.clock) - (joined.in_progress if joined else 0)
        running, frames, done = replace(state, waiting=waiting), [], 0
        for piece in block.pieces(_ROWS_AT_ONCE, also_at=lasting):
            progress(done / len(block.clock), say("progress.estimating"))
            running, frame = self.advance(running, piece)
            frames.append(frame)
            done += frame.height
            state = running if done <= lasting else state
        estimates = as_given(labelled(pl.concat(frames), main, layout.key), main, None if joined else data)
        return state, same_kind(by_heat(estimates, joined) if joined else estimates, data, not joined)

    def advance(self, state: State, block: Block) -> tuple[State, pl.DataFrame]:
        """The causal step itself, on events that are already lined up."""
        cleaning, rows, assays, _ = clean(self.layout, state.cleaning, block)
        states, results, columns = [], [], {}
        for index, (name, estimator) in enumerate(zip(self.targets, self.estimators, strict=True)):
            own_state, result = estimator.advance(
                state.estimators[index], rows, assays[assays.target == index]
            )
            states.append(own_state)
            results.append(result)
            estimate = np.where(withheld(result, rows.down), np.nan, result.estimate)
            for part, offset in (("estimate", 0), ("low", -result.half_width), ("high", result.half_width)):
                columns[f"{name}_{part}"] = pl.Series(estimate + offset, nan_to_null=True)
        judgement = judge(self.targets, self.estimators, results, rows.down)
        columns["status"] = pl.Series(_STATUS_NAMES).gather(judgement.status)
        reasons = ["; ".join(map(str, messages)) or None for messages in judgement.reasons]
        columns["reason"] = pl.Series(reasons, dtype=pl.String).gather(judgement.reason)
        return State(cleaning, tuple(states), state.waiting), pl.DataFrame(columns)
