"""What every page loads: styles, scripts, the chart library and its words, all without the internet."""

import mimetypes
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from fastapi import FastAPI, Query, Response
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles

from softassay import messages
from softassay.messages import say
from softassay.report.charts.style import worded_config
from softassay.web.faults import Refusal

SHARED = "/static/"
_FOLDER = Path(__file__).parent / "static"

# Python asks the Windows registry, where some programs enter these as plain text.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")


class _Revalidated(StaticFiles):
    """A browser keeps these files but asks whether they changed, so that an upgrade shows at once."""

    def file_response(self, *arguments: Any, **settings: Any) -> Response:
        response = super().file_response(*arguments, **settings)
        response.headers["Cache-Control"] = "no-cache"
        return response


def add_page(app: FastAPI, folder: Path, prefix: str) -> None:
    """Serve the files in `folder` under `prefix`, and its `index.html` at the root."""

    @app.get("/", include_in_schema=False)
    async def index() -> FileResponse:
        return FileResponse(folder / "index.html")

    app.mount(prefix, _Revalidated(directory=folder))


def add_shared(app: FastAPI) -> None:
    @app.get(f"{SHARED}plotly.min.js", include_in_schema=False)
    def plotly() -> FileResponse:
        script = str(files("plotly") / "package_data" / "plotly.min.js")
        return FileResponse(script, headers={"Cache-Control": "max-age=86400"})

    @app.get(f"{SHARED}chart-config.json", include_in_schema=False)
    async def chart_config() -> dict[str, Any]:
        return worded_config()

    @app.get(f"{SHARED}words.json", include_in_schema=False)
    def words(area: Annotated[list[str], Query(max_length=20)]) -> dict[str, Any]:
        return {"language": messages.language(), "words": {name: _words_of(name) for name in area}}

    app.mount(SHARED.rstrip("/"), _Revalidated(directory=_FOLDER))


def sign_in_page() -> Response:
    return HTMLResponse((_FOLDER / "sign-in.html").read_bytes(), 401, {"WWW-Authenticate": "Bearer"})


def _words_of(area: str) -> dict[str, str]:
    if f"{area}.toml" not in {entry.name for entry in (files(messages) / "en").iterdir()}:
        raise Refusal(404, say("web.not_found", path=area[:200]))
    return messages.templates(messages.language(), area)
