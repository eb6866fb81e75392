"""Where the training data lies, which advice must not leave."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Flags, Floats, Ints, Singles, require, within


@dataclass(frozen=True, eq=False)
class Region:
    """A sample of the rows that had a lab result, in the columns that were read rather than derived."""

    names: tuple[str, ...]
    """The sensor's columns, and then a few that it left out but that move with them."""
    sample: Singles
    """Rows by columns, standardised. A category is its number, and NaN is no reading or a wild one."""
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats
    categorical: Flags
    still: Flags
    """It moved too seldom to show an effect."""
    kinship: Singles
    """At [i, j], the share of column i's variance that a curve in column j explains."""

    def __post_init__(self) -> None:
        shape = (len(self.names),)
        per_column = (self.centre, self.scale, self.low, self.high, self.categorical, self.still)
        require(all(array.shape == shape for array in per_column), "support")
        require(self.sample.shape[1:] == shape and self.kinship.shape == shape * 2, "support")
        require(len(self.sample) and np.isfinite(per_column[:4]).all() and (self.scale > 0).all(), "support")


@dataclass(frozen=True)
class Support:
    regions: tuple[Region, ...]
    region_of: Ints
    """For each target. Those that are sampled together share one."""

    def __post_init__(self) -> None:
        require(self.region_of.ndim == 1 and within(self.region_of, len(self.regions)), "support")
