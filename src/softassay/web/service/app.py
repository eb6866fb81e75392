"""The application: the API, and the operator's page at its root."""

from fastapi import FastAPI, Request, Response

from softassay.errors import InputError
from softassay.live.engine import Engine
from softassay.live.hub import StoreError
from softassay.live.upkeep import Conflict
from softassay.web import operator
from softassay.web.access import Access
from softassay.web.faults import Refusal, answer
from softassay.web.guard import guarded_app
from softassay.web.service import advice, data, sensors, upkeep

_STATUSES = {StoreError: 507, Conflict: 409}


def create_app(engine: Engine, access: Access | None = None) -> FastAPI:
    app = guarded_app("softassay live service", access or Access(), public=("/health",))
    app.state.engine = engine
    for kind in _STATUSES:
        app.add_exception_handler(kind, _refuse)
    for module in (data, sensors, upkeep, advice):
        app.include_router(module.router)
    operator.mount(app)
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    assert isinstance(error, InputError)
    return answer(Refusal(_STATUSES[type(error)], error.message))
