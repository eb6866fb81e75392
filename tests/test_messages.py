"""Every message that the code can give is in the catalogue, with the parameters that it needs."""

import ast
import re
import tomllib
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from string import Formatter
from typing import Literal

import pytest
from pydantic import TypeAdapter, ValidationError

import softassay
from softassay.messages import language, say, speaking, speaking_everywhere
from softassay.messages.figures import figure
from softassay.messages.remedies import remedy_for

PACKAGE = Path(softassay.__file__).parent


def catalogue(language):
    return {
        f"{path.stem}.{key}": text
        for path in (PACKAGE / "messages" / language).glob("*.toml")
        for key, text in tomllib.loads(path.read_text(encoding="utf-8")).items()
    }


def fields(text):
    return {field for _, field, _, _ in Formatter().parse(text) if field}


ENGLISH, CHINESE = catalogue("en"), catalogue("zh")
CATALOGUE = {code: fields(text) for code, text in ENGLISH.items()}


def test_both_languages_have_the_same_codes_and_fields():
    assert {code: fields(text) for code, text in CHINESE.items()} == CATALOGUE


def test_chinese_names_the_options_that_english_does():
    def options(texts):
        return {code: set(re.findall(r"--[a-z][a-z-]+", text)) for code, text in texts.items()}

    assert options(CHINESE) == options(ENGLISH)


def test_no_sentence_is_left_in_english():
    sentences = [code for code, text in ENGLISH.items() if re.search(r"[a-z]+ [a-z]+ [a-z]+", text)]
    assert [code for code in sentences if not re.search("[一-鿿]", CHINESE[code])] == []


def test_lists_and_inner_messages_follow_the_language():
    message = say("dropped.entry", name="Fe", reason=say("status.missing", names=["a", "b"]))
    with speaking("zh"):
        assert str(message) == "“Fe”（缺少测量值：a、b）"
        assert message.english == "“Fe” (missing: a, b)"


def test_a_new_thread_speaks_the_language_of_the_process():
    with speaking_everywhere("zh"), speaking("en"), ThreadPoolExecutor(1) as pool:
        assert (language(), pool.submit(language).result()) == ("en", "zh")
    assert language() == "en"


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


@pytest.mark.parametrize(
    ("kind", "given", "remedy"),
    [
        (int, "many", "应为整数"),
        (Literal["a", "b"], "c", "可选的值为 'a'、'b'"),
        (datetime, "soon", "valid datetime"),
    ],
)
def test_a_refused_value_has_a_remedy_even_if_the_catalogue_has_none(kind, given, remedy):
    with pytest.raises(ValidationError) as refused:
        TypeAdapter(kind).validate_python(given)
    with speaking("zh"):
        assert remedy in str(remedy_for(refused.value.errors()[0]))
