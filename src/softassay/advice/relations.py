"""How the columns of the training data go together."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.sensor.support import Region

TIED = 0.98
"""With this share of its variance explained by other columns, an input's own effect cannot be seen."""
_MOST_PARTNERS = 12
_ROWS_FOR_EACH_PARTNER = 5
_CHANCE = 12
"""A chi-square that one of some dozens of unrelated columns would seldom reach."""


class Relations:
    """The sample as channels: one for a number, and one for each level of a category."""

    def __init__(self, region: Region) -> None:
        self.region = region
        levels = [
            np.unique(column[~np.isnan(column)]) if text else np.array([np.nan])
            for column, text in zip(region.sample.T, region.categorical, strict=True)
        ]
        self.column = np.repeat(np.arange(len(levels)), [len(each) for each in levels])
        self.level = np.concatenate(levels)
        marks = self._marks(region.sample.astype(np.float64))
        self._centre, self._scale = marks.mean(axis=0), marks.std(axis=0) + 1e-9
        self.sample = (marks - self._centre) / self._scale
        self.correlation = self.sample.T @ self.sample / len(self.sample)

    def channels(self, names: Collection[str]) -> Ints:
        return np.flatnonzero([self.region.names[column] in names for column in self.column])

    def channels_at(self, values: Floats) -> Floats:
        """From rows by the region's columns, in their own units. A blank one is at its mean."""
        return (self._marks((values - self.region.centre) / self.region.scale) - self._centre) / self._scale

    def explaining(self, name: str, others: Collection[str]) -> tuple[list[int], float]:
        """The channels of `others` that tell most about an input, and the share of its variance they tell."""
        own, candidates, rows = int(self.channels([name])[0]), self.channels(others), len(self.sample)
        left, least_gain = self.correlation.copy(), np.clip(_CHANCE / rows, 0.02, 0.1)
        chosen: list[int] = []
        while len(chosen) < min(_MOST_PARTNERS, rows // _ROWS_FOR_EACH_PARTNER, len(candidates)):
            gains = left[own, candidates] ** 2 / (left[candidates, candidates] + 1e-6)
            best = int(candidates[gains.argmax()])
            if left[own, own] < (1 - TIED) / 2 or gains.max() < least_gain * left[own, own]:
                break
            left -= np.outer(left[best], left[best]) / (left[best, best] + 1e-6)
            chosen.append(best)
        return chosen, float(1 - left[own, own] * (rows - 1) / max(rows - 1 - len(chosen), 1))

    def kinship(self, names: Sequence[str]) -> Floats:
        """For each column, the most that it explains of one of these, or they of it."""
        at, shares = [self.region.names.index(name) for name in names], self.region.kinship
        return np.maximum(shares[at], shares[:, at].T).max(axis=0).astype(np.float64)

    def partners(self, name: str, others: Sequence[str]) -> list[str]:
        """Those of `others` without which it never moved. None if it did move by itself."""
        names = self.region.names
        kinship = self.kinship([name])
        if twins := [
            other for other, share in zip(names, kinship, strict=True) if share > TIED and other in others
        ]:
            return twins
        chosen, share = self.explaining(name, others)
        return list(dict.fromkeys(names[self.column[each]] for each in chosen)) if share > TIED else []

    def _marks(self, standard: Floats) -> Floats:
        values = standard[:, self.column]
        return np.where(np.isnan(self.level), np.nan_to_num(values), values == self.level)


@lru_cache(maxsize=16)
def relations_in(region: Region) -> Relations:
    return Relations(region)
