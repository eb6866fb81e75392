"""A sensor that was fitted without times counts rows. In service, this places times among them."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field, replace

from softassay.sensor.lab_desk import Result
from softassay.signals.block import NEVER


@dataclass(frozen=True)
class Posted:
    target: str
    name: str
    result: Result
    """With its times as they were given."""
    shift: int
    """The rows from its stamp to its sample."""


@dataclass
class RowCount:
    rows: int = 0
    times: list[int] = field(default_factory=list)
    """Of the latest rows."""
    early: list[Posted] = field(default_factory=list)
    """Results whose times no row has reached yet."""

    def add_row(self, time: int, kept: int) -> None:
        self.rows += 1
        self.times.append(time)
        if len(self.times) > 2 * kept:
            del self.times[:-kept]

    def span(self, rows: int) -> int:
        """How long ago the row was that lies so far back."""
        return self.times[-1] - self.times[-rows - 1] if len(self.times) > rows else -NEVER

    def awaits(self, target: str, name: str) -> bool:
        return any((each.target, each.name) == (target, name) for each in self.early)

    def drop(self, target: str, name: str) -> None:
        self.early = [each for each in self.early if (each.target, each.name) != (target, name)]

    def released(self) -> list[Posted]:
        """Those whose times now stand among the rows, with row numbers in their place."""
        now, first, due = self.times[-1] if self.times else NEVER, self.rows - len(self.times), []
        for each in self.early:
            if (own := each.result).reported <= now:
                row = first + bisect_right(self.times, own.sampled) - 1 + each.shift
                reported = first + bisect_left(self.times, own.reported) if own.stated else row
                due.append(replace(each, result=replace(own, sampled=row, reported=max(reported, row))))
        self.early = [each for each in self.early if each.result.reported > now]
        return due
