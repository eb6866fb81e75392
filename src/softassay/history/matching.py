"""Matching a name that was typed, or saved again, to the one in the data."""

import unicodedata
from collections.abc import Collection
from functools import lru_cache

from softassay.errors import unknown_column
from softassay.messages import Message


@lru_cache(maxsize=50_000)
def folded(name: str) -> str:
    """Letter case, spacing and full-width forms make no difference."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())


def find_name(name: str, known: Collection[str]) -> str | None:
    if name in known:
        return name
    wanted = folded(name)
    alike = {other for other in known if folded(other) == wanted}
    return alike.pop() if len(alike) == 1 else None


def lookup(name: str, known: Collection[str]) -> str | None:
    """The column that the user means. It may be named without its unit."""
    if found := find_name(name, known):
        return found
    wanted = folded(name)
    bare = {other for other in known if folded(other).startswith((f"{wanted}(", f"{wanted}["))}
    return bare.pop() if len(bare) == 1 else None


def resolve(name: str, known: Collection[str], place: str | Message) -> str:
    if found := lookup(name, known):
        return found
    raise unknown_column(name, dict.fromkeys(known), place)
