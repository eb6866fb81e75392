"""How often the grade was right."""

from dataclasses import dataclass

from softassay.messages import Message
from softassay.results.workings import Dropped, Training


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
    """The likeliest grade is right more often than every baseline, by more than chance explains,
    and at `threshold` no more off-spec samples are passed than caught."""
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
    limited: tuple[str, ...] = ()
    """The targets with a spec. Bit i of a grade's number says that the ith is missed."""
