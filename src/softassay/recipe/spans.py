"""Lengths of time as users type them: `4h`, `1h30min`, `90 s`, or a bare number of rows."""

import numbers
import re
from datetime import timedelta
from typing import Annotated

from pydantic import PlainSerializer, PlainValidator

from softassay.messages import say

_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "秒"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes", "分", "分钟"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours", "小时"), 3600),
    **dict.fromkeys(("d", "day", "days", "天"), 86400),
    **dict.fromkeys(("w", "week", "weeks", "周"), 604800),
}
_PART = r"(\d{1,9}(?:\.\d+)?)\s*([^\d\s.]+)\s*"
_MOST_ROWS = 10_000_000
_LONGEST = timedelta(days=3650)


def parse_span(given: object) -> int | timedelta:
    if isinstance(given, timedelta):
        seconds = given.total_seconds()
    else:
        text = f"{given:.15g}" if isinstance(given, numbers.Real) else str(given).strip().casefold()
        if rows := re.fullmatch(r"(\d{1,9})\s*(rows?|行)?", text):
            if int(rows[1]) > _MOST_ROWS:
                raise ValueError(say("remedy.most_rows", most=_MOST_ROWS))
            return int(rows[1])
        parts = re.findall(_PART, text) if len(text) < 60 and re.fullmatch(f"(?:{_PART})+", text) else []
        if not parts or any(unit not in _SECONDS for _, unit in parts):
            raise ValueError(say("remedy.span"))
        seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if not 0 <= seconds <= _LONGEST.total_seconds():
        raise ValueError(say("remedy.span_range"))
    return timedelta(seconds=seconds)


def spell_span(span: int | timedelta) -> int | str:
    """The shortest spelling that `parse_span` reads back."""
    if isinstance(span, int):
        return span
    left, text = span.total_seconds(), ""
    for unit in ("d", "h", "min"):
        count, left = divmod(left, _SECONDS[unit])
        text += f"{count:.0f}{unit}" if count else ""
    return text + (f"{left:f}".rstrip("0").rstrip(".") + "s" if left or not text else "")


def microseconds(span: int | timedelta | None) -> int:
    """The part of a span that is time: none, if it counts rows."""
    return span // timedelta(microseconds=1) if isinstance(span, timedelta) else 0


def rows_of(span: int | timedelta | None) -> int:
    """The part of a span that counts rows: none, if it is a time."""
    return span if isinstance(span, int) else 0


def parse_duration(given: object) -> timedelta:
    span = parse_span(given)
    if isinstance(span, int):
        raise ValueError(say("remedy.duration"))
    return span


Span = Annotated[int | timedelta, PlainValidator(parse_span), PlainSerializer(spell_span)]
Duration = Annotated[timedelta, PlainValidator(parse_duration), PlainSerializer(spell_span)]
