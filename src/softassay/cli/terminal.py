"""Printing, progress bars, and how a command ends."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import TYPE_CHECKING, Any

import typer

from softassay.errors import InputError
from softassay.messages import Message, say

if TYPE_CHECKING:
    from softassay.results import FitResult

BAD_INPUT, INTERRUPTED = 2, 130


@contextmanager
def outcome(as_json: bool) -> Iterator[None]:
    """A fault in the input, or Ctrl-C, ends the command with a message and no traceback."""
    try:
        yield
    except InputError as error:
        print(printable(say("cli.error", message=error.message)), file=sys.stderr)
        if as_json:
            print_json({"error": error.message})
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        print(say("cli.interrupted"), file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def progress_bar() -> Iterator[Callable[[float, Message], None]]:
    """On standard error: a bar in a terminal, and otherwise a line for each step."""
    if not sys.stderr.isatty():
        steps: list[Message] = []

        def log(share: float, doing: Message) -> None:
            if doing not in steps:
                steps.append(doing)
                print(f"{printable(doing)}...", file=sys.stderr)

        yield log
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn("line"),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, doing: bar.update(task, completed=share, description=printable(doing))


def printable(text: object) -> str:
    """Control characters in a column's name must not reach the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text))


def show(text: object = "", style: str | None = None) -> None:
    line = printable(text)
    typer.echo(typer.style(line, fg=style, bold=True) if style else line)


def warn_of_no_skill(result: "FitResult") -> None:
    for target in result.targets:
        if not target.skill:
            show(say("cli.no_skill_warning", name=target.name), "yellow")
    if result.grade and not result.grade.skill:
        show(say("grades.no_skill_warning"), "yellow")


def show_table(rows: Sequence[Sequence[object]], left: Sequence[int] = (0,)) -> None:
    """Columns are aligned to the right, apart from those in `left`."""
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = (
            cell + gap if i in left else gap + cell
            for i, (cell, gap) in enumerate(zip(row, gaps, strict=True))
        )
        show(("  " + "  ".join(padded)).rstrip())


def print_json(content: Any) -> None:
    print(json.dumps(content, default=plain, indent=1, allow_nan=False))


def plain(value: Any) -> Any:
    if isinstance(value, Message):
        return {"code": value.code, "text": str(value)}
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return str(value)
