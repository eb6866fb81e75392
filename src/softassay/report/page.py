"""Filling a template, and writing it with its style, script and chart library as one file."""

import re
from functools import cache
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from softassay.files import replacing
from softassay.messages import say
from softassay.messages.figures import figure, percent, quantity
from softassay.report.charts.style import worded_config
from softassay.report.wording import grade_name, reading, sentence, with_unit, within, words

# Markup, and text that is run or copied. All else has been escaped, so holds no angle brackets.
_VERBATIM = r"<(script|style|pre|code|textarea|title)\b.*?</\1>|<[^>]*>"
_SPACE_AFTER_NUMBER = re.compile(rf"{_VERBATIM}|(?<=\d) (?=[%‰°℃]|[^\W\d])", re.DOTALL)


def write_page(template: str, path: Path, **content: Any) -> None:
    page = _units_kept_with_numbers(_environment().get_template(template).render(content))
    with replacing(path) as scratch:
        # A file name from a badly encoded folder can hold characters that UTF-8 cannot.
        scratch.write_bytes(page.encode("utf-8", errors="replace"))


def _units_kept_with_numbers(page: str) -> str:
    return _SPACE_AFTER_NUMBER.sub(lambda found: "\N{NO-BREAK SPACE}" if found[0] == " " else found[0], page)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {
        "figure": figure,
        "percent": percent,
        "quantity": quantity,
        "count": "{:,}".format,
        "reading": reading,
        "sentence": sentence,
    }
    environment.globals |= {
        "words": words,
        "say": say,
        "with_unit": with_unit,
        "within": within,
        "grade_name": grade_name,
        "chart_config": worded_config,
        "page_css": _asset("page.css"),
        "page_js": _asset("page.js"),
        "plotly_js": _plotly_js(),
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def _plotly_js() -> Markup:
    """Found without importing plotly, whose Python side is not needed."""
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("No module named 'plotly'", name="plotly")
    return Markup((Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes().decode())
