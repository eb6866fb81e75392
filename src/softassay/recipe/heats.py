"""The phrases of a recipe that joins event logs: `sum(power * minutes)`, `first(Temperature) + 10min`."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator

from softassay.messages import say
from softassay.recipe.spans import parse_duration

FUNCTIONS = ("first", "last", "sum", "mean", "min", "max", "count", "duration", "since_first", "since_last")
_PHRASE = re.compile(r"(\w+)\s*[(（](.+)[)）](?:\s+in\s+(.+?))?(?:\s*\+\s*(\d[^()]*))?", re.DOTALL)
_LONGEST = 2000


@dataclass(frozen=True)
class Phrase:
    function: str
    argument: str
    file: str | None = None
    """Which log is meant, if several have the columns."""
    after: timedelta = timedelta()


def parse_phrase(text: str) -> Phrase | None:
    found = _PHRASE.fullmatch(text.strip()) if len(text) <= _LONGEST else None
    if not found or found[1].lower() not in FUNCTIONS:
        return None
    return Phrase(found[1].lower(), found[2].strip(), found[3], parse_duration(found[4] or "0s"))


def _summary(text: str) -> str:
    phrase = parse_phrase(text)
    if not phrase or phrase.after:
        raise ValueError(say("remedy.summary", functions=list(FUNCTIONS)))
    return text


def _moment(text: str) -> str:
    phrase = parse_phrase(text)
    if not phrase or phrase.function not in ("first", "last"):
        raise ValueError(say("remedy.moment"))
    return text


def _known_at(text: str) -> str:
    try:
        return text if text in ("start", "estimate") else _moment(text)
    except ValueError:
        raise ValueError(say("remedy.known_at")) from None


SummaryPhrase = Annotated[str, AfterValidator(_summary)]
MomentPhrase = Annotated[str, AfterValidator(_moment)]
KnownAt = Annotated[str, AfterValidator(_known_at)]
