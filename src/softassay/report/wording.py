"""The words and numbers that pages and charts share."""

from typing import Any

from softassay.messages import Message, say
from softassay.messages.figures import spell_grade
from softassay.results import GradeResult

_TIME_UNITS = (("days", 86_400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


def words(key: str, **params: Any) -> str:
    return str(say(f"report.{key}", **params))


def sentence(message: Message | None) -> str:
    """A message that was written to sit inside a sentence, standing alone. A name keeps its case."""
    text = "" if message is None else str(message)
    names = (
        [value for value in message.params.values() if value and isinstance(value, str)] if message else []
    )
    return text if text.startswith(tuple(names)) else text[:1].upper() + text[1:]


def with_unit(name: str, unit: str) -> str:
    """A header such as `FeO (%)` has its unit already."""
    shown = not unit or name.rstrip(")]）】 ").endswith(unit)
    return name if shown else words("with_unit", name=name, unit=unit)


def reading(value: float) -> str:
    """A number that the user gave, shown as they wrote it and not padded as a result is."""
    return f"{value:.7g}"


def within(tolerance: float, unit: str) -> str:
    return words("within", tolerance=f"{reading(tolerance)} {unit}".rstrip())


def grade_name(grade: GradeResult, number: int) -> str:
    return grade.grades[number] if grade.category else str(spell_grade(number, grade.limited))


def time_unit(seconds: float) -> tuple[str, int]:
    """The unit for an axis that reaches this far, and its seconds."""
    return next((pair for pair in _TIME_UNITS if seconds >= 3 * pair[1]), _TIME_UNITS[-1])
