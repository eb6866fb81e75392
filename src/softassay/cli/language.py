"""`--lang`, which every command takes."""

import locale
import os
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Annotated, Any
from unicodedata import normalize

from typer import BadParameter, Option

from softassay.messages import Language, speaking_everywhere

_CHINESE = ("zh", "chinese", "中文")


def with_language(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def worded(*, lang: Language | None, **arguments: Any) -> None:
        with speaking_everywhere(lang or system_language()):
            command(**arguments)

    option = Option(
        metavar="en|zh",
        envvar="SOFTASSAY_LANG",
        parser=_language_named,
        help="English or 中文. Default: the system's language.",
    )
    annotation = Annotated[str | None, option]
    added = Parameter("lang", Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
    own = signature(command)
    worded.__annotations__ = {**command.__annotations__, "lang": annotation}
    vars(worded)["__signature__"] = own.replace(parameters=[*own.parameters.values(), added])
    return worded


def system_language() -> Language:
    """Windows sets none of these variables, and has locales such as `Chinese (Simplified)_China.936`."""
    stated = filter(None, map(os.environ.get, ("LC_ALL", "LC_MESSAGES", "LANG")))
    name = next(stated, None) or locale.setlocale(locale.LC_CTYPE)
    return "zh" if name.casefold().startswith(_CHINESE) else "en"


def _language_named(typed: str) -> Language:
    name = normalize("NFKC", typed).strip().casefold()
    if not name.startswith((*_CHINESE, "en")):
        raise BadParameter(f"there is no language “{typed}”. Use en or zh.")
    return "en" if name.startswith("en") else "zh"
