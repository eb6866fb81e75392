"""How finely a column was written down, and so how closely a figure worked out from it must agree."""

import numpy as np

from softassay.arrays import Floats

FEWEST_ROWS = 10
_NEARLY_ALL = 0.9
"""Of the rows: a sheet has some cells that were typed over, or not worked out again after a retest."""
_PRECISION = 1e-6
"""Of a number that has been through a historian's 32 bits."""


def resolution(values: Floats) -> float:
    """The finest difference that the column can show."""
    return last_place(values) or 10 * blur(values)


def last_place(values: Floats) -> float | None:
    """One in the last decimal place that is used, if the values were rounded at all."""
    some = values[np.isfinite(values)]
    some = some[:: len(some) // 200 + 1]
    finest = blur(some)
    for step in 10.0 ** -np.arange(12):
        if not finest or step < 10 * finest:
            break
        if (np.abs(some - step * np.round(some / step)) <= finest / 4).mean() >= 0.98:
            return float(step)
    return None


def blur(values: Floats) -> float:
    """What storing these numbers may have changed them by."""
    return (
        _PRECISION * float(np.abs(values[np.isfinite(values)]).mean()) if np.isfinite(values).any() else 0.0
    )


def agree(gaps: Floats, tolerance: float | Floats, share: float = _NEARLY_ALL) -> bool:
    """Whether the gaps are within the tolerance on so many of the rows that have one."""
    count = np.count_nonzero(~np.isnan(gaps))
    return bool(count >= FEWEST_ROWS and np.count_nonzero(np.abs(gaps) <= tolerance) >= share * count)


def probes(count: int, most: int) -> slice:
    """A few rows from all over, on which most columns can be ruled out cheaply."""
    return slice(count // most // 2, None, count // most + 1)
