"""Results as JSON for the page, with every message worded."""

import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any

from fastapi.responses import JSONResponse

from softassay.messages import Message


class Worded(JSONResponse):
    def render(self, content: Any) -> bytes:
        return super().render(_plain(content))


def _plain(value: Any) -> Any:
    match value:
        case float():
            return value if math.isfinite(value) else None
        case str() | int() | None:
            return value
        case list() | tuple():
            return [_plain(part) for part in value]
        case Mapping():
            return {key: _plain(part) for key, part in value.items()}
    return _plain(vars(value)) if is_dataclass(value) and not isinstance(value, Message) else str(value)
