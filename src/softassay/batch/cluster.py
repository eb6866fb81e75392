"""Workers of a Dask cluster."""

import time
import weakref
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any
from unicodedata import normalize

from softassay.batch.dispatch import Job
from softassay.batch.job import Product
from softassay.errors import InputError
from softassay.history.table import Table
from softassay.messages import Message, say

PATIENCE = 60
"""Seconds for which a cluster may have no workers."""
_CONNECTING = 15
_BETWEEN_COUNTS = 1


class Cluster:
    def __init__(self, address: str, at_once: int | None) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("batch.no_dask") from None
        self._address, self._at_once = normalize("NFKC", address).strip(), at_once
        self._killed = distributed.KilledWorker
        try:
            if not self._address:  # Dask would start a cluster of its own.
                raise ValueError
            self._client = distributed.Client(self._address, timeout=_CONNECTING, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise InputError("batch.no_scheduler", address=self._address) from error
        self._sent: dict[int, Any] = {}
        self._threads: dict[str, int] = {}
        self._counted, self._staffed = -float("inf"), time.monotonic()

    def places(self) -> int:
        if (now := time.monotonic()) > self._counted + _BETWEEN_COUNTS:
            threads = self._asked(self._client.nthreads)
            if newcomers := list(threads.keys() - self._threads.keys()):
                self._check_versions(newcomers)
            self._staffed = now if threads or self._threads else self._staffed
            self._threads, self._counted = threads, now
        if not self._threads and now > self._staffed + PATIENCE:
            raise InputError("batch.no_workers", address=self._address, seconds=PATIENCE)
        total = sum(self._threads.values())
        return min(total, self._at_once or total)

    def submit(self, job: Job) -> Any:
        return self._asked(self._client.submit, job.work, *map(self._remote, job.tables), pure=False)

    def result(self, future: Any) -> Product | Message | None:
        try:
            return future.result()
        except self._killed:  # Dask has tried it on several workers already.
            return say("batch.worker_died")
        except (CancelledError, OSError):
            return None

    def close(self) -> None:
        self._client.close()

    def _remote(self, table: Table) -> Any:
        """A table is sent once, or again if every worker that had it has died, and lasts as the original."""
        key = id(table)
        if key not in self._sent:
            weakref.finalize(table, self._sent.pop, key, None)
        if key not in self._sent or self._sent[key].status != "finished":
            self._sent[key] = self._asked(self._client.scatter, [table], broadcast=True, hash=False)[0]
        return self._sent[key]

    def _check_versions(self, workers: list[str]) -> None:
        own = version("softassay")
        answers = self._asked(self._client.run, version, "softassay", workers=workers, on_error="return")
        for worker, theirs in answers.items():
            if theirs != own and isinstance(theirs, str | ImportError):
                raise InputError("batch.other_version", worker=worker, version=own)

    def _asked(self, request: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return request(*arguments, **options)
        except Exception as error:  # Dask has no one class for a scheduler that is gone.
            cause = f"{type(error).__name__}: {error}".partition("\n")[0]
            raise InputError("batch.cluster_lost", address=self._address, cause=cause) from error
