"""One log's events, heat by heat: which of them are over by a moment, and what they add up to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from softassay.arrays import Flags, Floats, Ints
from softassay.history.matching import find_name
from softassay.history.table import Table
from softassay.signals.block import NEVER
from softassay.signals.cleaning import screened
from softassay.signals.expressions import Expression
from softassay.signals.layout import Anchor, Column, Log, Summary
from softassay.signals.lineup import numbers_of

NOT_YET = -NEVER
MINUTE = 60_000_000


@dataclass(frozen=True)
class Events:
    """The rows of a table. Whatever is worked out from them has an entry for each heat."""

    log: Log
    table: Table
    heat: Ints
    """For each row, the index of its heat, or -1 if it names none."""
    heats: int

    @cached_property
    def start(self) -> Ints:
        timed = self.log.timed and self.table.times
        return timed.clock if timed else np.full(len(self.heat), NEVER)

    @cached_property
    def end(self) -> Ints:
        """An event is known once all of its times have passed. One with a blank end is still going on."""
        return np.max([self.start, *map(self.times, self.log.ends)], axis=0)

    @cached_property
    def latest(self) -> Ints:
        """The last time that the log has for each heat."""
        latest, named = np.full(self.heats, NEVER), self.heat >= 0
        np.maximum.at(latest, self.heat[named], np.where(self.end < NOT_YET, self.end, self.start)[named])
        return latest

    @cached_property
    def incomplete(self) -> Flags:
        """The heats on either side of a row that was lost for want of a readable time."""
        in_file = self.heat if self.table.file_rows is None else self.heat[np.argsort(self.table.file_rows)]
        lost = self.table.untimed_rows if self.table.times else ()
        following = np.array(lost, np.int64) - np.arange(len(lost))
        beside = np.clip([following - 1, following], 0, len(in_file) - 1)
        return np.isin(np.arange(self.heats), in_file[beside])

    def times(self, name: str) -> Ints:
        """Of a time column, and for any other column the times of its events."""
        spelt = find_name(name, self.table.frame.columns)
        if spelt and self.table.frame[spelt].dtype.is_temporal():
            return self.table.frame[spelt].to_physical().fill_null(NOT_YET).to_numpy()
        return np.full(len(self.heat), NOT_YET) if name in self.log.ends else self.start

    def pick(self, function: str, among: Flags) -> Ints:
        """The row of each heat's first or last event among these, or -1."""
        rows = np.flatnonzero(among & (self.heat >= 0))
        rows = rows[::-1] if function.endswith("last") else rows
        heats, places = np.unique(self.heat[rows], return_index=True)
        picked = np.full(self.heats, -1)
        picked[heats] = rows[places]
        return picked

    def edge(self, function: str) -> Ints:
        """The first or last row of each heat, be it blank or not: an earlier dip is no final one."""
        every = np.ones(len(self.heat), np.bool_)
        rows = self.pick(function, every)
        if function == "last" and self.log.opens:
            rows[rows == self.pick("first", every)] = -1
        return rows

    def moment(self, anchor: Anchor) -> Ints:
        times = at_rows(self.times(anchor.column), self.edge(anchor.function), NOT_YET)
        return np.minimum(times + anchor.after, NOT_YET)

    def over_by(self, moment: Ints) -> Flags:
        """The events that began before their heat's moment and had ended by it."""
        return (self.start < moment[self.heat]) & (self.end <= moment[self.heat])

    def outcome(self, summary: Summary) -> tuple[pl.Series, Ints]:
        """Over the whole heat, with the row that completes it."""
        if summary.function not in ("first", "last"):
            return self.summarise(summary, self.heat >= 0, self.latest), self.edge("last")
        rows, formula = self.edge(summary.function), Expression(summary.formula)
        # A plain result is screened later, as an assay, so that a rejected one is listed.
        values = self._values(formula, screen=not formula.is_column)[0]
        return self._series(summary, at_rows(values, rows, np.nan)), rows

    def summarise(self, summary: Summary, counted: Flags, moment: Ints) -> pl.Series:
        values, filled = self._values(Expression(summary.formula), screen=True)
        function, zero = summary.function, self.log.blank_is_zero
        # A blank is no event of this column, but a sum that lacks one of its terms is no sum.
        counted = counted & (self.heat >= 0) & (filled | (function == "sum"))
        first, last = self.pick("first", counted), self.pick("last", counted)
        if function in ("first", "last"):
            result = at_rows(values, first if function == "first" else last, np.nan)
        elif function == "since_first":
            result = (moment - at_rows(self.start, first, 0)) / MINUTE
        elif function == "since_last":
            result = (moment - at_rows(self.end, last, 0)) / MINUTE
        elif function == "duration":
            result = (at_rows(self.end, last, 0) - at_rows(self.start, first, 0)) / MINUTE
        else:
            result = self._total(function, values, counted)
        zero = zero and not function.startswith("since") and not self._levels(summary)
        return self._series(summary, np.where(first >= 0, result, 0.0 if zero else np.nan))

    def _total(self, function: str, values: Floats, counted: Flags) -> Floats:
        if function != "sum":
            counted = counted & ~np.isnan(values)
        heat, values = self.heat[counted], values[counted]
        if function in ("min", "max"):
            extremes = np.full(self.heats, np.nan)
            (np.fmin if function == "min" else np.fmax).at(extremes, heat, values)
            return extremes
        sums, counts = (np.bincount(heat, terms, self.heats).astype(float) for terms in (values, None))
        return {"sum": sums, "count": counts, "mean": sums / np.where(counts, counts, np.nan)}[function]

    def _values(self, formula: Expression, screen: bool) -> tuple[Floats, Flags]:
        """For each event, and whether it has any of the formula's cells filled in."""
        columns = {column.name: column for column in self.log.columns}
        operands, filled = {}, np.full(len(self.heat), not formula.names)
        for name in formula.names:
            if name not in columns:
                operands[name] = np.where(self.times(name) < NOT_YET, self.times(name) / MINUTE, np.nan)
                filled |= ~np.isnan(operands[name]) & formula.is_column
                continue
            operands[name], present = self._cells(columns[name], screen)
            filled |= present
        if formula.is_column:
            return operands[formula.names[0]], filled
        levels = {name: column.levels for name, column in columns.items() if column.levels}
        filled |= not columns.keys() & formula.names
        return formula.evaluate(operands, levels, len(self.heat)), filled

    def _cells(self, column: Column, screen: bool) -> tuple[Floats, Flags]:
        spelt = find_name(column.name, [*self.table.frame.columns, *self.table.empty_columns])
        values = numbers_of(column, self.table, spelt) if spelt else np.full(len(self.heat), np.nan)
        filled = ~np.isnan(values)
        if column.name in self.log.seldom_blank and self.table.unused.get(spelt or ""):
            filled[:] = True
        if screen and not column.levels:
            values = np.where(~filled & self.log.blank_is_zero, 0, screened(values, column.bounds))
        return values, filled

    def _levels(self, summary: Summary) -> tuple[str, ...]:
        own = (each.levels for each in self.log.columns if f"`{each.name}`" == summary.formula)
        return next(own, ()) if summary.function in ("first", "last") else ()

    def _series(self, summary: Summary, values: Floats) -> pl.Series:
        series = pl.Series(summary.name, np.where(self.incomplete, np.nan, values), nan_to_null=True)
        if not (levels := self._levels(summary)):
            return series
        names = {float(code): level for code, level in enumerate(levels)}
        return series.replace_strict(names | {-1.0: "?"}, default=None, return_dtype=pl.String)


def at_rows(values: Floats | Ints, rows: Ints, absent: float) -> np.ndarray:
    """The row -1 stands for none."""
    return np.append(values, absent)[rows]
