"""From estimates, or from a classifier's outputs, to a grade and its probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from softassay.arrays import Flags, Floats, Ints, require
from softassay.messages import say
from softassay.sensor.estimates import Estimates
from softassay.sensor.estimator import Estimator

_MOST_SIZES = 200
_LEAST_OUTPUT = 0.005
"""A saturated output is no more to be believed than this one."""
_SHARPNESS = (1.0, 0.7, 1.4, 0.5, 2.0, 0.35, 3.0, 0.25)
_DOUBTS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9)


@dataclass(frozen=True)
class Spec:
    """A target's limits, and the shape of its errors. Their size comes from each row's own interval."""

    target: str
    low: float
    high: float
    """The true values that the lab would report as within the limits."""
    sizes: Floats
    """Ascending quantiles of the absolute out-of-sample errors, in half-widths of the interval."""

    def __post_init__(self) -> None:
        require(self.sizes.ndim == 1 and len(self.sizes) > 0 and (self.sizes > 0).all(), "spec")

    @classmethod
    def fitted(cls, target: str, limits: tuple[float, float], errors: Sequence[Floats], level: float) -> Self:
        """`errors` are over their half-widths, by stretch. Each stretch is scaled to just fill its interval,
        so that a probability never contradicts the interval beside it."""
        sizes = [np.abs(own) + 1e-9 for own in errors if len(own)]
        pooled = np.concatenate([own / np.quantile(own, level) for own in sizes])
        count = min(len(pooled), _MOST_SIZES)
        return cls(target, *limits, np.quantile(pooled, np.arange(1, count + 1) / (count + 1)))

    def probability(self, estimate: Floats, half_width: Floats) -> Floats:
        half_width = np.maximum(half_width, 1e-300)
        return self._below((self.high - estimate) / half_width) - self._below(
            (self.low - estimate) / half_width
        )

    def _below(self, errors: Floats) -> Floats:
        """The distribution function: symmetric, with an exponential tail beyond the largest error seen."""
        count, size = len(self.sizes), np.abs(errors)
        beyond = np.interp(size, np.append(0, self.sizes), 1 - np.arange(count + 1) / (count + 1))
        beyond *= np.exp(-np.maximum(size - self.sizes[-1], 0) / self.sizes.mean())
        return np.where(errors < 0, beyond / 2, 1 - beyond / 2)


def combined(in_spec: Sequence[Floats]) -> Floats:
    """Rows by grades, if the targets' errors are independent. Bit i of a grade says that spec i is missed."""
    table = np.ones((len(in_spec[0]), 1))
    for probability in in_spec:
        table = np.hstack([table * probability[:, None], table * (1 - probability[:, None])])
    return table


@dataclass(frozen=True)
class Answers:
    """For each row, the likeliest grade."""

    grade: Ints
    probability: Floats
    disputed: Flags
    """The estimates point to another grade than the classifier does."""

    @classmethod
    def of(cls, classified: Floats | None, estimated: Floats | None) -> Self:
        """From rows by grades. With both, the classifier is believed no further than the estimates."""
        tables = [table for table in (classified, estimated) if table is not None]
        grade = tables[0].argmax(axis=1)
        probability = np.min([table[np.arange(len(grade)), grade] for table in tables], axis=0)
        return cls(grade, probability, grade != tables[-1].argmax(axis=1))

    def named(self, threshold: float) -> Flags:
        return (self.probability >= threshold) & ~self.disputed


@dataclass(frozen=True)
class Calibration:
    """A classifier is surer on its training rows than it has a right to be. This tempers its outputs."""

    shares: Floats
    """Of the grades in training, with half a sample added so that an unseen one stays possible."""
    sharpness: float
    doubt: float

    @classmethod
    def fitted(cls, counts: Floats, outputs: Floats, actual: Ints) -> "Calibration":
        """The likeliest, on `outputs` for rows that the classifier had not seen."""
        shares = (counts + 0.5) / (counts + 0.5).sum()

        def loss(trial: Calibration) -> float:
            # One imagined blunder keeps a short run of luck from giving certainty.
            likelihoods = np.append(trial.apply(outputs)[np.arange(len(actual)), actual], trial.doubt)
            return float(-np.log(likelihoods).sum())

        return min((cls(shares, power, doubt) for power in _SHARPNESS for doubt in _DOUBTS), key=loss)

    def apply(self, outputs: Floats) -> Floats:
        weights = np.clip(outputs, _LEAST_OUTPUT, 1) ** self.sharpness
        return (1 - self.doubt) * weights / weights.sum(axis=1, keepdims=True) + self.doubt * self.shares


@dataclass(frozen=True)
class Classifier:
    estimator: Estimator
    """Its members are the outputs, one for each grade."""
    calibration: Calibration


@dataclass(frozen=True)
class Grader:
    grades: tuple[str, ...]
    threshold: float
    """A grade that is less probable than this is not named."""
    specs: tuple[Spec, ...]
    classifier: Classifier | None
    """Without one, the grade follows from the specs."""

    def __post_init__(self) -> None:
        counts = {len(self.grades)} | ({2 ** len(self.specs)} if self.specs or not self.classifier else set())
        if self.classifier:
            counts |= {len(self.classifier.estimator.members), len(self.classifier.calibration.shares)}
        require(len(counts) == 1 and len(self.grades) > 1, "grades")

    @property
    def names(self) -> tuple[str, ...]:
        """In English whatever the language, since programs read them."""
        return (*self.grades, say("grades.unsure").english)

    def answer(
        self, targets: Sequence[str], results: Sequence[Estimates], bad: Flags
    ) -> tuple[dict[str, Floats], Ints, Floats]:
        """Each limited target's chance of being in spec, the grade, and its probability.

        The grade is one past the last where it is unsure. None is named from a bad estimate.
        """
        in_spec = {
            spec.target: spec.probability(own.estimate, own.half_width)
            for spec in self.specs
            for own in [results[targets.index(spec.target)]]
        }
        answers = Answers.of(
            self.classifier.calibration.apply(results[-1].members) if self.classifier else None,
            combined(list(in_spec.values())) if in_spec else None,
        )
        named = np.where(answers.named(self.threshold) & ~bad, answers.grade, len(self.grades))
        return in_spec, named, answers.probability
