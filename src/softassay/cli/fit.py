"""`softassay fit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from softassay.cli import options
from softassay.cli.fit_many import fit_all, names_many
from softassay.cli.terminal import outcome, print_json, progress_bar, show
from softassay.messages import say

Names = list[str] | None
_MODELS = "auto, linear, pls, trees, bp, adaptive-bp, lm, ga-bp, rbf or wavelet. Default: auto."


@options.with_reading
def fit(
    files: Annotated[list[Path], Argument(metavar="FILE", help="Data files, or recipes (.toml).")],
    target: Annotated[Names, Option(metavar="COL", help="The lab result to estimate. Repeatable.")] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="NAME.sensor", help="The report goes beside it. For many: a folder."
        ),
    ] = None,
    lab_delay: options.LabDelay = None,
    lab_stamp: Annotated[
        str | None,
        Option(metavar="WHEN", help="A result stands at the time it was sampled (default) or reported."),
    ] = None,
    smooth_target: Annotated[
        bool,
        Option("--smooth-target", help="The target is measured on every row, though it looks interpolated."),
    ] = False,
    unordered: Annotated[bool, Option("--unordered", help="The rows are independent experiments.")] = False,
    inputs: Annotated[Names, Option(metavar="COL,...", help="Use only these columns. Repeatable.")] = None,
    ignore: Annotated[Names, Option(metavar="COL,...", help="Leave these columns out. Repeatable.")] = None,
    keep: Annotated[
        Names, Option(metavar="COL,...", help="Use these even if they look like a leak or a counter.")
    ] = None,
    hit: Annotated[
        Names, Option(metavar="[TARGET=]TOLERANCE", help="Count the estimates this close.")
    ] = None,
    spec: Annotated[
        Names, Option(metavar="TARGET=LOW:HIGH", help="Limits of good product, for grades. Repeatable.")
    ] = None,
    unsure_below: Annotated[
        float | None, Option(metavar="SHARE", help="Name no grade that is less probable. Default: 0.7.")
    ] = None,
    test_from: Annotated[
        str | None,
        Option(metavar="DATE", help="Score only on this acceptance period (a date or row number)."),
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help=_MODELS)] = None,
    selection: Annotated[
        str | None, Option(metavar="METHOD", help="stepwise (default for adaptive-bp) or none.")
    ] = None,
    lag_search: Annotated[
        str | None, Option(metavar="METHOD", help="f-test (default for wavelet) or scan.")
    ] = None,
    effort: Annotated[str | None, Option(metavar="LEVEL", help="quick, normal or thorough.")] = None,
    portable: Annotated[
        bool, Option("--portable", help="Keep to what `export` can write whole, and show what that costs.")
    ] = False,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed gives the same sensor.")] = None,
    level: Annotated[float | None, Option(metavar="SHARE", help="Of the interval. Default: 0.9.")] = None,
    horizon: Annotated[str | None, Option(metavar="SPAN", help="How far ahead to estimate.")] = None,
    delay: Annotated[Names, Option(metavar="TAG=SPAN", help="A known transport delay.")] = None,
    window: Annotated[Names, Option(metavar="TAG=SPAN", help="Average a tag over this long.")] = None,
    limits: Annotated[Names, Option(metavar="COL=LOW:HIGH", help="Reject values outside these.")] = None,
    direction: Annotated[Names, Option(metavar="TAG=up|down", help="A known direction of effect.")] = None,
    downtime: Annotated[str | None, Option(metavar="CONDITION", help="Such as 'Speed < 0.5'.")] = None,
    key: options.Key = None,
    estimate_at: options.EstimateAt = None,
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, help="Recipes to fit at once. Default: one for each core.")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Fit the recipes on this Dask scheduler's workers.")
    ] = None,
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Fit a sensor, validate it, and write its report. Several recipes give a sensor each."""
    arguments = {name: value for name, value in locals().items() if name not in ("jobs", "cluster")}
    with outcome(json):
        if cluster is not None or names_many(files, output):
            fit_all(files, output or Path(), jobs, cluster, options.settings_from(arguments), json)
            return
        path = output or Path(f"{options.stem_of(files)}.sensor")
        fitted = fit_and_write(files, path, options.settings_from(arguments), json)
        if json:
            print_json(fitted)
        else:
            show(say("cli.wrote_sensor", sensor=fitted["sensor"], report=fitted["report"]))


def fit_and_write(files: list[Path], path: Path, settings: dict[str, Any], quiet: bool) -> dict[str, Any]:
    """Show the result unless `quiet`, and return it as for JSON."""
    options.check_output(path, ".sensor", files)
    page = path.with_suffix(".html") if path.suffix == ".sensor" else path.with_name(f"{path.name}.html")
    options.check_output(page, ".html", files)
    with progress_bar() as progress:
        progress(0, say("progress.reading"))
        from softassay import api
        from softassay.cli.summary import result_json, show_changed_values, show_result, show_timing
        from softassay.files import replacing
        from softassay.fitting.starter import found_timing

        sensor = api.fit(files, progress, **settings)
        progress(1, say("progress.writing"))
        # Both are written before either takes its name, so that a report never describes another sensor.
        with replacing(path) as sensor_scratch, replacing(page) as page_scratch:
            sensor.save(sensor_scratch)
            api.write_report(sensor, page_scratch)
    if not quiet:
        show_result(sensor.result)
        show_changed_values(sensor)
        show_timing(sensor)
    return {
        "sensor": str(path),
        "report": str(page),
        **result_json(sensor.result),
        "found": found_timing(sensor),
    }
