"""What senders give the service, the same over every connection."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal
from unicodedata import normalize

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, TypeAdapter

from softassay.messages import say
from softassay.recipe.values import Moment

MOST_ROWS, MOST_READINGS, MOST_ASSAYS = 5_000, 50_000, 5_000
MOST_VALUES = 250_000
"""In the rows of one batch. All other estimates wait while it is worked through."""
YEARS = range(1971, 2200)
"""A time in 1970 is from a clock that was never set, and Windows has no local time for its first day."""
_TYPED_TIME: TypeAdapter[datetime] = TypeAdapter(Moment)
_PLAIN_TIME = TypeAdapter(datetime)


def _time_of(given: Any) -> datetime:
    """Text as it is typed, such as 2026/3/1 8:00, or seconds or milliseconds since 1970."""
    try:
        if isinstance(given, str) and not re.fullmatch(r"([0-9]{10}|[0-9]{13})(\.[0-9]+)?", given):
            moment = _TYPED_TIME.validate_python(normalize("NFKC", given[:60]))
        else:
            moment = _PLAIN_TIME.validate_python(given)
    except ValueError:
        moment = datetime.min
    if moment.year not in YEARS:
        raise ValueError(say("service.not_a_time"))
    return moment


Time = Annotated[datetime, BeforeValidator(_time_of)]
Name = Annotated[str, Field(min_length=1, max_length=300)]
Value = StrictBool | float | Annotated[str, Field(max_length=300)] | None
Quality = Literal["good", "uncertain", "bad"]


class Payload(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, use_attribute_docstrings=True)


class Row(Payload):
    """One row of a table. A value of a target is a lab result that was sampled at the row's time."""

    time: Time | None = None
    """By default, when it arrives. Without an offset it is in the site's time zone."""
    values: dict[Name, Value]
    """By tag. Null is a blank cell."""
    quality: dict[Name, Quality] = Field(default_factory=dict)


class Reading(Payload):
    """One tag's new value, which stands until its next."""

    tag: Name
    value: Value
    time: Time | None = None
    quality: Quality = "good"


class Assay(Payload):
    """A lab result. It is known by `sample` and `sampled`, or by either; sent changed, it is corrected."""

    target: Name
    """The tag of what was measured."""
    value: Value = None
    """Needed unless a known result is withdrawn or confirmed."""
    sampled: Time | None = None
    """Needed unless `sample` is already known."""
    reported: Time | None = None
    """By default, one lab delay after it was sampled."""
    sample: Name | None = None
    withdrawn: bool = False
    confirmed: bool = False
    """Use it even if it looks implausible, or was withdrawn."""
    stamped: bool = False
    """`sampled` is the time on a sheet like the one of the fit, even if that was the time of the report."""


class Batch(Payload):
    """Stored whole or not at all."""

    rows: list[Row] = Field(default_factory=list, max_length=MOST_ROWS)
    readings: list[Reading] = Field(default_factory=list, max_length=MOST_READINGS)
    assays: list[Assay] = Field(default_factory=list, max_length=MOST_ASSAYS)
