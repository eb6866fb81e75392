"""The presets: each method is a plan that pairs a network with a trainer."""

from dataclasses import dataclass, replace
from typing import Literal

from softassay.errors import InputError
from softassay.recipe.network import NetworkSettings, Regularisation, StepRule, TrainerName


@dataclass(frozen=True)
class Plan:
    """`NetworkSettings` with the gaps filled, and what only a preset decides."""

    hidden: int | None
    """None tries each of `hidden_sizes`."""
    activation: str = "tanh"
    output_activation: str = "linear"
    trainer: TrainerName | None = None
    """None is Levenberg–Marquardt, or L-BFGS where the problem is too large for it."""
    regularisation: Regularisation = "early-stopping"
    validation_share: float = 0.2
    starts: int = 1
    epochs: int | None = None
    """None is as many as suit the trainer and the size of the problem."""
    goal: float = 0.0
    step: StepRule = "adaptive"
    rate: float = 0.05
    momentum: float = 0.9
    reinforcement: float = 0.2
    pruning: float = 0.0
    population: int = 30
    generations: int = 0
    crossover: float = 0.4
    mutation: float = 0.1
    overlap: float = 1.0
    forgetting: float | None = None

    span: tuple[float, float] | None = None
    """The range that inputs and target are scaled to. None leaves the inputs and standardises the target."""
    bound: float | None = None
    """First weights are uniform within ± this. None draws small ones."""
    rate_rows: int = 1
    """The rate is for a gradient summed over this many rows, so that it suits a table of any length."""
    combine: Literal["average", "best"] = "best"


PRESETS = {
    "lm": Plan(8, regularisation="bayesian", starts=4, combine="average"),
    "bp": Plan(
        10,
        trainer="momentum",
        step="fixed",
        rate=0.1,
        goal=1e-4,
        validation_share=0.3,
        span=(-1, 1),
        bound=1.0,
    ),
    "adaptive-bp": Plan(
        5,
        activation="logistic",
        output_activation="logistic",
        trainer="momentum",
        step="reinforced",
        rate=0.9,
        rate_rows=30,
        momentum=0.5,
        goal=2 * 0.005 / (30 * 4),  # Half the squared error is 0.005, over 30 samples and 4 outputs.
    ),
    "wavelet": Plan(30, activation="morlet", trainer="momentum", pruning=0.02),
    "ga-bp": Plan(None, generations=50, goal=1e-4, span=(0, 1), bound=3.0),
    "rbf": Plan(12, activation="gaussian", goal=1e-3),
}


def plan_for(preset: str, settings: NetworkSettings) -> Plan:
    if preset not in PRESETS:
        raise InputError("training.unknown_preset", name=preset, known=list(PRESETS))
    plan = replace(PRESETS[preset], **settings.model_dump(exclude_none=True))
    if plan.trainer == "momentum" and plan.regularisation == "bayesian":
        if settings.regularisation:
            raise InputError("training.bayesian_momentum")
        return replace(plan, regularisation="early-stopping")
    return plan


def hidden_sizes(inputs: int, outputs: int = 1) -> range:
    """Those to try where a plan fixes none: √(inputs + outputs) + a, for a from 1 to 10."""
    base = round((inputs + outputs) ** 0.5)
    return range(base + 1, base + 11)
