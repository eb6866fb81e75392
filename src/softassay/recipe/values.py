"""Kinds of recipe value that accept what users type on a command line, in TOML or in Python."""

import math
import re
from datetime import date, datetime, timedelta
from pathlib import PurePath
from typing import Annotated, Any
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from softassay.messages import say


def as_sequence(given: Any) -> Any:
    """Let one value stand for a list of one."""
    return [given] if isinstance(given, str | int | float | PurePath | dict) else given


def _parse_limits(given: Any) -> tuple[float, float]:
    # A Chinese keyboard types a full-width colon, and perhaps such digits too.
    ends = re.split(r"\s*:\s*", normalize("NFKC", given).strip()) if isinstance(given, str) else given
    try:
        low, high = (None if end in ("", None) else float(end) for end in ends)
    except (TypeError, ValueError):
        raise ValueError(say("remedy.limits")) from None
    limits = (-math.inf if low is None else low, math.inf if high is None else high)
    if not limits[0] < limits[1]:
        raise ValueError(say("remedy.limits_order"))
    return limits


def _spell_limits(limits: tuple[float, float]) -> str:
    return ":".join(f"{end:.15g}" if math.isfinite(end) else "" for end in limits)


def _parse_moment(given: Any) -> datetime:
    if isinstance(given, date):
        given = given.isoformat()
    # Year first is the one order that cannot be misread.
    text = re.sub(
        r"^(\d{4})[-/.年](\d{1,2})[-/.月](\d{1,2})日?",
        lambda day: f"{day[1]}-{day[2]:0>2}-{day[3]:0>2}",
        str(given).strip(),
    )
    try:
        return datetime.fromisoformat(re.sub(r" (\d):", r" 0\1:", text))
    except ValueError:
        raise ValueError(say("remedy.date")) from None


def _parse_end(given: Any) -> datetime:
    """A period that ends on a date includes that day."""
    whole_day = not isinstance(given, datetime) and ":" not in str(given)
    return _parse_moment(given) + timedelta(days=whole_day)


def _parse_moment_or_row(given: Any) -> datetime | int:
    return int(given) if re.fullmatch(r"\d{1,7}", str(given)) else _parse_moment(given)


def _spell_moment(moment: datetime | int) -> str | int:
    return moment if isinstance(moment, int) else moment.isoformat(" ").removesuffix(" 00:00:00")


def shift_start(text: str) -> timedelta:
    """From the midnight that begins a row's date: `08:00`, or `22:00 -1d` for the evening before."""
    found = re.fullmatch(r"([01]?\d|2[0-4])[:：]([0-5]\d)(?::00)?(?:\s*([+-]1)\s*[d天])?", text.strip())
    if not found:
        raise ValueError(say("remedy.shift_start"))
    return timedelta(days=int(found[3] or 0), hours=int(found[1]), minutes=int(found[2]))


def _checked_shift_start(given: Any) -> str:
    shift_start(str(given))
    return str(given)


Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1)]
ShiftStart = Annotated[str, BeforeValidator(_checked_shift_start)]
Names = Annotated[
    tuple[str, ...], BeforeValidator(as_sequence), AfterValidator(lambda names: tuple(dict.fromkeys(names)))
]
Limits = Annotated[tuple[float, float], PlainValidator(_parse_limits), PlainSerializer(_spell_limits)]
Moment = Annotated[datetime, PlainValidator(_parse_moment), PlainSerializer(_spell_moment)]
End = Annotated[datetime, PlainValidator(_parse_end), PlainSerializer(lambda end: end.isoformat(" "))]
MomentOrRow = Annotated[datetime | int, PlainValidator(_parse_moment_or_row), PlainSerializer(_spell_moment)]
