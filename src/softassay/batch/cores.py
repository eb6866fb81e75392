"""Workers on this computer."""

import os
import signal
import threading
from multiprocessing.connection import Connection, Pipe
from typing import Any

from joblib import cpu_count
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from softassay.batch.dispatch import Job
from softassay.batch.job import Product
from softassay.messages import Message


class Cores:
    """Each process has an executor of its own, since one that dies takes its whole executor with it."""

    def __init__(self, at_once: int | None, recipes: int) -> None:
        self._count = min(at_once or cpu_count(), max(recipes, 1))
        self._idle: list[Any] = []
        self._busy: dict[Any, Any] = {}
        self._lifeline = Pipe(duplex=False)

    def places(self) -> int:
        return self._count

    def submit(self, job: Job) -> Any:
        executor = self._idle.pop() if self._idle else self._new_executor()
        try:
            future = executor.submit(job.work, *job.tables)
        except BrokenProcessPool:  # It died while it was idle.
            return self.submit(job)
        self._busy[future] = executor
        return future

    def result(self, future: Any) -> Product | Message | None:
        self._idle.append(self._busy.pop(future))
        return None if isinstance(future.exception(), BrokenProcessPool) else future.result()

    def close(self) -> None:
        for executor in (*self._idle, *self._busy.values()):
            executor.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()

    def _new_executor(self) -> Any:
        share = {"LOKY_MAX_CPU_COUNT": str(-(-cpu_count() // self._count))}
        return ProcessPoolExecutor(1, initializer=_serve, initargs=(self._lifeline[0],), env=share)


def _serve(lifeline: Connection) -> None:
    """A worker leaves Ctrl-C to its parent, and ends with it, even if that is killed."""

    def follow_parent() -> None:
        try:
            lifeline.recv()
        except (EOFError, OSError):
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
