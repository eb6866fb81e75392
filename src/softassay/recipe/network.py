"""The changeable settings of the networks and their training."""

from typing import Annotated, Literal

from pydantic import Field

from softassay.recipe.sources import Settings
from softassay.recipe.values import Share

Activation = Literal["tanh", "logistic", "morlet", "mexican-hat"]
OutputActivation = Literal["linear", "logistic", "tanh"]
Regularisation = Literal["bayesian", "early-stopping", "none"]
TrainerName = Literal["levenberg-marquardt", "l-bfgs", "momentum"]
StepRule = Literal["fixed", "reinforced", "reinforced-each", "adaptive"]


class NetworkSettings(Settings):
    """None leaves a setting to the preset. A preset ignores those that its method does not have."""

    hidden: Annotated[int, Field(ge=1, le=500)] | None = None
    activation: Activation | None = None
    output_activation: OutputActivation | None = None
    trainer: TrainerName | None = None
    regularisation: Regularisation | None = None
    validation_share: Annotated[float, Field(gt=0, le=0.5)] | None = None
    """The share of rows that early stopping holds back."""
    starts: Annotated[int, Field(ge=1, le=100)] | None = None
    epochs: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    goal: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    """Training stops at this mean squared error, on the preset's scale of the target."""

    step: StepRule | None = None
    """How the momentum trainer changes its rate."""
    rate: Annotated[float, Field(gt=0, le=1000)] | None = None
    momentum: Annotated[float, Field(ge=0, lt=1)] | None = None
    reinforcement: Annotated[float, Field(gt=0, lt=1)] | None = None
    """The share by which the reinforced step grows or shrinks in an epoch."""
    pruning: Share | None = None
    """Units and weights are removed while the squared error rises by less than this share. 0 keeps all."""

    population: Annotated[int, Field(ge=2, le=1000)] | None = None
    generations: Annotated[int, Field(ge=0, le=10_000)] | None = None
    """0 gives a random start in place of the genetic one."""
    crossover: Share | None = None
    mutation: Share | None = None

    overlap: Annotated[float, Field(ge=0.01, le=100)] | None = None
    """A Gaussian unit's width over the distance to the nearest other centre."""
    forgetting: Annotated[float, Field(ge=0.5, le=1)] | None = None
