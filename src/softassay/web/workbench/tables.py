"""A project's files as tables, kept in memory for as long as neither they nor their options change."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.history.describe import TableSummary, describe
from softassay.history.table import Table
from softassay.messages import Message
from softassay.recipe.recipe import Recipe, Source
from softassay.report.charts.series import on_the_wall
from softassay.signals.gather import Gathered, read_source, stacked
from softassay.web.workbench.problems import problems
from softassay.web.workbench.project import Project


@dataclass(frozen=True)
class Shown:
    table: Table
    zone: str | None

    @cached_property
    def summary(self) -> TableSummary:
        return describe(self.table)

    @cached_property
    def problems(self) -> dict[str, list[Message]]:
        summary, frame = self.summary, self.table.frame
        return {column.name: list(problems(column, summary, frame)) for column in summary.columns}

    @property
    def has_offsets(self) -> bool:
        return bool(self.table.times and getattr(self.table.times.stamps.dtype, "time_zone", None))

    @cached_property
    def clock(self) -> Ints:
        """As on the chart and as typed in a recipe: the plant's own time, or rows from 1."""
        times = self.table.times
        if times is None:
            return np.arange(1, self.table.frame.height + 1)
        return on_the_wall(times.clock, self.zone if self.has_offsets else None)


@dataclass(frozen=True)
class Reading:
    entries: tuple[tuple[Source, Table | Message], ...]
    """Each of the recipe's files, with its table or with why it has none."""
    tables: tuple[Shown, ...]
    """Those of one kind joined, as `fit` joins them."""
    fault: Message | None
    """Why they could not be joined."""


class Reader:
    """Holds one project at a time, since its tables may fill much of the memory."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tables: dict[Any, Table | Message] = {}
        self._last: tuple[Any, Reading] | None = None

    def read(self, project: Project) -> Reading:
        recipe = project.recipe()
        keys = [_key(project, recipe, source) for source in recipe.files]
        with self._lock:
            if self._last is None or self._last[0] != (keys, recipe.files):
                self._last = None
                self._tables = {key: self._tables[key] for key in keys if key in self._tables}
                for key, source in zip(keys, recipe.files, strict=True):
                    self._tables[key] = self._tables.get(key) or _table(project, recipe, source)
                entries = tuple(zip(recipe.files, map(self._tables.__getitem__, keys), strict=True))
                self._last = (keys, recipe.files), _joined(entries, recipe.stated_zone)
            return self._last[1]


def _key(project: Project, recipe: Recipe, source: Source) -> tuple[Any, ...]:
    path = project.data / source.path
    return path, path.exists() and path.stat().st_mtime_ns, repr(recipe.read_options(source))


def _table(project: Project, recipe: Recipe, source: Source) -> Table | Message:
    try:
        return read_source(source, None, recipe.read_options(source), project.data)
    except InputError as fault:
        return fault.message


def _joined(entries: tuple[tuple[Source, Table | Message], ...], zone: str | None) -> Reading:
    parts, fault = [Gathered(table, source) for source, table in entries if isinstance(table, Table)], None
    try:
        parts = stacked(parts)
    except InputError as error:
        fault = error.message
    return Reading(entries, tuple(Shown(part.table, zone) for part in parts), fault)
