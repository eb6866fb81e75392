"""Numbers as a person would write them."""

import math


def figure(value: float, digits: int = 3) -> str:
    """Round to significant digits, but keep whole numbers whole and avoid exponents where one can."""
    if value == 0 or not math.isfinite(value):
        return f"{value:g}"
    if not 1e-6 <= abs(value) < 1e12:
        return f"{value:.{digits}g}"
    return f"{value:.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def quantity(value: float, unit: str, digits: int = 3) -> str:
    return f"{figure(value, digits)} {unit}".rstrip()


def percent(share: float) -> str:
    return f"{round(share * 100)} %"
