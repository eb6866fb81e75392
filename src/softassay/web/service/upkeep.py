"""Routes that change how a sensor runs. Each change is entered in the audit trail."""

from typing import Annotated

from fastapi import APIRouter, Body, Response

from softassay.live import upkeep
from softassay.live.events import BiasAction
from softassay.live.overview import sensor_detail
from softassay.live.payloads import Name, Payload, Time
from softassay.live.views import Role, SensorDetail
from softassay.messages import say
from softassay.signals.block import NEVER
from softassay.web.service.common import WRITES, Caller, TheEngine, TheStation, instant

router = APIRouter(prefix="/sensors/{name}", tags=["upkeep"], responses=WRITES)
_FILE = "application/octet-stream"


class BiasRequest(Payload):
    action: BiasAction
    target: Name | None = None
    """By default every one."""


@router.post("/bias")
def post_bias(request: BiasRequest, engine: TheEngine, station: TheStation, caller: Caller) -> SensorDetail:
    """Stop or resume learning from lab results, or forget what has been learned from them."""
    upkeep.order_bias(engine, station, request.action, request.target, caller)
    return sensor_detail(engine, station)


@router.post("/refit", status_code=202)
def post_refit(
    engine: TheEngine, station: TheStation, caller: Caller, since: Time | None = None
) -> SensorDetail:
    """Fit again on the stored history. When `refitting` is false again, the new version runs in shadow."""
    start = instant(engine, since)
    upkeep.start_refit(engine, station, NEVER if start is None else start, caller)
    return sensor_detail(engine, station)


@router.put("/shadow")
def put_shadow(
    content: Annotated[bytes, Body(media_type=_FILE)], engine: TheEngine, station: TheStation, caller: Caller
) -> SensorDetail:
    """Run a sensor file in shadow, in place of any that does now."""
    upkeep.add_shadow(engine, station, content, say("service.from_upload"), caller)
    return sensor_detail(engine, station)


@router.delete("/shadow")
def delete_shadow(engine: TheEngine, station: TheStation, caller: Caller) -> SensorDetail:
    upkeep.discard(engine, station, "shadow", caller)
    return sensor_detail(engine, station)


@router.delete("/previous")
def delete_previous(engine: TheEngine, station: TheStation, caller: Caller) -> SensorDetail:
    """Stop running the version that a roll-back would return to."""
    upkeep.discard(engine, station, "previous", caller)
    return sensor_detail(engine, station)


@router.post("/promote")
def post_promote(engine: TheEngine, station: TheStation, caller: Caller) -> SensorDetail:
    """Put the shadow into service."""
    upkeep.promote(engine, station, caller)
    return sensor_detail(engine, station)


@router.post("/rollback")
def post_rollback(engine: TheEngine, station: TheStation, caller: Caller) -> SensorDetail:
    """Put the previous version back into service."""
    upkeep.roll_back(engine, station, caller)
    return sensor_detail(engine, station)


@router.get("/file", response_class=Response, responses={200: {"content": {_FILE: {}}}})
def get_file(engine: TheEngine, station: TheStation, role: Role = "live") -> Response:
    """A version's sensor file."""
    with engine.lock:
        content = engine.fleet.versions.content(upkeep.in_role(station, role).version.digest)
    return Response(content, media_type=_FILE)
