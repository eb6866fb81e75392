"""Time and memory to read and line up a year of minute data with 200 tags, beside a bare read_csv.

Run: python benchmarks/lining_up.py [FOLDER]. The data, about 700 MB, is written there once.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

ROWS, TAGS, REPEATS = 525_600, 200, 3


def write_plant(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    times = pl.Series("time", np.datetime64("2025-01-01", "ms") + np.arange(rows) * np.timedelta64(1, "m"))
    tags = {f"tag {tag}": (100 + rng.normal(size=rows).cumsum() / 50).round(2) for tag in range(TAGS)}
    lab = {"time": times[240::240], "FeO": tags["tag 0"][120:-120:240] + rng.normal(size=(rows - 1) // 240)}
    folder.mkdir(parents=True, exist_ok=True)
    for name, columns in (("historian", {"time": times, **tags}), ("lab", lab)):
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv", datetime_format="%Y-%m-%d %H:%M:%S")


def read_bare(folder: Path) -> None:
    pl.read_csv(folder / "historian.csv")


def line_up(folder: Path) -> None:
    from softassay.fitting.dataset import prepare
    from softassay.recipe.recipe import Recipe
    from softassay.signals.gather import as_sources, gather

    recipe = Recipe.model_validate({"target": "FeO", "lab_delay": "4h"})
    dataset = prepare(recipe, gather(recipe, as_sources([folder / "historian.csv", folder / "lab.csv"])))
    assert len(dataset.inputs) == TAGS


def peak_bytes() -> float:
    """Of the whole process, where the system tells."""
    if sys.platform == "win32":
        return float("nan")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(job: str, folder: Path) -> None:
    run = {"bare": read_bare, "softassay": line_up}[job]
    run(folder / "small")  # Imports and compiled loops are loaded once, whatever the size.
    wall, processor = time.perf_counter(), time.process_time()
    run(folder)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - processor, peak_bytes()]))


def main(folder: Path) -> None:
    def in_new_process(job: str) -> str:
        return subprocess.check_output([sys.executable, __file__, str(folder), job], text=True)

    if not (folder / "lab.csv").exists():
        in_new_process("write")
    runs = [[json.loads(in_new_process(job)) for job in ("bare", "softassay")] for _ in range(REPEATS)]
    bare, ours = np.min(runs, axis=0)
    for place, name in enumerate(("wall time", "processor time")):
        print(
            f"{name}: {ours[place]:.2f} s against {bare[place]:.2f} s, {ours[place] / bare[place]:.2f} times"
        )
    numbers = ROWS * TAGS * 8
    print(f"peak memory: {ours[2] / 1e6:.0f} MB for {numbers / 1e6:.0f} MB, {ours[2] / numbers:.2f} times")


if __name__ == "__main__":
    match sys.argv[1:]:
        case [folder, "write"]:
            write_plant(Path(folder) / "small", 12_000)
            write_plant(Path(folder), ROWS)
        case [folder, job]:
            measure(job, Path(folder))
        case [folder]:
            main(Path(folder))
        case _:
            with tempfile.TemporaryDirectory() as scratch:
                main(Path(scratch))
