"""Which settings the training data supports under the present conditions.

Operators set an input to suit the conditions, so a setting is judged by its departure from that practice.
The departure must be no larger than those on record, and like some that were made under similar conditions.
"""

import copy
import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from softassay.advice.habits import gap
from softassay.advice.relations import relations_in
from softassay.arrays import Floats
from softassay.sensor.support import Region

_COVERED, _ROOM = 0.99, 1.08
"""A limit is the distance within which this share of the rows lie, times this."""
_NEIGHBOURS = 3
"""So that a stray row or two support nothing."""
_LEAST_REACH = 0.35
"""In standard deviations. Held set points lie on top of each other, which says nothing of the gaps."""
_EDGE_ERROR = 0.75
"""By this share the error is taken to be larger at the limit than in the bulk of the data."""
_BULK = 0.5
"""Of the squared distance to the limit."""
_MOST_PROBES = 300
_MOST_KIN, _KIN = 3, 0.1
_SLACK = 0.05
"""Added to each condition's variance, so that twin instruments may differ a little."""
_BETWEEN_MODES = 1.5
"""The strangeness of a condition that lies in a gap."""


class Territory:
    def __init__(self, region: Region, names: Sequence[str], conditions: Mapping[str, float]) -> None:
        relations, at = relations_in(region), [region.names.index(name) for name in names]
        self.low, self.high, self._scale = region.low[at], region.high[at], region.scale[at]
        self._gaps = {place: ends for place, name in enumerate(names) if (ends := gap(region, name))}
        known = ~np.isnan(region.sample[:, at]).any(axis=1)
        known = known if known.sum() > _NEIGHBOURS else np.ones_like(known)
        sample, settings = relations.sample[known], np.nan_to_num(region.sample[known][:, at].astype(float))
        now = _present(region, conditions)

        guides = sorted({each for name in names for each in relations.explaining(name, conditions)[0]})
        terms = np.column_stack([sample[:, guides], np.ones(len(sample))])
        practice = np.linalg.solve(terms.T @ terms + 0.01 * np.eye(terms.shape[1]), terms.T @ settings)
        self._centre = region.centre[at] + self._scale * (np.append(now[guides], 1) @ practice)
        departures = settings - terms @ practice
        self._root = np.linalg.cholesky(departures.T @ departures / len(sample) + 1e-4 * np.eye(len(at)))
        self._whitening = np.linalg.inv(self._root).T / self._scale[:, None]
        whitened = departures * self._scale @ self._whitening
        self._radius = _ROOM * max(float(np.quantile(np.linalg.norm(whitened, axis=1), _COVERED)), 1.0)

        kin = relations.channels(_kin(region, names, conditions))
        distinct = np.unique(np.hstack([settings, sample[:, kin]]), axis=0, return_index=True)[1]
        self._points, context = whitened[distinct], sample[distinct][:, kin]
        apart = ((context - now[kin]) ** 2).sum(axis=1)
        # Unusual conditions are reported by themselves. Here the nearest ones on record stand in for them.
        self._apart = np.maximum(apart - _nth_least(apart[None], _NEIGHBOURS)[0], 0)
        both = np.hstack([self._points, context])
        gaps = _nth_least(_squared_distances(both[:: len(both) // _MOST_PROBES + 1], both), _NEIGHBOURS + 1)
        common, widest = np.sqrt(np.quantile(gaps.clip(min=0), [0.9, _COVERED]))
        # Mistyped rows lie far from all others, and must not make such gaps look normal.
        self._reach = _ROOM * max(min(widest, 2 * common), _LEAST_REACH)

    @property
    def usual(self) -> Floats:
        """The settings that are usual under these conditions."""
        return self._centre.clip(self.low, self.high)

    def excess(self, settings: Floats) -> Floats:
        """Points by tests. A point is supported if it is in range and none is above 0."""
        points = (settings - self._centre) @ self._whitening
        nearest = _nth_least(_squared_distances(points, self._points) + self._apart, _NEIGHBOURS)
        outward, lonely = (points**2).sum(axis=1) / self._radius**2 - 1, nearest / self._reach**2 - 1
        in_gaps = (
            4 * (settings[:, place] - low) * (high - settings[:, place]) / (high - low) ** 2
            for place, (low, high) in self._gaps.items()
        )
        return np.column_stack([outward, lonely, *in_gaps])

    def supports(self, settings: Floats) -> bool:
        in_range = ((settings >= self.low) & (settings <= self.high)).all()
        return bool(in_range and self.excess(settings[None]).max() <= 0)

    def distance(self, move: Floats) -> float:
        """In standard deviations of the departures from practice."""
        return float(np.linalg.norm(move @ self._whitening))

    def widening(self, start: Floats, settings: Floats) -> float:
        """A factor on the interval. A search is drawn to the edge of the data, where a model errs most."""
        outward = (self.distance(settings - self._centre) / self._radius) ** 2
        return 1 + _EDGE_ERROR * float(np.clip((outward - _BULK) / (1 - _BULK), 0, 2)) * min(
            self.distance(settings - start), 1
        )

    def bulk(self) -> "Territory":
        """The part of it where the interval is not widened."""
        part = copy.copy(self)
        part._radius *= math.sqrt(_BULK)
        return part

    def precedents(self, count: int) -> Floats:
        """The departures of the most similar rows, as settings for the present conditions."""
        nearest = np.argsort(self._apart, kind="stable")[:count]
        return self._centre + self._points[nearest] @ self._root.T * self._scale

    def drawn_in(self, settings: Floats) -> Floats:
        """Points that lie too far from practice are brought back just inside the limit."""
        size = np.linalg.norm((settings - self._centre) @ self._whitening, axis=1, keepdims=True)
        return self._centre + (settings - self._centre) / np.maximum(size / (0.99 * self._radius), 1)


def strangeness(region: Region, conditions: Mapping[str, float]) -> tuple[float, list[str]]:
    """How far out the conditions lie, where 1 is the furthest on record, and which make it so."""
    relations = relations_in(region)
    kinds = [name for name in conditions if region.categorical[region.names.index(name)]]
    if new := [name for name in kinds if conditions[name] not in relations.level[relations.channels([name])]]:
        return math.inf, new
    own = relations.channels({*conditions} - {*kinds})
    if not len(own):
        return 0.0, []
    precision = np.linalg.inv(relations.correlation[np.ix_(own, own)] + _SLACK * np.eye(len(own)))
    rows = np.vstack([_present(region, conditions), relations.sample])[:, own]
    parts = rows @ precision * rows
    blamed = [region.names[column] for column in relations.column[own[parts[0] >= parts[0].max() / 3]]]
    together = float(np.sqrt(parts[0].sum() / (parts[1:].sum(axis=1).max() + 1e-12))), blamed
    # Among many conditions, a single one can lie far out without the whole seeming so.
    return max(
        together, *((_alone(region, name, conditions[name]), [name]) for name in {*conditions} - {*kinds})
    )


def _alone(region: Region, name: str, value: float) -> float:
    at = region.names.index(name)
    if (ends := gap(region, name)) and ends[0] < value < ends[1]:
        return _BETWEEN_MODES
    low, high = region.low[at], region.high[at]
    return float(abs(2 * value - low - high) / (high - low)) if low < high else 0.0


def _present(region: Region, conditions: Mapping[str, float]) -> Floats:
    values = np.array([[conditions.get(name, np.nan) for name in region.names]])
    return relations_in(region).channels_at(values)[0]


def _kin(region: Region, moved: Sequence[str], conditions: Collection[str]) -> list[str]:
    """The few conditions that the settings follow most. In many dimensions, every point has no neighbour."""
    shares = relations_in(region).kinship(moved)
    ranked = [region.names[each] for each in np.argsort(-shares, kind="stable") if shares[each] > _KIN]
    return [name for name in ranked if name in conditions][:_MOST_KIN]


def _squared_distances(points: Floats, others: Floats) -> Floats:
    return (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * points @ others.T


def _nth_least(values: Floats, count: int) -> Floats:
    place = min(count, values.shape[1]) - 1
    return np.partition(values, place, axis=1)[:, place]
