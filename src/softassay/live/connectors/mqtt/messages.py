"""From the payload of an MQTT message to rows, readings and lab results."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from softassay.errors import InputError
from softassay.history.names import names_a
from softassay.live.payloads import Batch

LARGEST_PAYLOAD = 2**20
_TIME_KEYS = ("time", "timestamp", "ts", "时间")
_SHORT_KEYS = {"v": "value", "q": "quality", "t": "time"}
# 0 is left out: it is good in OPC UA and bad in OPC DA.
_QUALITIES = {"true": "good", "false": "bad", "192": "good", "64": "uncertain"}


def rows_in(topic: str, payload: bytes) -> Batch:
    """A row, a list of rows, or a batch as it is posted over HTTP."""
    given = _json(topic, payload)
    return _batch(topic, given if _is_batch(given) else {"rows": [*map(_row, _listed(given))]})


def assays_in(topic: str, payload: bytes) -> Batch:
    given = _json(topic, payload)
    return _batch(topic, given if _is_batch(given) else {"assays": _listed(given)})


def readings_in(topic: str, payload: bytes, tags: Sequence[str]) -> Batch:
    """A bare number or text, or an object with the value and perhaps its time and quality."""
    text = _text(topic, payload)
    given = _json(topic, payload) if text.startswith(("{", "[", '"')) or text == "null" else text
    if isinstance(given, dict):
        time = _taken_time(given)
        named = ((_SHORT_KEYS.get(key.lower(), key.lower()), value) for key, value in given.items())
        reading = {key: value for key, value in named if key in ("value", "time", "quality")}
        reading.setdefault("time", time)
        quality = str(reading.get("quality", "good")).lower()
        reading["quality"] = _QUALITIES.get(quality, quality)
    else:
        reading = {"value": given}
    return _batch(topic, {"readings": [{"tag": tag, **reading} for tag in tags]})


def _row(given: Any) -> Any:
    """Its tags may stand beside its time, or under `values`."""
    if not isinstance(given, dict):
        return given
    time = _taken_time(given)
    return {"time": time, **(given if isinstance(given.get("values"), dict) else {"values": given})}


def _taken_time(given: dict[str, Any]) -> Any:
    """Text may be under any name that a file's time could have. A number under "Time (min)" is a reading."""
    usual = (key for key in given if key.strip().lower() in _TIME_KEYS)
    others = (key for key, value in given.items() if isinstance(value, str) and _names_a_stamp(key, value))
    key = next(chain(usual, others), None)
    return None if key is None else given.pop(key)


def _names_a_stamp(key: str, text: str) -> bool:
    return bool(re.search(r"\d[-/:年]\d", text)) and names_a(key, "stamp")


def _is_batch(given: Any) -> bool:
    return isinstance(given, dict) and any(isinstance(given.get(key), list) for key in Batch.model_fields)


def _listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _text(topic: str, payload: bytes) -> str:
    if len(payload) > LARGEST_PAYLOAD:
        raise InputError("connections.large_message", topic=topic, limit=LARGEST_PAYLOAD // 2**20)
    try:
        # Programs in C often send the zero that ends a string.
        return payload.decode("utf-8-sig").strip(" \t\r\n\0")
    except UnicodeDecodeError:
        raise InputError("connections.not_utf8", topic=topic) from None


def _json(topic: str, payload: bytes) -> Any:
    text = _text(topic, payload)
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError("connections.not_json", topic=topic, cause=str(error)) from None


def _batch(topic: str, given: dict[str, Any]) -> Batch:
    try:
        return Batch.model_validate(given)
    except ValidationError as invalid:
        fault = invalid.errors()[0]
        place = ".".join(map(str, fault["loc"][:4]))[:200]
        raise InputError("connections.bad_message", topic=topic, place=place, cause=fault["msg"]) from None
