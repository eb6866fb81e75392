"""What the sensor makes of settings: as `predict` would within the row, or as `forecast` would if held."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from softassay.advice.situation import Situation
from softassay.arrays import Floats
from softassay.messages import Message
from softassay.results import Status
from softassay.sensor.estimates import VALUE, Estimates
from softassay.sensor.estimator import EstimatorState
from softassay.sensor.forecast import run_ahead
from softassay.sensor.status import Judge
from softassay.signals.block import Assays, Rows

_ROWS_AT_ONCE = 20_000

Sweep = Callable[[Floats], Floats]
"""From settings, points by inputs, to estimates, points by targets."""


@dataclass(frozen=True)
class Response:
    situation: Situation
    steps: int
    """How many rows the settings are held for. With 0, they replace the readings of the present row."""
    _advanced: dict[Hashable, tuple[EstimatorState, Estimates]] = field(default_factory=dict, init=False)

    def of(self, settings: Mapping[str, float], targets: Sequence[int]) -> list[Estimates]:
        """The sensor's own estimates, at every step."""
        return [self.each([settings], at)[0] for at in targets]

    def each(self, trials: Sequence[Mapping[str, float]], target: int) -> list[Estimates]:
        """One target's estimates, for each of several settings."""
        if self.steps:
            sensor, state, plans = self.situation.sensor, self._state(target), list(map(self._rows, trials))
            estimator = sensor.estimators[target]
            size, outlook = _ROWS_AT_ONCE // self.steps + 1, sensor.outlooks[target]
            batches = (plans[first : first + size] for first in range(0, len(plans), size))
            results = [own for batch in batches for own, _ in run_ahead(estimator, outlook, state, batch)]
        else:
            shared = (self._advance(settings, target)[1] for settings in trials)
            results = [replace(own, numbers=own.numbers.copy()) for own in shared]
        for result in results:
            result.numbers[VALUE] += self._offset(target)
        return results

    def status(self, results: Sequence[Estimates]) -> tuple[Status, tuple[Message, ...]]:
        """At the last step, from the results for all targets."""
        sensor = self.situation.sensor
        judge = Judge(sensor.targets, sensor.estimators)
        return judge.verdict(judge.findings(results, self._rows({}).down)[-1].tobytes())

    def sweep(self, fixed: Mapping[str, float], names: Sequence[str], targets: Sequence[int]) -> Sweep:
        """Estimates at the last step, for many values of the inputs `names`."""

        def held(points: Floats) -> Floats:
            trials = [{**fixed, **dict(zip(names, point, strict=True))} for point in points]
            return np.array([[own.estimate[-1] for own in self.each(trials, at)] for at in targets]).T

        if self.steps:
            return held
        shortcuts = [self._shortcut(at, fixed, names) for at in targets]

        def at_once(points: Floats) -> Floats:
            columns = self._columns({**fixed, **dict(zip(names, points.T, strict=True))}, len(points))
            return np.column_stack([estimate(columns) for estimate in shortcuts])

        return at_once

    def _shortcut(
        self, target: int, fixed: Mapping[str, float], names: Sequence[str]
    ) -> Callable[[Mapping[str, Floats]], Floats]:
        """Within one row the features are linear in the inputs, so a probe for each serves any settings."""
        sensor, state, rows = self.situation.sensor, self._state(target), self._rows(fixed)
        estimator = sensor.estimators[target]
        conditioning = estimator.tracker.conditioning

        def tracked(**changed: Floats) -> tuple[Floats, float]:
            probe = replace(rows, columns=rows.columns | changed)
            features, trust = estimator.tracker.features_at(probe, Assays.none(), np.arange(1), state.tracker)
            return features[0], trust[0]

        ranges = {
            name: (low, high)
            for name, low, high in zip(conditioning.names, conditioning.low, conditioning.high, strict=True)
            if sensor.layout.needed_for([name]) & {*names}
        }
        lows = {name: np.array([low]) for name, (low, _) in ranges.items()}
        base, trust = tracked(**lows)
        slopes = {
            name: (tracked(**(lows | {name: np.array([high])}))[0] - base) / (high - low)
            for name, (low, high) in ranges.items()
        }
        # Results that arrive with this row are learned before it is estimated.
        taught = estimator.taught(self._advance(fixed, target)[0])

        def estimate(columns: Mapping[str, Floats]) -> Floats:
            features = np.tile(base, (len(columns[names[0]]), 1))
            for name, slope in slopes.items():
                features += np.outer(np.nan_to_num(columns[name] - lows[name]), slope)
            return taught.settled(features, trust) + self._offset(target)

        return estimate

    def _advance(self, settings: Mapping[str, float], target: int) -> tuple[EstimatorState, Estimates]:
        """Remembered, since the present settings and the advised ones are each asked about twice."""
        if (key := (target, frozenset(settings.items()))) not in self._advanced:
            estimator = self.situation.sensor.estimators[target]
            self._advanced[key] = estimator.advance(self._state(target), self._rows(settings), Assays.none())
        return self._advanced[key]

    def _offset(self, target: int) -> float:
        return self.situation.offsets.get(self.situation.sensor.targets[target], 0.0)

    def _state(self, target: int) -> EstimatorState:
        past = self.steps and self.situation.logged
        return (self.situation.state_after if past else self.situation.state).estimators[target]

    def _rows(self, settings: Mapping[str, float]) -> Rows:
        """They bypass cleaning: a held value is not frozen, and a planned step is no spike."""
        present, layout = self.situation.cleaned, self.situation.sensor.layout
        ahead = np.arange(self.steps) + self.situation.logged if self.steps else np.zeros(1, np.int64)
        clock = present.clock + ahead * (layout.timebase.step if layout.timed else 1)
        columns = self._columns(settings, len(ahead))
        return Rows(clock, columns, present.down.repeat(len(ahead)), present.fresh & (ahead == 0))

    def _columns(self, settings: Mapping[str, float | Floats], count: int) -> dict[str, Floats]:
        layout, present = self.situation.sensor.layout, self.situation.cleaned.columns
        columns = {
            each.name: np.full(count, settings.get(each.name, present[each.name]), np.float64)
            for each in layout.columns
        }
        for name, formula in layout.formulas.items():
            columns[name] = formula.evaluate(columns, layout.levels, count)
        return columns
