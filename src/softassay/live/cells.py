"""Single values as senders write them. A column of a file has its neighbours to go by; these have none."""

import math
import re
from functools import lru_cache

from softassay.history.spellings import (
    COMMA_NUMBER,
    DRESSED_NUMBER,
    NO_VALUE,
    POINT_NUMBER,
    SODIUM,
    fold,
    is_unit,
)
from softassay.live.events import Cell
from softassay.live.payloads import Value

_SIGNS = {"": 1, "+": 1, "-": -1, "−": -1, "–": -1, "()": -1}
_TRUTHS = {"true": 1.0, "false": 0.0}


def cell_of(value: Value) -> Cell:
    """As JSON can hold it."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return str(value).lower() if isinstance(value, bool) else value


def number_of(cell: Cell) -> float:
    """NaN if it is none, or could be either of two as 1,234 could."""
    return math.nan if cell is None else _spelled_number(cell) if isinstance(cell, str) else cell


def category_of(cell: Cell) -> str | None:
    if not isinstance(cell, str):
        return None if cell is None else f"{cell:.15g}"
    text = cell.strip()
    if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,14})\.[0-9]+", text):
        return category_of(float(text))
    return text if text == SODIUM or (text and not re.match(NO_VALUE, fold(text))) else None


@lru_cache(maxsize=4096)
def _spelled_number(cell: str) -> float:
    text = fold(cell).replace("。", ".")
    parts = re.match(DRESSED_NUMBER, text)
    if parts is None:
        return _TRUTHS.get(text, math.nan)
    digits, bound = parts["digits"].strip(), parts["bound"] or ""
    if bound.startswith((">", "≥")) or (parts["unit"] and not is_unit(parts["unit"])):
        return math.nan
    as_point, as_comma = (re.fullmatch(pattern, digits) for pattern in (POINT_NUMBER, COMMA_NUMBER))
    if as_point and not (as_comma and "," in digits):
        size = float(re.sub("[, '’]", "", digits))
    elif as_comma and not as_point:
        size = float(re.sub("[. '’]", "", digits).replace(",", "."))
    else:
        return math.nan
    # As in a file, a result below the limit of detection counts as half of it.
    number = size * _SIGNS.get((parts["sign"] or "") + (parts["close"] or ""), math.nan) / (2 if bound else 1)
    return number if math.isfinite(number) else math.nan
