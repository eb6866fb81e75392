"""Knowing an assay again: by its time or, where rows have none, by its value and its row's readings."""

from collections.abc import Sequence

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.compiled import compiled
from softassay.signals.block import Assays, Rows


def fingerprints(inputs: Sequence[str], timed: bool, rows: Rows, assays: Assays, at: Ints) -> Ints:
    """`at` are the rows that the assays are the answers for."""
    if timed:
        return assays.sampled
    marks = np.empty(len(at), np.int64)
    mark_rows(np.array([rows.columns[name][at] for name in inputs], np.float64), marks)
    return with_values(marks, assays.value)


def with_values(marks: Ints, values: Floats) -> Ints:
    own = np.empty(len(marks), np.int64)
    mark_rows(values.reshape(1, -1), own)
    return marks * 31 + own


@compiled
def mark_rows(values: Floats, marks: Ints) -> None:
    """`values` are columns by rows."""
    for row in range(values.shape[1]):
        mark = 0
        for column in range(len(values)):
            value = values[column, row]
            # 32 bits, so that the digits that a spreadsheet drops make no difference.
            single = np.float32(np.pi if np.isnan(value) else value)
            mark = (mark ^ (int(single.view(np.int32)) if single != 0 else 1)) * -0x61C8864680B583EB
            mark ^= mark >> 29
        marks[row] = mark
