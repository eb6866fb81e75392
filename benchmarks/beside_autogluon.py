"""The time to fit, beside AutoGluon's, as whole processes on the same rows and cores.

    python benchmarks/beside_autogluon.py PYTHON_WITH_AUTOGLUON [TASK ...]

AutoGluon needs an environment of its own: pip install torch "autogluon.tabular[lightgbm,catboost,xgboost]".
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from accuracy import real_tasks

AUTOGLUON = """
import sys, pandas
from autogluon.tabular import TabularPredictor
table = pandas.read_csv("train.csv").dropna(subset=[sys.argv[1]])
predictor = TabularPredictor(sys.argv[1], problem_type="regression", verbosity=0)
predictor.fit(table, time_limit=60, excluded_model_types=["FASTAI"])
"""


def seconds(command: list[str], folder: str) -> float:
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - started


def main(peer: str, *names: str) -> None:
    for task in (task for task in real_tasks() if task.name in names or not names):
        target = task.table.columns[-1]
        shown = pl.when(pl.int_range(pl.len()) % task.every == 0).then(target)
        options = ["--lab-delay", str(task.delay)] if task.delay else ["--unordered"] * task.unordered
        with tempfile.TemporaryDirectory() as folder:
            task.table[: task.split].with_columns(shown).write_csv(Path(folder) / "train.csv")
            own = seconds(
                [sys.executable, "-m", "softassay", "fit", "train.csv", "--target", target, *options], folder
            )
            other = seconds([peer, "-c", AUTOGLUON, target], folder)
        print(
            f"{task.name:22} softassay {own:5.1f} s   AutoGluon {other:5.1f} s   {other / own:4.1f}×",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
