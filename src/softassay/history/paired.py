"""Tables in which each tag has a column of times and a column of values, side by side."""

import re
from itertools import pairwise

import numpy as np

from softassay.history.assembly import note_untimed
from softassay.history.clock import instants
from softassay.history.names import distinct, names_a, pair_name, stem
from softassay.history.sheet import Sheet
from softassay.history.table import Table
from softassay.history.tags import Tag, on_one_clock
from softassay.history.time_columns import FoundTimes, TimeColumn
from softassay.history.values import ValueReader
from softassay.history.wide import quality_masks
from softassay.recipe.sources import ReadOptions

Pair = tuple[TimeColumn, list[int]]


def find_pairs(sheet: Sheet, found: FoundTimes) -> list[Pair] | None:
    """Each time column with the columns after it, or else before it. None for a log with several times."""
    if len(found.columns) < 2:
        return None
    taken = {place for time in found.columns for place in time.places}
    others = [
        i for i, column in enumerate(sheet.columns) if i not in taken and (column.count() or column.name)
    ]
    edges = [-1, *(time.place for time in found.columns), len(sheet.columns)]
    between = [[i for i in others if left < i < right] for left, right in pairwise(edges)]
    before, after = (any(sheet.columns[i].count() for i in between[end]) for end in (0, -1))
    # A log that starts with its key may end with a time, but has no like group of columns before each time.
    if before and (after or len({*map(len, between[:-1])}) > 1):
        return None
    pairs = list(zip(found.columns, between[:-1] if before else between[1:], strict=True))
    for time, places in pairs:
        if not places:
            return None
        name, first = sheet.columns[time.place].name, sheet.columns[places[0]].name
        tag = stem(re.sub(r"[ ._(]*\d+\)?$", "", name))
        if before and names_a(first, "sample", "batch"):
            return None
        if first and tag and not names_a(first, "value") and not first.startswith(tag):
            return None
    return pairs


def read_paired(sheet: Sheet, pairs: list[Pair], options: ReadOptions) -> Table:
    reader, names, tags = ValueReader(sheet, options), [], []
    for time, places in pairs:
        timed = time.moments.micros.is_not_null().to_numpy()
        rows = np.flatnonzero(timed)
        when = instants(sheet, time, rows, options.timezone)
        rejected, quality_places = quality_masks(sheet, places, options)
        untimed = np.zeros(len(timed), bool)
        for i in places:
            column = sheet.columns[i]
            if i in quality_places or (not column.count() and not stem(column.name)):
                continue
            name = pair_name(sheet.columns[time.place].name, column.name) or f"column {i + 1}"
            values = reader.read(column, name, rows)
            if i in rejected:
                values = values.without(rejected[i][rows], "reading.bad_quality")
            if column.count():
                untimed |= column.filled() & ~timed
            names.append(name)
            tags.append(Tag(values, when))
        note_untimed(sheet, time, untimed, np.zeros(len(timed), bool))
    return on_one_clock(sheet, dict(zip(distinct(names), tags, strict=True)), "time", layout="paired")
