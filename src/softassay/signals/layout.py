"""What a sensor reads, and the rules by which it cleans it. Spans are in units of the clock."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from softassay.arrays import require
from softassay.messages import Message
from softassay.messages.figures import spell_clock
from softassay.signals.expressions import Expression


def spell_moment(clock: int, zone: str | None, dates_only: bool = False) -> str:
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=int(clock))
    local = moment.astimezone(ZoneInfo(zone)) if zone else moment
    text = local.replace(tzinfo=None).isoformat(" ", "seconds").removesuffix(":00")
    return text.removesuffix(" 00:00") if dates_only else text


@dataclass(frozen=True)
class Bounds:
    """Which values are believed."""

    low: float = -math.inf
    high: float = math.inf
    plain_low: float = -math.inf
    plain_high: float = math.inf
    """Between these, a value such as -999 is a real reading and not a code for "no value"."""
    no_zero: bool = False
    """0 is such a code, as it is for the temperature of steel."""


@dataclass(frozen=True)
class Column:
    name: str
    unit: str = ""
    levels: tuple[str, ...] = ()
    """Its categories, or none if it holds numbers."""
    known_after: int = 0
    """From a value's time stamp until the plant knows it."""
    hold: int = 0
    """How long a reading stands for the rows that follow it."""
    bounds: Bounds = Bounds()
    spike: float = math.inf
    frozen: int = 0
    """An unchanged reading is not believed after this long. 0 is no limit."""


@dataclass(frozen=True)
class Target:
    name: str
    unit: str = ""
    sampled_after: int = 0
    """From a result's time stamp until its sample is complete, as for a daily composite."""
    lab_delay: int = 0
    """For results that come without a reported time."""
    feedback: bool = False
    """It is known when results arrive, so they may be used."""
    held: bool = False
    """The table repeats each result until the next one."""
    bounds: Bounds = Bounds()
    formula: str | None = None
    """It is worked out from other columns of one table, as basicity is."""
    compressed: bool = False
    """Its history is straight lines that end after the stated delay, so `lab_delay` is their length."""
    stamped_when_reported: bool = False
    """Its sample is one lab delay before its stamp, which `sampled_after` allows for."""
    interval: int = 0
    """The usual time, or number of rows, between its results in the fit."""


@dataclass(frozen=True)
class Timebase:
    """The axis along which lags are counted."""

    step: int = 1
    """The usual time between rows, which is one lag."""
    by_rows: bool = True
    """Rows come at uneven times, like heats, so that one lag is one row however long ago it was."""
    gap: int = 1
    """Rows further apart than this have a gap between them."""

    def __post_init__(self) -> None:
        require(self.step > 0, "time step")


@dataclass(frozen=True)
class FileKind:
    """One of the tables of the fit, so that a later one with its columns is read in the same way."""

    columns: tuple[str, ...]
    options: dict[str, Any]
    time: str | None = None
    date_order: str | None = None
    query: str | None = None


@dataclass(frozen=True)
class Summary:
    """One figure for each heat, from the events of one log."""

    name: str
    function: str
    formula: str
    unit: str = ""
    outcome: bool = False
    """It is to be estimated, so it is taken over the whole heat and not just up to the estimate."""


@dataclass(frozen=True)
class Anchor:
    """A moment in each heat: so long after its first or last event in a log."""

    log: int
    function: str
    column: str
    after: int = 0


@dataclass(frozen=True)
class Log:
    name: str
    signature: tuple[str, ...]
    """All the columns that it had."""
    timed: bool
    ends: tuple[str, ...]
    """Its further time columns, such as the end of each event or the time of its report."""
    columns: tuple[Column, ...]
    summaries: tuple[Summary, ...]
    blank_is_zero: bool = False
    known_at: Anchor | None = None
    opens: bool = False
    """A heat's first event here is an input, so that a lone event is not also its final measurement."""
    seldom_blank: tuple[str, ...] = ()
    """Columns in which a word such as "Bad" is a lost reading, and no way of writing "none"."""

    @property
    def input_columns(self) -> list[str]:
        used = {
            name for each in self.summaries if not each.outcome for name in Expression(each.formula).names
        }
        return [column.name for column in self.columns if column.name in used] + [*self.ends] * bool(used)


@dataclass(frozen=True)
class HeatPlan:
    """How event logs are joined into a row for each heat."""

    key: str
    logs: tuple[Log, ...]
    moment: Anchor | None
    """Of the estimate. None if no log has times."""
    pause: int
    """A heat without an event for longer than this is over."""
    lab_delay: int
    parts: tuple[str, ...] = ()
    """The outcomes that a derived target is worked out from. Some may be known before the estimate."""

    def needs(self, index: int) -> bool:
        """Whether estimates need a log. One that only has results may be left out."""
        anchors = [self.moment, *(log.known_at for log in self.logs if log.input_columns)]
        sets_a_moment = any(anchor and anchor.log == index for anchor in anchors)
        return sets_a_moment or not all(summary.outcome for summary in self.logs[index].summaries)

    def reduced_to(self, names: Collection[str]) -> "HeatPlan":
        logs = (
            replace(
                log, summaries=tuple(each for each in log.summaries if each.outcome or each.name in names)
            )
            for log in self.logs
        )
        return replace(self, logs=tuple(logs))


@dataclass(frozen=True)
class Layout:
    columns: tuple[Column, ...]
    targets: tuple[Target, ...]
    timebase: Timebase
    timed: bool
    ordered: bool
    derived: tuple[tuple[str, str], ...] = ()
    """Names and formulas. Each may use those before it."""
    downtime: str | None = None
    excluded: tuple[tuple[int, int], ...] = ()
    rows_known_after: int = 0
    """From the stamp of a row that is estimated until its readings are known."""
    files: tuple[FileKind, ...] = ()
    """Unless heats are joined, the first is the one whose rows are estimated."""
    key: str | None = None
    serial: str | None = None
    """Where there are no times, the column that shows whether a table lists the newest row first."""
    heats: HeatPlan | None = None
    timezone: str | None = None
    """The zone that was stated. The clock is then UTC, but times are shown in this zone."""
    dates_only: bool = False
    """The lab's results have dates without a time of day."""

    @property
    def text_columns(self) -> list[str]:
        logged = (column for log in self.heats.logs for column in log.columns) if self.heats else ()
        return [*self.levels, *(column.name for column in logged if column.levels)]

    @cached_property
    def formulas(self) -> dict[str, Expression]:
        return {name: Expression(text) for name, text in self.derived}

    @cached_property
    def stop_condition(self) -> Expression | None:
        return Expression(self.downtime) if self.downtime else None

    @cached_property
    def levels(self) -> dict[str, tuple[str, ...]]:
        return {column.name: column.levels for column in self.columns if column.levels}

    @property
    def evenly_timed(self) -> bool:
        """A lag is then a length of time, and not just a row."""
        return self.timed and not self.timebase.by_rows

    def spell_lags(self, lags: float) -> Message:
        return spell_clock(lags * (self.timebase.step if self.evenly_timed else 1), self.evenly_timed)

    def needed_for(self, inputs: Collection[str]) -> set[str]:
        """The inputs, and all that they and the downtime condition are worked out from."""
        needed = {*inputs, *(self.stop_condition.names if self.stop_condition else ())}
        for name, formula in reversed(self.formulas.items()):
            needed.update(formula.names if name in needed else ())
        return needed

    def reduced_to(self, inputs: Collection[str]) -> "Layout":
        needed = self.needed_for(inputs)
        return replace(
            self,
            columns=tuple(column for column in self.columns if column.name in needed),
            derived=tuple(entry for entry in self.derived if entry[0] in needed),
            heats=self.heats and self.heats.reduced_to(needed),
        )
