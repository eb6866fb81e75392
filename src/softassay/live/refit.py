"""Fitting a sensor again on the rows and lab results in the store, in a process of its own."""

import math
import multiprocessing
import os
import sqlite3
import tempfile
import threading
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import timedelta
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from softassay import api
from softassay.errors import InputError
from softassay.history.clock import as_datetime
from softassay.history.matching import lookup
from softassay.history.names import distinct
from softassay.live.lab_book import LabBook
from softassay.live.pages import Page, Record
from softassay.live.site import SensorEntry
from softassay.live.versions import opened
from softassay.live.wiring import Wiring
from softassay.messages import Message, say
from softassay.sensor.sensor import Sensor

MOST_ROWS = 500_000
_KEPT = (
    "unordered", "horizon", "downtime", "model", "effort", "portable", "network", "selection", "lag_search",
    "seed", "hit", "spec", "unsure_below", "level", "simulated", "exclude", "timezone",
)  # fmt: skip
_BY_COLUMN = ("delay", "window", "hold", "limits", "spike", "frozen", "direction")


@dataclass(frozen=True)
class Job:
    store: Path
    entry: str
    content: bytes
    offset: int
    since: int


def refit_apart(job: Job) -> bytes | Message:
    """The new sensor's file, or why there is none. The caller's thread only waits."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_work, args=(theirs,), name="refit", daemon=True)
    try:
        with ours:
            with theirs:
                process.start()
            # As an argument, a large job would make `start` wait for ever on a process that died early.
            ours.send(job)
            outcome = ours.recv()
    except (EOFError, OSError):
        outcome = say("service.refit_died")
    if process.pid:
        process.join()
    return outcome


def _work(parent: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
            refitted(parent.recv()).save(path := Path(folder) / "new.sensor")
            parent.send(path.read_bytes())
    except InputError as fault:
        parent.send(fault.message)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def refitted(job: Job) -> Sensor:
    entry = SensorEntry.model_validate_json(job.entry)
    wiring = Wiring(opened(job.content, entry.file), entry)
    old = wiring.sensor
    with closing(sqlite3.connect(job.store)) as db:
        times, frame = _rows(Record(db, entry.title, None), old, job.since)
        frame, lab_delay = _with_results(frame, times, wiring, LabBook(db))
    settings = _settings(old, frame)
    settings["lab_delay"] = lab_delay or None
    if old.layout.timed:
        settings["time"] = distinct([*frame.columns, "time"])[-1]
        frame.insert_column(0, as_datetime(times + job.offset, old.result.utc).alias(settings["time"]))
    return _reading_as(api.fit(frame, **settings), old)


def _rows(record: Record, sensor: Sensor, since: int) -> tuple[np.ndarray, pl.DataFrame]:
    times, frames, count = [], [], 0
    for page in record.pages(since, backwards=True, inputs=True):
        times.append(np.array(page.times))
        frames.append(_inputs(page, sensor))
        if (count := count + len(page.times)) >= MOST_ROWS:
            break
    clock = np.concatenate([np.empty(0, np.int64), *reversed(times)])
    if not (wanted := clock >= since).any():
        raise InputError("service.no_history")
    return clock[wanted], pl.concat(reversed(frames)).filter(wanted)


def _inputs(page: Page, sensor: Sensor) -> pl.DataFrame:
    header, columns = page.header, []
    stored = dict(zip(header.inputs, np.array(page.inputs).reshape(len(page.times), -1).T, strict=True))
    for name in sensor.inputs:
        is_text = name in sensor.layout.levels
        usable = name in stored and is_text == (name in header.categories)
        column = pl.Series(
            name, stored[name] if usable else np.full(len(page.times), np.nan), nan_to_null=True
        )
        columns.append(
            pl.Series(name, list(header.words), pl.String).gather(column.cast(pl.Int64))
            if is_text
            else column
        )
    return pl.DataFrame(columns)


def _with_results(
    frame: pl.DataFrame, times: np.ndarray, wiring: Wiring, book: LabBook
) -> tuple[pl.DataFrame, int | timedelta | None]:
    """Each result stands on the last row before its sample, and the lab delay counts from there."""
    sensor, delays = wiring.sensor, []
    for tag, target in wiring.targets.items():
        values = np.full(len(times), math.nan)
        for result in reversed(book.latest(tag, MOST_ROWS, start=int(times[0]) - abs(target.sampled_after))):
            sampled = wiring.sampled(result)
            row = int(np.searchsorted(times, sampled - wiring.shift, side="right")) - 1
            gap = sampled - wiring.shift - int(times[row])
            if row >= 0 and gap <= wiring.reach(tag) and result.value is not None and not result.withdrawn:
                values[row] = result.value
                waited = target.lab_delay if result.reported is None else result.reported - sampled
                delays += [gap + waited] * target.feedback
        frame = frame.with_columns(pl.Series(target.name, values, nan_to_null=True))
    if isinstance(sensor.recipe.lab_delay, int) or not delays:
        return frame, sensor.recipe.lab_delay
    return frame, timedelta(microseconds=int(np.quantile(delays, 0.9, method="higher")))


def _settings(old: Sensor, frame: pl.DataFrame) -> dict[str, Any]:
    inputs = [*dict.fromkeys(name for estimator in old.estimators for name in estimator.inputs)]
    known = [*old.inputs, *inputs, *old.targets]
    settings = {name: old.settings[name] for name in _KEPT if name in old.settings}
    for name in _BY_COLUMN:
        settings[name] = {
            column: rule for column, rule in old.settings.get(name, {}).items() if lookup(column, known)
        }
    # An input that was insisted on must still be left out if it has not moved since.
    insisted = {lookup(name, inputs) for name in (*old.recipe.inputs, *old.recipe.keep)}
    keep = [name for name in old.inputs if name in insisted and frame[name].drop_nulls().n_unique() > 1]
    ignore = [name for name in (*old.inputs, *old.layout.formulas) if name not in inputs]
    columns = {
        "target": old.targets,
        "keep": keep,
        "ignore": ignore,
        "text_columns": tuple(old.layout.levels),
    }
    return settings | columns | {"time": "none", "derived": dict(old.layout.derived)}


def _reading_as(new: Sensor, old: Sensor) -> Sensor:
    """The stored rows had been lined up already, but the new sensor is to be fed just as the old one is."""
    was = old.layout
    known_after = {column.name: column.known_after for column in was.columns}
    columns = tuple(replace(column, known_after=known_after[column.name]) for column in new.layout.columns)
    targets = tuple(
        replace(before, bounds=own.bounds, interval=own.interval)
        for own, before in zip(new.layout.targets, was.targets, strict=True)
    )
    layout = replace(
        new.layout, columns=columns, targets=targets, files=was.files, rows_known_after=was.rows_known_after
    )
    return replace(new, layout=layout)
