"""`softassay inspect`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from softassay.cli import options
from softassay.cli.terminal import outcome, print_json, show, show_table
from softassay.errors import InputError
from softassay.messages import clauses, say
from softassay.messages.figures import in_zone, spell_seconds

if TYPE_CHECKING:
    from softassay.history.describe import ColumnSummary, TableSummary


@options.with_reading
def inspect(
    files: Annotated[list[Path], Argument(metavar="FILE", help="Data files, or one recipe (.toml).")],
    table: Annotated[
        Path | None, Option(metavar="OUT.csv", help="Write the table as it was understood.")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="PAGE.html", help="Write a page of trends, gaps and any delays.")
    ] = None,
    starter: Annotated[
        Path | None, Option("--recipe", metavar="OUT.toml", help="Write a commented recipe to start from.")
    ] = None,
    target: Annotated[
        list[str] | None, Option(metavar="COL", help="Also look for the inputs' delays to this lab result.")
    ] = None,
    lab_delay: options.LabDelay = None,
    key: options.Key = None,
    estimate_at: options.EstimateAt = None,
    json: options.Json = False,
    **reading: Any,
) -> None:
    """Show what was read, what was not, and why."""
    arguments = dict(locals())
    with outcome(json):
        from softassay import api
        from softassay.cli.summary import show_timing
        from softassay.fitting.starter import found_timing
        from softassay.history.write import tidy_frame, write_csv

        if starter and files[0].suffix.casefold() == ".toml":
            raise InputError("cli.recipe_of_recipe", path=str(files[0]))
        found = api.inspect(files, **options.settings_from(arguments))
        for path, suffix in ((table, ".csv"), (html, ".html"), (starter, ".toml")):
            if path:
                options.check_output(path, suffix, files)
        if table and len(found.tables) > 1:
            raise InputError("cli.table_of_several", places=[each.source for each in found.tables])
        if starter:
            found.write_recipe(starter)
        if table:
            write_csv(tidy_frame(found.tables[0]), table)
        if html:
            found.write_page(html)
        if json:
            print_json(
                {"tables": found.summaries} | ({"found": found_timing(found.trial)} if found.trial else {})
            )
            return
        for summary in found.summaries:
            _show_summary(summary, found.recipe.stated_zone)
        if found.trial:
            show_timing(found.trial)
        if html:
            show(say("cli.wrote_page", path=str(html)))
        if starter:
            show(say("cli.wrote_recipe", path=str(starter)))


def _show_summary(summary: "TableSummary", zone: str | None) -> None:
    show(say("cli.table", name=summary.source, rows=summary.rows, columns=len(summary.columns)), "green")
    if summary.time_column is None:
        show(say("cli.no_times"))
    else:
        span = {
            "name": summary.time_column,
            "start": in_zone(summary.start or "", zone),
            "end": in_zone(summary.end or "", zone),
        }
        show(say("cli.times", step=_seconds(summary.step_seconds), gaps=summary.gap_count, **span))
    header = [say(f"cli.{name}") for name in ("column", "kind", "unit", "values", "range", "every", "unused")]
    show_table([header, *map(_column_row, summary.columns)], left=(0, 1, 2, 4, 5, 6))
    for note in summary.notes:
        show(say("cli.note", note=note))
    show()


def _column_row(column: "ColumnSummary") -> list[object]:
    ends = [f"{end:.6g}" if isinstance(end, float) else end for end in (column.minimum, column.maximum)]
    span = say("cli.some", names=[*column.categories[:4], *["…"] * ((column.distinct or 0) > 4)])
    unused = [f"{column.blank} {say('cli.blank')}"] * bool(column.blank)
    unused += [f"{each.count} {each.reason}" for each in column.unused]
    return [
        column.name,
        say(f"cli.kind_{column.kind}"),
        column.unit or "",
        column.count,
        span if column.minimum is None else say("cli.from_to", low=ends[0], high=ends[1]),
        _seconds(column.step_seconds),
        clauses(unused),
    ]


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else str(spell_seconds(seconds))
