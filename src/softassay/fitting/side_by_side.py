"""Training the folds in threads, so that Ctrl-C still stops them."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from joblib import cpu_count

from softassay.fitting.splits import Fold

Fitted = TypeVar("Fitted")
_MOST_THREADS = 4


def train_all(
    job: Callable[[Fold, Callable[[], None]], Fitted], folds: Sequence[Fold], report: Callable[[float], None]
) -> list[Fitted]:
    """`job` is given a function to call between its steps, which raises to stop it."""
    stop = threading.Event()

    def check() -> None:
        if stop.is_set():
            raise CancelledError

    def train(fold: Fold) -> Fitted:
        check()
        return job(fold, check)

    with ThreadPoolExecutor(min(cpu_count(), _MOST_THREADS)) as pool:
        futures = [pool.submit(train, fold) for fold in reversed(folds)][::-1]
        try:
            # Short waits, because on Windows a long one does not hear Ctrl-C.
            while waiting := wait(futures, timeout=0.05).not_done:
                report(0.9 * (1 - len(waiting) / len(futures)))
            return [future.result() for future in futures]
        finally:
            stop.set()
