"""What the routes share."""

from typing import Annotated, Any

from fastapi import Depends, Request

from softassay.live.clock import instant_of
from softassay.live.engine import Engine
from softassay.live.hub import Receipt
from softassay.live.payloads import Time
from softassay.live.station import Station
from softassay.live.views import AssayTaken, EstimateView, ReceiptView, Said
from softassay.messages import say
from softassay.web.faults import Refusal, Refused

SOURCE = "http"
WRITES: dict[int | str, dict[str, Any]] = {
    507: {"model": Refused, "description": "The store cannot be written. Nothing was taken: send it again."}
}
_MOST_REFUSALS = 100


async def _engine(request: Request) -> Engine:
    return request.app.state.engine


TheEngine = Annotated[Engine, Depends(_engine)]


async def _station(name: str, engine: TheEngine) -> Station:
    if name not in engine.stations:
        known = [*engine.stations][:10] + ["…"] * (len(engine.stations) > 10)
        raise Refusal(404, say("service.unknown_sensor", name=name[:100], known=known))
    return engine.stations[name]


async def _caller(request: Request) -> str:
    return f"{SOURCE} {request.client.host}" if request.client else SOURCE


TheStation = Annotated[Station, Depends(_station)]
Caller = Annotated[str, Depends(_caller)]
"""For the audit trail."""


def instant(engine: Engine, time: Time | None) -> int | None:
    return None if time is None else instant_of(time, engine.zone)


def receipt_view(receipt: Receipt, engine: Engine, estimates: bool = True) -> ReceiptView:
    """A batch of which nothing could be taken is refused."""
    if not receipt.taken and (receipt.refused or receipt.unknown_tags):
        known = sorted(engine.reading_tags())
        unknown = say(
            "service.no_known_tag",
            names=receipt.unknown_tags[:5],
            known=known[:10] + ["…"] * (len(known) > 10),
        )
        raise Refusal(422, receipt.refused[0] if receipt.refused else unknown)
    return ReceiptView(
        estimates=[EstimateView.of(each, engine.zone) for each in receipt.estimates] if estimates else [],
        assays=[AssayTaken(id=number, change=change) for number, change in receipt.assays],
        refused=[Said.of(why) for why in receipt.refused[:_MOST_REFUSALS]],
        unknown_tags=receipt.unknown_tags,
        late=receipt.late,
    )
