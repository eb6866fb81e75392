"""The catalogue of all that softassay says: a message is a code with parameters until it is shown."""

import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, Literal

Language = Literal["en", "zh"]
_language: ContextVar[Language] = ContextVar("language")
_default: Language = "en"


@dataclass(frozen=True)
class Message:
    """`code` is `area.key`: the entry `key` of `<language>/area.toml`, a `str.format` template."""

    code: str
    params: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        area, key = self.code.split(".")
        return templates(language(), area)[key].format_map(
            {name: _spelled(v) for name, v in self.params.items()}
        )

    @property
    def english(self) -> str:
        """For a value that programs read, which must not change with the user's language."""
        with speaking("en"):
            return str(self)


Progress = Callable[[float, Message], None]
"""Called with the share of the work that is done, and what is being done."""


def quietly(share: float, doing: Message) -> None:
    """The `Progress` that shows nothing."""


def language() -> Language:
    """In which messages are worded here and now."""
    return _language.get(_default)


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Within this block, messages are worded in this language. Other threads and tasks keep their own."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


@contextmanager
def speaking_everywhere(language: Language) -> Iterator[None]:
    """As `speaking`, for every thread that chooses no language itself. A new thread inherits none."""
    global _default
    earlier, _default = _default, language
    try:
        yield
    finally:
        _default = earlier


def say(code: str, **params: Any) -> Message:
    """Parameters are messages, or what JSON can hold. A list is shown joined by commas."""
    return Message(code, params)


def clauses(parts: Iterable[object]) -> str:
    """Several reasons in one line."""
    return str(say("general.clause_separator")).join(map(str, parts))


def _spelled(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return str(say("general.list_separator")).join(str(_spelled(part)) for part in value)
    # A message inside a message comes back from JSON as a dict.
    return Message(**value) if isinstance(value, dict) else value


@cache
def templates(language: Language, area: str) -> dict[str, str]:
    return tomllib.loads((files(__name__) / language / f"{area}.toml").read_text(encoding="utf-8"))
