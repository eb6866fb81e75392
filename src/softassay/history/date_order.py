"""Whether 04/03/2026 is in March or in April."""

import re

import numpy as np
import polars as pl

from softassay.errors import InputError
from softassay.history.dates import DateOrder, DateText
from softassay.history.sheet import Sheet


def date_order(sheet: Sheet, texts: dict[int, DateText], stated: DateOrder | None) -> DateOrder | None:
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
    if stated:
        contrary = only_month if stated == "day-first" else only_day
        if 50 * contrary.sum() > len(dates):
            raise fault("reading.contrary_date", contrary, order=stated)
        return stated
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
