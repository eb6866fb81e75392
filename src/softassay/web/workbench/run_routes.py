"""Routes for runs: train, watch, compare, try, and take away."""

from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Body, Depends, Query, Request, Response
from pydantic import FiniteFloat

from softassay import advice, api, export
from softassay.messages import say
from softassay.recipe.recipe import validated
from softassay.web.faults import Refusal
from softassay.web.workbench import views
from softassay.web.workbench.answers import Worded
from softassay.web.workbench.project import file_name
from softassay.web.workbench.project_routes import Chosen
from softassay.web.workbench.runs import Run

router = APIRouter(prefix="/api/projects/{project}")


def _run(project: Chosen, run: int) -> Run:
    if (chosen := Run(project, run)) not in Run.all_of(project):
        raise Refusal(404, say("workbench.gone"))
    return chosen


ChosenRun = Annotated[Run, Depends(_run)]


@router.get("/runs")
def runs(request: Request, project: Chosen) -> Worded:
    return Worded([views.listed(run, request.app.state.trainer.glimpse(run)) for run in Run.all_of(project)])


@router.post("/runs")
def train(request: Request, project: Chosen) -> Worded:
    return Worded({"number": request.app.state.trainer.start(project).number})


@router.get("/runs/{run}/progress")
def progress(request: Request, run: ChosenRun) -> Worded:
    """Null once it has ended."""
    glimpse = request.app.state.trainer.glimpse(run)
    return Worded(glimpse and views.progress(glimpse))


@router.post("/runs/{run}/cancel", status_code=204)
def cancel(request: Request, run: ChosenRun) -> None:
    request.app.state.trainer.cancel(run)


@router.delete("/runs/{run}", status_code=204)
def delete(request: Request, run: ChosenRun) -> None:
    request.app.state.trainer.delete(run)


@router.get("/runs/{run}")
def results(run: ChosenRun) -> Worded:
    return Worded(views.results(run))


@router.get("/comparison")
def compare(project: Chosen, target: str, run: Annotated[list[int], Query(max_length=6)]) -> Worded:
    return Worded(views.comparison([_run(project, number) for number in run], target))


@lru_cache(maxsize=2)
def _replayed(run: Run, started: float) -> advice.Situation:
    return advice.Situation.at_end_of(run.sensor(), run.data())


def _situation(run: ChosenRun) -> advice.Situation:
    """At the last row of the files. Getting there takes a whole replay, so it is kept for the sliders."""
    return _replayed(run, run.outcome().started)


Present = Annotated[advice.Situation, Depends(_situation)]


@router.get("/runs/{run}/levers")
def levers(run: ChosenRun, situation: Present) -> Worded:
    sensor = run.sensor()
    targets = [
        {"name": each.name, "low": each.trace.actual.min(), "high": each.trace.actual.max()}
        for each in sensor.result.targets
    ]
    return Worded(
        {
            "levers": advice.levers(sensor),
            "readings": situation.readings,
            "targets": targets,
            "level": sensor.result.level,
        }
    )


@router.post("/runs/{run}/what-if")
def what_if(situation: Present, settings: dict[str, FiniteFloat]) -> Worded:
    return Worded(advice.what_if(situation, settings))


@router.post("/runs/{run}/advice")
def advise(situation: Present, asked: dict[str, Any]) -> Worded:
    return Worded(advice.recommend(situation, validated(advice.Request, asked, str(say("workbench.aim")))))


def _stem(run: Run) -> str:
    return file_name(f"{run.project.title()}-{run.number}")


def _attachment(name: str, content: bytes) -> Response:
    disposition = f"attachment; filename*=utf-8''{quote(name, safe='')}"
    return Response(content, 200, {"Content-Disposition": disposition}, "application/octet-stream")


@router.get("/runs/{run}/downloads/{kind}")
def download(run: ChosenRun, kind: Literal["sensor", "html", "toml"]) -> Response:
    sensor, name = run.sensor(), f"{_stem(run)}.{kind}"
    if kind == "sensor":
        return _attachment(name, run.sensor_file.read_bytes())
    if kind == "toml":
        return _attachment(name, sensor.result.recipe.encode())
    with TemporaryDirectory() as scratch:
        api.write_report(sensor, report := Path(scratch, "report.html"))
        return _attachment(name, report.read_bytes())


@router.post("/runs/{run}/exports")
def write_export(run: ChosenRun, to: Annotated[Literal["onnx", "st"], Body(embed=True)]) -> Worded:
    written = export.write_export(run.sensor(), run.folder / "exports" / f"{_stem(run)}.{to}", to, run.data())
    lines = [line for line in written.lines if line.code != "export.wrote"]
    return Worded({"lines": lines, "files": [Path(path).name for path in written.files]})


@router.get("/runs/{run}/exports")
def exported(run: ChosenRun, name: str) -> Response:
    for path in run.folder.glob("exports/*"):
        if path.name == name:
            return _attachment(name, path.read_bytes())
    raise Refusal(404, say("workbench.gone"))
