"""What a sensor reads, and the rules by which it cleans it. Spans are in units of the clock."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

from softassay.arrays import require
from softassay.signals.expressions import Expression


@dataclass(frozen=True)
class Bounds:
    """Which values are believed."""

    low: float = -math.inf
    high: float = math.inf
    plain_low: float = -math.inf
    plain_high: float = math.inf
    """Between these, a value such as -999 is a real reading and not a code for "no value"."""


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

    @cached_property
    def formulas(self) -> dict[str, Expression]:
        return {name: Expression(text) for name, text in self.derived}

    @cached_property
    def stop_condition(self) -> Expression | None:
        return Expression(self.downtime) if self.downtime else None

    @cached_property
    def levels(self) -> dict[str, tuple[str, ...]]:
        return {column.name: column.levels for column in self.columns if column.levels}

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
        )
