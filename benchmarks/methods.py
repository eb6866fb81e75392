"""Prints the figures of docs/methods/ and docs/forecast.md: python benchmarks/methods.py [SECTION ...]"""

import sys
import tempfile
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

import polars as pl

import softassay
from softassay.fitting import fit as fitting
from softassay.plants import write_plant

SHARED = Path(__file__).resolve().parents[2] / "shared"
PLANTS, TABLES = SHARED / "plants", SHARED / "yardstick" / "tables"


def simulated(plant, **settings):
    with tempfile.TemporaryDirectory() as folder:
        return softassay.fit(write_plant(plant, Path(folder)), **settings).result


def show(label, result):
    for target in result.targets:
        scores = {"sensor": target.sensor, "last": target.last_lab_value, "mean": target.mean}
        print(label, "|", target.name, "| skill", target.skill, "| scored", len(target.trace.actual))
        for name, own in scores.items():
            if own:
                print(
                    f"    {name} {own.rmse:.3g}", *(f"±{hit.tolerance:g}: {hit.rate:.0%}" for hit in own.hits)
                )
        if target.lag_tests:
            print("    lags", {each.name: each.lags for each in target.lag_tests})
        for start in target.starts:
            print(f"    {start.start} start {start.rmse:.3g}", *(f"{hit.rate:.0%}" for hit in start.hits))
    if result.joint_hit is not None:
        print(f"    joint hit {result.joint_hit:.0%}")


def show_grade(label, result):
    grade = result.grade
    used = next(each for each in grade.recognition if each.threshold == grade.threshold)
    print(label, dict(zip(grade.grades, grade.counts, strict=True)), "| scored", grade.scored)
    print(f"    right {grade.accuracy:.0%}", {name: f"{rate:.0%}" for name, rate in grade.baselines.items()})
    print(
        f"    skill {grade.skill}; right, wrong, unsure: {used.right:.0%} {used.wrong:.0%} {used.unsure:.0%}"
    )
    print("   ", grade.verdict.params["in_use"])


def show_horizons(result):
    for each in result.targets[0].horizons:
        if each.steps in (1, 3, 6, 12):
            print(f"    {each.steps} ahead: {each.rmse:.3g}, held {each.held_rmse:.3g}")


def grades():
    daily = [PLANTS / "sinter-daily" / name for name in ("process.csv", "lab.csv")]
    spec = {"%FeO": ":10.3", "Basicity (B2)": "2:"}
    for model in "adaptive-bp", "bp", "auto":
        show_grade(
            f"sinter-daily {model}", softassay.fit(daily, spec=spec, lab_delay="8h", model=model).result
        )
        show_grade(f"simulated sinter {model}", simulated("sinter-quality", model=model))


def burn_through():
    strand = {"windboxes": [f"T{number}" for number in range(1, 28)]}
    settings = {"target": "Burn-through position", "burn_through": strand, "lab_delay": 1, "horizon": 10}
    for choices in {"model": "bp"}, {"model": "bp", "selection": "stepwise"}, {"model": "auto"}:
        show(
            f"windboxes {choices}",
            softassay.fit(PLANTS / "sinter-windboxes.csv", **settings, **choices).result,
        )
    show("simulated strand", simulated("burn-through"))


def calciner():
    for table, target in ("gas-furnace", "CO2"), ("dryer", "dry_bulb"):
        for model, lab_delay in ("wavelet", 1), ("wavelet", None), ("auto", 1):
            result = softassay.fit(
                TABLES / f"{table}.csv", target=target, model=model, lab_delay=lab_delay
            ).result
            show(f"{table} {model} lab delay {lab_delay}", result)
            show_horizons(result)
    show("simulated calciner", result := simulated("calciner"))
    show_horizons(result)


def converter():
    settings = {"target": ["C", "TST"], "key": "NPLV", "lab_delay": 1, "hit": {"C": 0.02, "TST": 20}}
    for model in "rbf", "auto":
        show(
            f"converter {model}",
            softassay.fit(PLANTS / "converter-heats.csv", model=model, **settings).result,
        )
    show("simulated converter", simulated("converter"))
    show("simulated converter, as published", simulated("converter", network={"hidden": 12, "overlap": 1}))
    show(
        "simulated converter auto",
        simulated("converter", model="auto", selection="none", network={"hidden": None}),
    )


def magnesium():
    mixes = pl.read_csv(TABLES / "concrete-150.csv")[:150]
    for model in "ga-bp", "auto":
        result = softassay.fit(mixes, target="strength", unordered=True, model=model, hit=[2, 5, 10]).result
        show(f"concrete-150 {model}", result)
        show(f"simulated magnesium {model}", simulated("magnesium", model=model))


def forecast_cost():
    """The share of a fit that measuring its forecasts takes."""
    measure, spent = fitting.measure_outlook, []

    def timed(*arguments):
        began = perf_counter()
        outlook = measure(*arguments)
        spent.append(perf_counter() - began)
        return outlook

    cases = [("gas-furnace", "CO2", 1), ("dryer", "dry_bulb", 12), ("debutanizer", None, 8)]
    for table, target, lab_delay in [cases[0], *cases]:
        frame = pl.read_csv(TABLES / f"{table}.csv")
        for model in "auto", "wavelet":
            began = perf_counter()
            with patch.object(fitting, "measure_outlook", timed):
                softassay.fit(frame, target=target or frame.columns[-1], lab_delay=lab_delay, model=model)
            print(table, model, f"{spent[-1]:.3f} s of {perf_counter() - began:.2f} s")


if __name__ == "__main__":
    for section in grades, burn_through, calciner, converter, magnesium, forecast_cost:
        if section.__name__ in (sys.argv[1:] or [section.__name__]):
            section()
