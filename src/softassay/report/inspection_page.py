"""The page that shows what was read from each table."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from softassay.history.describe import TableSummary
from softassay.history.table import Table
from softassay.messages.figures import in_zone, spell_seconds
from softassay.report.charts import influences as influence_charts
from softassay.report.charts.trends import trend
from softassay.report.page import write_page
from softassay.results import Influence

_POINTS_IN_PAGE = 160_000
_POINTS_IN_TREND = (100, 2000)


def write_inspection(
    tables: Sequence[Table],
    summaries: Sequence[TableSummary],
    path: Path,
    influences: Mapping[str, Sequence[Influence]] | None = None,
    timed: bool = True,
    zone: str | None = None,
) -> None:
    """`influences` are by target, and `timed` says whether their delays are seconds or rows."""
    fewest, most = _POINTS_IN_TREND
    columns = sum(table.frame.width for table in tables)
    points = min(max(fewest, _POINTS_IN_PAGE // max(1, columns)), most)
    write_page(
        "inspection.html",
        path,
        tables=list(zip(tables, summaries, strict=True)),
        trend=lambda table, name: trend(table, name, points, zone),
        moment=lambda stamp: in_zone(stamp, zone).replace("T", " ").replace("Z", " UTC"),
        points=points,
        by_target=influences or {},
        influences=influence_charts,
        timed=timed,
        duration=lambda seconds: str(spell_seconds(seconds)),
    )
