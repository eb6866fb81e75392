"""Rows that give a date and the name of a shift in place of a time."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from softassay.history.dates import DAY, Moments
from softassay.history.matching import folded
from softassay.history.names import names_a
from softassay.history.sheet import Column, Sheet
from softassay.history.table import Shifts
from softassay.history.time_columns import FoundTimes
from softassay.recipe.spans import microseconds
from softassay.recipe.values import shift_start

_MOST_SHIFTS = 8
_SHIFT_WORDS = (
    r"(?i)^(?:[大小前后]?[夜白中早晚日甲乙丙丁]班?|(?:night|day|morning|afternoon|evening)(?: shift)?)$"
)


def with_shifts(
    sheet: Sheet, found: FoundTimes, starts: Mapping[str, str]
) -> tuple[FoundTimes, Shifts | None]:
    """Move each date on to the start of its row's shift or, without `starts`, tell that there are shifts."""
    main = found.main
    if main is None or not main.dates_only:
        return found, None
    days, offsets = (
        main.moments.micros,
        {folded(name): microseconds(shift_start(text)) for name, text in starts.items()},
    )
    labels = {
        i: _labels(column, days, offsets) for i, column in enumerate(sheet.columns) if i not in main.places
    }

    def stated(place: int) -> int:
        return len({*map(folded, labels[place])} & offsets.keys())

    if not any(labels.values()):
        return found, None
    place = max(labels, key=lambda i: (bool(labels[i]), stated(i), names_a(sheet.columns[i].name, "shift")))
    column = sheet.columns[place]
    if not stated(place):
        rows = pl.DataFrame({"day": days, "shift": column.text()}).drop_nulls()
        several_a_day = rows.n_unique() > rows["day"].n_unique()
        return found, Shifts(sheet.names()[place], tuple(labels[place])) if several_a_day else None
    by_label = {label: offsets.get(folded(label)) for label in labels[place]}
    offset = column.text().replace_strict(by_label, default=None, return_dtype=pl.Int64)
    if (unknown := (offset.is_null() & days.is_not_null()).to_numpy() & column.filled()).any():
        raise sheet.fault("reading.unknown_shift", column, int(unknown.argmax()))
    timed = replace(main, moments=Moments.of(days + offset, False))
    edges = np.unique(np.array([*offsets.values()]) % DAY)
    longest = int(np.diff(edges, append=edges[0] + DAY).max())
    columns = [timed if each.place == main.place else each for each in found.columns]
    return replace(found, columns=columns, main=timed), Shifts(
        sheet.names()[place], tuple(labels[place]), longest
    )


def _labels(column: Column, days: pl.Series, stated: Mapping[str, int]) -> list[str]:
    """The names of the shifts, if a column holds such."""
    named = names_a(column.name, "shift")
    if not named and column.values.dtype != pl.String:
        return []
    labels = column.text().filter(days.is_not_null()).drop_nulls().unique(maintain_order=True)
    if not 0 < len(labels) <= _MOST_SHIFTS:
        return []
    known = all(folded(label) in stated for label in labels) or labels.str.contains(_SHIFT_WORDS).all()
    return labels.to_list() if named or known else []
