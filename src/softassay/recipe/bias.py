"""How far lab results may correct a running sensor."""

from typing import Annotated

from pydantic import Field

from softassay.recipe.sources import Settings
from softassay.recipe.values import Positive

USUAL_GAIN = 0.3


class BiasRules(Settings):
    """A gain, a rate or `per` puts a plain bias filter in place of the sensor's own feedback.

    Sizes are in the target's units: one for every target, or one for each by name.
    """

    gain: Annotated[float, Field(gt=0, le=1)] | None = None
    """The share of each error by which the bias moves."""
    clamp: Positive | dict[str, Positive] | None = None
    """The largest correction, up or down."""
    rate: Positive | dict[str, Positive] | None = None
    """The most that one result may move the bias."""
    per: str | None = None
    """The tag that names the product. Each product has its own bias."""

    @property
    def is_filter(self) -> bool:
        return not (self.gain is None and self.rate is None and self.per is None)


def size_for(target: str, given: float | dict[str, float] | None) -> float:
    return (given.get(target) if isinstance(given, dict) else given) or float("inf")
