"""Forming one sensor's rows from readings, whether they come as rows or one tag at a time."""

from bisect import bisect_right, insort
from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Literal

from softassay.live.events import Arrival, Cell, Moment
from softassay.live.payloads import Quality
from softassay.live.wiring import Wiring
from softassay.signals.block import NEVER

_LONGEST_BURST = 10
"""A table may have this many rows in quick succession. More are a source that is faster than the sensor."""
_TIE = 1000
_MOST_WAITING = 50_000
_MOST_CATCHING_UP = 3
_KNOWN = itemgetter(0)


@dataclass(slots=True)
class Held:
    time: int
    value: Cell
    quality: Quality
    source: str
    stands: Literal["one row", "a while", "while connected", "no more"]


@dataclass(slots=True)
class Row:
    time: int
    cells: list[Cell]
    doubts: dict[str, Quality]
    product: Cell


@dataclass(slots=True)
class SamplerState:
    held: dict[str, Held] = field(default_factory=dict)
    waiting: list[tuple[int, str, Cell]] = field(default_factory=list)
    """Values of slow tables, each with the time of the first row that may have it."""
    last_row: int = NEVER
    due: int | None = None
    heard: bool = False
    """There has been a reading since the last row."""
    newest: int = NEVER
    before_newest: int = NEVER
    lateness: int = 0
    """From the newest reading's time until it arrived. This turns the service's clock into the source's."""
    burst: int = 0
    standing: bool = False
    subscribed: bool = False


class Sampler:
    def __init__(self, wiring: Wiring, state: SamplerState) -> None:
        self.wiring, self.state = wiring, state

    def is_late(self, moment: Moment) -> bool:
        return moment.time <= self.state.last_row and self._is_row(moment)

    def take(self, moment: Moment, arrival: Arrival) -> list[Row]:
        state, wiring, rows = self.state, self.wiring, list[Row]()
        paces = wiring.trigger in moment.values or not moment.values.keys().isdisjoint(wiring.paced)
        if paces and self._joins_scan(moment):
            moment = replace(moment, time=state.newest)
        time = moment.time
        # A scan that comes a moment late is still the one that the row has waited for.
        grace = wiring.scan if wiring.step and moment.standing and time - state.newest > wiring.scan else 0
        if paces and state.heard and state.due is not None and time > state.due + grace:
            rows = self._form(state.due)
        before = state.held.get(wiring.trigger or "")
        self._hold(moment, arrival)
        if not paces:
            return rows
        self._note_pace(moment, arrival)
        whole = self._is_row(moment) or all(
            tag in state.held and state.held[tag].time == time for tag in wiring.paced
        )
        if wiring.trigger:
            now = state.held.get(wiring.trigger)
            if now and now.value is not None and (before is None or before.value != now.value):
                state.due, state.heard = max(time, state.last_row + 1), True
            return rows + self._form(time) if whole and state.heard and state.due == time else rows
        if whole and time > state.last_row and self._keeps_pace(moment):
            return rows + self._form(time)
        if wiring.step and (time > state.last_row or state.due is None):
            state.due, state.heard = max(time, state.last_row + wiring.step, state.due or NEVER), True
        return rows

    def closes_at(self) -> int | None:
        """When the next row is to be formed if nothing more arrives, on the service's clock."""
        state, step = self.state, self.wiring.step
        if state.due is None:
            return None
        if state.heard:
            return state.due + state.lateness
        alive = state.subscribed or state.due - state.newest <= self.wiring.stale_after
        # Where nothing has changed, the source's next values may be just behind.
        return state.due + state.lateness + step // 4 if step and state.standing and alive else None

    def tick(self, time: int) -> list[Row]:
        state, step, rows = self.state, self.wiring.step, []
        while (closing := self.closes_at()) is not None and closing <= time and state.due is not None:
            if step and not state.heard and (missed := (time - closing) // step) > _MOST_CATCHING_UP:
                state.due += missed * step  # The service stood still, so nothing is known of that time.
            else:
                rows += self._form(state.due)
        return rows

    def lose(self, source: str | None) -> None:
        """Forget what stood by a source's connection, or by any."""
        for held in self.state.held.values():
            if source in (None, held.source) and held.stands == "while connected":
                held.stands = "no more"

    def rewind(self, time: int) -> None:
        """What was dated later by a clock that was wrong counts as of this time."""
        held = {tag: replace(each, time=min(each.time, time)) for tag, each in self.state.held.items()}
        waiting = [each for each in self.state.waiting if each[0] <= time]
        self.state = SamplerState(held, waiting, last_row=time)

    @property
    def sources(self) -> set[str]:
        return {held.source for held in self.state.held.values()}

    @property
    def reached(self) -> int:
        """The time of the latest row or reading."""
        return max(self.state.last_row, self.state.newest)

    @property
    def as_of(self) -> int:
        """Until when the last row is known to have described the plant."""
        state = self.state
        return (state.last_row if state.subscribed else min(state.last_row, state.newest)) + self.wiring.shift

    @property
    def lacks_pace(self) -> bool:
        return self.state.standing and not (self.wiring.step or self.wiring.trigger)

    def _is_row(self, moment: Moment) -> bool:
        paced = self.wiring.paced
        return not moment.standing and 2 * sum(tag in moment.values for tag in paced) > len(paced)

    def _joins_scan(self, moment: Moment) -> bool:
        """A gateway sends the tags of one scan one after another, so their times differ a little."""
        state, values = self.state, moment.values
        if not moment.standing or not 0 < moment.time - state.newest <= self.wiring.scan:
            return False
        known = ((held, values[tag]) for tag, held in state.held.items() if tag in values)
        return all(held.time < state.newest or held.value == value for held, value in known)

    def _hold(self, moment: Moment, arrival: Arrival) -> None:
        state, wiring = self.state, self.wiring
        for tag in wiring.all_tags:
            if tag not in moment.values:
                continue
            known = state.held.get(tag)
            delayed = tag in wiring.slow and not moment.standing
            if known and moment.time < known.time + delayed and not self._replaces(known, moment):
                continue
            value, quality = moment.values[tag], moment.doubts.get(tag, "good")
            state.held[tag] = held = Held(moment.time, value, quality, arrival.source, "one row")
            if moment.standing:
                held.stands = "while connected" if arrival.subscribed else "a while"
            elif delayed:
                held.value, delay = None, wiring.slow[tag].known_after - wiring.shift
                if value is not None:
                    insort(state.waiting, (moment.time + delay, tag, value), key=_KNOWN)
                    del state.waiting[:-_MOST_WAITING]

    def _replaces(self, known: Held, moment: Moment) -> bool:
        """Whether a value counts although its tag has had a later one."""
        # After a reconnection a steady tag comes with the time of its last change.
        return known.stands == "no more" if moment.standing else self._is_row(moment)

    def _note_pace(self, moment: Moment, arrival: Arrival) -> None:
        state = self.state
        state.standing, state.subscribed = moment.standing, moment.standing and arrival.subscribed
        if (gap := moment.time - state.newest) > 0:
            state.before_newest, state.newest = state.newest, moment.time
            state.lateness = arrival.received - moment.time
            if gap > _TIE:
                state.burst = state.burst + 1 if 4 * gap < (self.wiring.step or 0) else 0

    def _keeps_pace(self, moment: Moment) -> bool:
        state, wiring, time = self.state, self.wiring, moment.time
        if wiring.step is None:
            return not moment.standing
        if time >= state.last_row + wiring.step:
            return True
        if moment.standing or wiring.entry.every:
            return 4 * (time - max(state.before_newest, state.last_row)) >= 3 * wiring.step
        return state.burst <= _LONGEST_BURST or not wiring.sensor.layout.ordered

    def _form(self, time: int) -> list[Row]:
        """The row at this time, unless most of it is unknown."""
        state, wiring = self.state, self.wiring
        state.heard, state.due = False, time + wiring.step if wiring.step else None
        present = {
            tag: held
            for tag, held in state.held.items()
            if held.stands == "while connected"
            or (held.stands != "no more" and time - held.time <= wiring.hold)
        }
        if 2 * len(wiring.paced & present.keys()) <= len(wiring.paced):
            state.due = None
            return []
        state.last_row, cells = time, {tag: held.value for tag, held in present.items()}
        if state.waiting:
            end = bisect_right(state.waiting, time, key=_KNOWN)
            for known, tag, value in state.waiting[:end]:
                if tag in wiring.slow and time - known <= wiring.slow[tag].hold:
                    cells[tag] = value
            del state.waiting[:end]
        for held in present.values():
            if held.stands == "one row":
                held.stands = "no more"
        doubts: dict[str, Quality] = {
            tag: held.quality for tag, held in present.items() if held.quality != "good"
        }
        product = state.held.get(wiring.product or "")
        return [
            Row(time, [cells.get(tag) for tag in wiring.tags], doubts, product.value if product else None)
        ]
