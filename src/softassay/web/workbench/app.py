"""The workbench's application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request, Response

from softassay.errors import InputError
from softassay.messages import say
from softassay.web.access import Access
from softassay.web.assets import add_page
from softassay.web.faults import Refusal, answer
from softassay.web.guard import guarded_app
from softassay.web.workbench import project_routes, run_routes
from softassay.web.workbench.runs import Trainer
from softassay.web.workbench.tables import Reader


def workbench(home: Path, access: Access) -> FastAPI:
    """All work is kept in the folder `home`."""
    try:
        home.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError("general.cannot_write", path=str(home), cause=error.strerror) from error

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        app.state.trainer.close()

    # Its routes serve its own page alone, and are no interface to build on.
    app = guarded_app(
        "softassay workbench", access, uploads=(project_routes.UPLOADS,), lifespan=lifespan, openapi_url=None
    )
    app.state.home, app.state.reader, app.state.trainer = home.resolve(), Reader(), Trainer()

    @app.exception_handler(OSError)
    async def cannot_write(request: Request, error: OSError) -> Response:
        """The disk is full, or on Windows a file is open in Excel."""
        path = str(error.filename or home)
        return answer(
            Refusal(507, say("general.cannot_write", path=path, cause=error.strerror or str(error)))
        )

    app.include_router(project_routes.router)
    app.include_router(run_routes.router)
    add_page(app, Path(__file__).parent / "page", "/page")
    return app
