"""How often the grade was right, beside the simple guesses, and whether that is more than chance."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtr

from softassay.arrays import Flags, Ints
from softassay.fitting.samples import Samples
from softassay.fitting.scores import gain
from softassay.fitting.splits import Fold
from softassay.fitting.study import as_reported
from softassay.messages import Message, say
from softassay.messages.figures import percent, spell_grade
from softassay.results import GradeResult, Recognition
from softassay.sensor.grades import Answers

_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9)
_RARE = 10
_SELDOM = 1 / 3


def assess_grades(samples: Samples, folds: Sequence[Fold], answers: Answers, method: Message) -> GradeResult:
    """A sample that was not scored has NaN for its probability."""
    guesses, recipe, count = _simple_guesses(samples, folds), samples.study.recipe, len(samples.grades)
    scored = ~np.isnan(answers.probability) & (guesses["commonest"] >= 0)
    actual, best = samples.actual[scored], answers.grade[scored]
    right = best == actual
    naive = {name: guess[scored] == actual for name, guess in guesses.items()}
    better = max(naive, key=lambda name: naive[name].mean())
    beats = all(_beats(right, other, samples.study.layout.ordered) for other in naive.values())
    standing = "skill" if beats else "unproven" if right.mean() > naive[better].mean() else "no_skill"

    confusion = np.zeros((count, count + 1), np.int64)
    np.add.at(confusion, (actual, np.where(answers.named(recipe.unsure_below)[scored], best, count)), 1)
    counts = np.bincount(samples.actual, minlength=count)
    off = confusion[1:].sum(axis=0) * bool(recipe.spec)
    passed, caught = int(off[0]), int(off[1:-1].sum())
    at_best = "misses" if passed > caught else "seldom_caught" if 2 * caught < off.sum() else "skill"
    # The table's first row is the likeliest grade, named always, unless 0 is the threshold in use.
    named = {0.0: scored} | {each: answers.named(each) for each in (*_THRESHOLDS, recipe.unsure_below)}
    worded = [spell_grade(number, tuple(recipe.spec)) for number in range(count) if recipe.spec]
    return GradeResult(
        category=None if recipe.spec else samples.name,
        grades=samples.grades,
        counts=tuple(counts.tolist()),
        skill=beats and passed <= caught,
        headline=say(f"grades.{at_best if beats else standing}"),
        verdict=say(
            f"grades.{standing}_verdict",
            right=percent(float(right.mean())),
            count=len(actual),
            baseline=say(f"grades.{better}"),
            baseline_right=percent(float(naive[better].mean())),
            in_use=_in_use(confusion, bool(recipe.spec), recipe.unsure_below),
        ),
        method=method,
        scored=len(actual),
        accuracy=float(right.mean()),
        baselines={name: float(each.mean()) for name, each in naive.items()},
        threshold=recipe.unsure_below,
        recognition=tuple(_recognition(each, right, named[each][scored]) for each in sorted(named)),
        confusion=tuple(map(tuple, confusion.tolist())),
        notes=tuple(_notes(worded or samples.grades, counts, confusion, beats)),
        limited=tuple(recipe.spec),
    )


def _simple_guesses(samples: Samples, folds: Sequence[Fold]) -> dict[str, Ints]:
    """For each sample, from the grades known when it was estimated. -1 if it was not scored."""
    study, actual, count = samples.study, samples.actual, len(samples.grades)
    commonest, last = np.full((2, len(actual)), -1)
    order, known = as_reported(study.pairs)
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


def _in_use(confusion: Ints, has_specs: bool, threshold: float) -> Message:
    """What the user will really get. Most product is in spec, so the share right hides what is missed."""
    off, level = confusion[1:].sum(axis=0).tolist(), percent(threshold)
    if has_specs and sum(off):
        counts = {"count": sum(off), "passed": off[0], "caught": sum(off[1:-1]), "unsure": off[-1]}
        return say("grades.off_spec_in_use", threshold=level, **counts)
    right, unsure = int(np.trace(confusion)), int(confusion[:, -1].sum())
    wrong = int(confusion.sum()) - right - unsure
    return say("grades.answers_in_use", threshold=level, right=right, wrong=wrong, unsure=unsure)


def _recognition(threshold: float, right: Flags, named: Flags) -> Recognition:
    return Recognition(threshold, *(float(each.mean()) for each in (named & right, named & ~right, ~named)))


def _notes(grades: Sequence[str | Message], counts: Ints, confusion: Ints, skill: bool) -> Iterator[Message]:
    if np.count_nonzero(counts) == 1:
        yield say("grades.one_seen", grade=grades[int(counts.argmax())])
    for own, (grade, count, answers) in enumerate(zip(grades, counts.tolist(), confusion, strict=True)):
        if 0 < count < _RARE:
            yield say("grades.rare", grade=grade, count=count)
        elif answers[own] < _SELDOM * answers.sum():
            code = "grades.seldom_sure" if skill and answers[-1] else "grades.seldom_named"
            yield say(code, grade=grade, named=int(answers[own]), count=int(answers.sum()))
