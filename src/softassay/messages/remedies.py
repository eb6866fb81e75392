"""Why Pydantic refused a value, in the catalogue's words."""

import re
from collections.abc import Mapping
from typing import Any

from softassay.messages import Message, say, templates


def remedy_for(fault: Mapping[str, Any]) -> Message | str:
    """`fault` is one of a `ValidationError`'s. A validator words its own as `ValueError(say(...))`."""
    details = fault.get("ctx", {})
    if isinstance(cause := details.get("error"), Exception):
        return next((part for part in cause.args if isinstance(part, Message)), str(cause))
    kind = re.sub(r"_(parsing|type|from_float)$", "", fault["type"])
    if kind not in templates("en", "remedy"):
        return fault["msg"].replace("Input should", "it should")
    if kind == "literal_error":
        details = {"expected": details["expected"].replace(" or ", ", ").split(", ")}
    return say(f"remedy.{kind}", **details)
