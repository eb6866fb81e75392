"""Results built by hand, so that the report is tested apart from fitting."""

from dataclasses import replace

import numpy as np

from softassay.messages import say
from softassay.results import (
    Contender,
    Dropped,
    FitResult,
    Gain,
    Hit,
    Influence,
    Scores,
    SourceResult,
    TargetResult,
    Trace,
    Training,
)

HOUR = 3_600_000_000
NEW_YEAR_2026 = 1_767_225_600_000_000


def text(words):
    """A message that shows `words` and a closing mark, as any message with a user's text in it would."""
    return say("report.with_unit", name=words, unit="x")


def trace(rows=300, clock=None):
    rng = np.random.default_rng(0)
    estimate = 9 + np.sin(np.arange(rows) / 9)
    actual = estimate + rng.normal(0, 0.2, rows)
    clock = NEW_YEAR_2026 + 4 * HOUR * np.arange(rows) if clock is None else clock
    return Trace(clock, actual, estimate, estimate - 0.33, estimate + 0.33, np.roll(actual, 3))


def scores(rmse):
    return Scores(rmse, 0.8 * rmse, 1 - rmse, 3 * rmse, (Hit(0.5, 1 - rmse),), 0.9, 3.3 * rmse)


def influences(name="Coke rate (%)"):
    scan = ((0, 0.1), (7200, 0.6), (14400, 0.2))
    return (
        Influence(name, "", 0.6, "up", text("2 h earlier"), (12,), (3.8, 4.2, 4.6), (-1, 0, 0.8), scan),
        Influence("Ore pile", "", 0.3, "category", None, (), (name, "2026-01"), (-0.2, 0.2)),
    )


def target(name="FeO (%)", unit="%", input_name="Coke rate (%)", **changes):
    curves = {"training": (1, 0.4, 0.2), "validation": (1, 0.5, 0.3), "fitness": (2, 1.5, 1)}
    usual = TargetResult(
        name=name,
        unit=unit,
        skill=True,
        headline=text(f"{name} can be estimated"),
        verdict=text("Error 0.21 %, against 0.48 % for the last lab value"),
        method=text("Replayed in time order"),
        winner=text("A blend"),
        assays=1234,
        sensor=scores(0.21),
        last_lab_value=scores(0.48),
        mean=scores(0.73),
        gain=Gain("last_lab_value", 0.56, 0.5, 0.62),
        trace=trace(),
        leaderboard=(Contender("lm", text("Network"), 0.22, 1), Contender("pls", text("PLS"), 0.3, 0)),
        influences=influences(input_name),
        lab_history_share=0.1,
        trainings=(Training("lm", text("Network"), text("Converged"), curves),),
        dropped_columns=(Dropped(input_name, text("It never changes")),),
        dropped_assays=(Dropped("2026-01-03 04:00", text("Outside the limits")),),
        notes=(text("State the lab delay"),),
    )
    return replace(usual, **changes)


def result(*targets, **changes):
    targets = targets or (target(),)
    source = SourceResult(targets[0].name, 17280, text("Readings"), (), {targets[0].name: {"report.none": 7}})
    usual = FitResult(
        targets, (source,), f'target = "{targets[0].name}"', True, False, True, 0.9, False, "1.2.3"
    )
    return replace(usual, **changes)
