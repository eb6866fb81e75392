"""The present conditions that advice starts from."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from softassay.history.matching import find_name
from softassay.sensor.sensor import Sensor, State
from softassay.signals.block import Block, Rows
from softassay.signals.gather import Data
from softassay.signals.kinds import names_in
from softassay.signals.lineup import line_up
from softassay.signals.order import oldest_first
from softassay.signals.reread import reread_joined


@dataclass(frozen=True, eq=False)
class Situation:
    sensor: Sensor
    state: State
    row: Block
    """One row that the state has not seen."""
    offsets: Mapping[str, float] = field(default_factory=dict)
    """What a running sensor's bias rules add to each target's estimates."""
    logged: bool = False
    """The row has already happened, so a set point can only be held from the next one on."""

    @classmethod
    def at_end_of(cls, sensor: Sensor, data: Data, unset: Collection[str] = (), **options: Any) -> Self:
        """At the last row of files or frames, which need no column for the inputs that are still `unset`."""
        layout, tables = sensor.layout, reread_joined(sensor.layout, data, options)
        absent = [name for name in unset if not any(find_name(name, names_in(each)) for each in tables)]
        tables[0] = replace(tables[0], empty_columns=(*tables[0].empty_columns, *absent))
        block = line_up(layout, [oldest_first(table, layout.serial) for table in tables])[0]
        *earlier, last = block.pieces(len(block.clock), also_at=len(block.clock) - 1)
        state = sensor.start()
        # Independent rows tell nothing about each other.
        for piece in earlier if layout.ordered else ():
            sensor.catch_up(state, piece)
        return cls(sensor, state, last, logged=True)

    @cached_property
    def cleaned(self) -> Rows:
        return self.sensor.cleaner.block(self.state.cleaning.copy(), self._fresh_row())[0]

    @cached_property
    def state_after(self) -> State:
        return self.sensor.advance(self.state, self._fresh_row())[0]

    @cached_property
    def readings(self) -> dict[str, float | None]:
        """Each input's present value, or None if it is blank or was not believed. A category is a number."""
        values = {name: float(self.cleaned.columns[name][0]) for name in self.sensor.inputs}
        return {name: None if np.isnan(value) else value for name, value in values.items()}

    def _fresh_row(self) -> Block:
        """Cleaning overwrites what it is given."""
        return replace(self.row, values=self.row.values.copy())
