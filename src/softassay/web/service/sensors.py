"""Routes that tell how things stand, and how they stood."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from prometheus_client import CONTENT_TYPE_LATEST

from softassay.live import overview, trend
from softassay.live.clock import SECOND, moment_of
from softassay.live.pages import FOREVER
from softassay.live.payloads import Time
from softassay.live.views import (
    AssayView,
    AuditView,
    EstimateView,
    Health,
    Overview,
    Said,
    SensorDetail,
    Trend,
)
from softassay.web.service.common import TheEngine, TheStation, instant

router = APIRouter(tags=["sensors"])


@router.get("/sensors")
def get_overview(engine: TheEngine) -> Overview:
    """Every sensor's last estimate with its present status, and the connections."""
    return overview.overview(engine)


@router.get("/sensors/{name}")
def get_sensor(engine: TheEngine, station: TheStation) -> SensorDetail:
    return overview.sensor_detail(engine, station)


@router.get("/sensors/{name}/estimates")
def get_estimates(
    engine: TheEngine,
    station: TheStation,
    start: Time | None = None,
    end: Time | None = None,
    limit: Annotated[int, Query(ge=1, le=20_000)] = 1000,
) -> list[EstimateView]:
    """As they were issued, oldest first: the first `limit` from `start` on, or without it the last."""
    until = instant(engine, end)
    return trend.estimates(
        engine, station, instant(engine, start), FOREVER if until is None else until, limit
    )


@router.get("/sensors/{name}/trend")
def get_trend(
    engine: TheEngine,
    station: TheStation,
    start: Time | None = None,
    end: Time | None = None,
    hours: Annotated[float | None, Query(gt=0, le=100_000, description="Back from the last row.")] = None,
    points: Annotated[int, Query(ge=10, le=10_000)] = 1000,
    steps: Annotated[int, Query(ge=0, le=200, description="Of the forecast.")] = 0,
) -> Trend:
    """For drawing: estimates thinned to about `points`, with lab results. By default the last 500 rows."""
    span = round(hours * 3600 * SECOND) if hours else None
    return trend.trend(engine, station, instant(engine, start), instant(engine, end), span, points, steps)


@router.get("/sensors/{name}/assays")
def get_assays(
    engine: TheEngine, station: TheStation, limit: Annotated[int, Query(ge=1, le=5000)] = 50
) -> list[AssayView]:
    """Newest first, each with what became of it."""
    return trend.assays(engine, station, limit)


@router.get("/audit")
def get_audit(
    engine: TheEngine, sensor: str | None = None, limit: Annotated[int, Query(ge=1, le=10_000)] = 100
) -> list[AuditView]:
    """Who changed what, newest first."""
    return [
        AuditView(time=moment_of(time, engine.zone), sensor=name, source=source, event=Said.of(event))
        for time, name, source, event in engine.store.trail(sensor, limit)
    ]


@router.get("/health", responses={503: {"model": Health, "description": "Nothing can be stored."}})
def get_health(engine: TheEngine, response: Response) -> Health:
    health = overview.health(engine)
    response.status_code = 503 if health.status == "failing" else 200
    return health


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def get_metrics(engine: TheEngine) -> Response:
    """For Prometheus."""
    with engine.lock:
        size = engine.store.size()
    text = engine.meters.text(overview.overview(engine), size, engine.store.fault is None)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
