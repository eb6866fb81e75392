"""The search for settings. In order: meet the values and ranges, reach the extremes, then spend least."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from softassay.advice.goals import NOTICEABLE, Goals
from softassay.advice.response import Sweep
from softassay.advice.space import Space
from softassay.advice.surface import Surface
from softassay.arrays import Flags, Floats

Check = Callable[[Floats], tuple[Floats, Goals]]
"""The sensor's own estimates for some settings, and the goals with its intervals there."""

_PRECEDENTS = 200
_CLOSE = 0.15
"""The share of the known points that count as close to the aim."""
_CORRECTIONS = 3
_ROUNDINGS, _FINE_STEP = 4, 0.1
# In half-widths of the interval.
_PLAY, _AS_GOOD, _TRADED = 2e-4, 0.012, 0.1
_RELUCTANCE = 0.01
"""The merit that a move of 1 must bring, so that an input stays put where the response is flat."""
_INSIDE = 0.01
"""How far within the support to solve, so that rounding does not leave it."""


def search(
    space: Space, goals: Goals, sweep: Sweep, check: Check, samples: int
) -> tuple[Floats, Floats] | None:
    """The settings and their estimates. None if no allowed settings are supported."""
    points = space.scattered(samples)
    values = sweep(points)
    problem = _Problem(space, goals, Surface(points, values, space.spreads))
    known = np.vstack([space.start, points, space.territories[0].precedents(_PRECEDENTS)]).clip(*space.ends)
    best = problem.best_of(np.array([problem.improved(seed) for seed in problem.seeds(known)]))

    nearby = space.scattered(samples // 2, around=best)
    surface = Surface(np.vstack([points, nearby]), np.vstack([values, sweep(nearby)]), space.spreads)
    estimates, goals = check(best)
    tried: list[tuple[float, Floats, Floats]] = []
    for _ in range(_CORRECTIONS):
        surface.pin(best, estimates)
        problem = _Problem(space, goals, surface)
        if (found := space.rounded(problem.on_steps(problem.improved(best), known))) is None:
            break
        best, (estimates, goals) = found, check(found)
        tried.append((float(goals.miss(estimates)), best, estimates))
        if tried[-1][0] <= problem.goals.miss(surface(best[None])[0]) + 2 * _AS_GOOD:
            break
    return min(tried, key=lambda each: each[0])[1:] if tried else None


@dataclass(frozen=True)
class _Problem:
    space: Space
    goals: Goals
    surface: Surface

    @cached_property
    def kept(self) -> Floats:
        """Low and high ends that keep each range which is met now, so that no other aim can cost it."""
        goals, now = self.goals, self.surface(self.space.start[None])[0]
        met = (goals.stated[0] < goals.stated[1]) & goals.reached(now)
        return np.where(met, goals.taking_in(now), [[-np.inf], [np.inf]])

    def seeds(self, known: Floats) -> Floats:
        """An aim may be met on both sides of a peak, and the point that misses least be on the far one."""
        misses = self.goals.miss(self.surface(known))
        close = self.best_of(known, np.quantile(misses, _CLOSE) - misses.min() + _AS_GOOD)
        return np.unique([self.best_of(known), close, known[0]], axis=0)

    def best_of(self, points: Floats, as_good: float = _AS_GOOD) -> Floats:
        estimates = self.surface(points)
        ranks = (
            (self.space.excess(points).max(axis=1).clip(min=-_INSIDE / 2), 0),
            ((np.abs(estimates - estimates.clip(*self.kept)) / self.goals.unit).max(axis=1), as_good),
            (self.goals.miss(estimates), as_good),
            (-self._merit(points, estimates), 1.1 * _TRADED if self.space.prices.any() else 0),
            (self.space.effort(points), 0),
        )
        left = np.arange(len(points))
        for score, slack in ranks:
            left = left[score[left] <= score[left].min() + slack]
        return points[left[0]]

    def improved(self, point: Floats, held: Flags | None = None) -> Floats:
        """Each stage keeps what the one before it achieved."""
        goals, space, found = self.goals, self.space, [point]
        bounded, priced = np.isfinite(goals.stated).any(), space.prices.any()
        if bounded:
            found.append(self._minimise(lambda _, y: goals.miss(y) ** 2, point, held, self.kept))
        estimates = self.surface(self.best_of(np.array(found))[None])[0]
        # Each value, and each range that is out of reach, uses up the freedom of one input.
        binding = (goals.inner[0] >= goals.inner[1]) | (np.abs(goals.shortfall(estimates)) > _AS_GOOD)
        if binding.sum() >= (len(point) if held is None else np.sum(~held)):
            return self.best_of(np.array(found))
        band = goals.taking_in(estimates) + np.outer([-1, 1], _PLAY * goals.unit)
        least_merit = -np.inf
        if goals.pull.any():
            found.append(self._minimise(lambda x, y: -self._merit(x, y), found[-1], held, band))
            least_merit = float(goals.merit(self.surface(found[-1][None]))[0]) - _TRADED
        if priced or not goals.pull.any():
            found.append(self._minimise(lambda x, _: space.effort(x), found[-1], held, band, least_merit))
        return self.best_of(np.array(found))

    def on_steps(self, point: Floats, known: Floats) -> Floats:
        """Inputs without a step make up for the rounding of those with one."""
        stepped = self.space.stepped
        if not stepped.any():
            return point
        near = self.space.neighbours(point)
        coarse = (self.space.steps / self.space.spreads)[stepped].max() > _FINE_STEP
        roundings = 0 if stepped.all() else _ROUNDINGS if coarse else 1
        mended = [self.improved(each, stepped) for each in near[:roundings]]
        as_good = _AS_GOOD
        if stepped.all():
            # Of two settings that all but tie, noise would pick one, however far it is to go.
            strides = (
                self.surface(point + np.diag(self.space.steps)) - self.surface(point[None])
            ) / self.goals.unit
            as_good = float(np.clip(np.linalg.norm(strides, axis=1).min() / 4, _AS_GOOD, 2 * NOTICEABLE))
        return self.best_of(np.vstack([*mended, near, self.space.on_steps(known)]), as_good)

    def _merit(self, points: Floats, estimates: Floats) -> Floats:
        return self.goals.merit(estimates) - _RELUCTANCE * self.goals.pull.any() * self.space.moved(points)

    def _minimise(
        self,
        score: Callable[[Floats, Floats], Floats],
        point: Floats,
        held: Flags | None,
        band: Floats,
        least_merit: float = -np.inf,
    ) -> Floats:
        """Sequential quadratic programming, on offsets from `point` in units of each input's spread."""
        from scipy.optimize import minimize

        space, goals, nudge = self.space, self.goals, 1e-5
        stencil = np.vstack([np.zeros(len(point)), nudge * np.eye(len(point))])
        low, high = band
        applies = np.isfinite([*low, *high, least_merit, *space.excess(point[None])[0]])

        @lru_cache(maxsize=1)
        def measured(*offsets: float) -> tuple[Floats, Floats]:
            """The score and then the room left by each constraint, and their slopes."""
            points = point + (stencil + offsets) * space.spreads
            y = self.surface(points)
            room = ((y - low) / goals.unit, (high - y) / goals.unit, goals.merit(y) - least_merit)
            rooms = np.column_stack([*room, -_INSIDE - space.excess(points)])[:, applies]
            table = np.column_stack([score(points, y), rooms])
            return table[0], np.ascontiguousarray((table[1:] - table[0]).T / nudge)

        size = max(float(np.linalg.norm(measured(*stencil[0])[1][0])), 1.0)
        bounds = (space.ends - point) / space.spreads * (1 if held is None else ~held)
        solved = minimize(
            lambda x: measured(*x)[0][0] / size,
            stencil[0],
            jac=lambda x: measured(*x)[1][0] / size,
            bounds=bounds.T,
            constraints={
                "type": "ineq",
                "fun": lambda x: measured(*x)[0][1:],
                "jac": lambda x: measured(*x)[1][1:],
            },
            method="SLSQP",
            options={"maxiter": 15 + 2 * len(point), "ftol": 1e-6},
        )
        return (point + np.nan_to_num(solved.x) * space.spreads).clip(*space.ends)
