"""The public functions. Every interface calls these."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from softassay.errors import InputError
from softassay.history.describe import TableSummary, describe
from softassay.history.table import Table
from softassay.messages import Progress, quietly, say
from softassay.recipe.recipe import Recipe, validated
from softassay.recipe.sources import ReadOptions
from softassay.recipe.toml import read_settings
from softassay.sensor.sensor import Sensor
from softassay.signals.gather import Data, as_sources, gather


@dataclass(frozen=True)
class Inspection:
    tables: tuple[Table, ...]
    summaries: tuple[TableSummary, ...]


def fit(data: Data, progress: Progress = quietly, **settings: Any) -> Sensor:
    """Fit and validate a sensor.

    `data` is a path, a pandas or Polars frame, a list of these, or the path of a TOML recipe. `settings`
    are the recipe's, such as `target` and `lab_delay`, and override those in a recipe file. `progress` is
    called with the share of the work that is done and what is being done.
    """
    from softassay.fitting.fit import fit_sensor  # SciPy takes long to load, and only fitting needs it.

    recipe, sources, folder = _recipe(data, settings)
    progress(0, say("progress.reading"))
    return fit_sensor(recipe, gather(recipe, sources, folder), progress)


def load(path: str | PathLike[str]) -> Sensor:
    """Open a sensor file. No code in it is run."""
    return Sensor.load(path)


def inspect(data: Data, **options: Any) -> Inspection:
    """Read files or frames as `fit` would, and tell what was read and what was not."""
    if not _recipe_files(data):
        validated(ReadOptions, options, "the options")
    recipe, sources, folder = _recipe(data, {"target": "?", **options})
    tables = tuple(each.table for each in gather(recipe, sources, folder))
    return Inspection(tables, tuple(map(describe, tables)))


def write_report(sensor: Sensor, path: str | PathLike[str]) -> None:
    """Write the sensor's validation report: one HTML file that opens offline."""
    from softassay import report

    report.write_report(sensor.result, Path(path))


def _recipe_files(data: Data) -> list[Path]:
    paths = [Path(source.path) for source, _ in as_sources(data)]
    return [path for path in paths if path.suffix.casefold() == ".toml"]


def _recipe(data: Data, settings: dict[str, Any]) -> tuple[Recipe, list[tuple[Any, Any]], Path]:
    """With its sources, and the folder that their paths start from."""
    sources, files = as_sources(data), _recipe_files(data)
    if not files:
        named = [source for source, frame in sources if frame is None]
        return validated(Recipe, {"files": named, **settings}, "the options"), sources, Path()
    if len(sources) > 1:
        raise InputError("recipe.several_recipes")
    stored = read_settings(files[0])
    tables = {
        key: stored[key] | given
        for key, given in settings.items()
        if isinstance(given, dict) and isinstance(stored.get(key), dict)
    }
    recipe = validated(
        Recipe, stored | settings | tables, f"{files[0].name} and the options" if settings else files[0].name
    )
    return recipe, as_sources(recipe.files), files[0].parent
