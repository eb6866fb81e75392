"""Numbers, times and grades as a person would write them."""

import math
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from softassay.messages import Message, say

_UNITS = (("days", 86_400_000_000, 4), ("hours", 3_600_000_000, 8), ("minutes", 60_000_000, 5))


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


def in_zone(stamp: str, zone: str | None) -> str:
    """An ISO time in UTC, as the clocks in `zone` showed it. Any other is left as it is."""
    if zone and stamp.endswith("Z"):
        return datetime.fromisoformat(stamp).astimezone(ZoneInfo(zone)).isoformat()
    return stamp


def spell_grade(number: int, limited: Sequence[str]) -> Message:
    """A grade that follows from specs: bit i of its number says that the ith of `limited` is missed."""
    missed = [name for bit, name in enumerate(limited) if number >> bit & 1]
    return say("grades.off", names=missed) if missed else say("grades.in_spec")


def spell_clock(span: float, timed: bool) -> Message:
    """A span in microseconds or, if not `timed`, in rows."""
    if not timed:
        return say("verdict.row" if span == 1 else "verdict.rows", count=f"{span:g}")
    for name, size, fewest in _UNITS:
        if span >= fewest * size or (span >= size and span % size == 0):
            return say(f"verdict.{name}", count=f"{span / size:.3g}")
    return say("verdict.seconds", count=f"{span / 1e6:.3g}")


def spell_seconds(seconds: float) -> Message:
    return spell_clock(seconds * 1e6, timed=True)
