"""Where the data is, and the options that settle doubts about reading it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from softassay.recipe.values import ShiftStart


class Settings(BaseModel):
    """The base of every part of a recipe: immutable, and a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, defer_build=True)


class ReadOptions(Settings):
    time: str | None = None
    """The column of times. By default it is found; "none" keeps the rows in file order."""
    sheet: str | None = None
    encoding: str | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None
    timezone: str | None = None
    """The zone of times that have no offset, such as Europe/Berlin. They are then turned into UTC."""
    shifts: dict[str, ShiftStart] = {}
    """When each shift starts, for a table whose rows have a date and the name of a shift."""
    missing: tuple[str, ...] = ()
    """Cell values that mean "no value", such as -9999."""
    good_quality: tuple[str, ...] = ()
    """Quality codes of usable values. By default only codes with one meaning everywhere are understood."""
    text_columns: tuple[str, ...] = ()
    """Columns to read as categories even if they look like numbers. Names not in the table are ignored."""
