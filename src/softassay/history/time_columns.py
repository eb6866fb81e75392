"""Finding the columns that hold times, and which of them says when a row was measured."""

import re
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
import polars as pl

from softassay.arrays import Flags
from softassay.errors import InputError, unknown_column
from softassay.history.date_order import date_order
from softassay.history.dates import (
    DAY,
    HOUR,
    DateOrder,
    DateText,
    Moments,
    from_days,
    iso_moments,
    numeric_moments,
    times_of_day,
)
from softassay.history.matching import find_name, folded
from softassay.history.names import Role, names_a, stem, words
from softassay.history.sheet import Column, Sheet
from softassay.history.spellings import CLOCK, PERIOD, fold, kind_of
from softassay.messages import say
from softassay.recipe.sources import ReadOptions

_BARE_TIME = f"{CLOCK}|{PERIOD}|1899-12-3|1900-01-01|1904-01-01"


@dataclass(frozen=True)
class TimeColumn:
    place: int
    """Its index among the sheet's columns."""
    moments: Moments
    parts: tuple[int, ...] = ()
    """Other columns that gave a part of the time, such as the time of day."""

    @property
    def places(self) -> set[int]:
        return {self.place, *self.parts}

    @property
    def dates_only(self) -> bool:
        return not self.moments.is_utc.any() and bool((self.moments.micros % DAY == 0).all())


@dataclass(frozen=True)
class FoundTimes:
    columns: list[TimeColumn]
    main: TimeColumn | None
    date_order: DateOrder | None


def find_times(sheet: Sheet, options: ReadOptions) -> FoundTimes:
    unwanted = (options.time or "").lower() == "none"
    stated = None if unwanted else _stated(sheet, options.time)
    found, texts, clocks = _candidates(sheet, stated, options)
    try:
        order = date_order(sheet, texts, options.date_order)
    except InputError:
        if not unwanted:
            raise
        order, texts = None, {}
    found |= {i: text.moments(order or "day-first") for i, text in texts.items()}
    columns = []
    for i, moments in sorted(found.items()):
        if 2 * moments.micros.count() >= sheet.columns[i].count() > 0:
            in_utc = options.timezone is not None and "utc" in words(sheet.columns[i].name.replace("(", " "))
            columns.append(TimeColumn(i, Moments.of(moments.micros, True) if in_utc else moments))
    columns = _with_clocks(sheet, columns, clocks)
    if unwanted:
        return FoundTimes(columns, None, order)
    columns = columns or _from_calendar_columns(sheet)
    if not columns and clocks and sheet.day is not None:
        columns = [_on_title_day(sheet, sheet.day, min(clocks), clocks[min(clocks)])]
    return FoundTimes(columns, _main(sheet, columns, stated), order)


def _stated(sheet: Sheet, name: str | None) -> int | None:
    if name is None:
        return None
    spelt = find_name(name, sheet.names())
    # A time column without a header is shown as "time", and so may be asked for by that name.
    if spelt is None and (name != "time" or all(column.name for column in sheet.columns)):
        raise unknown_column(name, sheet.names(), sheet.source)
    return None if spelt is None else sheet.names().index(spelt)


def _candidates(
    sheet: Sheet, stated: int | None, options: ReadOptions
) -> tuple[dict[int, Moments], dict[int, DateText], dict[int, pl.Series]]:
    """By their places: columns of times, of dates that may need their order settled, and of times of day."""
    as_text = {folded(name) for name in options.text_columns}
    found, texts, clocks = {}, {}, {}
    for i, column in enumerate(sheet.columns):
        if folded(column.name) in as_text and i != stated:
            continue
        if isinstance(column.values.dtype, pl.Datetime):
            found[i] = Moments.of(column.values.to_physical(), column.values.dtype.time_zone is not None)
        elif shape := _shape(column):
            if shape == "clock":
                clocks[i] = times_of_day(column.text())
            elif iso := iso_moments(column.text()):
                found[i] = iso
            else:
                texts[i] = DateText(column.text())
        elif (i == stated or names_a(column.name, "time", "stamp")) and column.count():
            day_numbers = i == stated or (names_a(column.name, "stamp") and not column.unit)
            if moments := numeric_moments(_numbers(column), day_numbers):
                found[i] = moments
    return found, texts, clocks


def _shape(column: Column) -> str | None:
    """Whether cells from all over the column look like dates, like times of day, or like neither."""
    written = column.written()
    if not len(written) or 2 * len(written) < column.count():
        return None
    sample = [fold(cell) for cell in written.gather_every(max(1, len(written) // 20))]
    times = [cell for cell in sample if kind_of(cell) == "time"]
    if 2 * len(times) < len(sample):
        return None
    # 1-2-3 and 10.20.30 are more often codes than dates.
    if all(re.fullmatch(r"\d{1,2}[-.]\d{1,2}[-.]\d{1,3}", cell) for cell in times):
        return "date" if not column.name or names_a(column.name, "time", "stamp") else None
    clocks = sum(re.match(_BARE_TIME, cell) is not None for cell in times)
    return "clock" if 2 * clocks > len(times) else "date"


def _numbers(column: Column) -> pl.Series:
    if column.values.dtype == pl.Float64 and not len(column.words):
        return column.values
    return column.text().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _with_clocks(sheet: Sheet, columns: list[TimeColumn], clocks: dict[int, pl.Series]) -> list[TimeColumn]:
    """Join each column of dates with the nearest column of times of day."""
    dates = [column for column in columns if column.dates_only]
    beside = {column.place + step for column in dates for step in (-1, 1)} & set(range(len(sheet.columns)))
    for i in beside - {column.place for column in columns} - set(clocks):
        if (clock := _numeric_clock(sheet.columns[i])) is not None:
            clocks[i] = clock
    result = []
    for column in columns:
        if clocks and any(column is other for other in dates):
            nearest = min(clocks, key=lambda i: (abs(i - column.place), i < column.place))
            cells = sheet.columns[nearest]
            # Under another name it may be a duration, which 42:10 gives away.
            fits = clocks[nearest].count() == cells.count()
            is_near = abs(nearest - column.place) == 1 or names_a(cells.name, "time")
            if not cells.name or names_a(cells.name, "stamp", "clock") or (fits and is_near):
                column = _joined(sheet, column, nearest, clocks.pop(nearest))
        result.append(column)
    return result


def _numeric_clock(column: Column) -> pl.Series | None:
    """Hours, 1630 for 16:30, or fractions of a day, under a name that says so."""
    if column.unit or not column.count() or not names_a(column.name, "clock", "stamp"):
        return None
    numbers = _numbers(column)
    if numbers.count() < column.count() or not numbers.is_between(0, 2400).all():
        return None
    if (numbers != numbers.round()).any():
        return from_days(numbers) if (numbers <= 1).all() else None
    whole = numbers.cast(pl.Int64)
    if (whole <= 24).all():
        return whole * HOUR
    if (whole % 100 >= 60).any() or (whole < 100).all():
        return None
    return whole // 100 * HOUR + whole % 100 * (HOUR // 60)


def _from_calendar_columns(sheet: Sheet) -> list[TimeColumn]:
    """Columns named year, month and day, and perhaps hour and minute."""
    roles: tuple[Role, ...] = ("year", "month", "day", "clock", "minute")
    places: list[int] = []
    for role in roles:
        place = next((i for i, column in enumerate(sheet.columns) if names_a(column.name, role)), None)
        if place is None:
            break
        places.append(place)
    if len(places) < 3:
        return []
    parts = [_numbers(sheet.columns[i]).cast(pl.Int64, strict=False) for i in places]
    dates = pl.select(
        pl.format("{}-{}-{}", *parts[:3]).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    )
    micros = dates.to_series().to_physical()
    for part, unit in zip(parts[3:], (HOUR, HOUR // 60), strict=False):
        micros = micros + part * unit
    if not (parts[0] > 1900).all():
        return []
    return [TimeColumn(places[0], Moments.of(micros, False), tuple(places[1:]))]


def _joined(sheet: Sheet, dates: TimeColumn, clock_place: int, clock: pl.Series) -> TimeColumn:
    written = sheet.columns[dates.place].filled()
    day = _filled_down(dates.moments.micros, written)
    if not written.all() and not (day.diff() < 0).any():
        clock = _past_midnight(clock, written)
    return TimeColumn(dates.place, Moments.of(day + clock, False), (*dates.parts, clock_place))


def _on_title_day(sheet: Sheet, day: date, place: int, clock: pl.Series) -> TimeColumn:
    sheet.notes.append(say("reading.date_from_title", day=day.isoformat()))
    midnight = (day - date(1970, 1, 1)).days * DAY
    return TimeColumn(place, Moments.of(midnight + _past_midnight(clock, np.zeros(len(clock), bool)), False))


def _past_midnight(clock: pl.Series, dated: Flags) -> pl.Series:
    """Under a date that is written once, 22:00 followed by 02:00 has crossed into the next day."""
    steps = pl.DataFrame({"day": dated.cumsum(), "clock": clock})
    step = pl.col("clock").forward_fill().diff().over("day")
    steps = steps.with_columns(step=step, crossed=(step <= -DAY // 2).fill_null(False))
    if steps.select((pl.col("step") > 0).sum() < ((pl.col("step") < 0) & ~pl.col("crossed")).sum()).item():
        return clock  # The newest row comes first.
    return clock + steps.select(pl.col("crossed").cum_sum().over("day")).to_series().cast(pl.Int64) * DAY


def _filled_down(days: pl.Series, written: Flags) -> pl.Series:
    """Blank cells take the date above them, but an unreadable date is not passed over."""
    return days.gather(np.maximum.accumulate(np.where(written, np.arange(len(days)), 0)))


def _main(sheet: Sheet, columns: list[TimeColumn], stated: int | None) -> TimeColumn | None:
    if stated is None:
        chosen = _likeliest(sheet, columns)
    elif (chosen := next((column for column in columns if stated in column.places), None)) is None:
        cells = sheet.columns[stated]
        raise sheet.fault("reading.not_times", cells, int(cells.filled().argmax()))
    if chosen is None:
        for cells in sheet.columns:
            if names_a(cells.name, "stamp") and cells.count():
                example = cells.text().drop_nulls()[0]
                sheet.notes.append(say("reading.times_not_understood", column=cells.name, value=example))
        return None
    written = sheet.columns[chosen.place].filled()
    blanks = int((~written).sum())
    # So many blanks are not slips: the date is written once for each day's rows.
    if not chosen.parts and chosen.dates_only and 3 * blanks >= len(written) > 3:
        sheet.notes.append(say("reading.dates_filled_down", count=blanks))
        return replace(chosen, moments=Moments.of(_filled_down(chosen.moments.micros, written), False))
    return chosen


def _likeliest(sheet: Sheet, columns: list[TimeColumn]) -> TimeColumn | None:
    """The choice does not depend on the order of the columns: other things equal, the earliest wins."""

    def share(column: TimeColumn) -> float:
        return column.moments.micros.count() / len(sheet.lines)

    def merit(column: TimeColumn) -> tuple[float, ...]:
        name, micros = sheet.columns[column.place].name, column.moments.micros.drop_nulls().to_numpy()
        return (
            not names_a(name, "reported"),
            names_a(name, "sampled"),
            share(column) >= 0.5,
            bool(micros.min() != micros.max()),
            not column.dates_only,
            round(share(column), 1),
            -float(micros.mean()),
        )

    # A few dates at the side of a table, such as those of repairs, are not its times.
    eligible = [
        column
        for column in columns
        if share(column) >= 0.5
        or (share(column) > 0 and (column.place == 0 or not stem(sheet.columns[column.place].name)))
    ]
    return max(eligible, key=merit, default=None)
