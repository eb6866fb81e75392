"""The operator's page of the live service. It is a client of the service's HTTP routes like any other."""

from pathlib import Path

from fastapi import FastAPI

from softassay.report.charts.style import Chart, axis, chart, time_axis
from softassay.web.assets import add_page


def mount(app: FastAPI) -> None:
    @app.get("/operator/trend.json", include_in_schema=False)
    async def empty_trend() -> Chart:
        """In the style of the report's charts, for the page to fill."""
        return chart([], time_axis(), axis(), legend=True)

    add_page(app, Path(__file__).parent / "page", "/operator")
