"""Where a running sensor takes in one target's lab results, and where the operator limits their effect."""

import math
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto

import numpy as np

from softassay.arrays import Flags, Floats
from softassay.history.matching import folded
from softassay.recipe.bias import BiasRules, size_for
from softassay.sensor.bias import MOST_PRODUCTS, bias_filter
from softassay.sensor.estimates import ALONE, DOUBT, DOUBTED, FLOOR, LIMITED, VALUE, WIDTH, Estimates
from softassay.sensor.estimator import Estimator, EstimatorState
from softassay.sensor.status import SERIOUS_DOUBT
from softassay.signals.block import Assays, Rows
from softassay.signals.cleaning import screened
from softassay.signals.lab_book import Entries
from softassay.signals.layout import Target

_NO_ROWS, ONE_ROW = np.empty(0, np.int64), np.zeros(1, np.int64)


class Fate(StrEnum):
    """What has become of a lab result."""

    WAITING = auto()
    USED = auto()
    HELD = auto()
    """It is implausible, and waits to be confirmed or borne out by the next."""
    WITHDRAWN = auto()
    REJECTED = auto()
    """It is a code for "no value", or beyond the stated limits."""
    TOO_LATE = auto()
    UNPAIRED = auto()
    """There were no readings, or the plant was down, when it was sampled."""
    FROZEN = auto()
    RESET = auto()
    NO_FEEDBACK = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Result:
    """Its times are on the estimator's clock."""

    value: float
    """NaN once it is withdrawn."""
    sampled: int
    reported: int
    stated: bool = False
    """The lab gave the reported time, which then tells which version is the latest."""
    number: int = 0
    confirmed: bool = False
    refused: Fate | None = None


@dataclass
class DeskMemory:
    results: dict[str, Result] = field(default_factory=dict)
    """The latest version of each, as far back as the horizon."""
    rules: str = ""
    """Those under which `filter` ran."""
    filter: EstimatorState | None = None
    products: list[str] = field(default_factory=list)
    product: int = 0
    bias: float = 0.0
    offset: float = 0.0
    """How much the last estimate differed from the sensor's own."""
    frozen: Floats | None = None
    """The bias of each product, while the operator holds it."""


class LabDesk:
    def __init__(
        self, target: Target, sensor: Estimator, state: EstimatorState, rules: BiasRules, memory: DeskMemory
    ) -> None:
        self.target, self.memory, self._quantile = target, memory, sensor.quantile
        self._clamp, self._learner, self._state = size_for(target.name, rules.clamp), sensor, state
        stated = rules.model_dump_json() if rules.is_filter else ""
        if rules.is_filter:
            self._learner = bias_filter(sensor, target.name, rules)
            self._state = self._learner.copy(memory.filter or self._learner.start(), reserve=True)
        memory.filter = self._state if rules.is_filter else None
        if stated != memory.rules:
            # Under other rules the results that are remembered are learned afresh.
            for estimator, own in ((sensor, state), (self._learner, self._state)):
                estimator.forget(own)
                own.tracker.expect(Assays.none(), instead=True)
            memory.rules, memory.frozen = stated, None if memory.frozen is None else self._biases()
            self._send(*(each for each in memory.results.values() if not each.refused))

    @property
    def horizon(self) -> int:
        return self._learner.tracker.timing.patience

    @property
    def corrects(self) -> bool:
        """Whether `correct` may change an estimate."""
        return self.memory.filter is not None or self.memory.frozen is not None or self._clamp < math.inf

    def rejects(self, value: float) -> bool:
        return bool(np.isnan(screened(np.array([value]), self.target.bounds)[0]))

    def remembered(self) -> DeskMemory:
        return replace(self.memory, filter=self.memory.filter and self._learner.copy(self._state))

    def report(self, name: str, new: Result, now: int) -> None:
        results, old = self.memory.results, self.memory.results.get(name)
        if old and (old.value, old.sampled) == (new.value, new.sampled):
            if old.stated and new.stated and new.reported != old.reported:
                # A retest gave the same value, and so overrules any other that was reported in between.
                self._send(*[replace(old, reported=new.reported)] * (not old.refused))
                results[name] = old = replace(old, reported=max(new.reported, old.reported))
            if old.confirmed or not new.confirmed:
                return
            new = replace(old, confirmed=True, refused=None)
        elif old and old.sampled != new.sampled:
            self.withdraw(name, now)
        elif old and not new.stated:
            new = replace(new, reported=max(new.reported, old.reported))
        elif old and new.reported < old.reported:
            # It was overtaken by its own retest, and only tells when a result was first due.
            self._send(*[new] * (not (old.refused or self._refusal(new, old))))
            return
        if refused := self._refusal(new, old):
            # What was wrong enough to be corrected must not stay in force.
            self.withdraw(name, now)
        else:
            self._send(new)
            lost = Fate.TOO_LATE if now - new.sampled > self.horizon else Fate.UNPAIRED
            refused = None if self._whereabouts(new) else lost
        results.pop(name, None)
        results[name] = replace(new, refused=refused)
        while (oldest := next(iter(results))) != name and now - results[oldest].sampled > 2 * self.horizon:
            del results[oldest]
        if results[oldest].sampled > now:
            # One that is dated far ahead must not keep those behind it from being dropped.
            results[oldest] = results.pop(oldest)

    def withdraw(self, name: str, now: int) -> None:
        if not (old := self.memory.results.get(name)) or math.isnan(old.value):
            return
        tracker = self._state.tracker
        tracker.expect(tracker.pending[~_is(old, tracker.pending)], instead=True)
        gone = replace(old, value=math.nan, reported=max(min(old.reported, now), old.sampled))
        self.memory.results[name] = gone
        if not old.refused:
            self._send(gone)

    def fate(self, name: str, now: int) -> Fate:
        if not (result := self.memory.results.get(name)):
            return Fate.UNKNOWN
        if math.isnan(result.value):
            return Fate.WITHDRAWN
        lost = Fate.UNPAIRED if now - result.sampled <= self.horizon else Fate.UNKNOWN
        return result.refused or self._whereabouts(result) or lost

    def freeze(self, frozen: bool, now: int) -> None:
        if frozen == (self.memory.frozen is not None):
            return
        self.memory.frozen = self._biases() if frozen else None
        for name, result in list(self.memory.results.items()) if frozen else ():
            book = self._state.tracker.book.entries
            is_retest = (_is(result, book) & ~np.isnan(book.value)).any()
            if self.fate(name, now) == Fate.WAITING and not is_retest:
                self.withdraw(name, now)
                self.memory.results[name] = replace(result, refused=Fate.FROZEN)

    def reset(self, now: int) -> None:
        memory = self.memory
        for name, result in memory.results.items():
            if self.fate(name, now) in (Fate.USED, Fate.HELD):
                memory.results[name] = replace(result, refused=Fate.RESET)
        self._learner.forget(self._state)
        memory.bias = memory.offset = 0.0
        memory.frozen = None if memory.frozen is None else 0 * memory.frozen

    def correct(self, estimates: Estimates, rows: Rows, product: str | None) -> None:
        """Apply the filter, the clamp or the freeze to one row's estimate, in place."""
        memory, numbers = self.memory, estimates.numbers[:, 0]
        own, alone = float(numbers[VALUE]), float(max(numbers[ALONE], numbers[FLOOR]))
        if memory.filter:
            if product:
                memory.product = self._number_of(product)
            if numbers[DOUBT] > SERIOUS_DOUBT * self._learner.tracker.scale and estimates.trouble.any():
                # The miss of an estimate that is bad for lack of readings is no bias.
                rows = replace(rows, down=np.ones(1, np.bool_))
            filtered = self._learner.take(memory.filter, np.array([[own], [memory.product]]), rows, ONE_ROW)
            bias = float(filtered.numbers[VALUE, 0] - filtered.numbers[ALONE, 0])
            alone, numbers[VALUE] = own, own + bias
            numbers[WIDTH] = math.hypot(filtered.numbers[WIDTH, 0], self._quantile * numbers[DOUBT])
            estimates.flags[DOUBTED] = filtered.flags[DOUBTED]
        wanted = float(numbers[VALUE]) - alone
        bias = wanted if memory.frozen is None else float(memory.frozen[memory.product % len(memory.frozen)])
        memory.bias = min(max(bias, -self._clamp), self._clamp)
        estimates.flags[LIMITED] = abs(bias) >= self._clamp * (1 - 1e-9)
        numbers[VALUE] = max(alone + memory.bias, numbers[FLOOR])
        numbers[WIDTH] = math.hypot(numbers[WIDTH], wanted - memory.bias)
        memory.offset = float(numbers[VALUE]) - own

    def _number_of(self, product: str) -> int:
        """Products beyond the limit share the last bias."""
        products, name = self.memory.products, folded(product)
        if name not in products and len(products) < MOST_PRODUCTS:
            products.append(name)
        return products.index(name) if name in products else MOST_PRODUCTS - 1

    def _biases(self) -> Floats:
        head = self._learner.taught(self._state).learned.heads[-1]
        return (
            self._learner.tracker.scale * head.weights
            if self.memory.filter and head
            else np.array([self.memory.bias])
        )

    def _whereabouts(self, result: Result) -> Fate | None:
        pending, book = self._state.tracker.pending, self._state.tracker.book
        if (own := _is(result, book.entries) & (book.entries.value == result.value)).any():
            return Fate.HELD if book.held[own].any() else Fate.USED
        return Fate.WAITING if _is(result, pending).any() else None

    def _refusal(self, new: Result, old: Result | None) -> Fate | None:
        if not self._learner.tracker.lab:
            return Fate.NO_FEEDBACK
        if self.rejects(new.value):
            return Fate.REJECTED
        if old and old.refused == Fate.RESET:
            return Fate.RESET
        return (
            Fate.FROZEN
            if self.memory.frozen is not None and (not old or old.refused or old.sampled != new.sampled)
            else None
        )

    def _send(self, *results: Result) -> None:
        if not results or not self._learner.tracker.lab:
            return
        fields = ((each.value, each.sampled, each.reported, each.number, each.confirmed) for each in results)
        value, sampled, reported, number, confirmed = map(np.array, zip(*fields, strict=True))
        self._state.tracker.expect(
            Assays(0 * number, value, sampled, reported, confirmed | True, number, confirmed)
        )
        self._learner.follow(self._state, 0, _NO_ROWS)


def _is(result: Result, among: Assays | Entries) -> Flags:
    return (among.sampled == result.sampled) & (among.sample == result.number)
