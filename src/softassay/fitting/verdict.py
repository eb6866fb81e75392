"""From the replay to what the user is told."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from softassay.arrays import Floats
from softassay.fitting.dataset import Dataset
from softassay.fitting.explain import influences
from softassay.fitting.leaderboard import leaderboard, winner
from softassay.fitting.merging import shares_of
from softassay.fitting.replay import Replayed
from softassay.fitting.scores import gain, rmse, score
from softassay.fitting.splits import FOLDS
from softassay.fitting.study import Study, as_reported, fences, spell_stamp
from softassay.fitting.training import Trained
from softassay.messages import Message, say
from softassay.messages.figures import percent, quantity, spell_clock
from softassay.recipe.spans import microseconds, rows_of
from softassay.results import Dropped, Gain, Influence, Scores, TargetResult, Trace
from softassay.sensor.estimator import Estimator

_FEW_SCORED = 30
_SLIGHT, _NO_HELP = 0.1, 0.02
_TOO_GOOD = 0.05
"""Of the baseline's error. A lab seldom repeats its own result this well."""


def _tolerances(study: Study) -> tuple[float, ...]:
    return study.recipe.hit.get(study.target.name, ()) + study.recipe.hit.get("*", ())


def assess(
    dataset: Dataset, trials: Sequence[Trained], estimator: Estimator, scored: Replayed
) -> TargetResult:
    """The last of `trials` is the final fit."""
    trained = trials[-1]
    study, name, unit = trained.study, trained.study.target.name, trained.study.target.unit
    actual, sensor = study.pairs.value[scored.assays], scored.sensor
    own = score(actual, sensor.estimate, sensor.half_width, _tolerances(study))
    naive = {
        key: score(actual, each.estimate, each.half_width, _tolerances(study))
        for key, each in scored.baselines.items()
    }
    gains = {
        key: gain(sensor.estimate - actual, each.estimate - actual, study.layout.ordered)
        for key, each in scored.baselines.items()
    }
    better = min(naive, key=lambda key: naive[key].rmse)
    best_gain = Gain("mean" if better == "mean" else "last_lab_value", *gains[better])
    # A gain that is certain but too small to see is no skill either.
    skill = best_gain.low > 0 and best_gain.value >= 0.01

    shares = shares_of(estimator, estimator.learned.modes[-1])
    board = leaderboard(trials, estimator.members, shares, scored)
    found, lab_share = influences(trained, estimator, own.rmse)
    smoothing = _gain_over_smoothing(study, scored) if skill and study.target.feedback else (1.0, 1.0, 1.0)
    if smoothing[0] < _NO_HELP:
        found = tuple(replace(each, direction="none") for each in found)
    only_lab = (
        skill
        and study.target.feedback
        and (smoothing[1] <= 0 or all(each.direction == "none" for each in found))
    )
    unused = [each for each in dataset.inputs if each not in estimator.inputs]
    low, high = sensor.estimate - sensor.half_width, sensor.estimate + sensor.half_width
    return TargetResult(
        name=name,
        unit=unit,
        skill=skill,
        headline=say(f"verdict.{'only_lab' if only_lab else _standing(skill, best_gain)}", name=name),
        verdict=_verdict(study, own, naive[better], best_gain),
        method=_method(dataset, study, scored),
        winner=winner(board),
        assays=len(study.pairs),
        sensor=own,
        last_lab_value=naive.get("last_lab_value"),
        mean=naive["mean"],
        gain=best_gain,
        trace=Trace(
            study.stamps[scored.assays],
            actual,
            sensor.estimate,
            low,
            high,
            scored.baselines[better].estimate,
            scored.fixed,
        ),
        leaderboard=board,
        influences=found,
        lab_history_share=lab_share,
        trainings=trained.trainings,
        dropped_columns=(
            *dataset.dropped,
            *(Dropped(each, trained.design.why_unused(each)) for each in unused),
        ),
        dropped_assays=study.dropped,
        notes=tuple(_notes(dataset, study, scored, own, skill, found, estimator)),
    )


def _gain_over_smoothing(study: Study, scored: Replayed) -> tuple[float, float, float]:
    """Over the best running average of the lab results alone, picked with hindsight."""
    pairs, (order, known) = study.pairs, as_reported(study.pairs)
    values, actual = np.clip(pairs.value, *fences(pairs.value))[order], pairs.value[scored.assays]
    latest = known[scored.assays] - 1
    averages = (_running_average(values, rate)[latest] for rate in (0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 1))
    return gain(
        scored.sensor.estimate - actual, min((each - actual for each in averages), key=rmse), ordered=True
    )


def _running_average(values: Floats, rate: float) -> Floats:
    return np.fromiter(accumulate(values.tolist(), lambda mean, new: mean + rate * (new - mean)), np.float64)


def _standing(skill: bool, best: Gain) -> str:
    if skill:
        return "slight_skill" if best.value < _SLIGHT else "skill"
    return "unproven" if best.value >= _SLIGHT else "no_skill"


def _verdict(study: Study, own: Scores, baseline: Scores, best: Gain) -> Message:
    # Enough digits to tell the two errors apart.
    digits = 2 if abs(best.value) >= 0.2 else 3
    stale = best.baseline == "last_lab_value" and not study.target.feedback
    standing = "better" if best.low > 0 else "maybe_better" if best.value >= 0.005 else "not_better"
    return say(
        "verdict.worse" if best.high < 0 else f"verdict.{standing}",
        error=quantity(own.rmse, study.target.unit, digits),
        baseline_error=quantity(baseline.rmse, study.target.unit, digits),
        baseline=say("verdict.last_training_value" if stale else f"verdict.{best.baseline}"),
        gain=percent(best.value),
        low=percent(best.low),
        high=percent(best.high),
    )


def _method(dataset: Dataset, study: Study, scored: Replayed) -> Message:
    counts = {"count": len(scored.assays), "total": len(study.pairs)}
    if not study.layout.ordered:
        return say("verdict.by_folds", folds=FOLDS, **counts)
    first, last = (spell_stamp(study.layout, stamp) for stamp in study.stamps[scored.assays[[0, -1]]])
    lab = say("verdict.lab_arrives" if study.target.feedback else "verdict.lab_silent")
    code = "verdict.by_replay" if dataset.test_from is None else "verdict.by_acceptance"
    return say(code, first=first, last=last, lab=lab, **counts)


def _notes(
    dataset: Dataset,
    study: Study,
    scored: Replayed,
    own: Scores,
    skill: bool,
    found: Sequence[Influence],
    estimator: Estimator,
) -> Iterator[Message]:
    values, unit = study.pairs.value, study.target.unit
    if own.rmse < _TOO_GOOD * min(
        rmse(each.estimate - values[scored.assays]) for each in scored.baselines.values()
    ):
        yield say("verdict.too_good", names=[each.name for each in found[:3] if each.share > 0.05])
    if horizon := study.recipe.horizon:
        yield say(
            "verdict.horizon",
            span=spell_clock(microseconds(horizon) + rows_of(horizon), timed=not rows_of(horizon)),
        )
    for suspect in dataset.suspects:
        code = "verdict.leak_used" if suspect.name in dataset.inputs else "verdict.leak_left_out"
        yield say(code, name=suspect.name, reason=suspect.reason)
    if study.layout.ordered and not study.target.feedback:
        previous = rmse(values[scored.assays] - values[scored.assays - 1])
        yield say("verdict.state_lab_delay")
        if previous < own.rmse:
            yield say("verdict.previous_is_better", error=quantity(previous, unit))
    if study.target.held:
        yield say("verdict.held", name=study.target.name, count=len(values))
    if len(scored.assays) < _FEW_SCORED:
        yield say("verdict.few_scored", count=len(scored.assays))
    elif own.coverage < study.recipe.level - 0.1:
        yield say(
            "verdict.interval_too_narrow", coverage=percent(own.coverage), level=percent(study.recipe.level)
        )
    if study.dropped_count:
        first = study.dropped[0]
        yield say("verdict.assays_dropped", count=study.dropped_count, first=first.name, reason=first.reason)
    low, high = fences(values)
    if len(wild := np.flatnonzero((values < low) | (values > high))):
        where = spell_stamp(study.layout, study.stamps[wild[0]])
        yield say(
            "verdict.wild_assays",
            count=len(wild),
            value=f"{values[wild[0]]:.10g}",
            first=where,
            name=study.target.name,
        )
    conditioning = estimator.tracker.conditioning
    for name, low, high in zip(conditioning.names, conditioning.low, conditioning.high, strict=True):
        readings = study.rows.columns[name][study.pairs.row]
        far = readings[np.maximum(low - readings, readings - high) > high - low]
        if len(far) and name not in study.layout.levels:
            yield say("verdict.wild_readings", name=name, count=len(far), value=f"{far[0]:.6g}")
    if not skill:
        yield say("verdict.what_may_help")
