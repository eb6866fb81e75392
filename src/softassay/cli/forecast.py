"""`softassay forecast`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from softassay.cli import options
from softassay.cli.terminal import outcome, print_json, progress_bar, show, show_table, warn_of_no_skill
from softassay.messages import Message, say
from softassay.messages.figures import figure

_MOST_SHOWN = 24
_DIGITS = 5


@options.with_reading
def forecast(
    sensor: Annotated[Path, Argument(metavar="NAME.sensor", help="A sensor that `fit` wrote.")],
    files: Annotated[list[Path], Argument(metavar="FILE", help="Readings and lab results up to now.")],
    steps: Annotated[int, Option(metavar="N", help="How many rows ahead.")],
    plan: Annotated[
        Path | None, Option(metavar="PLAN.csv", help="Future inputs, a row for each step. Others are held.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.csv", help="Also write it here.")
    ] = None,
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Estimate the rows that follow the data, with the inputs held or as planned."""
    arguments = dict(locals())
    with outcome(json):
        summary = forecast_and_write(sensor, files, output, options.settings_from(arguments), json)
        if json:
            print_json(summary)


def forecast_and_write(
    sensor_path: Path, files: list[Path], path: Path | None, settings: dict[str, Any], quiet: bool
) -> dict[str, Any]:
    """Show the forecast unless `quiet`, and return it as for JSON. `settings` has the steps and any plan."""
    plan = settings.get("plan")
    if path:
        options.check_output(path, ".csv", [sensor_path, *files, *([plan] if plan else [])])
    with progress_bar() as progress:
        from softassay import api
        from softassay.history.write import iso_text, write_csv

        sensor = api.load(sensor_path)
        frame = sensor.forecast(files, progress=progress, **settings)
        if path:
            write_csv(frame, path)
    rows = (frame.with_columns(iso_text(frame["time"])) if "time" in frame.columns else frame).to_dicts()
    skill = {target.name: target.skill for target in sensor.result.targets}
    if not quiet:
        _show_steps(rows, sensor.targets)
        show(say("forecast.planned" if plan else "forecast.held"))
        warn_of_no_skill(sensor.result)
        if path:
            show(say("forecast.wrote", steps=len(rows), path=str(path)))
    return {"output": path and str(path), "skill": skill, "forecast": rows}


def _show_steps(rows: list[dict[str, Any]], targets: tuple[str, ...]) -> None:
    labels = [name for name in ("time", "step") if name in rows[0]]
    parts = ("estimate", "low", "high")
    header = [title for name in targets for title in (name, say("forecast.low"), say("forecast.high"))]
    words = [name for name in ("grade", "status") if name in rows[0]]
    table: list[list[object]] = [[*map(_worded, labels), *header, *map(_worded, words)]]
    for row in rows[::-1][:: -(-len(rows) // _MOST_SHOWN)][::-1]:
        values = (row[f"{name}_{part}"] for name in targets for part in parts)
        numbers = ["-" if value is None else figure(value, _DIGITS) for value in values]
        table.append([*(row[name] for name in labels), *numbers, *_states(row)])
    show_table(table, left=tuple(range(len(table[0]) - len(words), len(table[0]))))
    for reason in dict.fromkeys(row["reason"] for row in rows if row["reason"]):
        show(say("cli.reason", reason=reason, count=sum(row["reason"] == reason for row in rows)))


def _worded(key: str) -> Message:
    return say(f"forecast.{key}")


def _states(row: dict[str, Any]) -> list[object]:
    return [*([row["grade"] or "-"] if "grade" in row else []), _worded(row["status"])]
