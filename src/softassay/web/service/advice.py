"""Routes that advise on set points. Advice is only ever answered: nothing here writes to the plant."""

import json
from typing import Any

from fastapi import APIRouter
from pydantic import ConfigDict

from softassay import advice
from softassay.live.upkeep import Conflict, live_run
from softassay.messages import Message
from softassay.web.faults import worded
from softassay.web.service.common import TheEngine, TheStation

router = APIRouter(prefix="/sensors/{name}", tags=["advice"])


class AdviceRequest(advice.Request):
    model_config = ConfigDict(defer_build=False)


@router.get("/levers")
def get_levers(station: TheStation) -> list[dict[str, Any]]:
    """The inputs, with their usual ranges and whether advice can move them."""
    return _plain(advice.levers(live_run(station).sensor))


@router.post("/advice")
def post_advice(request: AdviceRequest, engine: TheEngine, station: TheStation) -> dict[str, Any]:
    """Settings that meet the aims from the present state, as `softassay advise --json` gives them."""
    with engine.lock:
        run, (present,) = live_run(station), engine.present([station])
        if present.stale or run.last_row is None:
            raise Conflict("service.no_present", name=station.name, why=list(present.reasons))
        runner = run.runner
        situation = advice.Situation(runner.sensor, runner.state, runner.coming(), offsets=runner.offsets)
    return _plain(advice.recommend(situation, request))


def _plain(content: object) -> Any:
    def fields_of(part: object) -> Any:
        return worded(part) if isinstance(part, Message) else vars(part)

    return json.loads(json.dumps(content, default=fields_of))
