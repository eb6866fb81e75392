"""Training a network."""

import contextlib
import io
import time
from functools import partial
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from races import fitters
from races.timing import OURS, Result, by_error, friedman, race, rmse
from softassay.models.networks.perceptron import Perceptron
from softassay.models.networks.squared_error import SquaredError
from softassay.models.trainers.decay import Decay
from softassay.models.trainers.levenberg_marquardt import levenberg_marquardt

FITTERS = {
    OURS: fitters.ours,
    "scikit-learn": fitters.scikit_learn,
    "SciPy": fitters.scipy,
    "torch-LM": fitters.torch_lm,
}
_SHAPES = ((150, 6), (2000, 7), (20_000, 20))
_LIMITS = (2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 50, 70, 100, 140, 200, 280, 400, 600, 1000)
_SEEDS, _SLACK = 3, 1.02
_SECONDS_TO_CLIMB = 5


def train(options):
    for rows, inputs in options.shape or _SHAPES:
        X, y, unseen, truth = friedman(rows, inputs, options.seed)
        trained = partial(_trained, X, y, options)

        def error(name, limit, trained=trained, unseen=unseen, truth=truth):
            return np.median([rmse(predict(unseen), truth) for predict in trained(name, limit)])

        aim, usual = (10, 1000) if rows < 10_000 else (2, 200)
        limits = {OURS: None, "scikit-learn": usual}
        seconds = race({name: partial(trained, name, each) for name, each in limits.items()}, 4, units=_SEEDS)
        errors = {name: error(name, limit) for name, limit in limits.items()}
        yield by_error(
            f"Train {rows:,} × {inputs}: defaults, {usual:,} L-BFGS iterations", seconds, aim, errors
        )

        curves = {name: _climb(partial(error, name), errors[OURS]) for name in FITTERS}
        best = {name: min(curve.values()) for name, curve in curves.items()}
        goal = _SLACK * max(best.pop(OURS), min(best.values()))
        reaching = {name: [n for n, each in curve.items() if each <= goal] for name, curve in curves.items()}
        work = {name: partial(trained, name, enough[0]) for name, enough in reaching.items() if enough}
        short = "".join(f"; {name} stopped at {best[name]:.3f}" for name in best if name not in work)
        title = f"Train {rows:,} × {inputs}: each stopped at the same error"
        yield Result(title, race(work, 4, units=_SEEDS), aim, f"RMSE at most {goal:.3f}{short}", OURS in work)


def _trained(X, y, options, name, limit):
    return [FITTERS[name](X, y, options.hidden, options.seed + seed, limit) for seed in range(_SEEDS)]


def _climb(error, enough):
    """The test error by iteration limit, until it is good enough or time is up."""
    curve = {}
    with threadpool_limits(1):
        error(1)  # Imports are not on the clock.
        until = time.process_time() + _SECONDS_TO_CLIMB
        for limit in _LIMITS:
            curve[limit] = error(limit)
            if curve[limit] <= enough or time.process_time() > until:
                break
    return curve


def iteration(options):
    import pyrenn

    rows, count, network = round(2000 * options.scale), 8, Perceptron(19, 9)
    X, y, *_ = friedman(rows, network.inputs, options.seed)
    start = network.small_weights(np.random.default_rng(options.seed))
    objective = SquaredError(network, X, y)
    jacobian = objective.jacobian(start).T.astype(np.float64, order="C")

    def ours():
        steps = list(islice(levenberg_marquardt(objective, start, Decay(network.size)), count))
        assert len(steps) == count
        return objective.errors(steps[-1]) + y

    def scipy():
        solution, outputs = fitters.scipy_solution(X, y, network.hidden, options.seed, count)
        return outputs(solution.x, X)

    def by_pyrenn():
        np.random.seed(options.seed)  # noqa: NPY002 (pyrenn draws from the global generator)
        with contextlib.redirect_stdout(io.StringIO()):
            trained = pyrenn.train_LM(X.T, y, pyrenn.CreateNN([network.inputs, network.hidden, 1]), count)
        return pyrenn.NNOut(X.T, trained)

    work = {OURS: ours, "SciPy": scipy, "pyrenn": by_pyrenn}
    seconds = race(work, 2, units=count)
    seconds |= race(
        {OURS: ours, "64-bit JᵀJ alone": lambda: [jacobian.T @ jacobian for _ in range(count)]}, units=count
    )
    title = f"One Levenberg–Marquardt iteration, {rows:,} rows, {network.size} weights"
    # A few iterations from different starts leave errors that scatter widely.
    yield by_error(title, seconds, 1, {name: rmse(call(), y) for name, call in work.items()}, slack=1.25)
