"""Joining event logs into one table, with a row for each heat as it stood at the moment of its estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from softassay.arrays import Flags, Ints
from softassay.errors import InputError
from softassay.history.matching import find_name
from softassay.history.sheet import number_text
from softassay.history.table import Table, Times
from softassay.signals.block import NEVER
from softassay.signals.events import NOT_YET, Events, at_rows
from softassay.signals.kinds import closest_kind, names_in
from softassay.signals.layout import HeatPlan, Log
from softassay.signals.lineup import absent_columns, check_zones

# A result with the same stamp as another heat's estimate is not before it.
_SHORTEST_DELAY = 1_000_000


@dataclass(frozen=True)
class Joined:
    table: Table
    in_progress: int
    """How many heats, the last in the table, have yet to reach their moment."""
    unplaced: pl.Series
    """The keys of the heats that have no moment, and so no row."""


def keys_of(table: Table, key: str) -> pl.Series:
    spelt = find_name(key, table.frame.columns)
    if spelt is None:
        raise InputError("heats.no_key", key=key, place=table.source)
    keys = table.frame[spelt]
    return (number_text(keys) if keys.dtype == pl.Float64 else keys.cast(pl.String)).alias(key)


def comparable(keys: pl.Series) -> pl.Series:
    """One file may have kept the leading zeros or the capitals that another has lost."""
    return keys.str.to_uppercase().str.replace(r"^0+(\d+)$", "${1}")


def read_events(plan: HeatPlan, tables: Mapping[int, Table]) -> tuple[pl.Series, dict[int, Events]]:
    """The key of each heat, and the events of each log. Without times, heats keep the first log's order."""
    keys = {index: keys_of(table, plan.key) for index, table in sorted(tables.items())}
    every = pl.concat(keys.values()).drop_nulls()
    every = every.filter(comparable(every).is_first_distinct())
    known, places, events = comparable(every), pl.int_range(len(every), eager=True), {}
    for index, own in keys.items():
        heat = comparable(own).replace_strict(known, places, default=-1, return_dtype=pl.Int64)
        events[index] = Events(plan.logs[index], tables[index], heat.fill_null(-1).to_numpy(), len(every))
    return every, events


def match_logs(plan: HeatPlan, tables: Sequence[Table], empty: int) -> dict[int, Table]:
    """Which table is which log, by its columns. `empty` files had no rows, so no events yet."""
    kinds = [log.signature for log in plan.logs]
    matched: dict[int, Table] = {}
    for table in tables:
        index = closest_kind(table, kinds, besides=plan.key)
        if index is None:
            continue
        if index in matched:
            raise InputError("heats.one_log_twice", places=[matched[index].source, table.source])
        matched[index] = table
    needed = [index for index in range(len(plan.logs)) if plan.needs(index)]
    absent = [plan.logs[index] for index in needed if index not in matched]
    if len(absent) > empty or (absent and not matched):
        raise InputError("heats.absent_log", name=absent[0].name, columns=list(absent[0].signature[:8]))
    for index in {*needed} & matched.keys():
        log, table = plan.logs[index], matched[index]
        if log.timed and table.times is None:
            raise InputError("signals.times_needed", place=table.source)
        if lacking := [name for name in log.input_columns if not find_name(name, names_in(table))]:
            raise absent_columns(lacking, [table])
    return matched


def join_heats(plan: HeatPlan, tables: Mapping[int, Table]) -> Joined:
    """`tables` are by the index of their log."""
    keys, events = read_events(plan, tables)
    timed = [each.table for each in events.values() if each.log.timed and each.table.times]
    check_zones(timed)
    latest = np.max([each.latest for each in events.values()], axis=0)
    recent = (latest > NEVER) & (latest.max(initial=NEVER) - latest <= plan.pause)
    moment, in_progress = _moments(plan, events, latest, recent)

    columns, taken = {plan.key: keys}, {}
    for index, log in enumerate(plan.logs):
        own = events.get(index) or _no_events(log, len(keys))
        counted = own.over_by(moment) | _marks_the_moment(plan, index, own, moment)
        for summary in (each for each in log.summaries if each.outcome):
            values, rows = own.outcome(summary)
            sampled = at_rows(own.start, rows, NEVER) if log.timed else np.maximum(latest, moment)
            # The latest dip of a heat that is still going on elsewhere is not its final one.
            going_on = in_progress | (recent & (own.latest < latest) & (summary.function != "first"))
            # A result that was in before the estimate is not what it estimates.
            early = sampled < moment
            unlabelled = going_on | (early & (summary.name not in plan.parts))
            columns[summary.name] = values.set(pl.Series(unlabelled), None)
            taken[summary.name] = np.maximum(at_rows(own.end, rows, NEVER), sampled)
            if log.timed:
                counted[rows[(rows >= 0) & ~going_on & ~early]] = False
        unknown = pl.Series(_not_known_yet(log, events, moment))
        for summary in (each for each in log.summaries if not each.outcome):
            columns[summary.name] = own.summarise(summary, counted, moment).set(unknown, None)

    settled = pl.Series(np.all([taken[name] < moment for name in plan.parts], axis=0).ravel())
    columns |= {name: columns[name].set(settled, None) for name in plan.parts}

    order = np.lexsort((in_progress, moment))[: (moment < NOT_YET).sum()]
    source = " + ".join(table.source for table in tables.values())
    if not len(order):
        raise InputError("heats.no_moment", place=source)
    frame, times, results = pl.DataFrame(columns)[order], None, None
    if plan.moment and timed[0].times:
        times = Times("time", pl.Series(moment[order]).cast(timed[0].times.stamps.dtype), moment[order])
        results = _results(plan, frame, moment[order], {name: when[order] for name, when in taken.items()})
    units = {summary.name: summary.unit for log in plan.logs for summary in log.summaries}
    table = Table(source, frame, times, units=units, results=results)
    return Joined(table, int(in_progress.sum()), keys.filter(moment == NOT_YET))


def _no_events(log: Log, heats: int) -> Events:
    return Events(log, Table(log.name, pl.DataFrame()), np.empty(0, np.int64), heats)


def _moments(plan: HeatPlan, events: Mapping[int, Events], latest: Ints, recent: Flags) -> tuple[Ints, Flags]:
    """A heat that was active when the logs end, and is short of its moment, is estimated as of then."""
    if plan.moment is None:
        return np.zeros(len(latest), np.int64), np.zeros(len(latest), np.bool_)
    anchor, now = plan.moment, latest.max(initial=NEVER)
    moment = events[anchor.log].moment(anchor) if anchor.log in events else np.full(len(latest), NOT_YET)
    in_progress = (moment > now) & (recent | (moment < NOT_YET))
    if anchor.function == "last":
        in_progress |= recent & (moment < latest)
    # A microsecond on, so that the very latest event is before it.
    return np.where(in_progress, now + 1, moment), in_progress


def _marks_the_moment(plan: HeatPlan, index: int, events: Events, moment: Ints) -> Flags:
    """An estimate at the first dip may use that dip."""
    marks = np.zeros(len(events.heat), np.bool_)
    if plan.moment and plan.moment.log == index:
        rows = events.edge(plan.moment.function)
        marks[rows[rows >= 0]] = True
        # The last dip is what is estimated, even where it gives no label.
        marks &= not any(s.outcome and s.function == plan.moment.function for s in events.log.summaries)
    return marks & (events.end <= moment[events.heat])


def _not_known_yet(log: Log, events: Mapping[int, Events], moment: Ints) -> Flags:
    if log.known_at is None or log.known_at.log not in events:
        return np.full(len(moment), log.known_at is not None)
    return events[log.known_at.log].moment(log.known_at) > moment


def _results(plan: HeatPlan, frame: pl.DataFrame, moment: Ints, taken: Mapping[str, Ints]) -> pl.DataFrame:
    """Each result answers its own heat's row, but is reported counting from when it was really sampled."""
    delay = max(plan.lab_delay, _SHORTEST_DELAY)
    parts = (
        pl.DataFrame(
            {"value": frame[name], "sampled": moment, "reported": np.minimum(when, NOT_YET - delay) + delay}
        ).with_columns(quantity=pl.lit(name), final=True)
        for name, when in taken.items()
    )
    return pl.concat(parts).drop_nulls("value")
