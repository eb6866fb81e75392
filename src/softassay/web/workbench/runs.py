"""Runs: each is one recipe, and the sensor or the fault that came of it."""

import multiprocessing
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel

from softassay.errors import InputError
from softassay.messages import Message, say
from softassay.sensor.sensor import Sensor
from softassay.web.faults import Refusal
from softassay.web.workbench.folders import (
    editing,
    empty_folder,
    new_folder,
    numbers_in,
    read_record,
    write_record,
)
from softassay.web.workbench.job import Glimpse, fit_and_report
from softassay.web.workbench.project import Project, as_settings

_RECORD = "run.json"
State = Literal["running", "done", "failed", "cancelled", "interrupted"]


class Outcome(BaseModel):
    settings: dict[str, Any]
    started: float
    seconds: float | None = None
    state: State = "interrupted"
    """Until its end is written, which a crash or a power cut would prevent."""
    fault: Message | None = None


@dataclass(frozen=True)
class Run:
    project: Project
    number: int

    @classmethod
    def all_of(cls, project: Project) -> list[Self]:
        return [cls(project, number) for number in numbers_in(project.runs, _RECORD)]

    @property
    def folder(self) -> Path:
        return self.project.runs / str(self.number)

    @property
    def sensor_file(self) -> Path:
        return self.folder / "fitted.sensor"

    def outcome(self) -> Outcome:
        try:
            return read_record(Outcome, self.folder / _RECORD)
        except Refusal:
            raise
        except InputError as damage:
            return Outcome(settings={}, started=0, state="failed", fault=damage.message)

    def sensor(self) -> Sensor:
        outcome = self.outcome()
        if outcome.state != "done":
            raise Refusal(409, say("workbench.no_sensor", number=self.number))
        return _loaded(self.sensor_file, outcome.started)

    def data(self) -> list[dict[str, Any]]:
        """The files that it was fitted on, as `predict` takes them."""
        files = as_settings(self.project.confined(self.sensor().recipe))["files"]
        return [entry | {"path": str(self.project.data / entry["path"])} for entry in files]


@lru_cache(maxsize=8)
def _loaded(path: Path, started: float) -> Sensor:
    """`started` tells a run from a deleted one that had its number."""
    return Sensor.load(path)


class _Job:
    def __init__(self, run: Run, outcome: Outcome) -> None:
        self.run, self.glimpse, self._outcome, self._stopped_as = run, Glimpse(), outcome, "failed"
        context = multiprocessing.get_context("spawn")
        self._news, theirs = context.Pipe(duplex=False)
        arguments = run.project.data, outcome.settings, run.sensor_file, theirs
        self._process = context.Process(target=fit_and_report, args=arguments)
        with theirs:
            self._process.start()
        self._follower = threading.Thread(target=self._follow)
        self._follower.start()

    @property
    def is_running(self) -> bool:
        return self._follower.is_alive()

    def stop(self, state: State) -> None:
        self._stopped_as = state
        self._process.kill()
        self._follower.join()

    def _follow(self) -> None:
        fault = say("workbench.crashed")
        with self._news, suppress(EOFError, OSError):
            while isinstance(news := self._news.recv(), Glimpse):
                self.glimpse = news
            fault = news
        self._process.join()
        state = "done" if self.run.sensor_file.exists() else self._stopped_as
        seconds = time.time() - self._outcome.started
        ending = {"state": state, "fault": fault if state == "failed" else None, "seconds": seconds}
        write_record(self._outcome.model_copy(update=ending), self.run.folder / _RECORD)


class Trainer:
    """Fits one run at a time, because a fit uses every core."""

    def __init__(self) -> None:
        self._job: _Job | None = None

    def start(self, project: Project) -> Run:
        with editing:
            if self._job and self._job.is_running:
                busy = self._job.run
                raise Refusal(409, say("workbench.busy", number=busy.number, project=busy.project.title()))
            settings = as_settings(project.confined(project.recipe()))
            if "files" not in settings:
                raise InputError("workbench.no_files")
            if "target" not in settings:
                raise InputError("workbench.no_target")
            run = Run(project, int(new_folder(project.runs, _RECORD).name))
            outcome = Outcome(settings=settings, started=time.time())
            write_record(outcome, run.folder / _RECORD)
            self._job = _Job(run, outcome)
            return run

    def glimpse(self, run: Run) -> Glimpse | None:
        """None unless it is being fitted. Ask this before reading its outcome, which may just be written."""
        job = self._job
        return job.glimpse if job and job.run == run and job.is_running else None

    def cancel(self, run: Run) -> None:
        """Returns once the work has stopped."""
        if (job := self._job) and job.run == run:
            job.stop("cancelled")

    def delete(self, run: Run) -> None:
        self.cancel(run)
        empty_folder(run.folder, _RECORD)

    def needs(self, project: Project) -> dict[str, list[Run]]:
        """By file, the runs that read it: to train, and later for what-if, advice and export."""
        needing: dict[str, list[Run]] = {}
        for run in Run.all_of(project):
            if self.glimpse(run) or run.outcome().state == "done":
                for name in {entry["path"] for entry in run.outcome().settings["files"]}:
                    needing.setdefault(name, []).append(run)
        return needing

    def close(self) -> None:
        if self._job:
            self._job.stop("interrupted")
