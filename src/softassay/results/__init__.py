"""What fitting found. The terminal, JSON and the report show these, and work out nothing themselves."""

from softassay.results.export import Difference, Export, PortableCost
from softassay.results.fit import FitResult, SourceResult, TargetResult
from softassay.results.grades import GradeResult, Recognition
from softassay.results.scores import Gain, Hit, Horizon, Scores, StartScores, Trace
from softassay.results.status import Status
from softassay.results.workings import Contender, Dropped, Influence, LagTest, SelectionStep, Training

__all__ = [
    "Contender",
    "Difference",
    "Dropped",
    "Export",
    "FitResult",
    "Gain",
    "GradeResult",
    "Hit",
    "Horizon",
    "Influence",
    "LagTest",
    "PortableCost",
    "Recognition",
    "Scores",
    "SelectionStep",
    "SourceResult",
    "StartScores",
    "Status",
    "TargetResult",
    "Trace",
    "Training",
]
