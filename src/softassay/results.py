"""What fitting found. The terminal, JSON and the report show these, and work out nothing themselves."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from softassay.arrays import Floats, Ints
from softassay.messages import Message


class Status(IntEnum):
    GOOD = 0
    UNCERTAIN = 1
    BAD = 2


@dataclass(frozen=True)
class Hit:
    tolerance: float
    rate: float
    """The share of estimates within the tolerance of the lab value, from 0 to 1."""


@dataclass(frozen=True)
class Scores:
    rmse: float
    mae: float
    r2: float | None
    """None if the scored lab values are all equal."""
    max_error: float
    hits: tuple[Hit, ...]
    coverage: float
    """The share of lab values inside the interval, from 0 to 1."""
    interval_width: float


@dataclass(frozen=True)
class Gain:
    """The share of the better baseline's RMSE that the sensor removes, with its 95 % confidence range."""

    baseline: Literal["last_lab_value", "mean"]
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Trace:
    """Every scored lab result, in the order of the data, beside what was estimated without knowing it."""

    clock: Ints
    """Microseconds since 1970 if `FitResult.timed`, else row numbers from 1."""
    actual: Floats
    estimate: Floats
    low: Floats
    high: Floats
    baseline: Floats
    """The better naive baseline."""


@dataclass(frozen=True)
class Contender:
    """One of the models that were tried."""

    name: str
    description: Message
    rmse: float
    """On the same rows as the sensor's score."""
    weight: float
    """Its share in the final sensor, from 0 to 1."""


@dataclass(frozen=True)
class Influence:
    """How the estimate depends on one input. It describes the sensor, and does not prove a cause."""

    name: str
    unit: str
    share: float
    """Of all the movement in the estimate, from 0 to 1."""
    direction: Literal["up", "down", "mixed", "none", "category"]
    timing: Message | None
    """The delay and window in words, or that the data shows none. None for unordered rows."""
    lags: tuple[int, ...]
    """The rows back, of the window that matters most."""
    levels: tuple[float, ...] | tuple[str, ...]
    """Values of the input across its usual range, or its categories."""
    response: tuple[float, ...]
    """The mean estimate with the input at each level, less the mean estimate, in the target's units."""
    delay_scan: tuple[tuple[float, float], ...] = ()
    """(delay, share of the otherwise unexplained error that the input explains at that delay). Delays
    are in seconds if `FitResult.timed`, else in rows."""


@dataclass(frozen=True)
class Training:
    """How a network in the final fit trained."""

    name: str
    description: Message
    stop: Message
    curves: dict[str, tuple[float, ...]]
    """RMSE in the target's units by epoch: "training", perhaps "validation". "fitness" is by generation."""
    sizes: dict[int, float] = field(default_factory=dict)
    """If its hidden size was searched for: the RMSE that each size was judged by."""


@dataclass(frozen=True)
class Dropped:
    """A column, or a lab result, that was not used."""

    name: str
    reason: Message


@dataclass(frozen=True)
class LagTest:
    """What the F-test found for one input, or for the target's own past."""

    name: str
    lags: tuple[int, ...]
    """The rows back. Empty if none is significant."""
    order: int
    timing: Message
    statistic: float
    critical: float
    """The F that chance would reach."""


@dataclass(frozen=True)
class SelectionStep:
    name: str
    added: bool
    rmse: float
    """Of the model that selects, cross-validated, after this step."""


@dataclass(frozen=True)
class Horizon:
    """Out-of-sample errors of forecasts this far ahead, with the inputs held."""

    steps: int
    seconds: float | None
    """None if rows are not evenly spaced in time."""
    rmse: float
    held_rmse: float
    """Of the last known value."""
    half_width: float
    count: int


@dataclass(frozen=True)
class StartScores:
    """Of a network alone, on the sensor's scored rows."""

    start: str
    """Either "genetic" or "random"."""
    rmse: float
    max_error: float
    hits: tuple[Hit, ...]


@dataclass(frozen=True)
class Recognition:
    """The shares of the scored samples, if a grade is named only when it is this probable."""

    threshold: float
    right: float
    wrong: float
    unsure: float


@dataclass(frozen=True)
class GradeResult:
    category: str | None
    """The target that holds the grades. None if they follow from specs."""
    grades: tuple[str, ...]
    counts: tuple[int, ...]
    """Of each grade, among all the samples."""
    skill: bool
    """The likeliest grade is right more often than every baseline, by more than chance explains."""
    headline: Message
    verdict: Message
    method: Message
    scored: int
    accuracy: float
    baselines: dict[str, float]
    """How often "commonest" and, in time order, "last_known" were right."""
    threshold: float
    recognition: tuple[Recognition, ...]
    confusion: tuple[tuple[int, ...], ...]
    """The lab's grades by those named at `threshold`. The last column is "unsure"."""
    notes: tuple[Message, ...]
    inputs: tuple[str, ...] = ()
    dropped_columns: tuple[Dropped, ...] = ()
    """Of a classifier. A grade that follows from the estimates has neither."""
    training: Training | None = None
    """Half the summed squared error by epoch, for each rule of the step."""


@dataclass(frozen=True)
class TargetResult:
    name: str
    unit: str
    skill: bool
    """The sensor beats both baselines by more than chance explains."""
    headline: Message
    """One short sentence: whether the target can be estimated."""
    verdict: Message
    """The error beside the baseline's, and the gain with its uncertainty."""
    method: Message
    """How the scores were obtained."""
    winner: Message
    """What the sensor is made of."""
    assays: int
    """How many lab results the final sensor was fitted on."""
    sensor: Scores
    last_lab_value: Scores | None
    """None for unordered rows."""
    mean: Scores
    gain: Gain
    trace: Trace
    leaderboard: tuple[Contender, ...]
    """Least error first."""
    influences: tuple[Influence, ...]
    """Largest share first."""
    lab_history_share: float
    """The share of the movement in the estimate that comes from recent lab results and not from inputs."""
    trainings: tuple[Training, ...]
    dropped_columns: tuple[Dropped, ...]
    dropped_assays: tuple[Dropped, ...]
    """`name` is the time or row. At most 200 are listed; a note gives the count."""
    notes: tuple[Message, ...]
    """What the reader should know or do next."""
    lag_tests: tuple[LagTest, ...] = ()
    selection: tuple[SelectionStep, ...] = ()
    horizons: tuple[Horizon, ...] = ()
    starts: tuple[StartScores, ...] = ()


@dataclass(frozen=True)
class SourceResult:
    name: str
    rows: int
    role: Message
    """What the table was used as, and when its values count as known."""
    notes: tuple[Message, ...] = ()
    unused: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each column, the number of unusable cells by the message code of the reason."""


@dataclass(frozen=True)
class FitResult:
    targets: tuple[TargetResult, ...]
    sources: tuple[SourceResult, ...]
    recipe: str
    """TOML that reproduces the sensor."""
    timed: bool
    utc: bool
    """Clocks are UTC rather than the plant's own time."""
    ordered: bool
    level: float
    """Of the intervals, such as 0.9."""
    simulated: bool
    """The data came from a simulated plant. Whatever shows the result must say so."""
    version: str
    """Of softassay."""
    joint_hit: float | None = None
    """With several targets that all have a tolerance: the share of samples that hit each one's first."""
    grade: GradeResult | None = None

    @property
    def verdicts(self) -> tuple[TargetResult | GradeResult, ...]:
        return (*self.targets, self.grade) if self.grade else self.targets
