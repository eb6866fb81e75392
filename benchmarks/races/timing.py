"""Timing contenders in turn, and a row of the table."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.datasets import make_friedman1
from threadpoolctl import ThreadpoolController

from softassay.messages.figures import figure

OURS = "softassay"
HEADER = "| Work | softassay | Peers | Times as fast | Aim | Answers |\n|---|---|---|---|---|---|"
# Idle threads of BLAS and ONNX Runtime spin for a while, and would take a core from the next in line.
_REST = 0.12


def race(work: dict[str, Callable], rounds: int = 6, calls: int = 1, units: float = 1) -> dict[str, float]:
    """Each contender's least wall seconds for one of the `units` in a call.

    Rounds alternate between one BLAS or OpenMP thread and all, so each is timed the way that suits it.
    """
    least, pools = dict.fromkeys(work, np.inf), ThreadpoolController()
    for turn in range(rounds):
        with pools.limit(limits=None if turn % 2 else 1):
            for name, call in work.items():
                time.sleep(_REST)
                # The rest has left the caches cold, so short work is done several times over.
                until = time.perf_counter() + _REST
                while (began := time.perf_counter()) < until:
                    for _ in range(calls):
                        call()
                    least[name] = min(least[name], (time.perf_counter() - began) / calls / units)
    return least


@dataclass(frozen=True)
class Result:
    work: str
    seconds: dict[str, float]
    aim: float
    answers: str
    as_good: bool

    def __str__(self) -> str:
        peers = dict(sorted((each for each in self.seconds.items() if each[0] != OURS), key=lambda p: p[1]))
        ratio = min(peers.values()) / self.seconds[OURS]
        cells = (
            self.work,
            _spelled(self.seconds[OURS]),
            "; ".join(f"{name} {_spelled(seconds)}" for name, seconds in peers.items()),
            figure(ratio, 2),
            f"{self.aim:g}" + ", missed" * (ratio < self.aim),
            self.answers + ("" if self.as_good else " (NOT AS GOOD)"),
        )
        return f"| {' | '.join(cells)} |"


def by_error(work: str, seconds: dict, aim: float, errors: dict[str, float], slack: float = 1.02) -> Result:
    """Ours is as good if it is within `slack` of the best peer's."""
    best = min(error for name, error in errors.items() if name != OURS)
    answers = f"RMSE {figure(errors[OURS])} against {figure(best)}"
    return Result(work, seconds, aim, answers, bool(errors[OURS] <= slack * best))


def by_agreement(work: str, seconds: dict, aim: float, answers: dict, tolerance: float) -> Result:
    apart = max(np.abs(np.ravel(each) - np.ravel(answers[OURS])).max() for each in answers.values())
    return Result(work, seconds, aim, f"Differ by {apart:.0e}", bool(apart <= tolerance))


def rmse(estimates, truth) -> float:
    return float(np.sqrt(np.mean((np.ravel(estimates) - truth) ** 2)))


def friedman(rows: int, inputs: int, seed: int) -> tuple:
    """Standardised training rows and targets of Friedman's first problem, and 2,000 unseen ones."""
    X, y = make_friedman1(rows + 2000, inputs, noise=1, random_state=seed)
    X, y = ((each - each[:rows].mean(axis=0)) / each[:rows].std(axis=0) for each in (X, y))
    return X[:rows], y[:rows], X[rows:], y[rows:]


def _spelled(seconds: float) -> str:
    unit, size = next(
        each for each in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= each[1] or each[0] == "µs"
    )
    return f"{figure(seconds / size, 2)} {unit}"
