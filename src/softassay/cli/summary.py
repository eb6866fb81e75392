"""The result of a fit, as text and as JSON."""

from typing import Any

from softassay.cli.terminal import plain, show, show_table
from softassay.fitting.starter import found_timing, setting_line
from softassay.messages import say
from softassay.messages.figures import figure, percent
from softassay.results import FitResult, GradeResult, Scores, TargetResult
from softassay.sensor.sensor import Sensor
from softassay.signals.expressions import Expression

_MOST_INPUTS = 8
_ASKED = ("dropped.ignored", "dropped.not_chosen")


def show_result(result: FitResult) -> None:
    for each in result.verdicts:
        show(each.headline, "green" if each.skill else "yellow")
        show(each.verdict)
    if result.simulated:
        show(say("cli.simulated"))
    for target in result.targets:
        show()
        _show_scores(target, result.level)
        show(target.method)
        show()
        _show_inputs(target)
        for note in target.notes:
            show(say("cli.note", note=note))
    for note in (note for source in result.sources for note in source.notes):
        if not note.code.startswith("reading."):
            show(say("cli.note", note=note))
    if result.grade:
        _show_grade(result.grade)
    if result.joint_hit is not None:
        show()
        show(say("cli.joint_hit", rate=percent(result.joint_hit)))
    show()


def show_changed_values(sensor: Sensor) -> None:
    """What reading did to the lab's results or to the inputs in use. `inspect` tells the rest."""
    layout = sensor.layout
    summaries = [each for log in layout.heats.logs for each in log.summaries] if layout.heats else []
    formulas = [each.formula for each in layout.targets] + [
        each.formula for each in summaries if each.outcome
    ]
    results = {*sensor.targets, *(name for text in formulas if text for name in Expression(text).names)}
    used, notes = {*results, *sensor.inputs}, []
    for source in sensor.result.sources:
        notes += [
            note
            for note in source.notes
            if note.code == "reading.untimed_rows"
            or (note.code.startswith("reading.") and note.params.get("column") in used)
        ]
        notes += [
            say("cli.unused_results", name=name, count=count, reason=say(code))
            for name, counts in source.unused.items()
            for code, count in counts.items()
            if name in results and code.startswith("reading.")
        ]
    for note in notes:
        show(say("cli.note", note=note))
    if notes:
        show()


def show_timing(sensor: Sensor) -> None:
    if timing := found_timing(sensor):
        show(say("cli.found_timing"))
        for name, spans in timing.items():
            show(f"  {setting_line(name, spans)}")
        show()


def _show_scores(target: TargetResult, level: float) -> None:
    scored = {"sensor": target.sensor, "last_lab_value": target.last_lab_value, "mean": target.mean}
    columns = [[say(f"cli.{name}"), *_figures(scores)] for name, scores in scored.items() if scores]
    labels = [
        target.name,
        *(say(f"cli.{name}") for name in ("rmse", "mae", "r2", "max_error")),
        *(say("cli.hit", tolerance=f"{hit.tolerance:g}") for hit in target.sensor.hits),
        say("cli.coverage", level=percent(level)),
    ]
    show_table(list(zip(labels, *columns, strict=True)))


def _show_grade(grade: GradeResult) -> None:
    rows: list[list[object]] = [
        [*(say(f"grades.{name}") for name in ("threshold", "right", "wrong", "unsure")), ""]
    ]
    for each in grade.recognition:
        label = percent(each.threshold) if each.threshold else say("grades.always")
        mark = say("grades.chosen") if each.threshold == grade.threshold else ""
        rows.append([label, *map(percent, (each.right, each.wrong, each.unsure)), mark])
    rows += [
        [say(f"grades.{name}"), percent(right), percent(1 - right), "", ""]
        for name, right in grade.baselines.items()
    ]
    show()
    show_table(rows, (0, 4))
    show(grade.method)
    for note in grade.notes:
        show(say("cli.note", note=note))


def _figures(scores: Scores) -> list[str]:
    r2 = "-" if scores.r2 is None else f"{scores.r2:.2f}"
    rates = [percent(hit.rate) for hit in scores.hits]
    return [
        figure(scores.rmse),
        figure(scores.mae),
        r2,
        figure(scores.max_error),
        *rates,
        percent(scores.coverage),
    ]


def _show_inputs(target: TargetResult) -> None:
    rows: list[list[object]] = [
        [each.name, percent(each.share), say(f"cli.{each.direction}"), each.timing or ""]
        for each in target.influences[:_MOST_INPUTS]
        if each.direction != "none" and each.share >= 0.01
    ]
    if target.lab_history_share >= 0.01:
        rows.append([say("cli.lab_history"), percent(target.lab_history_share), "", ""])
    if rows and target.skill:
        show_table(
            [[say(f"cli.{name}") for name in ("input", "share", "effect", "timing")], *rows], (0, 2, 3)
        )
        show()
    if unasked := [each.name for each in target.dropped_columns if each.reason.code not in _ASKED]:
        names = unasked[:_MOST_INPUTS] + ["…"] * (len(unasked) > _MOST_INPUTS)
        show(say("cli.left_out", count=len(unasked), names=names))


def result_json(result: FitResult) -> dict[str, Any]:
    targets = {target.name: _target_json(target) for target in result.targets}
    if result.grade and result.grade.category:
        targets[result.grade.category] = {"skill": result.grade.skill, "accuracy": result.grade.accuracy}
    grade = result.grade and {
        name: value for name, value in plain(result.grade).items() if name != "training"
    }
    return {**plain(result), "targets": targets, "grade": grade}


def _target_json(target: TargetResult) -> dict[str, Any]:
    rest = {
        name: value for name, value in plain(target).items() if name not in ("sensor", "trace", "trainings")
    }
    rest["influences"] = [
        {k: v for k, v in plain(each).items() if k != "delay_scan"} for each in target.influences
    ]
    lags = {each.name: each.lags for each in target.influences}
    lags |= {each.name: each.lags for each in target.lag_tests if each.lags}
    return {
        "skill": target.skill,
        **plain(target.sensor),
        "scored": len(target.trace.actual),
        "lags": lags,
        **rest,
    }
