"""What advice is asked for. Flags, Python keywords and HTTP bodies all fill this one object."""

import math
import re
from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import BeforeValidator, Field, model_validator

from softassay.errors import InputError
from softassay.recipe.recipe import validated
from softassay.recipe.sources import Settings
from softassay.recipe.spans import Span

MOST_MOVES = 24
_LARGEST = 1e15
_EXTREMES = {"max": "max", "maximum": "max", "最大": "max", "min": "min", "minimum": "min", "最小": "min"}


def typed_number(given: Any) -> Any:
    """Full-width digits and a decimal comma are understood. 1,650 could be either number, and is not."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return None
    text = normalize("NFKC", str(given)).replace("−", "-").replace("。", ".").strip()
    if not re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        text = text.replace(",", ".")
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not abs(number) < _LARGEST:
        raise InputError("advice.not_a_number", value=str(given)[:80])
    return number


def _parts(given: Any) -> list[Any]:
    if isinstance(given, str):
        return re.split("[:~]", normalize("NFKC", given))
    if isinstance(given, list | tuple):
        return [None if part in (math.inf, -math.inf) else part for part in given]
    return [given]


def _move_from(given: Any) -> Any:
    if isinstance(given, Mapping | Move):
        return given
    parts = _parts(given)
    if parts in ([None], [""]):
        return {}
    if len(parts) not in (2, 3):
        raise InputError("advice.bad_move", value=str(given)[:80])
    return dict(zip(("low", "high", "step"), parts, strict=False))


def _aim_from(given: Any) -> Any:
    if isinstance(given, Mapping | Aim):
        return given
    parts = _parts(given)
    if len(parts) == 1 and (extreme := _EXTREMES.get(str(parts[0]).strip().casefold())):
        return {"seek": extreme}
    if len(parts) not in (1, 2) or not (isinstance(given, Real) or re.search(r"\d", str(given))):
        raise InputError("advice.bad_aim", value=str(given)[:80])
    return {"low": parts[0], "high": parts[-1]}


Number = Annotated[float | None, BeforeValidator(typed_number)]


class _Range(Settings):
    low: Number = None
    high: Number = None

    @property
    def ends(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.ends[0] > self.ends[1]:
            raise InputError("advice.backward_range", low=f"{self.low:g}", high=f"{self.high:g}")
        return self


class Move(_Range):
    """How one input may be set. An end that is left out is that of the training data."""

    step: Number = None
    """A new setting is `low`, or else 0, plus a whole number of these."""

    @model_validator(mode="after")
    def _steps_forward(self) -> Self:
        if self.step is not None and self.step <= 0:
            raise InputError("advice.bad_step", step=f"{self.step:g}")
        return self


class Aim(_Range):
    """A range, perhaps open at one end; a value, as a range with equal ends; or an extreme to `seek`."""

    seek: Literal["max", "min"] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.seek is None) == (self.low is None and self.high is None):
            raise InputError("advice.bad_aim", value=str(self.model_dump(exclude_none=True)))
        return self

    def __str__(self) -> str:
        ends = ("" if end is None else f"{end:.15g}" for end in dict.fromkeys((self.low, self.high)))
        return self.seek or ":".join(ends)


GivenMove = Annotated[
    Move, BeforeValidator(_move_from, json_schema_input_type=Move | str | list[float | None])
]
GivenAim = Annotated[
    Aim, BeforeValidator(_aim_from, json_schema_input_type=Aim | float | str | list[float | None])
]


class Request(Settings):
    move: Annotated[dict[str, GivenMove], Field(max_length=MOST_MOVES)] = Field(default_factory=dict)
    """By input: "LOW:HIGH" or "LOW:HIGH:STEP", such a list, or a `Move`."""
    aim: dict[str, GivenAim] = Field(default_factory=dict)
    """By target: a number, "LOW:HIGH" or such a list, "max", "min", or an `Aim`."""
    cost: dict[str, Number] = Field(default_factory=dict)
    """The price of one unit of an input. With any, the cheapest settings win over the smallest move."""
    horizon: Span | None = None
    """When the aim is to be met: a time or a number of rows. By default, once the move has acted."""

    @classmethod
    def checked(cls, **given: Any) -> Self:
        """A fault is an `InputError`."""
        return validated(cls, {key: part for key, part in given.items() if part is not None}, "advise")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.move:
            raise InputError("advice.no_move")
        if not self.aim:
            raise InputError("advice.no_aim")
        return self
