"""Training a network by the name of its method."""

from dataclasses import replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from softassay.arrays import Floats, Ints
from softassay.models.presets.fit import NetworkFit
from softassay.models.presets.layered import Rows, fit_layered
from softassay.models.presets.plan import PRESETS, plan_for
from softassay.recipe.network import NetworkSettings

__all__ = ["PRESETS", "NetworkFit", "train_classifier", "train_network"]

# Training keeps BLAS to one thread: the matrices are too small to gain from more, and a seed then gives
# the same weights on any number of cores.
_thread_pools = cache(ThreadpoolController)


def train_network(
    preset: str,
    X: Floats,
    y: Floats,
    settings: NetworkSettings,
    seed: int,
    ordered: bool = True,
    test: tuple[Floats, Floats] | None = None,
) -> NetworkFit:
    """X is finite and roughly standardised. If `ordered`, early stopping holds back the last rows.

    Estimates are held within one range of y beyond its extremes. `test` rows only add a curve.
    """
    plan, rng = plan_for(preset, settings), np.random.default_rng(seed)
    parts = {"training": _checked(X, y[:, None])}
    if test is not None:
        parts["test"] = _checked(test[0], test[1][:, None])
    with _thread_pools().limit(limits=1, user_api="blas"):
        if preset == "rbf":
            from softassay.models.presets.rbf import fit_rbf  # Only this one waits for Numba to load.

            fit = fit_rbf(plan, parts, rng, ordered)
        else:
            fit = fit_layered(plan, parts, rng, ordered)
    low, high = float(y.min()), float(y.max())
    return replace(fit, models=(replace(fit.model, limits=(2 * low - high, 2 * high - low)),))


def train_classifier(X: Floats, classes: Ints, settings: NetworkSettings, seed: int) -> NetworkFit:
    """`adaptive-bp` on one-hot targets: `.models[k]` answers near 1 for class k and near 0 for the others.

    Unless the settings ask, no rows are held back: a rare class cannot spare any.
    """
    settings = settings.model_copy(update={"regularisation": settings.regularisation or "none"})
    parts = {"training": _checked(X, np.eye(classes.max() + 1)[classes])}
    plan, rng = plan_for("adaptive-bp", settings), np.random.default_rng(seed)
    with _thread_pools().limit(limits=1, user_api="blas"):
        return fit_layered(plan, parts, rng, ordered=False, one_hot=True)


def _checked(X: Floats, Y: Floats) -> Rows:
    if X.ndim != 2 or Y.ndim != 2 or not len(X) == len(Y) > 0:
        raise ValueError(f"expected one target for each of at least one row, got {X.shape} and {Y.shape}")
    if not (np.isfinite(X).all() and np.isfinite(Y).all()):
        raise ValueError("inputs and targets must be finite")
    return np.asarray(X, np.float64), np.asarray(Y, np.float64)
