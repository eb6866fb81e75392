"""Faults in what the user gave. Anything else that is raised is a fault in softassay."""

import difflib
from collections.abc import Iterable
from typing import Any

from softassay.messages import Message


class InputError(ValueError):
    """Its message names the cause, the place and the remedy. The command line exits with 2."""

    def __init__(self, code: str, **params: Any) -> None:
        super().__init__(code)
        self.message = Message(code, params)

    def __str__(self) -> str:
        return str(self.message)


def unknown_column(name: str, known: Iterable[str], place: str | Message) -> InputError:
    names = list(known)
    by_folded = {other.casefold(): other for other in names}
    folded = name.casefold()
    near = difflib.get_close_matches(folded, by_folded, cutoff=0.6)
    near += [other for other in by_folded if folded in other and other not in near]
    if near:
        suggestions = [f"“{by_folded[other]}”" for other in near[:3]]
        return InputError("general.unknown_column_near", name=name, place=place, near=suggestions)
    shown = names[:12] + ["…"] * (len(names) > 12)
    return InputError("general.unknown_column", name=name, place=place, known=shown)
