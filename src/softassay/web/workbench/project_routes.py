"""Routes for projects, their files and their recipe."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import tomli_w
from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from softassay.errors import InputError, unknown_column
from softassay.messages import say
from softassay.plants import PLANTS
from softassay.recipe.toml import recipe_text
from softassay.web.faults import Refusal
from softassay.web.workbench.answers import Worded
from softassay.web.workbench.project import Project, file_name
from softassay.web.workbench.runs import Run
from softassay.web.workbench.survey import survey, visible_trend

UPLOADS = "/api/uploads/"
router = APIRouter()
Place = Annotated[float | None, Query(allow_inf_nan=False)]


def _project(request: Request, project: int, seen: str | None = None) -> Project:
    """`seen` is the revision that the page shows. An edit that builds on an older one would undo others."""
    chosen = Project(request.app.state.home / str(project))
    if chosen not in Project.all_in(request.app.state.home):
        raise Refusal(404, say("workbench.gone"))
    if seen and seen != chosen.draft().revision:
        raise Refusal(409, say("workbench.changed_elsewhere"))
    return chosen


Chosen = Annotated[Project, Depends(_project)]


def _state(project: Project) -> Worded:
    draft = project.draft()
    text = recipe_text(project.recipe()) if "target" in draft.settings else tomli_w.dumps(draft.settings)
    about = {"number": project.number, "name": project.title(), "revision": draft.revision}
    return Worded(about | {"settings": draft.settings, "recipe": text})


@router.get("/api/projects")
def projects(request: Request) -> Worded:
    listed, faults = [], []
    for each in Project.all_in(request.app.state.home):
        try:
            listed.append({"number": each.number, "name": each.title()})
        except InputError as damage:
            faults.append(damage.message)
    return Worded({"projects": listed, "faults": faults, "plants": list(PLANTS)})


@router.post("/api/projects")
def create(request: Request) -> Worded:
    return _state(Project.new(request.app.state.home))


@router.get("/api/projects/{project}")
def show(project: Chosen) -> Worded:
    return _state(project)


@router.delete("/api/projects/{project}", status_code=204)
def delete(request: Request, project: Chosen) -> None:
    for run in Run.all_of(project):
        request.app.state.trainer.cancel(run)
    project.delete()


@router.put("/api/projects/{project}/name")
def rename(project: Chosen, name: Annotated[str, Body(embed=True, max_length=80)]) -> Worded:
    project.rename(name)
    return _state(project)


@router.post("/api/projects/{project}/example")
def simulate(project: Chosen, plant: Annotated[str, Body(embed=True)]) -> Worded:
    if plant not in PLANTS:
        raise InputError("cli.unknown_plant", name=plant, known=list(PLANTS))
    if project.uploads():
        raise Refusal(409, say("workbench.not_empty"))
    project.fill_with(plant)
    return _state(project)


@router.patch("/api/projects/{project}/settings")
def change(project: Chosen, changes: dict[str, Any]) -> Worded:
    project.change(changes)
    return _state(project)


@router.put(UPLOADS + "{project}")
async def upload(request: Request, project: Chosen, name: str) -> Worded:
    """The body is the file. One that ends in .toml is a recipe, and takes the place of the present one."""
    with TemporaryDirectory(dir=project.folder) as scratch:
        received = Path(scratch, file_name(name))
        with received.open("wb") as file:
            async for piece in request.stream():
                file.write(piece)
        await run_in_threadpool(_take, project, received)
    return _state(project)


def _take(project: Project, received: Path) -> None:
    if received.suffix.casefold() != ".toml":
        return project.take(received, received.name)
    try:
        return project.adopt(received)
    except InputError as fault:
        # The scratch folder means nothing to the user.
        params = {
            key: received.name if it == str(received) else it for key, it in fault.message.params.items()
        }
        raise InputError(fault.message.code, **params) from fault


@router.put("/api/projects/{project}/files")
def set_entries(request: Request, project: Chosen, name: str, entries: list[dict[str, Any]]) -> Worded:
    project.set_entries(name, entries)
    # A simulated plant's file is still simulated when it returns to the recipe.
    runs = request.app.state.trainer.needs(project).get(name, ())
    if runs and all(run.outcome().settings.get("simulated") for run in runs):
        project.change({"simulated": True})
    return _state(project)


@router.delete("/api/projects/{project}/files")
def remove(request: Request, project: Chosen, name: str) -> Worded:
    project.remove(name, is_needed=name in request.app.state.trainer.needs(project))
    return _state(project)


@router.get("/api/projects/{project}/survey")
def surveyed(request: Request, project: Chosen) -> Worded:
    state = request.app.state
    return Worded(survey(project, state.reader.read(project), state.trainer.needs(project)))


@router.get("/api/projects/{project}/trend")
def trend(
    request: Request, project: Chosen, table: int, column: str, start: Place = None, end: Place = None
) -> Response:
    """`start` and `end` are microseconds since 1970 on the plant's clock, or rows."""
    tables = request.app.state.reader.read(project).tables
    if not 0 <= table < len(tables):
        raise Refusal(404, say("workbench.gone"))
    shown = tables[table]
    if column not in shown.table.frame:
        raise unknown_column(column, shown.table.frame.columns, shown.table.source)
    return JSONResponse(visible_trend(shown, column, start, end))
