"""Options that several commands share, and their way into a recipe."""

import re
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar
from unicodedata import normalize

from typer import Option

from softassay.errors import InputError

Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
LabDelay = Annotated[
    str | None, Option(metavar="SPAN", help="From sampling until the result is known: 4h, or 3 for rows.")
]
Key = Annotated[str | None, Option(metavar="COL", help="The column that names a heat or batch.")]
EstimateAt = Annotated[
    str | None, Option(metavar="MOMENT", help="When in a heat to estimate, such as last(Temperature).")
]
_READING: dict[str, tuple[Any, Any]] = {
    "time": (str, Option(metavar="COL", help="The time column, or 'none'. By default it is found.")),
    "sheet": (str, Option(metavar="NAME", help="The sheet of a workbook to read.")),
    "encoding": (str, Option(metavar="NAME", help="Such as gbk or cp1251. By default it is found.")),
    "day_first": (bool, Option("--day-first", help="Read 02/03 as 2 March.")),
    "month_first": (bool, Option("--month-first", help="Read 02/03 as February 3.")),
    "decimal": (str, Option(metavar="MARK", help="The decimal mark: . or ,")),
    "timezone": (str, Option(metavar="ZONE", help="The zone of local times, such as Europe/Berlin.")),
    "shifts": (
        list[str],
        Option("--shift", metavar="NAME=START", help="A shift's start, such as Day=08:00."),
    ),
    "missing": (list[str], Option(metavar="VALUE", help="A cell that means no value, such as -9999.")),
    "good_quality": (list[str], Option(metavar="CODE", help="A quality code that means good.")),
    "text_columns": (
        list[str],
        Option("--category", metavar="COL", help="Codes that only look like numbers."),
    ),
}
Command = TypeVar("Command", bound=Callable[..., None])

_NOT_SETTINGS = (
    "files",
    "sensor",
    "output",
    "json",
    "table",
    "html",
    "starter",
    "reading",
    "day_first",
    "month_first",
)
_PAIRS = {
    "delay": "TAG=2h",
    "window": "TAG=30min",
    "limits": "FeO=5:15",
    "direction": "Coke=up",
    "spec": "FeO=8:12",
    "shifts": "Night=00:00",
    "move": "Oxygen=500:1500",
    "aim": "Carbon=0.05",
    "cost": "Oxygen=0.6",
}


def with_reading(command: Command) -> Command:
    """Give a command the options for reading files, in place of its `**reading`."""
    own = list(signature(command).parameters.values())[:-1]
    for name, (kind, option) in _READING.items():
        command.__annotations__[name] = annotation = Annotated[kind | None, option]
        own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    vars(command)["__signature__"] = signature(command).replace(parameters=own)
    return command


def settings_from(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The recipe settings among a command's arguments, if the user gave them."""
    arguments = {**arguments, **arguments["reading"]}
    settings = {
        name: _pairs(name, value) if name in _PAIRS else value
        for name, value in arguments.items()
        if name not in _NOT_SETTINGS and value is not None and value is not False
    }
    if arguments["day_first"] and arguments["month_first"]:
        raise InputError("cli.both_date_orders")
    if arguments["day_first"] or arguments["month_first"]:
        settings["date_order"] = "day-first" if arguments["day_first"] else "month-first"
    return settings


def _pairs(option: str, entries: Sequence[str]) -> dict[str, str]:
    flag = "--shift" if option == "shifts" else f"--{option}"
    pairs: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for entry in entries:
        if not (found := re.fullmatch("(.*)[=＝](.*)", entry, re.DOTALL)):
            raise InputError("recipe.not_a_pair", option=flag, example=_PAIRS[option], value=entry)
        name = spellings.setdefault("".join(normalize("NFKC", found[1]).split()), found[1].strip())
        value = normalize("NFKC", found[2]).strip()
        earlier = pairs.setdefault(name, value)
        if earlier != value:
            if option not in ("spec", "limits") or not (both := _both_ends(earlier, value)):
                raise InputError("recipe.given_twice", option=flag, name=name, first=earlier, second=value)
            pairs[name] = both
    return pairs


def _both_ends(first: str, second: str) -> str | None:
    """9: and :11 make 9:11."""
    for low, high in (first, second), (second, first):
        if low.endswith(":") and high.startswith(":"):
            return low + high[1:]
    return None


def stem_of(files: Sequence[Path]) -> str:
    """What outputs are called by default."""
    return files[0].stem.replace("*", "").strip("-_ ") or "softassay"


def check_output(path: Path, suffix: str, inputs: Sequence[Path]) -> None:
    """Refuse a name that would overwrite an input, or that other programs would take for something else."""
    if path.exists():
        from softassay.api import files_read

        if any(each.exists() and path.samefile(each) for each in files_read(inputs)):
            raise InputError("cli.overwrites_input", path=str(path))
    if path.is_dir():
        raise InputError("cli.output_is_folder", path=str(path), suffix=suffix)
    known = (".csv", ".tsv", ".txt", ".dat", ".xls", ".xlsx", ".parquet", ".toml", ".html", ".sensor", ".db")
    if path.suffix.casefold() in known and path.suffix.casefold() != suffix:
        raise InputError("cli.wrong_suffix", path=str(path), suffix=suffix)
