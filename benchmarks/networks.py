"""Prints the figures of docs/networks.md: python benchmarks/networks.py [SECTION ...]"""

import sys
from itertools import count
from pathlib import Path
from time import process_time

import numpy as np
import polars as pl
from sklearn.datasets import load_iris, load_wine, make_friedman1
from threadpoolctl import threadpool_limits

from softassay.models.presets import PRESETS, train_classifier, train_network
from softassay.plants import sinter_quality
from softassay.recipe.network import NetworkSettings

SHARED = Path(__file__).resolve().parents[2] / "shared"


def rmse(model, X, y):
    return float(np.sqrt(np.mean((model.predict(X) - y) ** 2)))


def split(X, y, rows):
    X = (X - X[:rows].mean(axis=0)) / X[:rows].std(axis=0)
    return X[:rows], y[:rows], X[rows:], y[rows:]


def concrete(shared, rows):
    table = np.loadtxt(shared / "yardstick/tables/concrete.csv", delimiter=",", skiprows=1)
    return split(table[:, :-1], table[:, -1], rows)


def friedman(rows, inputs):
    return split(*make_friedman1(rows + 2000, inputs, noise=1, random_state=0), rows)


def timed(work, *arguments):
    began = process_time()
    return work(*arguments), process_time() - began


def trained(preset, data, seed, **settings):
    """The fit, its error on the unseen rows, and the seconds it took."""
    fit, seconds = timed(train_network, preset, *data[:2], NetworkSettings(**settings), seed, False)
    return fit, rmse(fit.model, *data[2:]), seconds


def load_sinter(return_X_y):
    """Samples of the simulated sinter plant: the settings that made each, and which specs it misses."""
    historian, lab = sinter_quality.simulate(np.random.default_rng(0)).history.values()
    stages = {
        "ore": ["Ore SiO2 (%)"],
        "dosing": ["Coke rate (%)", "Limestone rate (%)"],
        "mixing": ["Mix moisture (%)"],
        "strand": ["Bed depth (mm)", "Strand speed (m/min)", "Ignition temperature (°C)"],
    }
    for stage, tags in stages.items():
        sampled = pl.col("Time") + sinter_quality.DELAYS[stage] * sinter_quality.STEP
        lab = lab.join(
            historian.select(*tags, Sampled=sampled), on="Sampled", maintain_order="left"
        ).drop_nulls()
    grades = (
        ~lab["FeO (%)"].is_between(8, 12).to_numpy() + 2 * ~lab["Basicity"].is_between(1.3, 1.5).to_numpy()
    )
    return lab[:, 3:].to_numpy(), grades


def epochs_to_goal(load, step):
    """Until ½ Σ errors² ≤ 0.005 on 30 random rows, for 20 seeds. Infinite if 3,000 do not suffice."""
    X, y = load(return_X_y=True)
    epochs = []
    for seed in range(20):
        rows = np.random.default_rng(seed).choice(len(X), 30, replace=False)
        seen, classes = np.unique(y[rows], return_inverse=True)
        settings = NetworkSettings(step=step, goal=2 * 0.005 / (30 * len(seen)), epochs=3000)
        fit = train_classifier(*split(X[rows], classes, 30)[:2], settings, seed)
        epochs.append(len(fit.curves["training"]) - 1 if fit.stop == "goal" else np.inf)
    return epochs


def steps():
    for load in load_wine, load_iris, load_sinter:
        for step in "fixed", "reinforced", "reinforced-each":
            epochs = epochs_to_goal(load, step)
            print(load.__name__, step, np.median(epochs), "reached", np.isfinite(epochs).sum())


def presets():
    tables = [concrete(SHARED, 150), concrete(SHARED, 770)]
    lines = [A @ np.linalg.lstsq(X, y - y.mean())[0] + y.mean() - b for X, y, A, b in tables]
    print("line", [np.sqrt(np.mean(errors**2)).round(2) for errors in lines])
    for preset in PRESETS:
        errors = [np.median([trained(preset, data, seed)[1] for seed in range(5)]) for data in tables]
        sizes = [trained(preset, friedman(*shape), 0)[1:] for shape in ((1000, 30), (10_000, 60))]
        print(preset, np.round(errors, 2), "error and seconds", np.round(sizes, 2).tolist())


def genetic():
    for rows in 150, 770:
        data, results = concrete(SHARED, rows), []
        for seed in range(20):
            _, error, allowed = trained("ga-bp", data, seed, hidden=10)
            restarts = []
            for starts in count(1):
                _, restarted, seconds = trained("ga-bp", data, seed, hidden=10, generations=0, starts=starts)
                if restarts and seconds > allowed:
                    break
                restarts.append(restarted)
            results.append((error, restarts[0], restarts[-1], len(restarts), 1000 * allowed))
        genetic_errors, _, restart_errors, *_ = np.transpose(results)
        print(rows, "genetic, one random, restarts, starts, ms", np.median(results, axis=0).round(2), end=" ")
        print("genetic wins", (genetic_errors < restart_errors).sum())


if __name__ == "__main__":
    with threadpool_limits(1):
        for section in steps, presets, genetic:
            if section.__name__ in (sys.argv[1:] or [section.__name__]):
                section()
