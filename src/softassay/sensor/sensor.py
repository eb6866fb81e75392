"""The fitted sensor."""

from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import require
from softassay.history.table import Table
from softassay.messages import Progress, quietly, say
from softassay.recipe.recipe import Recipe, Source, validated
from softassay.recipe.sources import ReadOptions
from softassay.results import FitResult, Status
from softassay.sensor.estimator import Estimator, EstimatorState
from softassay.sensor.status import judge, withheld
from softassay.sensor.storage import read_archive, write_archive
from softassay.signals.block import Block
from softassay.signals.cleaning import CleaningState, clean
from softassay.signals.gather import Data, as_sources, gather
from softassay.signals.layout import Layout
from softassay.signals.lineup import line_up

_ROWS_AT_ONCE = 8192
_STATUS_NAMES = [status.name.lower() for status in Status]


@dataclass(frozen=True)
class State:
    """All that a running sensor remembers. A step returns a new one and leaves the old one as it was."""

    cleaning: CleaningState
    estimators: tuple[EstimatorState, ...]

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
        """As `predict`, for rows that follow those which `state` has seen. Returns the new state too."""
        progress(0, say("progress.reading"))
        block, main = line_up(self.layout, self._read(data, options), state.cleaning.clock)
        frames: list[pl.DataFrame] = []
        for piece in block.pieces(_ROWS_AT_ONCE):
            progress(len(frames) * _ROWS_AT_ONCE / len(block.clock), say("progress.estimating"))
            state, frame = self.advance(state, piece)
            frames.append(frame)
        return state, _as_given(pl.concat(frames), main, data)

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
        return State(cleaning, tuple(states)), pl.DataFrame(columns)

    def _read(self, data: Data, options: dict[str, Any]) -> list[Table]:
        """Files are read as in `fit`, with the options of the source that had the same name or place."""
        given = validated(ReadOptions, options, "the options").model_dump(exclude_unset=True)
        given["text_columns"] = (*given.get("text_columns", ()), *self.layout.levels)
        trained, sources = self.recipe.files, as_sources(data)
        for place, (source, frame) in enumerate(sources):
            namesakes = [each for each in trained if Path(each.path).name == Path(source.path).name]
            like = namesakes[0] if namesakes else trained[place] if len(trained) == len(sources) else source
            like = like if source.query is None else source
            read = self.recipe.read_options(like).model_dump(exclude_defaults=True) | given
            sources[place] = (Source(path=source.path, query=source.query, **read), frame)
        return [each.table for each in gather(self.recipe, sources)]


def _as_given(frame: pl.DataFrame, main: Table, data: Data) -> Any:
    """With the times, in the order that the rows came in, and as the same kind of frame."""
    if main.times is not None:
        frame = frame.insert_column(0, main.times.stamps.alias("time"))
    if main.file_rows is not None:
        frame = frame[np.argsort(main.file_rows)]
    if not hasattr(data, "iloc"):
        return frame
    columns = {
        series.name: series.to_list() if series.name == "time" else series.to_numpy() for series in frame
    }
    return type(data)(columns, index=data.index if len(data) == frame.height else None)
