"""What the training part alone shows of each input: its range, its delay and the strength of its effect."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise

import numpy as np

from softassay.arrays import Ints
from softassay.fitting.delays import Finding, cell_edges, find_delays
from softassay.fitting.orders import Window
from softassay.fitting.planning import on_clock
from softassay.fitting.scaling import Scaler, window_means
from softassay.fitting.study import Study, fences
from softassay.signals.conditioning import Conditioning
from softassay.signals.lineup import usual_step

MOST_INPUTS = 60
USUAL_REACH = 61
_ASSAYS_FOR_DELAYS = 2500


class Survey:
    """A look at some training assays, for the inputs that matter and their delays."""

    def __init__(self, study: Study, train: Ints) -> None:
        self.study, self.labelled, layout = study, study.pairs.row[train], study.layout
        self.limits = fences(study.pairs.value[train])
        self.y = np.clip(study.pairs.value[train], *self.limits)
        self.centre, self.scale = float(self.y.mean()), float(self.y.std()) or float(study.pairs.value.std())
        self.standard = (self.y - self.centre) / self.scale
        self.interval = max(usual_step(study.timeline.position[self.labelled]) // layout.timebase.step, 1)
        self.reach, self.span = 1, self.labelled
        if layout.ordered:
            longest = max(int(np.ptp(self.labelled)) // 6, 2)
            self.reach = min(max(USUAL_REACH, 3 * self.interval), longest)
            self.span = np.arange(max(self.labelled.min() - self.reach, 0), self.labelled.max() + 1)
        self.edges = cell_edges(self.reach)
        self._scaler = Scaler(study, self.span, self.labelled)

    def examine(self, names: Sequence[str], most: int) -> tuple[Conditioning | None, dict[str, Finding]]:
        """At most `most` inputs are taken to have an effect."""
        conditioning = self._scaler.conditioning(names)
        return conditioning, {} if conditioning is None else self._findings(conditioning, most)

    def strengths(self, inputs: Sequence[str]) -> dict[str, float]:
        """Of each input's effect, among a few others. Those that the user has described come first."""
        recipe, found = self.study.recipe, dict[str, Finding]()
        for first in range(0, len(inputs), MOST_INPUTS):
            found |= self.examine(inputs[first : first + MOST_INPUTS], 4)[1]
        described = {*inputs} & {*self.study.layout.levels, *recipe.delay, *recipe.direction}
        return {name: finding.strength for name, finding in found.items()} | dict.fromkeys(described, np.inf)

    def _findings(self, conditioning: Conditioning, most: int) -> dict[str, Finding]:
        study, edges = self.study, self.edges
        names = [conditioning.names[column] for column in conditioning.column]
        free = [
            c for c, name in enumerate(names) if conditioning.level[c] < 0 and name not in study.recipe.delay
        ]
        if not free or not most:
            return {}
        labelled, y = self.labelled[-_ASSAYS_FOR_DELAYS:], self.standard[-_ASSAYS_FOR_DELAYS:]
        first = max(int(labelled.min()) - 2 * int(edges[-1]), 0)
        searched = [(c, near, far) for c in free for near, far in pairwise(edges)]
        stated = [
            (c, *present_window(study, name, self.interval)) for c, name in enumerate(names) if c not in free
        ]
        windows = np.array(searched + stated[: len(y) // 5], np.int64)
        means = window_means(study, conditioning, windows, first, labelled)
        cells, given = means[: len(searched)].reshape(len(free), -1, len(y)), means[len(searched) :]
        found = find_delays(cells, edges, y, given, most)
        return {names[channel]: finding for channel, finding in zip(free, found, strict=True)}


def _lags(study: Study, settings: dict[str, int | timedelta], name: str) -> int | None:
    timebase = study.layout.timebase
    return round(on_clock(settings[name], timebase) / timebase.step) if name in settings else None


def present_window(study: Study, name: str, interval: int) -> Window:
    """As stated, or else the latest readings: a composite's period, or a few if they are much the faster."""
    near = _lags(study, study.recipe.delay, name) or 0
    width = _lags(study, study.recipe.window, name) or round(study.period / study.layout.timebase.step)
    stated = name in study.recipe.delay or name in study.layout.levels
    return near, near + max(width or (1 if stated else interval // 8), 1)
