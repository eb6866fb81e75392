"""Dates and times of day, from text and from numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from softassay.history.spellings import CLOCK, COMPACT_DATE_TIME, DATE_TIME, MONTHS, PERIOD, folded

DateOrder = Literal["day-first", "month-first", "year-first"]

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR

_ISO_FORMATS = ("%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M", "%Y-%m-%d")
_SPREADSHEET_DAYS_TO_1970 = 25_569


@dataclass(frozen=True)
class Moments:
    micros: pl.Series
    """Microseconds since 1970: in UTC where `is_utc`, else on the local clock."""
    is_utc: pl.Series

    @classmethod
    def of(cls, micros: pl.Series, utc: bool) -> "Moments":
        return cls(micros, pl.repeat(utc, len(micros), eager=True))


def iso_moments(text: pl.Series) -> Moments | None:
    """The usual case, at a tenth of the cost of the general one."""
    written = text.drop_nulls()
    if not len(written) or not written.str.contains("^[12][0-9]{3}-").all():
        return None
    for pattern in _ISO_FORMATS:
        if written.head(5).str.to_datetime(pattern, strict=False).null_count() == 0:
            stamps = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False)
            return Moments.of(stamps.to_physical(), False) if stamps.count() == len(written) else None
    return None


class DateText:
    """A column of dates taken apart, so that it can be tried in each order of day and month."""

    def __init__(self, text: pl.Series) -> None:
        self._text = text.alias("text")
        different = self._text.drop_nulls().unique(maintain_order=True)
        plain = folded(different).str.replace(COMPACT_DATE_TIME, "${1}-${2}-${3} ${4}:${5}${6}${7}")
        plain = plain.str.replace("^00[0-9]{2}.*", "")  # The year 1 is a database's way to say "never".
        parts = plain.str.extract_groups(DATE_TIME).struct.unnest()
        a, b, c = pl.col("a"), pl.col("b"), pl.col("c")
        self._parts = parts.select(
            different,
            a=_number_or_month(a, parts["a"]),
            b=_number_or_month(b, parts["b"]),
            c=c.cast(pl.Int32),
            order=pl.when((a.str.len_chars() == 4) & a.str.contains("^[0-9]") | (pl.col("mark") == "年"))
            .then(pl.lit("year-first"))
            .when(a.str.contains("^[^0-9]"))
            .then(pl.lit("month-first"))
            .when(b.str.contains("^[^0-9]"))
            .then(pl.lit("day-first")),
            dotted=pl.col("mark") == ".",
            clock=pl.when(pl.col("hour").is_null()).then(0).otherwise(_since_midnight()) - _offset(),
            is_utc=pl.col("utc").is_not_null() | pl.col("offset").is_not_null(),
        )

    @cached_property
    def open_dates(self) -> pl.DataFrame:
        """The dates whose spelling does not fix their order: the `text`, and its day in each order."""
        orders: tuple[DateOrder, ...] = ("day-first", "month-first", "year-first")
        undecided = self._parts.filter(pl.col("order").is_null() & pl.col("a").is_not_null())
        return undecided.select("text", "dotted", *(_day(order).alias(order) for order in orders))

    def moments(self, order: DateOrder) -> Moments:
        days = [
            pl.when(pl.col("order").fill_null(order) == each).then(_day(each))
            for each in ("year-first", "day-first", "month-first")
        ]
        found = self._parts.select(
            "text", "is_utc", micros=pl.coalesce(days).cast(pl.Int64) * DAY + pl.col("clock")
        )
        found = self._text.to_frame().join(found, on="text", how="left", maintain_order="left")
        return Moments(found["micros"], found["is_utc"].fill_null(False))


def times_of_day(text: pl.Series) -> pl.Series:
    """Microseconds since midnight. A period such as 8:00-10:00 stands at its end, when its value is known."""

    def micros(clocks: pl.Series) -> pl.Series:
        return clocks.str.extract_groups(CLOCK).struct.unnest().select(_since_midnight()).to_series()

    # A workbook stores a bare time on the day before its first one.
    plain = (
        folded(text).str.replace(r"^(?:1899-12-3[01]|1904-01-01) ", "").str.replace("^1900-01-01 00", "24")
    )
    ends, starts = micros(plain.str.replace(PERIOD, "${2}")), micros(plain.str.extract(PERIOD))
    return ends + (ends <= starts).fill_null(False).cast(pl.Int64) * DAY


def numeric_moments(numbers: pl.Series, day_numbers: bool) -> Moments | None:
    """Read epochs and digits such as 20260301, and spreadsheet days if allowed, when nearly all fit."""

    def within(low: float, high: float) -> pl.Series | None:
        inside = numbers.is_between(low, high).fill_null(False)
        return numbers.set(~inside, None) if inside.sum() > 0.95 * numbers.count() else None

    for digits, pattern in ((8, "000000"), (10, "0000"), (12, "00"), (14, "")):
        if (found := within(1990 * 10 ** (digits - 4), 2100 * 10 ** (digits - 4))) is not None:
            text = found.cast(pl.Int64).cast(pl.String) + pattern
            stamps = text.str.to_datetime("%Y%m%d%H%M%S", time_unit="us", strict=False)
            if stamps.count() == found.count() and (found == found.round()).all():
                return Moments.of(stamps.to_physical(), False)
    for per_second in (1, 1e3, 1e6, 1e9):
        if (found := within(9e8 * per_second, 4e9 * per_second)) is not None:
            return Moments.of((found * (SECOND / per_second)).round().cast(pl.Int64), True)
    if day_numbers and (found := within(32_874, 73_050)) is not None:  # The years 1990 to 2099.
        return Moments.of(from_days(found) - _SPREADSHEET_DAYS_TO_1970 * DAY, False)
    return None


def from_days(days: pl.Series) -> pl.Series:
    """Microseconds, without the noise of a fraction of a day that was rounded when it was written."""
    decimals = next((n for n in range(4, 11) if ((days - days.round(n)).abs() < 2e-11).all()), 11)
    noise = max(DAY * 10.0**-decimals, 500)
    micros = days * DAY
    for step in (60 * SECOND, SECOND, 1000):
        rounded = (micros / step).round().cast(pl.Int64) * step
        if ((rounded - micros).abs() <= noise).all():
            break
    return rounded


def _number_or_month(part: pl.Expr, cells: pl.Series) -> pl.Expr:
    number = part.cast(pl.Int32, strict=False)
    if not cells.str.contains("^[^0-9]").any():
        return number
    months = [pl.when(part.str.contains(f"^(?:{names})")).then(i + 1) for i, names in enumerate(MONTHS)]
    return pl.coalesce(number, *months)


def _day(order: str) -> pl.Expr:
    """Days since 1970, or null if there is no such date."""
    year, month, day = map(pl.col, {"year-first": "abc", "day-first": "cba", "month-first": "cab"}[order])
    year = pl.when(year < 70).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    text = pl.when(year.is_between(1905, 2199)).then(pl.format("{}-{}-{}", year, month, day))
    return text.str.to_date("%Y-%m-%d", strict=False).to_physical()


def _since_midnight() -> pl.Expr:
    hour, minute, second = (pl.col(name).cast(pl.Int64) for name in ("hour", "minute", "second"))
    minute, second = minute.fill_null(0), second.fill_null(0)
    half = pl.coalesce("before", "after")
    hour = (
        pl.when(half.str.contains("^(?:p|下午|晚上)") & (hour < 12) | (half == "中午") & (hour < 3))
        .then(hour + 12)
        .when(half.str.contains("^(?:a|上午|凌晨)") & (hour == 12))
        .then(0)
        .when((half == "晚上") & (hour == 12))
        .then(24)
        .otherwise(hour)
    )
    fraction = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    micros = ((hour * 60 + minute) * 60 + second) * SECOND + fraction
    return pl.when((minute < 60) & (second <= 60) & (micros < DAY + HOUR)).then(micros)


def _offset() -> pl.Expr:
    parts = pl.col("offset").str.extract_groups(r"^([+-])([0-9]{1,2}?):?([0-9]{2})?$").struct
    minutes = parts.field("2").cast(pl.Int64) * 60 + parts.field("3").cast(pl.Int64).fill_null(0)
    return (pl.when(parts.field("1") == "-").then(-minutes).otherwise(minutes) * 60 * SECOND).fill_null(0)
