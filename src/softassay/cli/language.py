"""`--lang`, before or after any command, and the help in Chinese."""

import locale
import os
import re
import tomllib
from collections.abc import Callable, Sequence
from functools import wraps
from importlib.resources import files
from inspect import Parameter, signature
from typing import Annotated, Any
from unicodedata import normalize

from typer import BadParameter, Option

from softassay.messages import Language

_CHINESE = ("zh", "chinese", "中文")


def _checked(typed: str | None) -> None:
    if typed is not None and not _folded(typed).startswith((*_CHINESE, "en")):
        raise BadParameter(f"there is no language “{typed}”. Use en or zh.")


_HELP = "English or 中文. Default: SOFTASSAY_LANG, or the system's."
Lang = Annotated[str | None, Option(metavar="en|zh", callback=_checked, help=_HELP)]


def with_language(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command accept the option. `chosen_language` has read it by then."""

    @wraps(command)
    def without_it(*, lang: None, **arguments: Any) -> None:
        command(**arguments)

    own = signature(command)
    added = Parameter("lang", Parameter.KEYWORD_ONLY, default=None, annotation=Lang)
    without_it.__annotations__ = {**command.__annotations__, "lang": Lang}
    vars(without_it)["__signature__"] = own.replace(parameters=[*own.parameters.values(), added])
    return without_it


def chosen_language(arguments: Sequence[str]) -> Language:
    """Read ahead of the parser, whose help and errors need it."""
    typed = re.findall(r"\0--lang[=\0]([^\0]*)", "\0" + "\0".join(arguments))[-1:]
    stated = map(os.environ.get, ("SOFTASSAY_LANG", "LC_ALL", "LC_MESSAGES", "LANG"))
    # Windows sets none of those, and names its locale like `Chinese (Simplified)_China.936`.
    name = next(filter(None, [*typed, *stated]), None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if _folded(name).startswith(_CHINESE) else "en"


def translate_help(group: Any) -> None:
    """English stands beside each option. What the Chinese file lacks stays as it is."""
    texts = tomllib.loads((files(__package__) / "help.zh.toml").read_text(encoding="utf-8"))
    for name, command in {"softassay": group, **group.commands}.items():
        own = texts["shared"] | texts.get(name, {})
        command.help = own.get("about", command.help)
        for parameter in command.params:
            parameter.help = own.get(parameter.name, parameter.help)


def _folded(name: str) -> str:
    return normalize("NFKC", name).strip().casefold()
