"""How much, how deep and how often a client may send."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from softassay.messages import say
from softassay.web.faults import Refusal

_MOST_CLIENTS = 10_000
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_CHANGES = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 32 * 2**20
    upload_bytes: int = 2 * 2**30
    """For a file that goes straight to the disk."""
    nesting: int = 32
    requests_per_second: float = 2000
    """From one address. A client that posts row by row and waits for each answer stays below it."""
    burst: int = 4000


def check_size(size: int, most: int) -> None:
    if size > most:
        raise Refusal(413, say("web.too_large", megabytes=f"{most / 2**20:g}"))


def check_nesting(body: bytes, most: int) -> None:
    """Before it is parsed, because a parser recurses."""
    if body.count(b"[") + body.count(b"{") <= most:
        return
    structure = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_DEPTH_CHANGES, _NOT_STRUCTURE)
    marks = np.frombuffer(structure, np.int8)
    quotes = marks == ord('"')
    changes = marks[~(quotes | np.logical_xor.accumulate(quotes))]
    if changes.cumsum(dtype=np.int32).max(initial=0) > most:
        raise Refusal(400, say("web.too_deep", levels=most))


class Allowances:
    """A bucket of requests for each client, which refills at a steady rate."""

    def __init__(self, limits: Limits, clock: Callable[[], float] = time.monotonic) -> None:
        self._rate, self._burst, self._clock = limits.requests_per_second, limits.burst, clock
        self._left: dict[str, tuple[float, float]] = {}

    def spend(self, client: str) -> None:
        now = self._clock()
        left, then = self._left.get(client, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._rate)
        if left < 1:
            raise Refusal(429, say("web.too_often", rate=f"{self._rate:g}"), {"Retry-After": "1"})
        if len(self._left) >= _MOST_CLIENTS:
            self._left.clear()
        self._left[client] = left - 1, now
