"""`softassay fit` for several recipes."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from softassay.cli.terminal import BAD_INPUT, plain, print_json, progress_bar, show, show_table
from softassay.messages import say

if TYPE_CHECKING:
    from softassay.batch import Outcome, Overview


def names_many(files: list[Path], output: Path | None) -> bool:
    """A star may match a single recipe, so a folder for the output counts too."""
    into_folder = output is not None and (output.is_dir() or not (output.suffix or output.exists()))
    several = len(files) > 1 or "*" in str(files[0]) or into_folder
    return several and all(file.suffix.casefold() == ".toml" for file in files)


def fit_all(
    recipes: list[Path], folder: Path, jobs: int | None, cluster: str | None, settings: Any, as_json: bool
) -> None:
    with progress_bar() as progress:
        progress(0, say("progress.reading"))
        from softassay.batch import fit_many

        overview = fit_many(recipes, folder, jobs, cluster, progress, **settings)
    if as_json:
        sensors = {outcome.name: _outcome_json(outcome) for outcome in overview.outcomes}
        print_json({"overview": overview.page, **overview.counts, "sensors": sensors})
    else:
        _show_overview(overview)
    if overview.counts["failed"]:
        raise typer.Exit(BAD_INPUT)


def _outcome_json(outcome: "Outcome") -> dict[str, Any]:
    return {**plain(outcome), "targets": {target.name: target for target in outcome.targets}}


def _show_overview(overview: "Overview") -> None:
    rows = [
        [
            outcome.name,
            say(f"batch.{outcome.state}"),
            target.headline,
            say("batch.simulated") if outcome.simulated else "",
        ]
        for outcome in overview.outcomes
        for target in outcome.targets
    ]
    if rows:
        show_table(rows, (0, 1, 2, 3))
        show()
    for outcome in overview.outcomes:
        if outcome.error:
            show(say("batch.failure", recipe=str(outcome.recipe), error=outcome.error), "yellow")
    show(say("batch.wrote", page=str(overview.page), **overview.counts))
