"""Tags that each have their own times, and their union on one clock, unfilled."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.history.assembly import assemble
from softassay.history.clock import Instants, as_datetime
from softassay.history.dates import DAY
from softassay.history.limits import check_size
from softassay.history.sheet import Sheet
from softassay.history.table import Table, Times
from softassay.history.values import Values
from softassay.messages import say

_KEY = ("clock", "stamp", "slot")


@dataclass(frozen=True)
class Tag:
    values: Values
    when: Instants
    slots: Ints | None = None
    """Values of one time with different slots get rows of their own; within a slot the last stands."""
    reason: str | None = "reading.superseded"
    """Under what to count the values that do not stand."""


def on_one_clock(sheet: Sheet, tags: dict[str, Tag], time_name: str, **fields: Any) -> Table:
    zones = {tag.when.utc for tag in tags.values() if len(tag.when.clock)}
    if len(zones) > 1:
        raise InputError("reading.mixed_zones", source=sheet.source)
    if not zones:
        raise InputError("reading.no_rows", source=sheet.source)
    utc = zones.pop()
    keys = pl.concat([_keys(tag) for tag in tags.values()])
    grid = keys.unique().sort(_KEY).with_row_index("row")
    check_size(sheet.source, grid.height, len(tags))
    places = keys.join(grid, on=_KEY, how="left", maintain_order="left")["row"]
    columns, start = {}, 0
    for name, tag in tags.items():
        series = tag.values.series
        rows, start = places.slice(start, len(series)), start + len(series)
        stands = rows.is_last_distinct()
        spread = series.clear(grid.height).scatter(rows.filter(stands), series.filter(stands))
        lost = Counter({tag.reason: series.count() - spread.count()} if tag.reason else {})
        columns[name] = Values(spread, tag.values.unit, tag.values.unused + lost)
    clock, stamps = grid["clock"].to_numpy(), grid["stamp"].to_numpy()
    if (clock != stamps).any():
        sheet.notes.append(say("reading.repeated_hour"))
    dates_only = not utc and bool((stamps % DAY == 0).all())
    return assemble(sheet, columns, Times(time_name, as_datetime(stamps, utc), clock, dates_only), **fields)


def _keys(tag: Tag) -> pl.DataFrame:
    slots = np.zeros(len(tag.when.clock), np.int64) if tag.slots is None else tag.slots
    return pl.DataFrame({"clock": tag.when.clock, "stamp": tag.when.stamps, "slot": slots})
