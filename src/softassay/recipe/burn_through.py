"""The windboxes of a sinter strand, from which its burn-through point is worked out."""

from collections.abc import Callable, Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from softassay.errors import InputError
from softassay.recipe.sources import Settings

FEWEST_BOXES = 3
PEAK_FUNCTIONS = ("peak_position", "peak_value")
"""In a formula, their arguments are pairs of a temperature and its position."""


class BurnThrough(Settings):
    windboxes: dict[str, Annotated[float, Field(ge=0, le=10_000)]] | tuple[str, ...]
    """Each temperature column with its metres from the ignition hood, or just the columns in their order."""
    speed: str | None = None
    """The column of the strand's speed, in m/min."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self._positions.values())) < max(len(self.windboxes), FEWEST_BOXES):
            raise InputError("methods.too_few_windboxes")
        if self.speed and not isinstance(self.windboxes, dict):
            raise InputError("methods.speed_needs_metres")
        return self

    def formulas(self, column: Callable[[str], str], units: Mapping[str, str]) -> dict[str, str]:
        """The derived columns. `column` spells a name as the data does. `units` has every column with any
        value, so a thermocouple that is dead throughout is left out."""
        boxes = {
            column(name): position for name, position in self._positions.items() if column(name) in units
        }
        if len(boxes) < FEWEST_BOXES:
            if blank := [column(name) for name in self._positions if column(name) not in units]:
                raise InputError("methods.blank_windboxes", names=blank)
            raise InputError("methods.too_few_windboxes")
        pairs = ", ".join(f"`{name}`, {position:.10g}" for name, position in boxes.items())
        position, temperature = (f"{function}({pairs})" for function in PEAK_FUNCTIONS)
        length, unit = "m" if isinstance(self.windboxes, dict) else "box", units[next(iter(boxes))]
        formulas = {
            f"Burn-through position ({length})": position,
            "Burn-through temperature" + f" ({unit})" * bool(unit): temperature,
        }
        return formulas | ({"Burn-through time (min)": f"{position} / `{self.speed}`"} if self.speed else {})

    @property
    def _positions(self) -> dict[str, float]:
        if isinstance(self.windboxes, dict):
            return self.windboxes
        return {name: float(number) for number, name in enumerate(self.windboxes, 1)}
