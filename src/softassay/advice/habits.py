"""How one input was set in training: in two separate modes, on two levels, or in whole numbers."""

from decimal import Decimal
from functools import lru_cache

import numpy as np

from softassay.arrays import Floats
from softassay.sensor.support import Region

_STRAYS, _FEWEST_STRAYS = 0.01, 3
"""The share of the rows that may lie in a gap, such as those on the way from one mode to the other."""
_WIDE, _ALONE = 0.2, 3
"""A gap takes up this share of the range, and is this many times as wide as any other."""
_RIM = 0.05
"""Of a gap's width, at each side, still counts as part of the mode."""
_MOST_WHOLE_STEPS = 12


@lru_cache(maxsize=1024)
def gap(region: Region, name: str) -> tuple[float, float] | None:
    """The ends of the unused stretch between two modes. The even gaps of a designed experiment are none."""
    values = _values(region, name)
    few = max(int(_STRAYS * len(values)), _FEWEST_STRAYS)
    # The thin tails of a skewed input are no modes.
    inner = values[few:-few]
    if len(inner) <= few:
        return None
    widths = inner[few:] - inner[:-few]
    at = int(widths.argmax())
    rival = widths[np.abs(np.arange(len(widths)) - at) >= few].max(initial=0)
    if widths[at] <= max(_WIDE * (values[-1] - values[0]), _ALONE * rival):
        return None
    return float(inner[at] + _RIM * widths[at]), float(inner[at + few] - _RIM * widths[at])


def usual_step(region: Region, name: str) -> float | None:
    """The step of a switch, or of a count such as that of the pumps running."""
    at, levels = region.names.index(name), np.unique(_values(region, name))
    span = float(Decimal(str(region.high[at])) - Decimal(str(region.low[at])))
    if len(levels) == 2:
        return span
    return 1.0 if span <= _MOST_WHOLE_STEPS and np.allclose(levels, levels.round(), 0, 1e-4) else None


def _values(region: Region, name: str) -> Floats:
    at = region.names.index(name)
    column = region.sample[:, at].astype(np.float64)
    return region.centre[at] + region.scale[at] * np.sort(column[~np.isnan(column)])
