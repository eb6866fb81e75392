"""The public functions. Every interface calls these."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from softassay import messages
from softassay.errors import InputError
from softassay.files import replacing
from softassay.history.describe import TableSummary, describe
from softassay.history.table import Table
from softassay.messages import Language, Progress, quietly, say, speaking
from softassay.recipe.recipe import Recipe, validated
from softassay.recipe.toml import read_settings
from softassay.recipe.values import as_sequence
from softassay.sensor.sensor import Sensor
from softassay.signals.gather import Data, as_sources, expanded, gather


@dataclass(frozen=True)
class Inspection:
    tables: tuple[Table, ...]
    summaries: tuple[TableSummary, ...]
    recipe: Recipe
    trial: Sensor | None = None
    """A quick linear sensor, if a target was named, for the delays that it finds."""

    def write_page(self, path: str | PathLike[str]) -> None:
        """Trends, gaps and any delay plots, as one HTML file that opens offline."""
        from softassay import report

        targets = self.trial.result.targets if self.trial else ()
        influences = {target.name: target.influences for target in targets}
        timed = self.trial is None or self.trial.result.timed
        report.write_inspection(
            self.tables, self.summaries, Path(path), influences, timed, self.recipe.stated_zone
        )

    def write_recipe(self, path: str | PathLike[str]) -> None:
        """A commented recipe for these files. One that exists may have been edited, and is left alone."""
        from softassay.fitting.starter import starter_recipe

        if Path(path).exists():
            raise InputError("recipe.exists", path=str(path))
        text = starter_recipe(self.recipe, self.tables, Path(path).parent, self.trial)
        with replacing(Path(path)) as scratch:
            scratch.write_text(text, encoding="utf-8")


def fit(data: Data, progress: Progress = quietly, **settings: Any) -> Sensor:
    """Fit and validate a sensor.

    `data` is a path, a pandas or Polars frame, a list of these, or the path of a TOML recipe. `settings`
    are the recipe's, such as `target` and `lab_delay`, and override those in a recipe file. `progress` is
    called with the share of the work that is done and what is being done.
    """
    from softassay.fitting.fit import fit_sensor  # SciPy takes long to load, and only fitting needs it.
    from softassay.fitting.shortlist import gather_to_fit

    recipe, sources, folder = resolve_recipe(data, settings)
    progress(0, say("progress.reading"))
    return fit_sensor(recipe, gather_to_fit(recipe, sources, folder, progress), progress)


def load(path: str | PathLike[str]) -> Sensor:
    """Open a sensor file. No code in it is run."""
    return Sensor.load(path)


def inspect(data: Data, progress: Progress = quietly, **settings: Any) -> Inspection:
    """Read files or frames as `fit` would, and tell what was read and what was not.

    With a `target`, it also looks for the delays.
    """
    recipe, sources, folder = resolve_recipe(data, {"target": "?", **settings})
    gathered, trial = gather(recipe, sources, folder), None
    if "target" in settings:
        from softassay.fitting.fit import fit_sensor

        trial = fit_sensor(
            recipe.model_copy(update={"model": "linear", "effort": "quick"}), gathered, progress
        )
    tables = tuple(each.table for each in gathered)
    return Inspection(tables, tuple(map(describe, tables)), recipe, trial)


def write_report(sensor: Sensor, path: str | PathLike[str], language: Language | None = None) -> None:
    """Write the sensor's validation report: one HTML file that opens offline."""
    from softassay import report

    with speaking(language or messages.language()):
        report.write_report(sensor.result, Path(path), sensor.recipe.stated_zone)


def files_read(names: Sequence[Path]) -> list[Path]:
    """All the files that these names stand for: themselves, a star's matches, and those in a recipe."""
    named = [(source, Path()) for source, _ in as_sources(names)]
    for recipe in _recipe_files(names):
        # Whatever reads a faulty recipe will say what is wrong with it, before anything is written.
        with suppress(InputError):
            listed = as_sources(as_sequence(read_settings(recipe).get("files", [])))
            named += [(source, recipe.parent) for source, _ in listed]
    return [folder / each.path for source, folder in named for each, _ in expanded(source, None, folder)]


def _recipe_files(data: Data) -> list[Path]:
    paths = [Path(source.path) for source, _ in as_sources(data)]
    return [path for path in paths if path.suffix.casefold() == ".toml"]


def resolve_recipe(data: Data, settings: dict[str, Any]) -> tuple[Recipe, list[tuple[Any, Any]], Path]:
    """The recipe with `settings` laid over it, its sources, and the folder that their paths start from."""
    sources, files = as_sources(data), _recipe_files(data)
    if not files:
        named = [source for source, frame in sources if frame is None]
        return validated(Recipe, {"files": named, **settings}, say("remedy.options")), sources, Path()
    if len(sources) > 1:
        raise InputError("recipe.several_recipes")
    stored = read_settings(files[0])
    tables = {
        key: stored[key] | given
        for key, given in settings.items()
        if isinstance(given, dict) and isinstance(stored.get(key), dict)
    }
    recipe = validated(
        Recipe,
        stored | settings | tables,
        say("remedy.file_and_options", path=files[0].name) if settings else files[0].name,
    )
    return recipe, as_sources(recipe.files), files[0].parent
