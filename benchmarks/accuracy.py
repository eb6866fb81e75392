"""Accuracy at other split points and lab delays, and what each part of `auto` adds.

    python benchmarks/accuracy.py splits      the error over the naive one, at other splits and lab delays
    python benchmarks/accuracy.py ablation    the change in error when a kind of member is left out
    python benchmarks/accuracy.py tanks       the cascaded tanks, from the pump's voltage alone

The real tables are read from ../shared, since few of them may be redistributed.
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.datasets import make_friedman1

import softassay
from softassay.fitting.bench import Bench

SHARED = Path(__file__).resolve().parents[2] / "shared"
LEAD_IN = 100
PARTS = {
    "Heads that learn from each result": "/(learning|cautious|forgetting|drifting|agile)$",
    "Bias filters": "_bias$",
    "Recent results as inputs": "_lab|^last/",
    "Lag bands": "/lagged",
    "Random tanh units": "^units/",
    "Trees": "^(boosted|extra)/",
    "Gaussian processes": "gaussian/",
    "The `lm` network": "^lm/",
}


@dataclass(frozen=True)
class Task:
    """The target is the last column. Only every `every`-th result is shown to the sensor."""

    name: str
    table: pl.DataFrame
    split: int
    delay: int | None = None
    every: int = 1
    unordered: bool = False

    def errors(self) -> tuple[float, float, float]:
        """The RMSE of the sensor and of the better naive baseline, and the interval's coverage."""
        target, row = self.table.columns[-1], pl.int_range(pl.len())
        shown = (row % self.every == 0) & ((row < self.split) | (self.delay is not None))
        seen = self.table.with_columns(pl.when(shown).then(target))
        sensor = softassay.fit(
            seen[: self.split], target=target, lab_delay=self.delay, unordered=self.unordered
        )
        estimates = sensor.predict(seen[max(self.split - LEAD_IN, 0) :]).tail(len(seen) - self.split)
        estimate, low, high = (
            estimates[f"{target}_{part}"].forward_fill() for part in ("estimate", "low", "high")
        )
        truth = self.table[target][self.split :]
        naive = [pl.repeat(seen[target][: self.split].mean(), len(truth), eager=True)]
        if not self.unordered:
            naive.append(seen[target].forward_fill().shift(self.delay or 1)[self.split :])
        coverage = ((low <= truth) & (truth <= high)).to_numpy().astype(float)
        return rmse(estimate, truth), min(rmse(each, truth) for each in naive), float(np.nanmean(coverage))


def rmse(estimate: pl.Series, truth: pl.Series) -> float:
    return float(np.sqrt(np.nanmean((estimate - truth).to_numpy() ** 2)))


def real_tasks(share: float | None = None, slower: int = 1) -> Iterator[Task]:
    for name, task in json.loads((SHARED / "yardstick" / "tasks.json").read_text(encoding="utf-8")).items():
        table = pl.read_csv(SHARED / "yardstick" / "tables" / f"{name}.csv", infer_schema_length=None)
        split = task["train_rows"] if share is None else int(share * len(table))
        delay = task.get("lab_delay") and slower * task["lab_delay"]
        yield Task(
            name, table.cast(pl.Float64), split, delay, task.get("lab_every", 1), task.get("unordered", False)
        )


def splits() -> None:
    settings = {"usual": (None, 1), "half": (0.5, 1), "85 %": (0.85, 1), "delay × 3": (None, 3)}
    results = {
        label: {task.name: task.errors() for task in real_tasks(*each)} for label, each in settings.items()
    }
    for label, by_task in results.items():
        ratios = {name: error / naive for name, (error, naive, _) in by_task.items()}
        worst = max(ratios, key=ratios.__getitem__)
        covered = sum(0.85 <= coverage <= 0.95 for *_, coverage in by_task.values())
        print(
            f"{label:10} {geometric_mean(ratios.values()):.2f}, worst {ratios[worst]:.2f} ({worst}), "
            f"better on {sum(ratio < 1 for ratio in ratios.values())}, interval holds on {covered}"
        )


def ablation() -> None:
    inputs, output = make_friedman1(1300, noise=1, random_state=0)
    simulated = Task("Friedman", pl.DataFrame(np.column_stack([inputs, output])), 300, unordered=True)
    tasks, add_member = [*real_tasks(), simulated], Bench.add_member
    whole = np.array([task.errors()[0] for task in tasks])
    for part, pattern in PARTS.items():

        def add_others(
            bench: Bench, family: str, view: Any, pace: str, *rest: Any, pattern: str = pattern
        ) -> None:
            if not re.search(pattern, f"{family}/{view.name}/{pace}"):
                add_member(bench, family, view, pace, *rest)

        with patch.object(Bench, "add_member", add_others):
            ratios = np.array([task.errors()[0] for task in tasks]) / whole
        mean, worst = geometric_mean(ratios[:-1]) - 1, int(ratios.argmax())
        print(
            f"{part:36}{mean:+7.1%}; at most {ratios[worst] - 1:+.0%} ({tasks[worst].name})",
            flush=True,
        )


def tanks() -> None:
    table = pl.read_csv(SHARED / "plants" / "cascaded-tanks.csv").drop_nulls("uEst")
    for effort in ("normal", "thorough"):
        sensors = (
            softassay.fit(table.select("uEst", "yEst"), target="yEst", effort=effort, seed=seed)
            for seed in range(5)
        )
        runs = (sensor.predict(table.select(uEst="uVal"))["yEst_estimate"] for sensor in sensors)
        print(effort, *(f"{rmse(run[50:], table['yVal'][50:]):.3f}" for run in runs))


if __name__ == "__main__":
    {"splits": splits, "ablation": ablation, "tanks": tanks}[sys.argv[1]]()
