"""The windows of a sensor as the F-test finds them in one fold's training assays."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.f_test import LONGEST_ORDER, Term, identify
from softassay.fitting.scaling import conditioned
from softassay.fitting.study import Study, as_reported
from softassay.signals.conditioning import Conditioning

Window = tuple[int, int]
_MOST_LAGS = 61
_MOST_ASSAYS = 2500


@dataclass(frozen=True)
class Orders:
    terms: dict[str, Term]
    """Of each input that was tested."""
    own: Term | None
    """Its lags count known results back from the latest. None if no results arrive."""
    width: int
    """The rows in one lag: more than one where the readings are much faster than the lab."""

    def windows(self, name: str) -> list[Window]:
        lags = self.terms[name].lags if name in self.terms else ()
        return [(lag * self.width, (lag + 1) * self.width) for lag in lags]

    @property
    def idle(self) -> set[str]:
        """The inputs with no significant lag. A sensor needs one input, so it is never all of them."""
        idle = {name for name, term in self.terms.items() if not term.lags}
        if len(idle) == len(self.terms) > 0:
            idle.remove(max(self.terms, key=lambda name: self.terms[name].statistic))
        return idle


def find_orders(
    study: Study,
    conditioning: Conditioning,
    train: Ints,
    y: Floats,
    reach: int,
    present: Mapping[str, Window],
) -> Orders:
    """`y` are the standardised training assays, and `present` each input's window if it is not tested."""
    recipe, step, pairs = study.recipe, study.layout.timebase.step, study.pairs[train]
    width = -(-reach // _MOST_LAGS)
    names = [conditioning.names[column] for column in conditioning.column]
    tested = [c for c, name in enumerate(names) if conditioning.level[c] < 0 and name not in recipe.window]
    stated = {i: present[names[c]][0] // width for i, c in enumerate(tested) if names[c] in recipe.delay}
    count = max([reach // width, *(delay + LONGEST_ORDER for delay in stated.values())])

    # A row too soon after a gap has stand-ins for its lags, whose errors would pass for further orders.
    run = pairs.row - study.timeline.start[pairs.row]
    sound = np.flatnonzero((run >= LONGEST_ORDER * width) & (np.arange(len(y)) >= LONGEST_ORDER))
    sound = (sound if 2 * len(sound) > len(y) else np.arange(len(y)))[-_MOST_ASSAYS:]
    first = max(int(pairs.row[sound].min()) - 2 * count * width, 0)
    history = conditioned(study, conditioning, slice(first, int(pairs.row.max()) + 1))

    def means(windows: list[tuple[int, int, int]]) -> Floats:
        return history.window_means(
            step, np.array(windows, np.int64).reshape(-1, 3), pairs.row[sound] - first
        )

    def results_before(known: Ints, values: Floats) -> Floats:
        back = np.arange(min(LONGEST_ORDER, max(len(y) // 10, 1)))
        return values[np.maximum(known[sound, None] - 1 - back, 0)]

    inputs = [means([(c, lag * width, (lag + 1) * width) for lag in range(count)]) for c in tested]
    given = means([(c, *present[name]) for c, name in enumerate(names) if c not in tested][: len(y) // 5])
    # The test needs independent errors. So delays are found beside the results just before, which
    # training knows even where the running sensor will not.
    previous = results_before(np.arange(len(y)), y)
    terms, own = identify(inputs, previous, y[sound], given, stated)

    order, arrived = as_reported(pairs)
    known = results_before(arrived, y[order])
    known = known if study.target.feedback else known[:, :0]
    if known.shape != previous.shape or (known != previous).mean() > 0.05:
        # What those results would have told must come from more lags of the inputs, at the same delays.
        kept = [i for i, term in enumerate(terms) if term.lags]
        delays = {place: terms[i].lags.start for place, i in enumerate(kept)}
        longer, own = identify([inputs[i] for i in kept], known, y[sound], given, delays)
        for i, term in zip(kept, longer, strict=True):
            terms[i] = Term(term.lags, terms[i].statistic, terms[i].critical)
    by_name = {names[c]: term for c, term in zip(tested, terms, strict=True)}
    return Orders(by_name, own if study.target.feedback else None, width)
