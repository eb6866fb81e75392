"""The service's time. An instant is an int: microseconds since 1970, UTC."""

import time
from datetime import UTC, datetime, timedelta, tzinfo

from softassay.recipe.spans import microseconds

SECOND = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Clock:
    """The computer's clock, or for a simulated plant one that runs `speed` times as fast from `start`."""

    def __init__(self, speed: float = 1, start: int | None = None) -> None:
        self.speed, self._made = speed, time.time_ns() // 1000
        self._start = self._made if start is None else start

    def now(self) -> int:
        return self._start + round((time.time_ns() // 1000 - self._made) * self.speed)


def instant_of(moment: datetime, zone: tzinfo | None = None) -> int:
    """A time without an offset is in `zone`, or else in the computer's own."""
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=zone) if zone else moment.astimezone()
    return microseconds(moment - _EPOCH)


def moment_of(instant: int, zone: tzinfo | None = UTC) -> datetime:
    """With the offset of `zone`. None is the computer's own."""
    return (_EPOCH + timedelta(microseconds=instant)).astimezone(zone)


def spell_time(instant: int, zone: tzinfo | None) -> str:
    return f"{moment_of(instant, zone):%Y-%m-%d %H:%M:%S}"
