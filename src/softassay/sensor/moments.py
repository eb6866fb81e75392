"""From a caller's time to the sensor's clock."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from softassay.errors import InputError
from softassay.signals.block import NEVER

_EPOCH, _TICK = datetime(1970, 1, 1), timedelta(microseconds=1)


def clock_of(moment: datetime | int, utc: bool, zone: str | None) -> int:
    """A sensor that was fitted on local times goes by what the wall clock shows, whatever the offset."""
    # pandas' missing time is a datetime that differs from itself.
    if not isinstance(moment, datetime) or moment != moment:
        if not (isinstance(moment, int | np.integer) and abs(moment) < -NEVER // 2):
            raise InputError("sensor.not_a_time", value=str(moment)[:80])
        return int(moment)
    if utc and not moment.tzinfo:
        if not zone:
            raise InputError("sensor.offset_needed", time=str(moment))
        moment = moment.replace(tzinfo=ZoneInfo(zone))
    if moment.tzinfo:
        moment = (moment.astimezone(UTC) if utc else moment).replace(tzinfo=None)
    return (moment - _EPOCH) // _TICK
