"""The report of a fit."""

from pathlib import Path

from softassay.report.charts import accuracy, horizons, influences, training
from softassay.report.charts.series import MOST_POINTS
from softassay.report.page import write_page
from softassay.results import FitResult


def write_report(result: FitResult, path: Path, zone: str | None = None) -> None:
    """Times in UTC are drawn in `zone`. The same result always gives the same bytes."""
    write_page(
        "report.html",
        path,
        result=result,
        zone=zone,
        accuracy=accuracy,
        horizons=horizons,
        influences=influences,
        training=training,
        most_points=MOST_POINTS,
    )
