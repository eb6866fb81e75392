"""`softassay predict`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from softassay.cli import options
from softassay.cli.terminal import outcome, print_json, progress_bar, show, warn_of_no_skill
from softassay.messages import say

_MOST_REASONS = 5


@options.with_reading
def predict(
    sensor: Annotated[Path, Argument(metavar="NAME.sensor", help="A sensor that `fit` wrote.")],
    files: Annotated[list[Path], Argument(metavar="FILE", help="Readings, with any lab results.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.csv", help="Where to write.")
    ] = None,
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Estimate new rows, each with its interval, status and reason."""
    arguments = dict(locals())
    with outcome(json):
        path = output or Path(f"{options.stem_of(files)}-estimates.csv")
        summary = predict_and_write(sensor, files, path, options.settings_from(arguments), json)
        if json:
            print_json(summary)


def predict_and_write(
    sensor_path: Path, files: list[Path], path: Path, settings: dict[str, Any], quiet: bool
) -> dict[str, Any]:
    """Show a summary unless `quiet`, and return it as for JSON."""
    options.check_output(path, ".csv", [sensor_path, *files])
    with progress_bar() as progress:
        from softassay import api

        sensor = api.load(sensor_path)
        statuses, every_reason = sensor.stream(files, partial(_written, path), progress, **settings)
    rows, counts = statuses.total(), {name: statuses[name] for name in ("good", "uncertain", "bad")}
    reasons = dict(sorted(every_reason.items(), key=lambda each: (-each[1], each[0]))[:_MOST_REASONS])
    if not quiet:
        show(say("cli.wrote_estimates", path=str(path), rows=rows, **counts))
        for reason, count in reasons.items():
            show(say("cli.reason", reason=reason, count=count))
        warn_of_no_skill(sensor.result)
    skill = {target.name: target.skill for target in sensor.result.targets}
    return {
        "output": str(path),
        "rows": rows,
        "status": counts,
        "reasons": reasons,
        "skill": skill,
    }


def _written(path: Path, pieces: Iterable[Any]) -> tuple[Counter[str], Counter[str]]:
    """Write the estimates, and count their statuses and reasons."""
    from softassay.history.write import write_csv

    counts = {"status": Counter[str](), "reason": Counter[str]()}

    def counted() -> Iterator[Any]:
        for estimates in pieces:
            for name, counter in counts.items():
                counter.update(dict(estimates[name].drop_nulls().value_counts().rows()))
            yield estimates

    write_csv(counted(), path)
    return counts["status"], counts["reason"]
