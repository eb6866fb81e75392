"""From the times as written to a clock that never runs back, through time zones and clock changes."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from softassay.arrays import Flags, Ints
from softassay.errors import InputError
from softassay.history.dates import HOUR, SECOND
from softassay.history.sheet import Sheet
from softassay.history.time_columns import TimeColumn


@dataclass(frozen=True)
class Instants:
    stamps: Ints
    clock: Ints
    utc: bool


def check_zone(zone: str | None) -> None:
    try:
        if zone is not None:
            ZoneInfo(zone)
            pl.Series([0], dtype=pl.Datetime("us")).dt.replace_time_zone(zone)
    except (KeyError, ValueError, OSError, pl.exceptions.PolarsError):
        raise InputError("reading.unknown_zone", zone=zone) from None


def instants(sheet: Sheet, column: TimeColumn, rows: Ints, zone: str | None) -> Instants:
    """The times of some rows, which all have one and follow each other in the file as one series."""
    written = column.moments.micros.gather(rows).to_numpy()
    is_utc = column.moments.is_utc.gather(rows).to_numpy()
    if is_utc.all():
        return Instants(written, written, True)
    if zone is None and is_utc.any():
        raise sheet.fault("reading.mixed_offsets", sheet.columns[column.place], int(rows[is_utc.argmin()]))
    again = second_pass(written, zone)
    if zone is None:
        into_hour = written % HOUR
        # The second pass is squeezed into the last moments of the hour, a microsecond for each second.
        squeezed = written - into_hour + HOUR - 3600 + into_hour // SECOND
        return Instants(written, np.where(again, squeezed, written), False)
    local = pl.Series(written).cast(pl.Datetime("us"))
    passes = pl.Series(again).replace_strict({True: "latest", False: "earliest"})
    zoned = local.dt.replace_time_zone(zone, ambiguous=passes, non_existent="null").to_physical()
    if (skipped := zoned.is_null().to_numpy() & ~is_utc).any():
        row = int(rows[skipped.argmax()])
        raise sheet.fault("reading.skipped_time", sheet.columns[column.place], row, zone=zone)
    utc = np.where(is_utc, written, zoned.fill_null(0).to_numpy())
    return Instants(utc, utc, True)


def stamps_of(sheet: Sheet, column: TimeColumn, zone: str | None) -> pl.Series:
    """A whole column as Datetime, null where it has no time."""
    rows = np.flatnonzero(column.moments.micros.is_not_null().to_numpy())
    found = instants(sheet, column, rows, zone)
    return as_datetime(column.moments.micros.clone().scatter(rows, found.stamps), found.utc)


def as_datetime(micros: Ints | pl.Series, utc: bool) -> pl.Series:
    return pl.Series(micros).cast(pl.Datetime("us", "UTC" if utc else None))


def second_pass(local: Ints, zone: str | None) -> Flags:
    """Which rows belong to the second run of an hour that the clock repeated when it was put back."""
    again = np.zeros(len(local), bool)
    steps = np.diff(local)
    if (steps > 0).all():
        return again
    if (steps < 0).sum() > (steps > 0).sum():
        return second_pass(local[::-1], zone)[::-1]
    hours = local // HOUR
    stalls = np.flatnonzero((steps <= 0) & (hours[1:] == hours[:-1])) + 1
    for hour in np.unique(hours[stalls][_may_repeat(local[stalls], zone)]):
        rows = np.flatnonzero(hours == hour)
        inside = np.diff(local[rows])
        if rows[-1] - rows[0] != len(rows) - 1:
            continue  # The file is not in time order here, so its order shows nothing.
        if (inside < 0).sum() == 1:
            again[rows[np.argmax(inside < 0) + 1 :]] = True
        elif (inside >= 0).all() and not (np.abs(hours[stalls] - hour) == 1).any():
            # The export was sorted by local time, so each stamp of that hour stands twice.
            again[rows[1:][inside == 0]] = True
    return again


def _may_repeat(local: Ints, zone: str | None) -> Flags:
    stamps = pl.Series(local).cast(pl.Datetime("us"))
    if zone is not None:
        return stamps.dt.replace_time_zone(zone, ambiguous="null", non_existent="null").is_null().to_numpy()
    # Clocks go back early on a Sunday: the last of October, or the first of November or of April.
    month, day = stamps.dt.month(), stamps.dt.day()
    in_season = ((month == 10) & (day >= 25)) | (month.is_in([4, 11]) & (day <= 7))
    return (in_season & (stamps.dt.weekday() == 7) & stamps.dt.hour().is_between(1, 3)).to_numpy()
