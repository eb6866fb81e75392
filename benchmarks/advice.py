"""Advice, applied to the true equations of the simulated plants.

    python benchmarks/advice.py [--seeds 101 102 103] [--cases 200] [--models demo auto]

Each seed is a plant of its own. The sensor is fitted on its history, and advises on cases that come later.
"""

import argparse
import time
import tomllib
from functools import partial
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import polars as pl

import softassay
from softassay.advice import Request, Situation, advise, recommend
from softassay.plants import burn_through, calciner, converter, magnesium

OXYGEN, COOLANT = "Oxygen after dip (Nm3)", "Coolant (kg)"
CARBON, TEMPERATURE = "End carbon (%)", "End temperature (°C)"
TOLERANCE = np.array([0.02, 12])
HISTORY = 600


def fitted(plant, table, model):
    """With the demo's recipe, or with that recipe less its choice of method."""
    settings = tomllib.loads((files("softassay.plants") / "recipes" / f"{plant}.toml").read_text("utf-8"))
    unwanted = ["files"] if model == "demo" else ["files", "model", "network", "selection"]
    settings = {key: value for key, value in settings.items() if key not in unwanted}
    return softassay.fit(table, **settings, **({} if model == "demo" else {"model": model}))


def inside(bands, truths):
    return float(np.mean([band.low <= true <= band.high for band, true in zip(bands, truths, strict=True)]))


def converter_trial(seed, model, cases, end_point=(0.11, 1660)):
    """One aim for every heat, by default the plant's usual end point. Each comes with the 40 before it."""
    heats, blow = converter.campaign(np.random.default_rng(seed), HISTORY + cases)
    sensor, given, seconds = fitted("converter", heats[:HISTORY], model), [], []
    move, aim = (
        {OXYGEN: (200, 1600), COOLANT: (0, 1500, 10)},
        dict(zip((CARBON, TEMPERATURE), end_point, strict=True)),
    )
    for heat in range(HISTORY, HISTORY + cases):
        known = pl.concat([heats[heat - 40 : heat], heats[heat].drop(CARBON, TEMPERATURE)], how="diagonal")
        began = time.perf_counter()
        given.append(advise(sensor, known, move, aim))
        seconds.append(time.perf_counter() - began)

    with TemporaryDirectory() as folder:
        whole = Path(folder) / "heats.csv"
        pl.concat([heats[heat - HISTORY : heat], known[-1]]).write_csv(whole)
        from_file = repeat(lambda: advise(sensor, whole, move, aim), number=1, repeat=9)

    def ends(oxygen, coolant):
        return np.stack(blow(oxygen, coolant), axis=-1)[..., HISTORY:, :]

    def hit(results):
        return (np.abs(results - end_point) <= TOLERANCE).all(axis=-1)

    practice = [heats[name].to_numpy() for name in (OXYGEN, COOLANT)]
    advised = [
        np.append(own[:HISTORY], [each.settings[name] for each in given])
        for own, name in zip(practice, move, strict=True)
    ]
    before, after = ends(*practice), ends(*advised)
    grid = np.meshgrid(np.arange(200, 1601, 20), np.arange(0, 1501, 30))
    expected = [each.expected[name] for each in given for name in aim]
    return {
        "joint hits": hit(after).mean(),
        "as blown": hit(before).mean(),
        "reachable": hit(ends(*(axis.reshape(-1, 1) for axis in grid))).any(axis=0).mean(),
        "result inside": inside(expected, after.ravel()),
        "gain inside": inside([each.change for each in expected], (after - before).ravel()),
        "ms": 1000 * np.median(seconds),
        "ms from a whole CSV": 1000 * np.median(from_file),
    }


def magnesium_trial(seed, model, cases):
    """The trials' settings were drawn independently, so their support is the whole box of their ranges.

    The gain that is possible is that of the best point of a grid over the box, by the true equations.
    """
    rng = np.random.default_rng(seed)
    trials = magnesium.simulate(rng).history["trials.csv"]
    sensor, (activity, *names) = fitted("magnesium", trials, model), trials.columns[:6]
    later = magnesium.simulate(rng).history["trials.csv"][:cases].select(activity, *names)
    box = {name: (trials[name].min(), trials[name].max()) for name in names}
    grid = np.meshgrid(*(np.linspace(*ends, 31 if "MPa" in name else 3) for name, ends in box.items()))
    given = [advise(sensor, later[row], box, {sensor.targets[0]: "max"}) for row in range(later.height)]

    before = magnesium.steady(*later.to_numpy().T)
    after = magnesium.steady(
        later[activity].to_numpy(), *np.array([[*each.settings.values()] for each in given]).T
    )
    best = np.array([magnesium.steady(value, *grid).max() for value in later[activity]])
    expected = [each.expected[sensor.targets[0]] for each in given]
    return {
        "share of gain": (after - before).sum() / (best - before).sum(),
        "points gained": (after - before).mean(),
        "result inside": inside(expected, after),
        "gain inside": inside([each.gain for each in expected], after - before),
    }


def held_trial(plant, table, name, by, true_result, model, cases):
    """Ask for a result `by` more or less than the one in prospect, at moments after the fit."""
    history = table.height * 3 // 4
    sensor, asked, given, true = fitted(plant, table[:history], model), [], [], []
    target = sensor.targets[0]
    for case, row in enumerate(np.linspace(history, table.height - 1, cases).astype(int)):
        situation = Situation.at_end_of(sensor, table[row - 150 : row + 1])
        prospect = recommend(situation, Request.checked(move={name: ""}, aim={target: ":1e9"}))
        asked.append(by * (-1) ** case)
        aim = prospect.expected[target].estimate + asked[-1]
        given.append(recommend(situation, Request.checked(move={name: ""}, aim={target: aim})))
        now = table.row(row, named=True)
        true.append(true_result(now | given[-1].settings) - true_result(now))
    changes = [each.expected[target].change for each in given]
    promised = np.array([each.estimate for each in changes])
    return {
        "reached": np.mean([each.reached for each in given]),
        "true / expected change": promised @ true / (promised @ promised),
        "gain inside": inside(changes, true),
        "steps": np.median([each.steps for each in given]),
    }


def calciner_trial(seed, model, cases):
    table = calciner.simulate(np.random.default_rng(seed)).history["calciner.csv"]
    inputs = table.columns[1:4]
    return held_trial(
        "calciner", table, inputs[0], 5, lambda row: calciner.steady(*map(row.get, inputs)), model, cases // 5
    )


def strand_trial(seed, model, cases):
    table = burn_through.simulate(np.random.default_rng(seed)).history["strand.csv"]
    inputs = [table.columns[1], *table.columns[3:7]]
    return held_trial(
        "burn-through",
        table,
        inputs[1],
        1,
        lambda row: burn_through.steady(*map(row.get, inputs))[0],
        model,
        cases // 5,
    )


TRIALS = {
    "converter": converter_trial,
    "low-carbon": partial(converter_trial, end_point=(0.07, 1660)),
    "magnesium": magnesium_trial,
    "calciner": calciner_trial,
    "burn-through": strand_trial,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103])
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--models", nargs="+", default=["demo", "auto"])
    parser.add_argument("--plants", nargs="+", choices=TRIALS, default=list(TRIALS))
    options = parser.parse_args()
    for plant in options.plants:
        for model in options.models:
            for seed in options.seeds:
                scores = TRIALS[plant](seed, model, options.cases)
                print(
                    plant,
                    model,
                    seed,
                    *(f"{name} {value:.3f}" for name, value in scores.items()),
                    sep=" | ",
                    flush=True,
                )


if __name__ == "__main__":
    main()
