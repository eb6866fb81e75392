"""Carrying out a plan for a sigmoid or wavelet network: scale, hold back, start, train, choose, prune."""

from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Floats
from softassay.models.networks.perceptron import Perceptron
from softassay.models.networks.pruning import prune
from softassay.models.networks.squared_error import SquaredError
from softassay.models.presets.effort import PATIENCE, sized_plan
from softassay.models.presets.fit import NetworkFit, rmse_curves
from softassay.models.presets.plan import Plan, hidden_sizes
from softassay.models.presets.scaling import Scaling, stored_models
from softassay.models.trainers.decay import BayesianDecay, Decay
from softassay.models.trainers.genetic import evolve
from softassay.models.trainers.lbfgs import lbfgs
from softassay.models.trainers.levenberg_marquardt import levenberg_marquardt
from softassay.models.trainers.loop import Training, train
from softassay.models.trainers.momentum import momentum_descent
from softassay.recipe.network import TrainerName

Rows = tuple[Floats, Floats]

# A squashing output cannot reach the ends of its range, so the target keeps clear of them.
_REACHABLE = {"logistic": (0.1, 0.9), "tanh": (-0.8, 0.8)}
_FEWEST_ROWS_TO_SPLIT = 10
_GENETIC_ROWS = 1000
# The bounds on first weights come from networks of up to this many inputs. More would saturate the units.
_BOUND_INPUTS = 6


def fit_layered(
    plan: Plan, parts: dict[str, Rows], rng: np.random.Generator, ordered: bool, one_hot: bool = False
) -> NetworkFit:
    X, Y = parts["training"]
    inputs = Scaling.onto(X, plan.span) if plan.span else Scaling.identity(X)
    span = _REACHABLE.get(plan.output_activation, plan.span)
    targets = Scaling.identity(Y) if one_hot else Scaling.onto(Y, span) if span else Scaling.standard(Y)
    parts = {name: (inputs.apply(x), targets.apply(y)) for name, (x, y) in parts.items()}

    networks = [
        Perceptron(X.shape[1], hidden, Y.shape[1], plan.activation, plan.output_activation)
        for hidden in ([plan.hidden] if plan.hidden else hidden_sizes(X.shape[1], Y.shape[1]))
    ]
    plan, trainer, epochs = sized_plan(plan, networks[-1], len(X), len(networks) * plan.starts)
    if plan.regularisation == "early-stopping" and len(X) >= _FEWEST_ROWS_TO_SPLIT:
        parts |= _hold_back(parts["training"], plan.validation_share, rng, ordered)
    job = _Job(plan, trainer, epochs, parts, rng, ordered)
    runs = [(network, job.train(network)) for network in networks for _ in range(plan.starts)]

    runs = [run for run in runs if run[1].stop != "diverged"] or runs
    runs.sort(key=lambda run: run[1].error)
    averaged = plan.combine == "average" and plan.output_activation == "linear"
    members = [job.pruned(network, run.weights) for network, run in (runs if averaged else runs[:1])]
    best = runs[0][1]
    curves = rmse_curves(best.curves, float(targets.scale[0]))
    return NetworkFit(stored_models(members, inputs, targets), best.stop, curves)


def _hold_back(rows: Rows, share: float, rng: np.random.Generator, ordered: bool) -> dict[str, Rows]:
    X, Y = rows
    order = np.arange(len(X)) if ordered else rng.permutation(len(X))
    kept, held = np.split(order, [len(X) - max(round(share * len(X)), 1)])
    return {"training": (X[kept], Y[kept]), "validation": (X[held], Y[held])}


@dataclass(frozen=True)
class _Job:
    """What every start shares."""

    plan: Plan
    trainer: TrainerName
    epochs: int
    parts: dict[str, Rows]
    rng: np.random.Generator
    ordered: bool

    def train(self, network: Perceptron) -> Training:
        plan = self.plan
        errors = {name: SquaredError(network, *rows) for name, rows in self.parts.items()}
        objective = errors["training"]
        start, fitness = self._start(network)
        bayesian = plan.regularisation == "bayesian"
        if self.trainer == "momentum":
            rate = plan.rate * plan.rate_rows / max(len(self.parts["training"][0]), plan.rate_rows)
            steps = momentum_descent(objective, start, plan.step, rate, plan.momentum, plan.reinforcement)
        else:
            decay = BayesianDecay(network.input_weights(), self.ordered) if bayesian else Decay(network.size)
            steps = (lbfgs if self.trainer == "l-bfgs" else levenberg_marquardt)(objective, start, decay)
        run = train(steps, start, errors, self.epochs, plan.goal, PATIENCE[self.trainer], penalised=bayesian)
        return replace(run, curves=run.curves | {"fitness": fitness}) if fitness else run

    def pruned(self, network: Perceptron, weights: Floats) -> tuple[Perceptron, Floats]:
        if not self.plan.pruning:
            return network, weights
        return prune(SquaredError(network, *self.parts["training"]), weights, self.plan.pruning)

    def _start(self, network: Perceptron) -> tuple[Floats, list[float]]:
        plan = self.plan
        if not plan.bound and not plan.generations:
            return network.small_weights(self.rng), []
        bound = (plan.bound or 1.0) * (_BOUND_INPUTS / max(network.inputs, _BOUND_INPUTS)) ** 0.5
        if not plan.generations:
            return self.rng.uniform(-bound, bound, network.size), []
        X, Y = self.parts["training"]
        stride = -(-len(X) // _GENETIC_ROWS)
        objective = SquaredError(network, X[::stride], Y[::stride])
        population = self.rng.uniform(-bound, bound, (plan.population, network.size))
        return evolve(objective, population, bound, plan.generations, plan.crossover, plan.mutation, self.rng)
