"""From a caller's time to the sensor's clock."""

from datetime import UTC, datetime, timedelta
from operator import index
from zoneinfo import ZoneInfo

from softassay.errors import InputError

_EPOCH, _TICK = datetime(1970, 1, 1), timedelta(microseconds=1)


def clock_of(moment: datetime | int, utc: bool, zone: str | None) -> int:
    """A sensor that was fitted on local times goes by what the wall clock shows, whatever the offset."""
    if not isinstance(moment, datetime):
        try:
            return index(moment)
        except TypeError as error:
            raise InputError("sensor.not_a_time", value=str(moment)[:80]) from error
    if utc and not moment.tzinfo:
        if not zone:
            raise InputError("sensor.offset_needed", time=str(moment))
        moment = moment.replace(tzinfo=ZoneInfo(zone))
    if moment.tzinfo:
        moment = (moment.astimezone(UTC) if utc else moment).replace(tzinfo=None)
    return (moment - _EPOCH) // _TICK
