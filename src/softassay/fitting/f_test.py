"""The order and delay of each term of a linear difference equation, by F-test. Arrays only."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, fdtri

from softassay.arrays import Floats

LEVEL = 0.05
LONGEST_ORDER = 12
_SWEEPS = 5
_FIRST_OWN_ORDER = 4
# Two lags at once as well as one, so that a single weak lag does not end the test.
_STRIDES = (1, 2)
_ROWS_PER_PARAMETER = 4


@dataclass(frozen=True)
class Term:
    lags: range
    """Indexes into its candidates. Empty if none is significant."""
    statistic: float
    """F for all of its lags, or for its best single one if it has none."""
    critical: float
    """The F that chance would reach."""


@dataclass(frozen=True)
class _Tests:
    """F-tests among one variable's lags, with all the other terms already in the equation."""

    gram: Floats
    """Of what the other terms leave of its lags and, last, of the target."""
    freedom: int
    level: float

    @classmethod
    def beside(cls, others: Floats, candidates: Floats, y: Floats, level: float) -> "_Tests":
        own = np.column_stack([candidates, y])
        cross = others.T @ own
        steadied = others.T @ others + 1e-9 * len(y) * np.eye(others.shape[1])
        gram = own.T @ own - cross.T @ np.linalg.solve(steadied, cross)
        return cls(gram + 1e-8 * len(y) * np.eye(len(gram)), len(y) - others.shape[1], level)

    def residual(self, lags: range) -> float:
        own = slice(lags.start, lags.stop)
        cross = self.gram[own, -1]
        return float(self.gram[-1, -1] - cross @ np.linalg.solve(self.gram[own, own], cross))

    def statistic(self, fewer: range, more: range) -> float:
        left = max(self.residual(more), 1e-300)
        gained = max(self.residual(fewer) - left, 0) / (len(more) - len(fewer))
        return gained / left * max(self.freedom - len(more), 1)

    def chance(self, fewer: range, more: range) -> float:
        freedom = max(self.freedom - len(more), 1)
        return float(fdtrc(len(more) - len(fewer), freedom, self.statistic(fewer, more)))

    def raised(self, lags: range, earlier_too: bool) -> range:
        """Add lags at either end while they are significant."""
        while True:
            wider = [range(lags.start, lags.stop + stride) for stride in _STRIDES]
            wider += [range(lags.start - stride, lags.stop) for stride in _STRIDES if earlier_too]
            allowed = [
                each
                for each in wider
                if each.start >= 0 and each.stop < len(self.gram) and len(each) <= LONGEST_ORDER
            ]
            passed = [each for each in allowed if self.chance(lags, each) < self.level]
            if not passed:
                return lags
            lags = min(passed, key=lambda each: (len(each), self.residual(each)))

    def trimmed(self, lags: range, first_too: bool) -> range:
        """A lag at an end may have only stood in for one that was added after it."""
        while len(lags) > 1:
            shorter = min([lags[:-1], lags[1:]][: 1 + first_too], key=self.residual)
            if self.chance(shorter, lags) < self.level:
                break
            lags = shorter
        return lags

    def term(self, delay: int | None, own_past: bool, rivals: int) -> Term:
        """`rivals` is the number of inputs, each of which could pass by chance."""
        first = delay
        if first is None:
            first = int(np.argmax(self.gram[:-1, -1] ** 2 / np.diag(self.gram)[:-1]))
        single, free = range(first, first + 1), delay is None
        lags = self.trimmed(self.raised(single, free), free)
        level = self.level / rivals if free else self.level
        critical = float(fdtri(len(lags), max(self.freedom - len(lags), 1), 1 - level))
        statistic = self.statistic(range(0), lags)
        return Term(lags if statistic > critical or not (free or own_past) else range(0), statistic, critical)


def identify(
    inputs: Sequence[Floats], past: Floats, y: Floats, given: Floats, delays: Mapping[int, int]
) -> tuple[list[Term], Term]:
    """The terms of the inputs, and that of the target's own past.

    Each input is rows by lags, as is `past`. `given` columns are always in the equation. `delays` fixes the
    first lag of some inputs, which are then always kept. Each variable is tested in turn beside the
    others' terms, until none changes.
    """
    variables, own = [*inputs, past], len(inputs)
    level = LEVEL / max(each.shape[1] for each in [*variables, np.empty((0, 20))])
    lags = [range(delays[i], delays[i] + 1) if i in delays else range(0) for i in range(own)]
    # With ample own order at first, the scan of delays is not misled by errors that persist.
    lags.append(range(min(past.shape[1], _FIRST_OWN_ORDER)))
    terms = [Term(each, 0.0, 0.0) for each in lags]

    def tested(index: int) -> Term:
        others = [variables[i][:, term.lags] for i, term in enumerate(terms) if i != index]
        basis = np.column_stack([np.ones(len(y)), given, *others])
        if not variables[index].shape[1] or basis.shape[1] * _ROWS_PER_PARAMETER > len(y):
            return terms[index]
        tests = _Tests.beside(basis, variables[index], y, level)
        return tests.term(0 if index == own else delays.get(index), index == own, own)

    # Of inputs that move together, the one that explains most has the first claim.
    strengths = [(term := tested(i)).statistic * len(term.lags) for i in range(own)]
    for _ in range(_SWEEPS):
        before = [term.lags for term in terms]
        for index in (*np.argsort(-np.array(strengths), kind="stable").tolist(), own):
            terms[index] = tested(index)
        if before == [term.lags for term in terms]:
            break
    return terms[:own], terms[own]
