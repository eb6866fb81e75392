"""What a column can hold: its categories, or the numbers that are believed."""

import math
import re

import numpy as np
import polars as pl

from softassay.history.table import Table
from softassay.signals.cleaning import HUGE, SENTINELS
from softassay.signals.layout import Bounds, Column
from softassay.signals.names import folded

_SAMPLE = 5000
_IN_WORDS = r"(?<![a-z])temp(?!er(?!atur)|o|l)|温|темп|°\s?[CFС]|℃|deg\.?\s?[CF]"
_AS_A_TAG = r"(?<![A-Za-z])T(?:I|T|E|IC)[-_ ]?\d"
_TEMPERATURE = re.compile(f"(?i:{_IN_WORDS})|{_AS_A_TAG}")


def plain_column(table: Table, name: str, limits: tuple[float, float] | None) -> Column:
    """A column without regard to its timing."""
    series, unit = (
        table.frame.get_column(name, default=pl.Series(dtype=pl.Float64)),
        table.units.get(name, ""),
    )
    if series.dtype == pl.String:
        levels = {folded(level): level for level in series.drop_nulls().unique().sort(descending=True)}
        return Column(name, unit, tuple(levels[key] for key in sorted(levels)))
    present = series.cast(pl.Float64).drop_nulls()
    values = present.gather_every(len(present) // _SAMPLE + 1).to_numpy()
    values = values[~np.isin(np.abs(values), SENTINELS) & (np.abs(values) < HUGE)]
    stated = Bounds(*limits or (-math.inf, math.inf))
    if not values.any():
        return Column(name, unit, bounds=stated)
    # A stopped feeder reads 0, but hot steel never does. Stated limits settle it either way.
    cold, hot = np.quantile(values[values != 0], [0.01, 0.99])
    no_zero = limits is None and bool(_TEMPERATURE.search(f"{name} {unit}")) and cold > max(hot - cold, 50)
    low, high = np.quantile(values[values != 0] if no_zero else values, [0.005, 0.995])
    margin = (high - low) / 2
    # A sentinel just across zero from a quantity that is never negative is still a sentinel.
    plain_low = max(low - margin, 0.0) if low >= 0 else low - margin
    bounds = Bounds(stated.low, stated.high, float(plain_low), float(high + margin), bool(no_zero))
    return Column(name, unit, bounds=bounds)
