"""A sensor that was fitted without times counts rows. In service, this places times among them."""

from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field, replace
from operator import attrgetter

from softassay.sensor.lab_desk import Result
from softassay.signals.block import NEVER

_reported = attrgetter("result.reported")


@dataclass(frozen=True)
class Posted:
    target: str
    name: str
    result: Result
    """With its times as they were given."""
    shift: int
    """The rows from its stamp to its sample."""

    def is_for(self, target: str, name: str) -> bool:
        return self.name == name and self.target == target


@dataclass
class RowCount:
    rows: int = 0
    times: list[int] = field(default_factory=list)
    """Of the latest rows."""
    early: list[Posted] = field(default_factory=list)
    """Results whose times no row has reached yet, in that order."""

    def add_row(self, time: int, kept: int) -> None:
        self.rows += 1
        self.times.append(time)
        if len(self.times) > 2 * kept:
            del self.times[:-kept]

    def span(self, rows: int) -> int:
        """How long ago the row was that lies so far back."""
        return self.times[-1] - self.times[-rows - 1] if len(self.times) > rows else -NEVER

    def awaits(self, target: str, name: str) -> bool:
        return any(each.is_for(target, name) for each in self.early)

    def drop(self, target: str, name: str) -> None:
        self.early = [each for each in self.early if not each.is_for(target, name)]

    def post(self, new: Posted) -> None:
        """As at the lab desk, one with another sampling time or no reported time is the latest."""
        result = new.result
        own = [each.result for each in self.early if each.is_for(new.target, new.name)]
        if own and own[-1].sampled != result.sampled:
            self.drop(new.target, new.name)
        elif own and not result.stated:
            new = replace(new, result=replace(result, reported=own[-1].reported))
        insort(self.early, new, key=_reported)

    def released(self) -> list[Posted]:
        """Those whose times now stand among the rows, with row numbers in their place."""
        count = bisect_right(self.early, self.times[-1] if self.times else NEVER, key=_reported)
        due = [replace(each, result=self._among_rows(each)) for each in self.early[:count]]
        del self.early[:count]
        return due

    def _among_rows(self, posted: Posted) -> Result:
        own, first = posted.result, self.rows - len(self.times)
        row = first + bisect_right(self.times, own.sampled) - 1
        row += posted.shift if row >= first else min(posted.shift, 0)
        reported = first + bisect_left(self.times, own.reported) if own.stated else row
        # Samples without ids that fall to one row are still told apart by their times.
        return replace(own, sampled=row, reported=max(reported, row), number=own.number or own.sampled)
