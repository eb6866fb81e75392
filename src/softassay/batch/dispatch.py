"""Keeping workers busy, wherever they are, and giving a job whose worker died a second chance."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from softassay.batch.job import Product, explained
from softassay.batch.library import Order
from softassay.history.table import Table
from softassay.messages import Message, say

# Workers are polled, because on Windows a long wait does not hear Ctrl-C.
_PAUSE = 0.02


@dataclass(frozen=True)
class Job:
    order: Order
    fingerprint: str
    work: Callable[..., Product | Message]
    tables: Sequence[Table]
    """The arguments of `work`."""


class Pool(Protocol):
    def places(self) -> int:
        """How many jobs can run at once. Raises `InputError` if there is no more hope of any."""

    def submit(self, job: Job) -> Any:
        """Returns a future."""

    def result(self, future: Any) -> Product | Message | None:
        """Of a future that is done. None if the job was lost with its worker."""

    def close(self) -> None:
        """Abandons what is still running."""


def dispatch(jobs: Iterator[Job], pool: Pool) -> Iterator[tuple[Job, Product | Message]]:
    """Each job as it ends. The next is drawn only when there is room, so few tables wait in memory."""
    lost = []
    for job, result in _run(jobs, pool, pool.places):
        if result is None:
            lost.append(job)
        else:
            yield job, result
    # The likeliest cause is a lack of memory, so each now has it all.
    for job, result in _run(iter(lost), pool, lambda: min(pool.places(), 1)):
        yield job, result or say("batch.worker_died")


def _run(
    jobs: Iterator[Job], pool: Pool, places: Callable[[], int]
) -> Iterator[tuple[Job, Product | Message | None]]:
    running: dict[Any, Job] = {}
    coming = next(jobs, None)
    while coming or running:
        for future in [future for future in running if future.done()]:
            try:
                result = pool.result(future)
            except Exception as error:
                result = explained(error)
            yield running.pop(future), result
        if places() > len(running) and coming:
            running[pool.submit(coming)] = coming
            coming = next(jobs, None)
        else:
            time.sleep(_PAUSE)
