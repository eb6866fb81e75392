"""Estimates as the caller wants them: beside their times and keys, and a row for each row given."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from softassay.arrays import Flags, Floats, Ints
from softassay.history.matching import find_name
from softassay.history.read import read_table
from softassay.history.table import Table
from softassay.messages import Message, clauses, say
from softassay.recipe.sources import ReadOptions
from softassay.results import Status
from softassay.sensor.estimates import Estimates
from softassay.sensor.grades import Grader
from softassay.sensor.status import WITHHELD, Judge
from softassay.signals.heats import Joined, keys_of

_ROW = "position given"
_STATUS_NAMES = pl.Series([status.name.lower() for status in Status])


def estimates_frame(
    targets: Sequence[str], results: Sequence[Estimates], judge: Judge, grader: Grader | None, down: Flags
) -> pl.DataFrame:
    """There is a result for each target, and then a classifier's if there is one."""
    findings = judge.findings(results, down)
    verdicts, which = judge.verdicts(findings)
    status = np.array([status for status, _ in verdicts])[which]
    withheld, columns = findings[:, : len(results)].T & WITHHELD != 0, {}
    for name, result, absent in zip(targets, results, withheld, strict=False):
        for part, values in (("estimate", result.estimate), ("low", result.low), ("high", result.high)):
            columns[f"{name}_{part}"] = _blanked(values, absent)
    if grader:
        absent = withheld.any(axis=0)
        in_spec, named, probability = grader.answer(targets, results, status == Status.BAD)
        columns |= {f"{name}_in_spec": _blanked(values, absent) for name, values in in_spec.items()}
        names = pl.Series([*grader.names, None], dtype=pl.String)
        columns["grade"] = names.gather(np.where(absent, len(names) - 1, named))
        columns["grade_probability"] = _blanked(probability, absent)
    reasons = pl.Series([clauses(messages) or None for _, messages in verdicts], dtype=pl.String)
    return pl.DataFrame(columns | {"status": _STATUS_NAMES.gather(status), "reason": reasons.gather(which)})


def _blanked(values: Floats, absent: Flags) -> pl.Series:
    return pl.Series(np.where(absent, np.nan, values), nan_to_null=True)


def flagged(estimates: pl.DataFrame, rows: pl.Expr | pl.Series, why: Message) -> pl.DataFrame:
    """Add a reason to some rows, which are then uncertain at best."""
    if isinstance(rows, pl.Series) and not rows.any():
        return estimates
    status, reason = pl.col("status"), pl.col("reason")
    return estimates.with_columns(
        status=pl.when((status == "good") & rows).then(pl.lit("uncertain")).otherwise(status),
        reason=pl.when(rows)
        .then(
            pl.concat_str(
                pl.lit(str(why)), reason, separator=str(say("general.clause_separator")), ignore_nulls=True
            )
        )
        .otherwise(reason),
    )


def labelled(estimates: pl.DataFrame, main: Table, key: str | None) -> pl.DataFrame:
    labels = [main.times.stamps.alias("time")] if main.times else []
    if key and find_name(key, main.frame.columns):
        keys = keys_of(main, key)
        labels.append(keys.alias(f"{key} (key)") if key in ("time", *estimates.columns) else keys)
    return pl.DataFrame([*labels, *estimates.get_columns()])


def by_heat(estimates: pl.DataFrame, joined: Joined) -> pl.DataFrame:
    """Mark the heats that are in progress, and add those that could not be placed in time."""
    early = pl.int_range(pl.len()) >= estimates.height - joined.in_progress
    estimates = flagged(estimates, early, say("heats.in_progress"))
    if joined.table.times:
        estimates = estimates.with_columns(
            pl.when(early).then(pl.col("time") - pl.duration(microseconds=1)).otherwise("time").alias("time")
        )
    keys = joined.unplaced.alias(estimates.columns[joined.table.times is not None])
    unplaced = keys.to_frame().with_columns(status=pl.lit("bad"), reason=pl.lit(str(say("heats.unplaced"))))
    return pl.concat([estimates, unplaced], how="diagonal")


def as_given(estimates: pl.DataFrame, main: Table, data: Any) -> pl.DataFrame:
    """In the order that the rows came in. One without a readable time gets no estimate, but keeps its row."""
    rows = np.arange(estimates.height) if main.file_rows is None else np.argsort(main.file_rows)
    lost = np.array(main.untimed_rows, np.int64)
    rows = np.insert(rows, lost - np.arange(len(lost)), -1)
    if hasattr(data, "iloc") and main.times and main.layout != "paired" and len(rows) != len(data):
        rows = _rows_by_time(main, data)
    why = say("signals.no_time" if main.times else "signals.empty_row")
    untimed = pl.DataFrame({"status": ["bad"], "reason": [str(why)]})
    return pl.concat([estimates, untimed], how="diagonal")[rows] if (rows < 0).any() else estimates[rows]


def _rows_by_time(main: Table, data: Any) -> Ints:
    """For each row of a pandas frame that is long or has empty rows, the estimate at its time, or -1."""
    assert main.times
    times = data[[name for name in data.columns if find_name(main.times.name, [str(name)])][:1]]
    numbered = (data if main.layout == "wide" else times).copy()
    numbered[_ROW] = np.arange(len(data))
    zone = getattr(main.times.stamps.dtype, "time_zone", None)
    table = read_table(numbered, ReadOptions(date_order=main.date_order))
    rows, places = np.full(len(data), -1), table.frame[_ROW].cast(pl.Int64).to_numpy()
    if len(places) == len(main.times.clock):
        rows[places] = np.arange(len(places))
    elif table.times and zone == getattr(table.times.stamps.dtype, "time_zone", None):
        rows[places] = np.searchsorted(main.times.clock, table.times.clock, side="right") - 1
    return rows


def in_zone(estimates: pl.DataFrame, zone: str | None) -> pl.DataFrame:
    """With the times as the plant's clocks show them."""
    if zone and getattr(estimates.schema.get("time"), "time_zone", None):
        return estimates.with_columns(pl.col("time").dt.convert_time_zone(zone))
    return estimates


def same_kind(estimates: pl.DataFrame, data: Any, same_rows: bool) -> Any:
    """A pandas frame for a pandas frame."""
    if not hasattr(data, "iloc"):
        return estimates
    columns = {each.name: each.to_list() if each.name == "time" else each.to_numpy() for each in estimates}
    return type(data)(columns, index=data.index if same_rows and len(data) == estimates.height else None)
