"""Choices that depend on the size of the problem. Work is counted, never timed, so a seed repeats."""

from dataclasses import replace

from softassay.models.networks.perceptron import Perceptron
from softassay.models.networks.squared_error import curvature_rows
from softassay.models.presets.plan import Plan
from softassay.recipe.network import TrainerName

PATIENCE: dict[TrainerName, int] = {"levenberg-marquardt": 6, "l-bfgs": 25, "momentum": 300}
"""Epochs that early stopping waits for a better validation error."""

_EPOCHS: dict[TrainerName, int] = {"levenberg-marquardt": 1000, "l-bfgs": 1000, "momentum": 5000}
# Under Bayesian regularisation, further epochs move the weights but hardly the error on new rows.
_BAYESIAN_EPOCHS: dict[TrainerName, int] = {"levenberg-marquardt": 36, "l-bfgs": 150}
_FEWEST_EPOCHS = 30
# In multiplications. One core gets through the whole budget in about two seconds.
_BUDGET = 1.5e11
_LARGEST_REVISION = 5e9
# The Cholesky factor, and a pass through the network, cost more than their count of multiplications.
_FACTOR_COST, _WEIGHT_COST, _UNIT_COST = 1.5, 5, 300


def sized_plan(plan: Plan, network: Perceptron, rows: int, runs: int) -> tuple[Plan, TrainerName, int]:
    """The plan, its trainer and its epoch limit, for `runs` trainings of this network."""
    errors, size = rows * network.outputs, network.size
    affordable = runs * size**2 * (errors + _FACTOR_COST * size) * _FEWEST_EPOCHS <= _BUDGET
    sampled = curvature_rows(network, rows)
    curvature_cost = size**2 * (sampled * network.outputs + _FACTOR_COST * size)
    trainer = plan.trainer or ("levenberg-marquardt" if affordable else "l-bfgs")
    if (
        plan.regularisation == "bayesian"
        and trainer == "l-bfgs"
        and errors * size * min(errors, size) > _LARGEST_REVISION
    ):
        plan = replace(plan, regularisation="early-stopping")
    pass_cost = rows * (_WEIGHT_COST * size + _UNIT_COST * network.hidden)
    epoch_cost = pass_cost + curvature_cost * (trainer == "levenberg-marquardt")
    usual = (_BAYESIAN_EPOCHS if plan.regularisation == "bayesian" else _EPOCHS)[trainer]
    if trainer == "levenberg-marquardt" and sampled < rows:
        usual += usual // 2  # Steps from a sample are far cheaper, and a little less apt.
    return plan, trainer, plan.epochs or min(usual, max(int(_BUDGET / runs / epoch_cost), _FEWEST_EPOCHS))
