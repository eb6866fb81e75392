"""Lining tables up on one clock, so that each value first appears on the row at which it was known."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from softassay.arrays import Floats, Ints
from softassay.errors import InputError, unknown_column
from softassay.history.matching import find_name, folded
from softassay.history.names import unit_in
from softassay.history.table import Table
from softassay.signals.block import NEVER, Assays, Block, Readings, sample_number
from softassay.signals.expressions import Expression
from softassay.signals.kinds import closest_kind
from softassay.signals.layout import Column, Layout, Target, spell_moment
from softassay.signals.side_by_side import for_each_column

UNKNOWN_LEVEL = -1.0
# Rows with equal stamps are set a microsecond apart. A step back by more than this is no such tie.
_WIDEST_TIE = 1_000_000


def line_up(
    layout: Layout, tables: Sequence[Table], after: int = NEVER, waiting: Readings | None = None
) -> tuple[Block, Table, Readings]:
    """Return the block, the table whose rows it has, and the readings that are not known by its end.

    `after` is the clock reached so far, and `waiting` what was not known by then.
    """
    homes = [home_of(column.name, tables) for column in layout.columns]
    main = _main_table(layout, tables, homes)
    # Once running, a slow table need only be given when it has news.
    paced = layout.files[0].columns if layout.files and after != NEVER else None
    needed = (each.name for each, home in zip(layout.columns, homes, strict=True) if home is None)
    if absent := [name for name in needed if paced is None or name in paced or main is None]:
        raise absent_columns(absent, tables)
    assert main is not None
    shift = layout.rows_known_after
    clock = _row_clock(layout, main, shift, after)

    values, earlier = np.empty((len(homes), len(clock))), waiting or Readings.none()
    later: dict[int, Readings] = {}

    def fill(index: int) -> None:
        column, home = layout.columns[index], homes[index]
        if home and home[0] is main and column.known_after == shift:
            numbers_of(column, *home, out=values[index])
            return
        readings = earlier[earlier.column == index]
        if home:
            readings += _readings(index, column, *home, main)
        later[index] = _place(values[index], clock, readings, column.hold)

    for_each_column(fill, *values.shape)
    waiting = sum((later[index] for index in sorted(later)), Readings.none())

    assays = Assays.none()
    for index, target in enumerate(layout.targets):
        extended = [with_formula(table, target.name, target.formula) for table in tables]
        if home := lab_of(target.name, extended):
            beside = home[0].times is not main.times or (main.times is None and len(tables) > 1)
            row_clock = _clock_beside(home[0], main) if beside else clock - shift
            assays += _assays(index, target, *home, row_clock, layout.timed)
    return Block(clock, values, assays[np.argsort(assays.sampled, kind="stable")]), main, waiting


def _main_table(
    layout: Layout, tables: Sequence[Table], homes: Sequence[tuple[Table, str] | None]
) -> Table | None:
    """The kind that set the pace in the fit: a few rows cannot show which table is the fastest."""
    kinds = [kind.columns for kind in layout.files]
    alike = [table for table in tables if len(tables) > 1 and closest_kind(table, kinds) == 0]
    used = [table for table in tables if any(home and table is home[0] for home in homes)]
    # Where the fit had one table, a lab file is like it too.
    alike = [table for table in alike if any(table is each for each in used)] or alike
    return fastest(alike or used) if alike or used else None


def with_formula(table: Table, name: str, text: str | None) -> Table:
    """Add a derived target to a table that has all that it is worked out from."""
    if text is None:
        return table
    formula = Expression(text)
    spellings = {
        operand: find_name(operand, [*table.frame.columns, *table.empty_columns]) for operand in formula.names
    }
    operands = {
        operand: numbers_of(Column(operand), table, spelt) for operand, spelt in spellings.items() if spelt
    }
    if len(operands) < len(spellings):
        return table
    values = pl.Series(name, formula.evaluate(operands, {}, table.frame.height), nan_to_null=True)
    table = replace(table, frame=table.frame.with_columns(values), units={name: unit_in(name)} | table.units)
    if table.results is None or table.times is None:
        return table
    # It is reported with the last of its parts.
    parts = table.results.filter(pl.col("quantity").is_in(list(spellings.values())))
    last = pl.when(pl.col("reported").is_not_null().all()).then(pl.col("reported").max())
    own = pl.DataFrame({"sampled": table.times.clock, "value": values}).drop_nulls()
    own = own.join(parts.group_by("sampled").agg(last), on="sampled", how="left", maintain_order="left")
    own = own.with_columns(quantity=pl.lit(name), final=True)
    return replace(table, results=pl.concat([table.results, own], how="diagonal_relaxed"))


def usual_step(clock: Ints) -> int:
    steps = np.diff(clock)
    steps = steps[steps > 0]
    return int(np.quantile(steps, 0.5, method="lower")) if len(steps) else -NEVER


def table_step(table: Table) -> int:
    return usual_step(table.times.clock) if table.times else -NEVER


def fastest(tables: Sequence[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    return min(tables, key=lambda table: (table_step(table), -table.frame.height, -table.frame.width))


def home_of(name: str, tables: Sequence[Table]) -> tuple[Table, str] | None:
    """The table with the most values of a column, and the column's name there."""
    homes = _homes(name, tables)
    return max(homes, key=lambda home: _count(*home)) if homes else None


def lab_of(name: str, tables: Sequence[Table]) -> tuple[Table, str] | None:
    """Of the tables that have a target, the one nearest the lab: a faster one only repeats it."""
    homes = [home for home in _homes(name, tables) if _count(*home)]
    if len(homes) < 2:
        return homes[0] if homes else None
    return max(homes, key=lambda home: (home[0].results is not None, table_step(home[0]), _count(*home)))


def _homes(name: str, tables: Sequence[Table]) -> list[tuple[Table, str]]:
    spellings = (find_name(name, [*table.frame.columns, *table.empty_columns]) for table in tables)
    return [(table, spelt) for table, spelt in zip(tables, spellings, strict=True) if spelt is not None]


def _count(table: Table, name: str) -> int:
    return 0 if name in table.empty_columns else table.frame[name].count()


def absent_columns(names: list[str], tables: Sequence[Table]) -> InputError:
    place = ", ".join(table.source for table in tables)
    known = [name for table in tables for name in table.frame.columns]
    near = unknown_column(names[0], known, place).message.params.get("near")
    code = "signals.absent_inputs_near" if near else "signals.absent_inputs"
    return InputError(code, names=[f"“{name}”" for name in names], place=place, near=near)


def _row_clock(layout: Layout, main: Table, shift: int, after: int) -> Ints:
    order = np.arange(main.frame.height if main.times is None else len(main.times.clock))
    if not layout.timed:
        return order + max(after + 1, 0)
    if main.times is None:
        raise InputError("signals.times_needed", place=main.source)
    clock = main.times.clock + shift
    if clock[0] < after - _WIDEST_TIE:
        time = spell_moment(main.times.clock[0], layout.timezone)
        raise InputError("signals.time_went_back", place=main.source, time=time)
    return np.maximum.accumulate(np.maximum(clock - order, after + 1)) + order


def _clock_beside(table: Table, main: Table) -> Ints:
    for each in (table, main):
        if each.times is None:
            raise InputError("signals.cannot_line_up", place=each.source)
    assert table.times
    check_zones([table, main])
    return table.times.clock


def check_zones(tables: Sequence[Table]) -> None:
    by_zone = {table.times.stamps.dtype: table.source for table in tables if table.times}
    if len(by_zone) > 1:
        raise InputError("signals.mixed_zones", places=list(by_zone.values()))


def numbers_of(column: Column, table: Table, name: str, out: Floats | None = None) -> Floats:
    """NaN where there is no value. A category is its index among the column's levels."""
    rows = table.frame.height if table.times is None else len(table.times.clock)
    series = table.frame.get_column(name, default=None)
    series = pl.repeat(None, rows, dtype=pl.Float64, eager=True) if series is None else series
    if column.levels:
        text = series.cast(pl.String)
        codes = {folded(level): float(code) for code, level in enumerate(column.levels)}
        by_text = {level: codes.get(folded(level), UNKNOWN_LEVEL) for level in text.drop_nulls().unique()}
        series = text.replace_strict(by_text, default=None, return_dtype=pl.Float64)
    # Chunk by chunk, so that a large column is copied only once.
    chunks = series.cast(pl.Float64, strict=False).get_chunks()
    return np.concatenate([chunk.to_numpy() for chunk in chunks], out=out)


def _readings(index: int, column: Column, table: Table, name: str, main: Table) -> Readings:
    """A column's values, each with the time at which it became known."""
    known = _clock_beside(table, main) + column.known_after
    values = numbers_of(column, table, name)
    if table is not main and (results := reported_results(table, name)) is not None:
        results = results.with_columns(pl.col("reported").fill_null(pl.col("sampled") + column.known_after))
        results = results.sort("reported", maintain_order=True)
        # A result that was overtaken by a later sample's is no news.
        results = results.filter(pl.col("sampled") == pl.col("sampled").cum_max())
        known = np.maximum(results["reported"].to_numpy(), results["sampled"].to_numpy())
        values = results["value"].to_numpy()
    return Readings(np.full(len(known), index), known, values)[~np.isnan(values)]


def _place(row: Floats, clock: Ints, readings: Readings, hold: int) -> Readings:
    """Put each reading on the first row at which it was known, unless stale by then. Return the rest."""
    readings = readings[np.argsort(readings.known, kind="stable")]
    due = readings[readings.known <= clock[-1]]
    places = np.searchsorted(clock, due.known)
    usable = (np.diff(places, append=-1) != 0) & (clock[places] - due.known <= hold)
    row[:] = np.nan
    row[places[usable]] = due.value[usable]
    return readings[len(due) :]


def _assays(index: int, target: Target, table: Table, name: str, clock: Ints, timed: bool) -> Assays:
    values = table.frame[name].cast(pl.Float64, strict=False).to_numpy()
    sampled, values = clock[~np.isnan(values)], values[~np.isnan(values)]
    final, stated = np.ones(len(values), np.bool_), np.full(len(values), NEVER)
    ids: list[str | None] = []
    if timed and (results := reported_results(table, name, withdrawals=True)) is not None:
        stated = results["reported"].fill_null(NEVER).to_numpy()
        if not (np.array_equal(results["value"].to_numpy(), values) and results["final"].all()):
            sampled, values, final = (results[part].to_numpy() for part in ("sampled", "value", "final"))
        ids = results["sample"].to_list() if "sample" in results else []
    sampled = sampled + target.sampled_after
    reported = np.where(stated == NEVER, sampled + target.lab_delay, np.maximum(stated, sampled))
    # Without an id, a result is a further sample of its time, unless it replaces the one before it.
    earlier: Ints = np.cumsum(final) - final
    sample: Ints = earlier - earlier[np.searchsorted(sampled, sampled)]
    for place, own in enumerate(ids):
        sample[place] = sample_number(own) or sample[place]
    return Assays(
        np.full(len(values), index),
        values,
        sampled,
        reported,
        final & ~np.isnan(values),
        sample,
        np.zeros_like(final),
    )


def reported_results(table: Table, name: str, withdrawals: bool = False) -> pl.DataFrame | None:
    """Every result for a column with the time that it was reported, if the table tells."""
    if table.results is None:
        return None
    results = table.results.filter(pl.col("quantity") == name).drop_nulls(
        ["sampled"] if withdrawals else ["value", "sampled"]
    )
    return results.sort("sampled", maintain_order=True) if results["reported"].count() else None
