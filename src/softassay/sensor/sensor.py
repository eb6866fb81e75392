"""The fitted sensor."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from softassay.arrays import Flags, Ints, require
from softassay.errors import InputError
from softassay.messages import Progress, quietly, say
from softassay.recipe.recipe import Recipe, validated
from softassay.results import FitResult
from softassay.sensor.estimates import Estimates
from softassay.sensor.estimator import Estimator, EstimatorState
from softassay.sensor.forecast import Forecaster
from softassay.sensor.grades import Grader
from softassay.sensor.output import (
    as_given,
    by_heat,
    estimates_frame,
    in_zone,
    labelled,
    same_kind,
)
from softassay.sensor.rollout import Outlook
from softassay.sensor.status import Judge
from softassay.sensor.storage import read_archive, write_archive
from softassay.sensor.support import Support
from softassay.signals.block import Block, Readings
from softassay.signals.cleaning import Cleaner, CleaningState
from softassay.signals.gather import Data
from softassay.signals.heats import join_heats, match_logs
from softassay.signals.layout import Layout
from softassay.signals.lineup import line_up
from softassay.signals.order import oldest_first
from softassay.signals.reread import reread
from softassay.signals.streaming import ReadWhole, in_pieces

_ROWS_AT_ONCE = 1024
Used = TypeVar("Used")
_thread_pools = cache(ThreadpoolController)


@dataclass(frozen=True)
class State:
    """All that a running sensor remembers. `step` returns a new one and leaves the old one as it was."""

    cleaning: CleaningState
    estimators: tuple[EstimatorState, ...]
    """One for each target, and then the classifier's if there is one."""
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
    grader: Grader | None = None
    outlooks: tuple[Outlook, ...] = ()
    """One for each target, if it can forecast."""
    support: Support | None = None

    def __post_init__(self) -> None:
        require(len(self.estimators) == len(self.layout.targets) and self.running, "targets")
        require(len(self.outlooks) in (0, len(self.estimators)), "outlooks")
        require(not self.grader or all(spec.target in self.targets for spec in self.grader.specs), "specs")
        available = {*self.inputs, *self.layout.formulas}
        require(all(self.layout.needed_for(each.inputs) <= available for each in self.running), "inputs")

    def __repr__(self) -> str:
        return "\n".join(f"{each.headline} {each.verdict}" for each in self.result.verdicts)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that it reads."""
        return tuple(column.name for column in self.layout.columns)

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(target.name for target in self.layout.targets)

    @property
    def running(self) -> tuple[Estimator, ...]:
        classifier = self.grader and self.grader.classifier
        return (*self.estimators, classifier.estimator) if classifier else self.estimators

    @cached_property
    def cleaner(self) -> Cleaner:
        return Cleaner(self.layout)

    @cached_property
    def judge(self) -> Judge:
        return Judge([*self.targets, "grade"][: len(self.running)], self.running)

    @property
    def forecaster(self) -> Forecaster:
        return Forecaster(self.layout, self.estimators, self.outlooks, self.result)

    @cached_property
    def recipe(self) -> Recipe:
        return validated(Recipe, self.settings, say("remedy.sensor_recipe"))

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
        return self.stream(data, _joined, progress, **options)

    def stream(
        self, data: Data, use: Callable[[Iterable[Any]], Used], progress: Progress = quietly, **options: Any
    ) -> Used:
        """As `predict`, but hands `use` the estimates in pieces, so that a large file takes bounded memory.

        If the file turns out to need reading whole, that call is broken off and `use` is called afresh.
        """
        progress(0, say("progress.reading"))
        with suppress(ReadWhole):
            return use(self._in_pieces(data, progress, options))
        return use([self.step(self.start(), data, progress, **options)[1]])

    def _in_pieces(self, data: Data, progress: Progress, options: dict[str, Any]) -> Iterator[pl.DataFrame]:
        state = self.start()
        for block, main in in_pieces(self.layout, data, options, progress):
            estimates = self.replay(state, block)
            yield in_zone(
                as_given(labelled(estimates, main, self.layout.key), main, None), self._zone(options)
            )

    def forecast(
        self, data: Data, steps: int, plan: Data = None, progress: Progress = quietly, **options: Any
    ) -> Any:
        """Estimate the `steps` rows that follow the last row of a file or frame.

        The inputs stay at their last values, or follow `plan`: a file or frame with a row for each step.
        """
        self.forecaster.check(steps)
        progress(0, say("progress.reading"))
        tables = [oldest_first(table, self.layout.serial) for table in reread(self.layout, data, options)[0]]
        (block, main, _), state = line_up(self.layout, tables), self.start()
        progress(0.5, say("progress.estimating"))
        self.catch_up(state, block)
        stamps = main.times.stamps if main.times else None
        frame = self.forecaster.after(state.cleaning, state.estimators, stamps, steps, plan, options)
        return same_kind(in_zone(frame, self._zone(options)), data, same_rows=False)

    def start(self) -> State:
        return State(CleaningState.start(self.layout), tuple(each.start() for each in self.running))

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
        running, frames, done = replace(self.copy(state), waiting=waiting), [], 0
        for piece in block.pieces(_ROWS_AT_ONCE, also_at=lasting):
            progress(done / len(block.clock), say("progress.estimating"))
            frames.append(self._frame(running, piece))
            done += len(piece.clock)
            state = self.copy(running) if done == lasting else state
        estimates = as_given(labelled(pl.concat(frames), main, layout.key), main, None if joined else data)
        estimates = in_zone(by_heat(estimates, joined) if joined else estimates, self._zone(options))
        return state, same_kind(estimates, data, not joined)

    def _zone(self, options: dict[str, Any]) -> str | None:
        return options.get("timezone") or self.layout.timezone

    def advance(self, state: State, block: Block) -> tuple[State, pl.DataFrame]:
        """The causal step itself, on events that are already lined up."""
        state = self.copy(state)
        return state, self._frame(state, block)

    def replay(self, state: State, block: Block) -> pl.DataFrame:
        """Take `state` through these events, in place, and estimate their rows."""
        return pl.concat([self._frame(state, piece) for piece in block.pieces(_ROWS_AT_ONCE)])

    def catch_up(self, state: State, block: Block) -> None:
        """Take `state` through these events, in place, without the cost of estimating their rows."""
        for piece in block.pieces(_ROWS_AT_ONCE):
            self._run(state, piece, np.empty(0, np.int64))

    def copy(self, state: State, reserve: bool = False) -> State:
        """One that may be changed in place. With `reserve`, it has room for all that it will come to hold."""
        if _outline(state) != self._outline:
            raise InputError("sensor.other_state")
        own = zip(self.running, state.estimators, strict=True)
        return State(
            state.cleaning.copy(), tuple(each.copy(its, reserve) for each, its in own), state.waiting
        )

    @cached_property
    def _outline(self) -> list[Any]:
        return _outline(self.start())

    def _run(self, state: State, block: Block, wanted: Ints | None = None) -> tuple[list[Estimates], Flags]:
        rows, assays, _ = self.cleaner.block(state.cleaning, block)
        # The products are too small to gain from threads, which stall each other on a busy computer.
        with _thread_pools().limit(limits=1, user_api="blas"):
            return [
                estimator.run(own, rows, assays[assays.target == index], wanted)
                for index, (estimator, own) in enumerate(zip(self.running, state.estimators, strict=True))
            ], rows.down

    def _frame(self, state: State, block: Block) -> pl.DataFrame:
        results, down = self._run(state, block)
        return estimates_frame(self.targets, results, self.judge, self.grader, down)


def _joined(pieces: Iterable[Any]) -> Any:
    first, *rest = pieces
    return pl.concat([first, *rest]) if rest else first


def _outline(state: State) -> list[Any]:
    """The sizes that compiled loops trust to be those of the sensor."""
    sizes: list[Any] = [
        each.shape for each in (state.cleaning.readings, state.cleaning.marks, state.cleaning.rejected)
    ]
    for each in state.estimators:
        own, lessons = each.tracker.conditioning, each.tracker.book.lessons
        sizes += [
            own.channels.shape,
            own.readings.shape,
            own.unchanged_since.shape,
            len(each.tracker.recent.slack),
        ]
        sizes += [
            lessons.windows.shape[1:],
            each.learning.lines.shape[1:],
            len(each.learning.lines) - len(lessons),
        ]
    return sizes
