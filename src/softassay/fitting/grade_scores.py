"""How often the grade was right, beside the simple guesses, and whether that is more than chance."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtr

from softassay.arrays import Flags, Floats, Ints
from softassay.fitting.samples import Samples
from softassay.fitting.scores import gain
from softassay.fitting.splits import Fold
from softassay.messages import Message, say
from softassay.messages.figures import percent
from softassay.results import GradeResult, Recognition

_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
_RARE = 10


def assess_grades(
    samples: Samples, folds: Sequence[Fold], probabilities: Floats, method: Message
) -> GradeResult:
    """`probabilities` are samples by grades, and NaN for a sample that was not scored."""
    guesses, recipe, count = _simple_guesses(samples, folds), samples.study.recipe, len(samples.grades)
    scored = ~np.isnan(probabilities[:, 0]) & (guesses["commonest"] >= 0)
    actual, table = samples.actual[scored], probabilities[scored]
    best, probability = table.argmax(axis=1), table.max(axis=1)
    right = best == actual
    naive = {name: guess[scored] == actual for name, guess in guesses.items()}
    better = max(naive, key=lambda name: naive[name].mean())
    skill = all(_beats(right, other, samples.study.layout.ordered) for other in naive.values())
    standing = "skill" if skill else "unproven" if right.mean() > naive[better].mean() else "no_skill"

    confusion = np.zeros((count, count + 1), np.int64)
    np.add.at(confusion, (actual, np.where(probability >= recipe.unsure_below, best, count)), 1)
    counts = np.bincount(samples.actual, minlength=count)
    return GradeResult(
        category=None if recipe.spec else samples.name,
        grades=samples.grades,
        counts=tuple(counts.tolist()),
        skill=skill,
        headline=say(f"grades.{standing}"),
        verdict=say(
            f"grades.{standing}_verdict",
            right=percent(float(right.mean())),
            count=len(actual),
            baseline=say(f"grades.{better}"),
            baseline_right=percent(float(naive[better].mean())),
        ),
        method=method,
        scored=len(actual),
        accuracy=float(right.mean()),
        baselines={name: float(each.mean()) for name, each in naive.items()},
        threshold=recipe.unsure_below,
        recognition=tuple(
            _recognition(threshold, right, probability >= threshold)
            for threshold in sorted({0.0, *_THRESHOLDS, recipe.unsure_below})
        ),
        confusion=tuple(map(tuple, confusion.tolist())),
        notes=tuple(_notes(samples.grades, counts, confusion, skill)),
    )


def _simple_guesses(samples: Samples, folds: Sequence[Fold]) -> dict[str, Ints]:
    """For each sample, from the grades known when it was estimated. -1 if it was not scored."""
    study, actual, count = samples.study, samples.actual, len(samples.grades)
    commonest, last = np.full((2, len(actual)), -1)
    order = np.argsort(study.pairs.arrival, kind="stable")
    known = np.searchsorted(study.pairs.arrival[order], study.pairs.row, side="right")
    for fold in (fold for fold in folds if fold.scored):
        if study.target.feedback:
            latest = known[fold.test] - 1
            commonest[fold.test] = np.eye(count)[actual[order]].cumsum(axis=0).argmax(axis=1)[latest]
            last[fold.test] = actual[np.maximum.accumulate(order)[latest]]
        else:
            commonest[fold.test] = np.bincount(actual[fold.train]).argmax()
            last[fold.test] = actual[fold.train[-1]]
    return {"commonest": commonest, "last_known": last} if study.layout.ordered else {"commonest": commonest}


def _beats(right: Flags, other: Flags, ordered: bool) -> bool:
    """The sign test guards against few samples, and the batches of `gain` against runs of like ones."""
    wins, losses = int((right & ~other).sum()), int((other & ~right).sum())
    if wins <= losses or bdtr(losses, wins + losses, 0.5) >= 0.025:
        return False
    return gain((~right).astype(float), (~other).astype(float), ordered)[1] > 0


def _recognition(threshold: float, right: Flags, named: Flags) -> Recognition:
    return Recognition(threshold, *(float(each.mean()) for each in (named & right, named & ~right, ~named)))


def _notes(grades: Sequence[str], counts: Ints, confusion: Ints, skill: bool) -> Iterator[Message]:
    if np.count_nonzero(counts) == 1:
        yield say("grades.one_seen", grade=grades[int(counts.argmax())])
    for own, (grade, count, answers) in enumerate(zip(grades, counts.tolist(), confusion, strict=True)):
        if 0 < count < _RARE:
            yield say("grades.rare", grade=grade, count=count)
        elif skill and answers.sum() and not answers[own]:
            yield say("grades.never_named", grade=grade, count=int(answers.sum()))
