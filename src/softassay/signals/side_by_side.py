"""Doing the same work on many long columns at once."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_CELLS_WORTH_THREADS = 5_000_000
_MOST_THREADS = 4


def for_each_column(work: Callable[[int], None], columns: int, rows: int) -> None:
    """`work` must touch its own column only. It gains where it spends its time outside Python."""
    if columns * rows < _CELLS_WORTH_THREADS:
        for index in range(columns):
            work(index)
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        list(pool.map(work, range(columns)))
