"""The recent rows that a running sensor remembers, in buffers that are written in place."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay.arrays import Flags, Ints, Singles, require
from softassay.signals.history import History, with_room


@dataclass(slots=True)
class Recent:
    buffers: History
    """Longer than the rows that it holds."""
    count: int
    slack: Singles
    """How far each channel may be out."""
    marks: Ints
    """Where rows have no times, a fingerprint of each one's readings."""
    blind: Flags
    """Over half of the row's readings were unusable."""

    def __post_init__(self) -> None:
        own = self.buffers
        lengths = {
            each.shape for each in (own.clock, own.position, own.start, own.down, self.marks, self.blind)
        }
        require(lengths == {own.channels.shape[1:]} and self.slack.shape == own.channels.shape, "history")
        require(0 <= self.count <= len(own.clock), "history")

    @classmethod
    def empty(cls, channels: int) -> Self:
        return cls(
            History.empty(channels),
            0,
            np.empty((channels, 0), np.float32),
            np.empty(0, np.int64),
            np.empty(0, np.bool_),
        )

    @property
    def history(self) -> History:
        """A view of the rows that it holds."""
        own = self.buffers
        arrays: list[np.ndarray] = [own.clock, own.position, own.start, own.down, own.channels]
        return History(own.first, *(each[..., : self.count] for each in arrays))

    def since(self, index: int, room: int = 0) -> "Recent":
        """A copy of the rows from this one on, with room for more."""
        own, count = self.buffers, self.count - index
        arrays = (
            own.clock,
            own.position,
            own.start,
            own.down,
            own.channels,
            self.slack,
            self.marks,
            self.blind,
        )
        *kept, slack, marks, blind = (
            with_room(each[..., index : self.count], count + room) for each in arrays
        )
        return Recent(History(own.first + index, *kept), count, slack, marks, blind)
