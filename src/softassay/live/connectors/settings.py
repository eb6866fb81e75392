"""What the connectors' tables in the site file have in common."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from datetime import timedelta
from typing import Any, ClassVar, Self
from unicodedata import normalize
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from softassay.errors import InputError
from softassay.history.matching import folded, lookup
from softassay.history.sheet import some
from softassay.live.site import Period
from softassay.recipe.sources import Settings


class ServerSettings(Settings):
    PORTS: ClassVar[dict[str, int]]
    """The usual port of each scheme that the address may have."""

    url: str
    name: str = ""
    user: str | None = None
    password_env: str | None = None
    """The environment variable that holds the password."""
    plain_password: bool = False
    """Send the password to another computer even without encryption."""
    timeout: Period = timedelta(seconds=10)
    tags: dict[str, str] = Field(default_factory=dict)
    """The node or topic of each tag."""
    pattern: str | None = None
    """That of every other input, with {tag} for its name."""

    @model_validator(mode="before")
    @classmethod
    def _without_secrets(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        # This comes first because the other checks quote the value that they refuse.
        if "password" in given or re.search("@|password=", normalize("NFKC", str(given.get("url")))):
            raise InputError("connections.password_in_file")
        return {key.replace("-", "_"): value for key, value in given.items()}

    @field_validator("url")
    @classmethod
    def _address(cls, given: str) -> str:
        parts = urlsplit(normalize("NFKC", given).strip())
        if parts.scheme not in cls.PORTS or not re.fullmatch(
            r"[\w:%-]{1,63}(\.[\w-]{1,63})*\.?", parts.hostname or ""
        ):
            scheme, port = next(iter(cls.PORTS.items()))
            raise InputError("connections.bad_url", url=given, example=f"{scheme}://10.0.0.5:{port}")
        if not parts.port:
            parts = parts._replace(netloc=f"{parts.netloc.removesuffix(':')}:{cls.PORTS[parts.scheme]}")
        return parts.geturl()

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if self.pattern is not None and "{tag}" not in self.pattern:
            raise InputError("connections.bad_pattern", name=self.title, pattern=self.pattern)
        if self.password_env and not self.user:
            raise InputError("connections.user_needed", name=self.title)
        local = urlsplit(self.url).hostname in ("localhost", "127.0.0.1", "::1")
        if self.password_env and not (self.encrypted or local or self.plain_password):
            raise InputError("connections.plain_password", name=self.title)
        return self

    @property
    def encrypted(self) -> bool:
        raise NotImplementedError

    @property
    def title(self) -> str:
        return self.name.strip() or self.url

    def password(self) -> str | None:
        if self.password_env and not os.environ.get(self.password_env):
            # The variable is not named, for the password itself is often typed in its place.
            raise InputError("connections.no_password", name=self.title)
        return os.environ[self.password_env] if self.password_env else None

    def places(self, inputs: Iterable[str]) -> dict[str, str]:
        """The node or topic of each tag that is listed, and by the pattern those of the other `inputs`."""
        listed = {*map(folded, self.tags)}
        others = sorted(tag for tag in inputs if folded(tag) not in listed)
        by_pattern = {tag: self.pattern.replace("{tag}", tag) for tag in others} if self.pattern else {}
        return by_pattern | self.tags


def one_of(known: Collection[str], typed: str, setting: str, connection: str) -> str:
    """The sensor or target that was meant. The only one need not be named."""
    found = next(iter(known)) if len(known) == 1 and not typed else lookup(typed, known)
    if found is None:
        raise InputError(
            "connections.choose", name=connection, setting=setting, typed=typed, known=some([*known])
        )
    return found
