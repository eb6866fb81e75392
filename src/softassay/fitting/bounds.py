"""What a column can hold: its categories, or the numbers that are believed."""

import math
import re

import numpy as np
import polars as pl

from softassay.arrays import Floats
from softassay.history.matching import folded
from softassay.history.table import Table
from softassay.signals.cleaning import HUGE, SENTINELS
from softassay.signals.layout import Bounds, Column

_SAMPLE = 5000
_IN_WORDS = r"(?<![a-z])temp(?!er(?!atur)|o|l)|温|темп|°\s?[CFС]|℃|deg\.?\s?[CF]"
_AS_A_TAG = r"(?<![A-Za-z])T(?:I|T|E|IC)[-_ ]?\d"
_TEMPERATURE = re.compile(f"(?i:{_IN_WORDS})|{_AS_A_TAG}|(?:^|[ _])T\\d*(?:[ _]?$|_| [°℃K])")
_PROPERTY = re.compile(
    r"(?i:content|grade|basicity|density|品位|含量|碱度|密度|содержание)|\bpH\b"
    r"|\b(?:T?Fe|FeO|CaO|MgO|SiO2|Al2O3|C|Si|Mn|P|S|Cu|Ni|Cr)\W+%"
)
_AMOUNT = re.compile(
    r"(?i)flow|feed(?:er| ?rate)|add(?:ed|ition)|dos(?:e|age|ing)"
    r"|speed|power|current|throughput|production|consum"
    r"|流量|[加投]入|[产用耗料]量|速|功率|电流|расход|/\s?(?:h|hr|min|s|d)\b|\b(?:kg|kwh?|mwh?|rpm)\b|[(\[]t[)\]]"
)
_FEWEST_LEVELS = 8


def plain_column(
    table: Table, name: str, limits: tuple[float, float] | None, is_result: bool = False
) -> Column:
    """A column without regard to its timing."""
    series, unit = (
        table.frame.get_column(name, default=pl.Series(dtype=pl.Float64)),
        table.units.get(name, ""),
    )
    if series.dtype == pl.String:
        levels = {folded(level): level for level in series.drop_nulls().unique().sort(descending=True)}
        return Column(name, unit, tuple(levels[key] for key in sorted(levels)))
    present = series.cast(pl.Float64).drop_nulls()
    # A few results among many zeros could all fall between the rows of a sample.
    values = present.gather_every(1 if is_result else len(present) // _SAMPLE + 1).to_numpy()
    values = values[~np.isin(np.abs(values), SENTINELS) & (np.abs(values) < HUGE)]
    stated = Bounds(*limits or (-math.inf, math.inf))
    if not values.any():
        return Column(name, unit, bounds=stated)
    no_zero = limits is None and _zero_is_a_code(values, f"{name} {unit}", is_result)
    low, high = np.quantile(values[values != 0] if no_zero else values, [0.005, 0.995])
    margin = (high - low) / 2
    # A sentinel just across zero from a quantity that is never negative is still a sentinel.
    plain_low = max(low - margin, 0.0) if low >= 0 else low - margin
    bounds = Bounds(stated.low, stated.high, float(plain_low), float(high + margin), no_zero)
    return Column(name, unit, bounds=bounds)


def _zero_is_a_code(values: Floats, label: str, is_result: bool) -> bool:
    """A stopped feeder reads 0, but hot steel never does. Stated limits settle it either way."""
    zero = values == 0
    low, high = np.quantile(values[~zero], [0.01, 0.99]).tolist()
    if _TEMPERATURE.search(label) and low > max(high - low, 50):
        return True
    # Counts and codes have few levels, and what can really be nil comes close to it.
    if not 0 < high < 3 * low or len(np.unique(values[~zero])) < _FEWEST_LEVELS:
        return False
    if _PROPERTY.search(label):
        return True
    if _AMOUNT.search(label):
        return False
    # Whatever its name, an input in the narrow band of a melt's temperature that drops to 0 for single rows.
    lone = zero.any() and (zero[1:] & zero[:-1]).sum() < zero.sum() / 2
    return is_result or bool(lone and 1100 < low < high < min(1.15 * low, 1800))
