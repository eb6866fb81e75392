"""What became of each recipe."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from softassay.messages import Message
from softassay.results import FitResult

State = Literal["fitted", "unchanged", "failed"]


@dataclass(frozen=True)
class Brief:
    """The verdict on one target. A grade has no figures."""

    name: str
    skill: bool
    headline: Message
    verdict: Message
    unit: str = ""
    rmse: float | None = None
    gain: float | None = None
    """The share of the better baseline's RMSE that the sensor removes."""
    assays: int | None = None


def briefs(result: FitResult) -> tuple[Brief, ...]:
    each = [
        Brief(t.name, t.skill, t.headline, t.verdict, t.unit, t.sensor.rmse, t.gain.value, t.assays)
        for t in result.targets
    ]
    if grade := result.grade:
        each.append(Brief(grade.category or "grade", grade.skill, grade.headline, grade.verdict))
    return tuple(each)


@dataclass(frozen=True)
class Outcome:
    name: str
    recipe: Path
    state: State
    sensor: Path | None = None
    report: Path | None = None
    """After a failure, these are an earlier run's if it left any."""
    targets: tuple[Brief, ...] = ()
    simulated: bool = False
    error: Message | None = None


@dataclass(frozen=True)
class Overview:
    outcomes: tuple[Outcome, ...]
    """In the order of the recipes."""
    page: Path

    @property
    def counts(self) -> dict[State, int]:
        return {state: sum(each.state == state for each in self.outcomes) for state in get_args(State)}
