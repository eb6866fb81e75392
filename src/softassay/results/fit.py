"""The result of a whole fit: its targets, its grade and its sources."""

from dataclasses import dataclass, field

from softassay.messages import Message
from softassay.results.export import PortableCost
from softassay.results.grades import GradeResult
from softassay.results.scores import Gain, Horizon, Scores, StartScores, Trace
from softassay.results.workings import Contender, Dropped, Influence, LagTest, SelectionStep, Training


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
    portable: PortableCost | None = None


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
