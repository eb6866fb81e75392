"""What the page shows of runs: their scores, their charts, and one beside another."""

from functools import lru_cache, reduce
from itertools import cycle
from typing import Any

import numpy as np

from softassay.errors import InputError
from softassay.fitting.scores import rmse
from softassay.messages import Message, say
from softassay.report.charts import accuracy, training
from softassay.report.charts.series import Course, on_the_wall
from softassay.report.charts.style import BASELINE, SENSOR, Chart
from softassay.report.wording import sentence, words
from softassay.results import FitResult, GradeResult, TargetResult, Training
from softassay.web.workbench.job import Glimpse
from softassay.web.workbench.runs import Run

# They stay apart for colour-blind readers.
_RUN_COLORS = (SENSOR, BASELINE, "#009e73", "#cc79a7", "#56b4e9", "#7a5a06")
_LEADING_INPUTS = 8
_NOTED_LEAKS = 2


def listed(run: Run, glimpse: Glimpse | None) -> dict[str, Any]:
    outcome = run.outcome()
    row = {"number": run.number, **vars(outcome), "scores": {}}
    if glimpse:
        return row | {"state": "running"}
    try:
        return row | {"scores": _scores(run, outcome.started)} if outcome.state == "done" else row
    except InputError as fault:
        return row | {"state": "failed", "fault": fault.message}


@lru_cache(maxsize=1000)
def _scores(run: Run, started: float) -> dict[str, Any]:
    result = run.sensor().result
    scores: dict[str, Any] = {
        target.name: {
            "skill": target.skill,
            "unit": target.unit,
            "rmse": target.sensor.rmse,
            "r2": target.sensor.r2,
            "gain": target.gain.value,
            "scored": len(target.trace.actual),
        }
        for target in result.targets
    }
    if grade := result.grade:
        scores[grade.category or ""] = {
            "skill": grade.skill,
            "accuracy": grade.accuracy,
            "scored": grade.scored,
        }
    return scores


def progress(glimpse: Glimpse) -> dict[str, Any]:
    """While it trains, a network's error is on a scale of its own, so it is shown as a share of the first."""
    errors = {name: np.sqrt(curve) for name, curve in glimpse.curves.items() if curve[0] > 0}
    curves = {name: tuple(100 * curve / curve[0]) for name, curve in errors.items()}
    charts = training.curves(
        Training("", glimpse.doing, glimpse.doing, curves), str(say("workbench.of_first"))
    )
    return {
        "share": glimpse.share,
        "doing": glimpse.doing,
        "networks": glimpse.networks,
        "chart": charts[0] if charts else None,
    }


def results(run: Run) -> dict[str, Any]:
    sensor = run.sensor()
    result, zone = sensor.result, sensor.recipe.stated_zone
    verdicts = [_target(result, target, zone) for target in result.targets]
    if grade := result.grade:
        shares = [("sensor", grade.accuracy), *grade.baselines.items()]
        verdicts.append(_verdict(grade, grade.category or words("grade")) | {"shares": shares})
    return {"simulated": result.simulated, "verdicts": verdicts}


def _verdict(judged: TargetResult | GradeResult, name: str) -> dict[str, Any]:
    shown = ("skill", "headline", "verdict", "method")
    dropped = [(each.name, sentence(each.reason)) for each in judged.dropped_columns]
    badge = "skill" if judged.skill else "misses" if judged.headline.code == "grades.misses" else "no_skill"
    parts = {part: getattr(judged, part) for part in shown}
    # A lab sheet may have dozens of leaks, which would bury the other notes. `dropped` lists them all.
    further = [note for note in judged.notes if note.code == "verdict.leak_left_out"][_NOTED_LEAKS:]
    parts["notes"] = [note for note in judged.notes if note not in further]
    return {"name": name, "dropped": dropped, "badge": words(badge), **parts}


def _target(result: FitResult, target: TargetResult, zone: str | None) -> dict[str, Any]:
    compared = {name: getattr(target, name) for name in ("sensor", "last_lab_value", "mean")}
    return _verdict(target, target.name) | {
        "unit": target.unit,
        "errors": [(name, scores.rmse) for name, scores in compared.items() if scores],
        "scores": target.sensor,
        "level": result.level,
        "winner": target.winner,
        "chart": accuracy.estimates(result, target, zone),
        "inputs": [
            {"name": each.name, "share": each.share, "direction": each.direction, "timing": each.timing}
            for each in target.influences[:_LEADING_INPUTS]
        ],
        "trainings": [
            {"title": sentence(each.description), "stop": sentence(each.stop), "chart": chart}
            for each in target.trainings
            for chart in training.curves(each, target.unit)[-1:]
        ],
    }


def comparison(runs: list[Run], name: str) -> dict[str, Any]:
    """Runs with other periods or delays are tested on other lab results, so only the shared count."""
    sensors = [run.sensor() for run in runs]
    targets = [target for sensor in sensors for target in sensor.result.targets if target.name == name]
    if len(targets) != len(runs):
        raise InputError("workbench.other_target", name=name)
    samples = [_samples(target) for target in targets]
    shared = reduce(set.intersection, map(set, samples))
    errors = [
        rmse((target.trace.estimate - target.trace.actual)[[own[sample] for sample in sorted(shared)]])
        for target, own in zip(targets, samples, strict=True)
        if shared
    ]
    labels = [say("workbench.run_number", number=run.number) for run in runs]
    first = sensors[0]
    chart = _overlaid(first.result, targets, samples, labels, first.recipe.stated_zone)
    return {"shared": len(shared), "errors": errors, "colors": _RUN_COLORS, "chart": chart}


def _samples(target: TargetResult) -> dict[tuple[int, float], int]:
    """A lab result is known by its time or row, and its value."""
    pairs = zip(target.trace.clock.tolist(), target.trace.actual.tolist(), strict=True)
    return {sample: place for place, sample in enumerate(pairs)}


def _overlaid(
    result: FitResult,
    targets: list[TargetResult],
    samples: list[dict[tuple[int, float], int]],
    labels: list[Message],
    zone: str | None,
) -> Chart:
    """The first run's chart, with every run's estimates of its lab results in place of its own lines."""
    chart, trace = accuracy.estimates(result, targets[0], zone), targets[0].trace
    timed, lines = result.timed and result.ordered, []
    if result.ordered:
        order = np.arange(len(trace.clock))
        clock = on_the_wall(trace.clock, zone if timed and result.utc else None)
    else:
        order, clock = np.argsort(trace.estimate, kind="stable"), np.arange(1, len(trace.clock) + 1)
    wanted = list(zip(trace.clock[order].tolist(), trace.actual[order].tolist(), strict=True))
    for target, own, label, color in zip(targets, samples, labels, cycle(_RUN_COLORS), strict=False):
        estimates = np.append(target.trace.estimate, np.nan)[[own.get(sample, -1) for sample in wanted]]
        lines += Course.along(clock, timed, estimates).line(estimates, color, 1.4, name=str(label))
    return chart | {"data": [*reversed(lines), chart["data"][-1]]}
