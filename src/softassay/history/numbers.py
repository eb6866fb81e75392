"""Numbers as people and locales write them: 1.248,6 and −3.5 and <0.01 and 45 %."""

import polars as pl

from softassay.history.sheet import Mark
from softassay.history.spellings import COMMA_NUMBER, DRESSED_NUMBER, POINT_NUMBER, UNIT, folded

_DIGITS = pl.col("digits")
_IS_POINT = _DIGITS.str.contains(f"^{POINT_NUMBER}$")
_IS_COMMA = _DIGITS.str.contains(f"^{COMMA_NUMBER}$")


def spelled_numbers(text: pl.Series, mark: Mark) -> pl.DataFrame:
    """The `number`, `bound` and `unit` in each cell. `mark` settles only cells that read both ways."""
    point = pl.when(_IS_POINT).then(_DIGITS.str.replace_all("[, '’]", ""))
    comma = pl.when(_IS_COMMA).then(_DIGITS.str.replace_all("[. '’]", "").str.replace(",", ".", literal=True))
    size = pl.coalesce([point, comma] if mark == "." else [comma, point]).cast(pl.Float64, strict=False)
    signs = pl.col("sign").fill_null("") + pl.col("close").fill_null("")
    number = pl.when(signs.is_in(["", "+"])).then(size).when(signs.is_in(["-", "−", "–", "()"])).then(-size)
    return _parts(text).select(number.alias("number"), "bound", "unit")


def mark_votes(text: pl.Series) -> tuple[int, int]:
    """How many cells can be read only with a decimal point, and how many only with a decimal comma."""
    votes = _parts(text).select(point=(_IS_POINT & ~_IS_COMMA).sum(), comma=(_IS_COMMA & ~_IS_POINT).sum())
    return votes.row(0)


def evident_mark(text: pl.Series) -> Mark | None:
    """The decimal mark, if some cells show it and next to none contradict them."""
    points, commas = mark_votes(text)
    return "." if points > 20 * commas else "," if commas > 20 * points else None


def doubtful(text: pl.Series) -> pl.Series:
    """Which cells, like 1,234, are a thousand times larger with one decimal mark than with the other."""
    return (
        _parts(text).select(_IS_POINT & _IS_COMMA & _DIGITS.str.contains("[.,]")).to_series().fill_null(False)
    )


def _parts(text: pl.Series) -> pl.DataFrame:
    parts = folded(text).str.extract_groups(DRESSED_NUMBER).struct.unnest()
    unit = pl.col("unit").str.strip_chars()
    return parts.with_columns(unit, pl.when(unit.is_null() | unit.str.contains(f"^{UNIT}$")).then(_DIGITS))
