"""Tables with a row for each value: a time, the name of a tag or an analyte, and the value."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.history.assembly import note_untimed, reported_column, results_frame
from softassay.history.clock import Instants, instants
from softassay.history.limits import check_size
from softassay.history.names import Role, distinct, names_a, one_spelling, tidy, unit_in
from softassay.history.quality import bad_rows, is_quality_name
from softassay.history.sheet import Column, Sheet, some
from softassay.history.spellings import kind_of
from softassay.history.table import Table
from softassay.history.tags import Tag, on_one_clock
from softassay.history.time_columns import FoundTimes, TimeColumn
from softassay.history.values import ValueReader, Values
from softassay.messages import say
from softassay.recipe.sources import ReadOptions

# A logger's own records, such as $RT_OFF$.
_SYSTEM_RECORD = r"^\$.*\$$"


@dataclass(frozen=True)
class LongColumns:
    time: TimeColumn
    tag: int
    value: int
    others: list[int]


def find_long(sheet: Sheet, found: FoundTimes) -> LongColumns | None:
    """Names must point to this layout, for a time, a grade and a strength have the same shape."""
    if found.main is None:
        return None
    columns, taken = sheet.columns, {place for time in found.columns for place in time.places}
    places = [i for i, column in enumerate(columns) if i not in taken and column.count()]
    if not 2 <= len(places) <= 30:
        return None

    def named(*roles: Role) -> list[int]:
        return [i for i in places if names_a(columns[i].name, *roles)]

    aside = named("quality", "status", "valid", "invalid", "unit", "time", "sample", "batch")
    labels = [i for i in places if i not in aside and _holds_labels(columns[i])]
    values = named("value")
    numeric = [i for i in places if i not in labels and i not in aside and i not in values]
    tags = sorted((i for i in named("tag") if i not in values), key=lambda i: i not in labels)
    tag: int | None = None
    if values and tags and tags[0] not in labels:
        numbered = numeric == tags[:1] and not columns[tags[0]].text().str.contains("[.,]").any()
        tag = tags[0] if numbered and _shares_times(found.main, columns[tags[0]]) else None
    elif values and tags:
        # Beside several other measurements, "Sensor" or "Parameter" is more likely a category.
        certain = len(numeric) < 2 or "tag" in columns[tags[0]].name.lower()
        tag = tags[0] if certain or _shares_times(found.main, columns[tags[0]]) else None
    elif len(values or numeric) == 1 and not (values and numeric):
        labels = [i for i in labels if i not in values]
        likely = [i for i in tags if i in labels] or [i for i in named("label") if i in labels and values]
        likely.sort(key=lambda i: names_a(columns[i].name, "point") or columns[i].name.lower() == "id")
        unnamed = not any(column.name for column in columns)
        if likely:
            tag = likely[0]
        elif len(labels) == 1 and (values or unnamed) and not found.main.dates_only:
            tag = labels[0] if _shares_times(found.main, columns[labels[0]]) else None
    if tag is None:
        return None
    value = (values or numeric)[0]
    return LongColumns(found.main, tag, value, [i for i in places if i not in (tag, value)])


def _holds_labels(column: Column) -> bool:
    written = column.written()
    sample = written.gather_every(max(1, len(written) // 20))
    return 2 * len(written) > column.count() and 2 * sum(kind_of(cell) == "text" for cell in sample) > len(
        sample
    )


def _shares_times(time: TimeColumn, labels: Column) -> bool:
    rows = pl.DataFrame({"time": time.moments.micros, "label": labels.text()})
    return 3 * rows["time"].n_unique() <= 2 * rows.n_unique()


def read_long(sheet: Sheet, layout: LongColumns, found: FoundTimes, options: ReadOptions) -> Table:
    reader, value = ValueReader(sheet, options), sheet.columns[layout.value]
    others = [sheet.columns[i] for i in layout.others]
    qualities = [column for column in others if is_quality_name(column.name)]
    unit, sample = _first(others, "unit"), _first(others, "sample") or _first(others, "batch")
    points = [column for column in others if names_a(column.name, "point")]
    points = [column for column in points if one_spelling(column.text()).drop_nulls().n_unique() > 1]
    carried = [column for column in others if names_a(column.name, "batch") or reader.is_text(column.name)]
    used = [*qualities, *points, *carried, unit, sample]
    if ignored := [column.name for column in others if not any(column is other for other in used)]:
        sheet.notes.append(say("reading.ignored_columns", columns=some(ignored)))

    groups = _rows_by_tag(sheet, layout, points)
    rejected = bad_rows(sheet, qualities, options.good_quality)
    utc = options.timezone is not None or bool(layout.time.moments.is_utc.any())
    reported = reported_column(sheet, found, utc, options)
    ids = None if sample is None else sample.text()
    filled, tags, results = value.filled(), {}, []
    stamps, clock = np.zeros((2, len(sheet.lines)), np.int64)
    slots = _slots(sheet, layout, points, ids)
    for name, rows in groups.items():
        when = instants(sheet, layout.time, rows, options.timezone)
        stamps[rows], clock[rows] = when.stamps, when.clock
        # The last value of a time stands, so blanks go first and the latest report goes last.
        report_times = (
            np.zeros(len(rows)) if reported is None else reported.gather(rows).fill_null(0).to_numpy()
        )
        rows = rows[np.lexsort((report_times, filled[rows]))]
        values = reader.read(value, name, rows).without(rejected[rows], "reading.bad_quality")
        values = Values(
            values.series, _unit(sheet, unit, rows, name) or values.unit or unit_in(name), values.unused
        )
        cells = pl.DataFrame({"sampled": clock[rows]})
        cells = cells.with_columns(sample=pl.lit(None, pl.String) if ids is None else ids.gather(rows))
        tags[name] = Tag(values, Instants(stamps[rows], clock[rows], when.utc), slots[rows])
        if reported is not None and values.series.dtype == pl.Float64:
            cells = cells.with_columns(
                quantity=pl.lit(name), value=values.series, reported=reported.gather(rows)
            )
            cells = cells.with_columns(final=pl.struct("sampled", "sample").is_last_distinct())
            results.append(cells.filter(filled[rows]))
    every = np.sort(np.concatenate([np.empty(0, np.int64), *groups.values()]))
    for column in carried:
        when = Instants(stamps[every], clock[every], utc)
        tags.setdefault(column.name, Tag(reader.read(column, column.name, every), when, slots[every], None))
    time_name = sheet.columns[layout.time.place].name or "time"
    return on_one_clock(
        sheet, tags, time_name, layout="long", results=results_frame(results) if results else None
    )


def _first(columns: list[Column], role: Role) -> Column | None:
    return next((column for column in columns if names_a(column.name, role)), None)


def _slots(sheet: Sheet, layout: LongColumns, points: list[Column], ids: pl.Series | None) -> Ints:
    """Two samples of one time and place that share a quantity are not a test and its retest."""
    if ids is None:
        return np.zeros(len(sheet.lines), np.int64)
    place = {f"point {i}": column.text() for i, column in enumerate(points)}
    tags = sheet.columns[layout.tag].text()
    rows = pl.DataFrame({"time": layout.time.moments.micros, "tag": tags, "id": ids, **place})
    rows = rows.with_columns(shared=pl.col("id").drop_nulls().n_unique().over("time", "tag", *place) > 1)
    slot = pl.when(pl.col("shared").any()).then(pl.col("id").rank("dense")).over("time", *place)
    return rows.select(slot.fill_null(1).cast(pl.Int64) - 1).to_series().to_numpy()


def _rows_by_tag(sheet: Sheet, layout: LongColumns, points: list[Column]) -> dict[str, Ints]:
    """Copper in the slag and copper in the matte are two tags, so the place of sampling joins the name."""
    tag, has_value = sheet.columns[layout.tag], sheet.columns[layout.value].filled()
    timed, named, system = (
        layout.time.moments.micros.is_not_null().to_numpy(),
        tag.filled(),
        tag.matching(_SYSTEM_RECORD),
    )
    note_untimed(sheet, layout.time, ~timed & has_value & ~system, (~timed & ~has_value) | system)
    if (nameless := timed & has_value & ~named).any():
        sheet.notes.append(
            say("reading.nameless_rows", count=int(nameless.sum()), lines=some(sheet.lines[nameless]))
        )
    parts = pl.DataFrame({str(i): one_spelling(column.text()) for i, column in enumerate([*points, tag])})
    labels = parts.select(label=pl.concat_str(pl.all(), separator=" ", ignore_nulls=True)).with_row_index(
        "row"
    )
    groups = labels.filter(timed & named & ~system).group_by("label").agg("row").sort("label")
    check_size(sheet.source, 1, groups.height)
    names = distinct(tidy(label) for label in groups["label"])
    return {name: rows.to_numpy().astype(np.int64) for name, rows in zip(names, groups["row"], strict=True)}


def _unit(sheet: Sheet, column: Column | None, rows: Ints, name: str) -> str:
    if column is None:
        return ""
    units = column.take(rows).text().drop_nulls().unique(maintain_order=True)
    if units.str.to_lowercase().n_unique() > 1:
        sheet.notes.append(say("reading.several_units", column=name, units=some(units.to_list())))
    return units[0] if len(units) else ""
