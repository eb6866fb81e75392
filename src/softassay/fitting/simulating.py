"""Fitting the dynamic networks, for processes whose memory is too long or too curved for windows."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.study import Study
from softassay.models.free_run import FreeRunError, fit_dynamic
from softassay.signals.history import History
from softassay.signals.simulator import Simulator, steps_before

MOST_CHANNELS = 3
_ORDER, _UNITS = 2, 4
_MOST_ROWS, _FEWEST_ASSAYS = 3000, 100
_STARTS = {"normal": 3, "thorough": 7}


def wants_simulator(study: Study, channels: int) -> bool:
    """With many inputs it overfits, and with lab results arriving it adds little. Then it is a long shot."""
    recipe = study.recipe
    if recipe.model != "auto" or recipe.direction or recipe.unordered:
        return False
    likely = channels <= MOST_CHANNELS and not study.target.feedback
    return recipe.effort == "thorough" or (recipe.effort == "normal" and likely)


def fit_simulator(
    study: Study, history: History, channels: Ints, labelled: Ints, y: Floats, check: Callable[[], None]
) -> Simulator | None:
    """`labelled` are indexes into `history`."""
    first = max(len(history.clock) - _MOST_ROWS, 0)
    recent = labelled >= first
    if recent.sum() < _FEWEST_ASSAYS:
        return None
    X, steps = (
        history.channels[channels, first:].T.astype(np.float64),
        steps_before(history, study.layout.timebase.step, first),
    )
    error = FreeRunError(_ORDER, _UNITS, X, steps, labelled[recent] - first, y[recent])
    rng, networks = np.random.default_rng(study.recipe.seed), []
    for _ in range(_STARTS[study.recipe.effort]):
        check()
        network = fit_dynamic(error, rng)
        # In service nothing is known of the state at first, so it starts from the usual one.
        networks.append(
            replace(network, rest=network.run(network.rest, X, steps)[0][:, :_ORDER].mean(axis=0))
        )
    margin = np.ptp(y) / 4
    return Simulator(channels, tuple(networks), float(y.min() - margin), float(y.max() + margin))
