"""What the page shows of the data: files, columns, their problems, and the questions that are open."""

from dataclasses import replace
from typing import Any

import numpy as np

from softassay.history.describe import ColumnSummary
from softassay.history.table import Table
from softassay.messages import Message, say
from softassay.messages.figures import spell_seconds
from softassay.recipe.recipe import Recipe, Source
from softassay.report.charts.series import places
from softassay.report.charts.style import Chart
from softassay.report.charts.trends import trend
from softassay.report.wording import reading as spelt
from softassay.signals.kinds import names_in, shared_columns
from softassay.web.workbench.project import Project
from softassay.web.workbench.runs import Run
from softassay.web.workbench.tables import Reading, Shown

_POINTS = 4000
_NAMED_CATEGORIES = 3


def survey(project: Project, reading: Reading, needs: dict[str, list[Run]]) -> dict[str, Any]:
    several = len(reading.tables) > 1
    files = [
        {
            "name": name,
            "bytes": (project.data / name).stat().st_size,
            "runs": [run.number for run in needs.get(name, ())],
            "entries": [_entry(*entry, several) for entry in reading.entries if entry[0].path == name],
        }
        for name in project.uploads()
    ]
    return {
        "files": files,
        "tables": [_table(shown) for shown in reading.tables],
        "fault": reading.fault,
        "heats": _heats(project.recipe(), [shown.table for shown in reading.tables]),
    }


def visible_trend(shown: Shown, name: str, start: float | None, end: float | None) -> Chart | None:
    """Between two places on the table's clock. Thinning keeps the highest and lowest of every stretch."""
    table, clock = shown.table, shown.clock
    column = table.frame[name]
    rows = np.flatnonzero(column.is_not_null().to_numpy())
    first, last = np.searchsorted(
        clock, [clock[0] if start is None else start, clock[-1] if end is None else end]
    )
    # One value beyond each end, so that the line runs to the edge.
    before, after = np.searchsorted(rows, [first, last + 1])
    part = slice(int(rows[max(before - 1, 0)]), int(rows[min(after, len(rows) - 1)]) + 1)
    times = table.times and replace(table.times, clock=clock[part])
    chart = trend(replace(table, frame=column[part].to_frame(), times=times), name, _POINTS)
    for trace in chart["data"] if chart and not times else ():
        trace["x"] = [row and row + part.start for row in trace["x"]]
    return chart


def _entry(source: Source, table: Table | Message, several: bool) -> dict[str, Any]:
    options = source.model_dump(mode="json", exclude_defaults=True, exclude={"path"})
    if isinstance(table, Message):
        return {"options": options, "fault": table, "question": {"code": table.code, **table.params}}
    question = None
    if table.shifts and not (table.shifts.length or source.period) and (several or table.layout != "wide"):
        question = {"code": "reading.shifts_need_starts", **vars(table.shifts)}
    return {
        "options": options,
        "rows": table.frame.height,
        "columns": names_in(table),
        "time": table.times and table.times.name,
        "question": question,
    }


def _heats(recipe: Recipe, tables: list[Table]) -> dict[str, Any] | None:
    """Files that cannot be lined up by time need a key and, if some are logs, a moment."""
    if len(tables) < 2 or all(table.times for table in tables):
        return None
    logs = [table for table in tables if table.times]
    events = [name for table in logs for name in table.frame.columns if name != recipe.key]
    return {
        "keys": shared_columns(tables),
        "events": list(dict.fromkeys(events)),
        "untimed": [table.source for table in tables if not table.times],
        "open": not recipe.key or bool(logs and not recipe.estimate_at),
    }


def _table(shown: Shown) -> dict[str, Any]:
    summary, timed = shown.summary, shown.table.times is not None
    return {
        "source": summary.source,
        "rows": summary.rows,
        "timed": timed,
        "span": places(shown.clock[[0, -1]], timed),
        "in_utc": shown.has_offsets and not shown.zone,
        "step": summary.step_seconds and spell_seconds(summary.step_seconds),
        "gaps": summary.gap_count,
        "longest_gap": spell_seconds(summary.gaps[0].seconds) if summary.gaps else None,
        "notes": summary.notes,
        "columns": [_column(column, shown.problems[column.name]) for column in summary.columns],
    }


def _column(column: ColumnSummary, problems: list[Message]) -> dict[str, Any]:
    span = None
    if isinstance(column.minimum, float) and isinstance(column.maximum, float):
        span = say("report.range", low=spelt(column.minimum), high=spelt(column.maximum))
    elif len(column.categories) > _NAMED_CATEGORIES:
        names = column.categories[:_NAMED_CATEGORIES]
        span = say("report.some_categories", count=column.distinct, names=names)
    elif column.categories:
        span = say("workbench.categories", names=column.categories)
    return {
        "name": column.name,
        "kind": column.kind,
        "range": span,
        "values": column.count,
        "problems": problems,
    }
