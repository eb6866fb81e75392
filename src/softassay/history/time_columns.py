"""Finding the columns that hold times, and which of them says when a row was measured."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from softassay.errors import InputError, unknown_column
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
from softassay.history.names import find, loosely, names_a
from softassay.history.sheet import Column, Sheet
from softassay.history.spellings import CLOCK, fold, kind_of
from softassay.messages import say
from softassay.recipe.sources import ReadOptions


@dataclass(frozen=True)
class TimeColumn:
    place: int
    """Its index among the sheet's columns."""
    moments: Moments
    clock_place: int | None = None
    """The column that gave the time of day, if another did."""

    @property
    def places(self) -> set[int]:
        return {self.place} if self.clock_place is None else {self.place, self.clock_place}

    @property
    def dates_only(self) -> bool:
        return not self.moments.is_utc.any() and bool((self.moments.micros % DAY == 0).all())


@dataclass(frozen=True)
class FoundTimes:
    columns: list[TimeColumn]
    main: TimeColumn | None
    date_order: DateOrder | None


def find_times(sheet: Sheet, options: ReadOptions) -> FoundTimes:
    names = sheet.names()
    unwanted = options.time is not None and options.time.lower() == "none"
    stated = None if options.time is None or unwanted else find(options.time, names)
    if options.time is not None and not unwanted and stated is None:
        # The first column is called "time" in what softassay shows, if it had no name.
        if options.time != "time" or all(column.name for column in sheet.columns):
            raise unknown_column(options.time, names, sheet.source)
    as_text = {loosely(name) for name in options.text_columns}
    found: dict[int, Moments] = {}
    texts: dict[int, DateText] = {}
    clocks: dict[int, pl.Series] = {}
    for i, column in enumerate(sheet.columns):
        if loosely(names[i]) in as_text and i != stated:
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
    try:
        order = _date_order(sheet, texts, options)
    except InputError:
        if not unwanted:
            raise
        order, texts = None, {}
    found |= {i: text.moments(order or "day-first") for i, text in texts.items()}
    columns = [
        TimeColumn(i, found[i])
        for i in sorted(found)
        if 2 * found[i].micros.count() >= sheet.columns[i].count() > 0
    ]
    columns = _with_clocks(sheet, columns, clocks)
    if unwanted:
        return FoundTimes(columns, None, order)
    return FoundTimes(columns, _main(sheet, columns, stated), order)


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
    clocks = sum(
        bool(re.match(CLOCK, cell)) or cell.startswith(("1899-12-3", "1900-01-01", "1904-01-01"))
        for cell in times
    )
    return "clock" if 2 * clocks > len(times) else "date"


def _numbers(column: Column) -> pl.Series:
    if column.values.dtype == pl.Float64 and not len(column.words):
        return column.values
    return column.text().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)


def _date_order(sheet: Sheet, texts: dict[int, DateText], options: ReadOptions) -> DateOrder | None:
    """One order for the whole table: a 13 anywhere settles it."""
    undecided = [text.open_dates.with_columns(place=i) for i, text in texts.items() if text.open_dates.height]
    if not undecided:
        return None
    dates = pl.concat(undecided)
    day, month, year = dates["day-first"], dates["month-first"], dates["year-first"]

    def fault(code: str, among: pl.Series, **params: str) -> InputError:
        example = dates.filter(among).row(0, named=True)
        column = sheet.columns[example["place"]]
        return sheet.fault(code, column, int((column.text() == example["text"]).arg_true()[0]), **params)

    only_day, only_month = day.is_not_null() & month.is_null(), month.is_not_null() & day.is_null()
    if options.date_order:
        contrary = only_month if options.date_order == "day-first" else only_day
        if 50 * contrary.sum() > len(dates):
            raise fault("reading.contrary_date", contrary, order=options.date_order)
        return options.date_order
    # 26/03/07 is a date in either order, but only in one do neighbouring rows lie days and not years apart.
    if year.count() >= max(day.count(), month.count(), 1):
        spans = [
            int(np.ptp(days.drop_nulls().to_numpy()))
            for days in (year, day, month)
            if days.count() == year.count()
        ]
        chinese = any(re.search("[一-鿿]", sheet.columns[i].name) for i in texts)
        if len(spans) == 1 or spans[0] * 40 < min(spans[1:]) or (chinese and spans[0] <= min(spans[1:])):
            return "year-first"
    for_day, for_month = int(only_day.sum()), int(only_month.sum())
    if for_day or for_month:
        # A rare slip of the pen costs its own row; more than that is two conventions in one file.
        if 50 * min(for_day, for_month) > max(for_day, for_month):
            raise fault("reading.mixed_dates", only_day if for_day < for_month else only_month)
        return "day-first" if for_day > for_month else "month-first"
    if dates["dotted"].all():
        return "day-first"  # Nobody writes month.day.year.
    if (day != month).any():
        raise fault("reading.ambiguous_date", (day != month).fill_null(False))
    return None


def _with_clocks(sheet: Sheet, columns: list[TimeColumn], clocks: dict[int, pl.Series]) -> list[TimeColumn]:
    """Join each column of dates with the nearest column of times of day."""
    dates = [column for column in columns if column.dates_only]
    for i in {column.place + step for column in dates for step in (-1, 1)} - {c.place for c in columns}:
        if 0 <= i < len(sheet.columns) and i not in clocks:
            if (clock := _numeric_clock(sheet.columns[i])) is not None:
                clocks[i] = clock
    result = []
    for column in columns:
        if clocks and any(column is date for date in dates):
            nearest = min(clocks, key=lambda i: (abs(i - column.place), i < column.place))
            name = sheet.columns[nearest].name
            if abs(nearest - column.place) == 1 or not name or names_a(name, "time", "clock"):
                column = _joined(sheet, column, nearest, clocks.pop(nearest))
        result.append(column)
    return result


def _numeric_clock(column: Column) -> pl.Series | None:
    """Hours, or fractions of a day, under a name that says so."""
    if column.unit or not column.count() or not names_a(column.name, "clock", "stamp"):
        return None
    numbers = _numbers(column)
    if numbers.count() < column.count() or not numbers.is_between(0, 24).all():
        return None
    if (numbers == numbers.round()).all():
        return numbers.cast(pl.Int64) * HOUR
    return from_days(numbers) if (numbers <= 1).all() else None


def _joined(sheet: Sheet, dates: TimeColumn, clock_place: int, clock: pl.Series) -> TimeColumn:
    written = sheet.columns[dates.place].filled()
    day = _filled_down(dates.moments.micros, written)
    if not written.all():
        # Under a date that is written once, 22:00 followed by 02:00 has crossed midnight.
        steps = pl.DataFrame({"group": written.cumsum(), "clock": clock})
        step = pl.col("clock").forward_fill().diff().over("group")
        if steps.select((step > 0).sum() > (step < 0).sum()).item():
            crossed = steps.select((step < -DAY // 3).fill_null(False).cum_sum().over("group")).to_series()
            day = day + crossed.cast(pl.Int64) * DAY
    return TimeColumn(dates.place, Moments.of(day + clock, False), clock_place)


def _filled_down(days: pl.Series, written: np.ndarray) -> pl.Series:
    """Blank cells take the date above them, but an unreadable date is not passed over."""
    return days.gather(np.maximum.accumulate(np.where(written, np.arange(len(days)), 0)))


def _main(sheet: Sheet, columns: list[TimeColumn], stated: int | None) -> TimeColumn | None:
    rows = len(sheet.lines)
    if stated is not None:
        chosen = next((column for column in columns if stated in column.places), None)
        if chosen is None:
            cells = sheet.columns[stated]
            raise sheet.fault("reading.not_times", cells, int(cells.filled().argmax()))
    else:

        def merit(column: TimeColumn) -> tuple[float, ...]:
            name, micros = sheet.columns[column.place].name, column.moments.micros
            return (
                2 * micros.count() >= rows,
                micros.min() != micros.max(),
                not names_a(name, "reported"),
                names_a(name, "sampled"),
                not column.dates_only,
                round(micros.count() / rows, 1),
                -micros.cast(pl.Float64).sum() / max(micros.count(), 1),
            )

        # A few dates at the side of a table, such as those of repairs, are not its times.
        eligible = [
            column
            for column in columns
            if 2 * column.moments.micros.count() >= rows
            or (
                column.moments.micros.count()
                and (column.place == 0 or names_a(sheet.columns[column.place].name, "stamp"))
            )
        ]
        if not eligible:
            for cells in sheet.columns:
                if names_a(cells.name, "stamp") and cells.count():
                    sheet.notes.append(
                        say(
                            "reading.times_not_understood",
                            column=cells.name,
                            value=cells.text().drop_nulls()[0],
                        )
                    )
            return None
        chosen = eligible[0] if len(eligible) == 1 else max(eligible, key=merit)
    written = sheet.columns[chosen.place].filled()
    if (
        chosen.clock_place is None
        and chosen.dates_only
        and len(columns) == 1
        and 3 * (~written).sum() >= rows > 3
    ):
        sheet.notes.append(say("reading.dates_filled_down", count=int((~written).sum())))
        return replace(chosen, moments=Moments.of(_filled_down(chosen.moments.micros, written), False))
    return chosen
