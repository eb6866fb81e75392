"""Whether two spellings are of one unit."""

import re

from softassay.history.matching import folded

_SPELLINGS = {
    "c": "°c|deg(?:rees?)?c|oc|摄氏度|度|°с",
    "h": "hr?s?|hours?|小?时|ч",
    "min": "mins?|minutes?|分钟?|мин",
    "s": "sec|秒|с",
    "t": "ton(?:ne)?s?|吨|т",
    "t/h": "tph",
    "kg": "千克|公斤|кг",
    "m": "米|м",
    "mm": "毫米|мм",
    "m3": "立方米|м3",
    "%": "(?:wt|mass)%|%wt|pct|percent",
    "r/min": "rpm",
    "r": "转|об",
}


def units_differ(first: str, second: str) -> bool:
    """A unit that is not given contradicts nothing."""
    return bool(first and second) and _plain(first) != _plain(second)


def _plain(unit: str) -> str:
    parts = re.sub(r"[.^·()\[\]]", "", folded(unit)).split("/")
    return "/".join(
        next((plain for plain, others in _SPELLINGS.items() if re.fullmatch(others, part)), part)
        for part in parts
    )
