"""Choosing, from the training part alone, the features that a sensor will track."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.errors import InputError
from softassay.fitting.delays import Finding, cell_edges, find_delays
from softassay.fitting.orders import Orders, Window, find_orders
from softassay.fitting.planning import on_clock
from softassay.fitting.scaling import conditioned, learn_conditioning
from softassay.fitting.simulating import MOST_CHANNELS, fit_simulator, wants_simulator
from softassay.fitting.study import Study, fences
from softassay.messages import Message, say
from softassay.models.regression import autocorrelation
from softassay.results import SelectionStep
from softassay.signals.conditioning import Conditioning
from softassay.signals.lab_log import LabInputs
from softassay.signals.lineup import usual_step
from softassay.signals.tracker import Tracker

MOST_INPUTS = 60
_MOST_WITH_BANDS = 28
_ASSAYS_FOR_DELAYS = 2500
_BAND_EDGES = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 23, 31, 43, 61])
_LAB_EDGES = np.array([0, 1, 2, 3, 4, 6, 10, 18, 34])
# The kinds of window. Bands count up from the last of these.
PRESENT, FOUND, FIRST_BAND = range(3)


@dataclass(frozen=True)
class Design:
    tracker: Tracker
    kinds: Ints
    """Of each window, other than the simulator's."""
    findings: dict[str, Finding]
    edges: Ints
    """Of the cells that were searched."""
    y: Floats
    """The training assays, standardised, with the wildest drawn in."""
    fences: tuple[float, float]
    """To here, in the target's units."""
    orders: Orders | None = None
    selection: tuple[SelectionStep, ...] = ()
    unselected: tuple[str, ...] = ()

    def why_unused(self, name: str) -> Message:
        if name in self.unselected:
            tried = any(step.name == name for step in self.selection)
            return say("methods.eliminated" if tried else "methods.not_selected")
        idle = self.orders is not None and name in self.orders.idle
        return say("methods.no_significant_lag" if idle else "dropped.no_sign_of_effect")


def design_features(study: Study, inputs: Sequence[str], train: Ints, check: Callable[[], None]) -> Design:
    labelled, layout = study.pairs.row[train], study.layout
    limits = fences(study.pairs.value[train])
    y = np.clip(study.pairs.value[train], *limits)
    centre, scale = float(y.mean()), float(y.std()) or float(study.pairs.value.std())
    standard = (y - centre) / scale
    interval = max(usual_step(study.timeline.position[labelled]) // layout.timebase.step, 1)
    reach = (
        min(max(int(_BAND_EDGES[-1]), 3 * interval), max(int(np.ptp(labelled)) // 6, 2))
        if layout.ordered
        else 1
    )
    span = np.arange(max(labelled.min() - reach, 0), labelled.max() + 1) if layout.ordered else labelled
    edges = cell_edges(reach)

    def examine(names: Sequence[str], most: int) -> tuple[Conditioning | None, dict[str, Finding]]:
        conditioning = learn_conditioning(study, names, span, labelled)
        if conditioning is None:
            return None, {}
        return conditioning, _findings(study, conditioning, labelled, standard, edges, interval, most)

    if len(inputs) > MOST_INPUTS and not study.recipe.inputs:
        strength = dict.fromkeys(
            {*inputs} & {*layout.levels, *study.recipe.delay, *study.recipe.direction}, np.inf
        )
        for first in range(0, len(inputs), MOST_INPUTS):
            some = examine(inputs[first : first + MOST_INPUTS], 4)[1]
            strength = {name: finding.strength for name, finding in some.items()} | strength
        best = sorted(inputs, key=lambda name: -strength.get(name, 0))[:MOST_INPUTS]
        inputs = [name for name in inputs if name in best]
    conditioning, findings = examine(inputs, 16 if layout.ordered and not study.recipe.tests_lags else 0)
    orders = None
    if conditioning and study.recipe.tests_lags:
        present = {name: _present_window(study, name, interval) for name in conditioning.names}
        orders = find_orders(study, conditioning, train, standard, reach, present)
        # An input that the user named may have an effect that no linear test sees.
        idle = orders.idle - {*study.recipe.inputs, *study.recipe.direction}
        conditioning = examine([name for name in conditioning.names if name not in idle], 0)[0]
    if conditioning is None:
        raise InputError("fitting.nothing_varies", name=study.target.name, count=len(train))

    windows, kinds = _windows(study, conditioning, findings, orders, interval, reach)
    lab = (
        _lab_inputs(study, train, y, np.flatnonzero(kinds < FIRST_BAND), interval)
        if study.target.feedback
        else None
    )
    if lab and orders and orders.own:
        back = np.arange(max(len(orders.own.lags), 1))
        lab = replace(lab, bands=np.column_stack([back, back + 1]), followed=back[:0])
    simulator = None
    if wants_simulator(study, len(conditioning.column)):
        strengths = [findings[name].strength if name in findings else 0 for name in conditioning.names]
        strongest = np.argsort(-np.array(strengths)[conditioning.column], kind="stable")[:MOST_CHANNELS]
        history = conditioned(study, conditioning, slice(span[0], span[-1] + 1))
        simulator = fit_simulator(study, history, strongest, labelled - span[0], standard, check)
    if simulator:
        windows = np.vstack([windows, [len(conditioning.column), 0, 1]])
    tracker = Tracker(layout.timebase, conditioning, windows, study.timing, lab, centre, scale, simulator)
    return Design(tracker, kinds, findings, edges, standard, limits, orders)


def _lags(study: Study, settings: dict[str, int | timedelta], name: str) -> int | None:
    timebase = study.layout.timebase
    return round(on_clock(settings[name], timebase) / timebase.step) if name in settings else None


def _present_window(study: Study, name: str, interval: int) -> Window:
    """As stated, or else the latest readings: a composite's period, or a few if they are much the faster."""
    near = _lags(study, study.recipe.delay, name) or 0
    width = _lags(study, study.recipe.window, name) or round(study.period / study.layout.timebase.step)
    stated = name in study.recipe.delay or name in study.layout.levels
    return near, near + max(width or (1 if stated else interval // 8), 1)


def _findings(
    study: Study, conditioning: Conditioning, labelled: Ints, y: Floats, edges: Ints, interval: int, most: int
) -> dict[str, Finding]:
    names = [conditioning.names[column] for column in conditioning.column]
    free = [c for c, name in enumerate(names) if conditioning.level[c] < 0 and name not in study.recipe.delay]
    if not free or not most:
        return {}
    labelled, y = labelled[-_ASSAYS_FOR_DELAYS:], y[-_ASSAYS_FOR_DELAYS:]
    first = max(int(labelled.min()) - 2 * int(edges[-1]), 0)
    history = conditioned(study, conditioning, slice(first, int(labelled.max()) + 1))

    def means(windows: list[tuple[int, int, int]]) -> Floats:
        return history.window_means(
            study.layout.timebase.step, np.array(windows, np.int64).reshape(-1, 3), labelled - first
        ).T

    cells = means([(c, near, far) for c in free for near, far in pairwise(edges)])
    stated = [(c, *_present_window(study, name, interval)) for c, name in enumerate(names) if c not in free]
    given = means(stated[: len(y) // 5])
    found = find_delays(cells.reshape(len(free), len(edges) - 1, len(y)), edges, y, given, most)
    return {names[channel]: finding for channel, finding in zip(free, found, strict=True)}


def _windows(
    study: Study,
    conditioning: Conditioning,
    findings: dict[str, Finding],
    orders: Orders | None,
    interval: int,
    reach: int,
) -> tuple[Ints, Ints]:
    stretch = max(reach / _BAND_EDGES[-1], 1)
    band_edges = np.unique(np.rint(_BAND_EDGES * stretch).astype(np.int64))
    band_edges = band_edges[band_edges <= reach + 1] if study.layout.ordered else band_edges[:1]
    numeric = [
        name for name in conditioning.names if name not in (*study.layout.levels, *study.recipe.window)
    ]
    banded = sorted(numeric, key=lambda name: -findings[name].strength if name in findings else -np.inf)
    windows, most_banded = [], 0 if orders else _MOST_WITH_BANDS
    for channel, column in enumerate(conditioning.column):
        name = conditioning.names[column]
        present = _present_window(study, name, interval)
        found = (findings[name].window if name in findings else None) or present
        if name in study.recipe.window and found != present:
            near = max(round((sum(found) - present[1]) / 2), 0)
            found = present = (near, near + present[1])
        own = [(present, PRESENT)] + [(found, FOUND)] * (found != present)
        if orders:
            own = [(window, PRESENT) for window in orders.windows(name)] or own
        for band, (near, far) in enumerate(pairwise(band_edges) if name in banded[:most_banded] else ()):
            window = (present[0] + near, present[0] + far)
            own += [(window, FIRST_BAND + band)] * (window != present)
        windows += [(channel, *window, kind) for window, kind in own]
    table = np.array(windows, np.int64)
    return table[:, :3].copy(), table[:, 3].copy()


def _lab_inputs(study: Study, train: Ints, y: Floats, followed: Ints, interval: int) -> LabInputs:
    step, pairs = study.layout.timebase.step, study.pairs[train]
    position = study.timeline.position
    waits = position[np.minimum(pairs.arrival, len(position) - 1)] - position[pairs.row]
    pauses = np.diff(position[pairs.row])
    usual_pause = min(np.quantile(pauses, 0.95), 5 * interval * step)
    usual_age = np.quantile(waits, 0.9) + usual_pause + interval * step
    memory = -1 / np.log(np.clip(autocorrelation(y), 0.5, 0.99))
    moves = np.abs(np.diff(y))
    jump = max(
        min(1.5 * np.quantile(moves, 0.995), 15 * np.quantile(moves, 0.9)),
        6 * np.median(moves),
        0.5 * y.std(),
    )
    edges = _LAB_EDGES[: max(np.searchsorted(_LAB_EDGES, len(y) // 3, side="right"), 2)]
    return LabInputs(
        bands=np.column_stack([edges[:-1], edges[1:]]),
        followed=followed,
        interval=interval * step,
        # Half a step of slack, for jitter in the stamps.
        due_age=int(
            np.quantile(waits, 0.9) + min(np.quantile(pauses, 0.75), usual_pause) - step // 2 - step % 2
        ),
        usual_age=int(usual_age),
        fade=float(max(memory * interval * step, usual_age)),
        jump=float(jump) or np.inf,
        low=float(y.min()),
        high=float(y.max()),
    )
