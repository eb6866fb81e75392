"""Choosing, from the training part alone, the features that a sensor will track."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.errors import InputError
from softassay.fitting.delays import Finding
from softassay.fitting.orders import Orders, find_orders
from softassay.fitting.scaling import conditioned
from softassay.fitting.simulating import MOST_CHANNELS, fit_simulator, wants_simulator
from softassay.fitting.study import Study
from softassay.fitting.survey import MOST_INPUTS, USUAL_REACH, Survey, present_window
from softassay.messages import Message, say
from softassay.models.regression import autocorrelation
from softassay.results import SelectionStep
from softassay.signals.conditioning import Conditioning
from softassay.signals.lab_log import LabInputs
from softassay.signals.tracker import Tracker

_MOST_WITH_BANDS = 28
_BAND_EDGES = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 17, 23, 31, 43, USUAL_REACH])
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
    survey, layout = Survey(study, train), study.layout
    examine, standard, interval, reach = survey.examine, survey.standard, survey.interval, survey.reach
    if len(inputs) > MOST_INPUTS and not study.recipe.inputs:
        strength = survey.strengths(inputs)
        best = sorted(inputs, key=lambda name: -strength.get(name, 0))[:MOST_INPUTS]
        inputs = [name for name in inputs if name in best]
    conditioning, findings = examine(inputs, 16 if layout.ordered and not study.recipe.tests_lags else 0)
    orders = None
    if conditioning and study.recipe.tests_lags:
        present = {name: present_window(study, name, interval) for name in conditioning.names}
        orders = find_orders(study, conditioning, train, standard, reach, present)
        # An input that the user named may have an effect that no linear test sees.
        idle = orders.idle - {*study.recipe.inputs, *study.recipe.direction}
        conditioning = examine([name for name in conditioning.names if name not in idle], 0)[0]
    if conditioning is None:
        raise InputError("fitting.nothing_varies", name=study.target.name, count=len(train))

    windows, kinds = _windows(study, conditioning, findings, orders, interval, reach)
    lab = (
        _lab_inputs(study, train, survey.y, np.flatnonzero(kinds < FIRST_BAND), interval)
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
        history = conditioned(study, conditioning, slice(survey.span[0], survey.span[-1] + 1))
        simulator = fit_simulator(
            study, history, strongest, survey.labelled - survey.span[0], standard, check
        )
    if simulator:
        windows = np.vstack([windows, [len(conditioning.column), 0, 1]])
    tracker = Tracker(
        layout.timebase, conditioning, windows, study.timing, lab, survey.centre, survey.scale, simulator
    )
    return Design(tracker, kinds, findings, survey.edges, standard, survey.limits, orders)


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
        present = present_window(study, name, interval)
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
