"""`softassay demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from softassay.cli import options
from softassay.cli.fit import fit_and_write
from softassay.cli.forecast import forecast_and_write
from softassay.cli.predict import predict_and_write
from softassay.cli.terminal import outcome, print_json, show
from softassay.errors import InputError
from softassay.files import fresh_folder
from softassay.messages import say
from softassay.plants import PLANTS, write_plant


def demo(
    name: Annotated[
        str | None,
        Argument(metavar="PLANT", help=f"To see its published method, one of: {', '.join(PLANTS)}."),
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="The plant gets a new folder in this one.")
    ] = Path("softassay-demo"),
    seed: Annotated[int, Option(metavar="N", min=0, help="Of the simulation.")] = 0,
    json: options.Json = False,
) -> None:
    """Do the whole job on a simulated plant: data, fit, report and estimates."""
    with outcome(json):
        plant = name or next(iter(PLANTS))
        if plant not in PLANTS:
            raise InputError("cli.unknown_plant", name=plant, known=list(PLANTS))
        folder = fresh_folder(output, plant)
        recipe, sensor = write_plant(plant, folder, seed, plain=name is None), folder / f"{plant}.sensor"
        fitted = fit_and_write([recipe], sensor, {}, json)
        readings, estimates = PLANTS[plant].new_readings(folder), folder / "estimates.csv"
        predicted = predict_and_write(sensor, [readings], estimates, {}, json)
        ahead, steps = {}, PLANTS[plant].forecast_steps
        if steps:
            ahead = forecast_and_write(sensor, [readings], folder / "forecast.csv", {"steps": steps}, json)
        if json:
            print_json({**fitted, "folder": str(folder), "estimates": predicted, "forecast": ahead or None})
            return
        show()
        show(say("cli.demo_commands"))
        show(f"  softassay fit {recipe} -o {sensor}")
        show(f"  softassay predict {sensor} {readings} -o {estimates}")
        if steps:
            show(f"  softassay forecast {sensor} {readings} --steps {steps} -o {ahead['output']}")
        show(say("cli.open_report", report=fitted["report"]), "green")
