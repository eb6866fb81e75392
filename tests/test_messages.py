"""Every message that the code can give is in the catalogue, with the parameters that it needs."""

import ast
import tomllib
from pathlib import Path
from string import Formatter

import pytest

import softassay
from softassay.messages.figures import figure

PACKAGE = Path(softassay.__file__).parent
CATALOGUE = {
    f"{path.stem}.{key}": {field for _, field, _, _ in Formatter().parse(text) if field}
    for path in (PACKAGE / "messages" / "en").glob("*.toml")
    for key, text in tomllib.loads(path.read_text(encoding="utf-8")).items()
}


def test_every_literal_code_has_its_template_and_parameters():
    checked = 0
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(ast.Name("say" | "InputError"), [ast.Constant(code)], keywords):
                    given = {keyword.arg for keyword in keywords}
                    assert code in CATALOGUE, f"{code} in {path.name}"
                    assert None in given or CATALOGUE[code] <= given, f"{code} in {path.name}"
                    checked += 1
    assert checked > 100


@pytest.mark.parametrize(
    ("value", "text"), [(0.000123456, "0.000123"), (1234.56, "1235"), (0.5, "0.500"), (0, "0")]
)
def test_figures(value, text):
    assert figure(value) == text
