"""Time and peak memory of whole commands on a large simulated plant, for docs/performance.md.

Run: python benchmarks/scale.py [CASE ...]. The data, 3 GB for all cases, is written once into --folder.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

YEAR = 525_600
CASES = {"year": (1, "csv"), "year-parquet": (1, "parquet"), "decade": (10, "parquet")}
_ROWS_AT_ONCE = 100_000
# The tags that matter: their delay in minutes, and their weight.
_CAUSES = {3: (30, 1.0), 77: (120, -0.7), 130: (0, 0.5), 190: (240, 0.4)}
_NOISE = 0.3


def write_plant(readings: Path, lab: Path, rows: int, tags: int, assays: int) -> None:
    """Tags wander with memories of 10 minutes to 10 hours, and one reading in a thousand is missing."""
    import numpy as np
    import polars as pl
    from scipy.signal import lfilter

    rng = np.random.default_rng(0)
    memory, last = np.exp(-1 / rng.permutation(np.geomspace(10, 600, tags))), np.zeros((tags, 1))
    causes = {tag % tags: np.empty(rows) for tag in _CAUSES}
    times = pl.Series("time", np.datetime64("2015-01-01", "ms") + np.arange(rows) * np.timedelta64(1, "m"))
    with tempfile.TemporaryDirectory(dir=readings.parent) as parts:
        for first in range(0, rows, _ROWS_AT_ONCE):
            columns = [times[first : first + _ROWS_AT_ONCE]]
            for tag, kept in enumerate(memory):
                shocks = rng.normal(size=len(columns[0]))
                values, last[tag] = lfilter([np.sqrt(1 - kept**2)], [1, -kept], shocks, zi=last[tag])
                if tag in causes:
                    causes[tag][first : first + len(values)] = values
                values[rng.integers(len(values), size=len(values) // 1000)] = np.nan
                columns.append(pl.Series(f"tag {tag}", (100 + 5 * values).round(2), nan_to_null=True))
            pl.DataFrame(columns).write_ipc(Path(parts, f"{first:012}.arrow"), compression="lz4")
        whole = pl.scan_ipc(sorted(Path(parts).iterdir()))
        if readings.suffix == ".csv":
            whole.sink_csv(readings, datetime_format="%Y-%m-%d %H:%M:%S")
        else:
            whole.sink_parquet(readings)
    sampled = np.linspace(300, rows - 1, assays).astype(int)
    value = sum(weight * causes[tag % tags][sampled - delay] for tag, (delay, weight) in _CAUSES.items())
    value += 9 + 0.2 * value**2 + _NOISE * rng.normal(size=assays)
    pl.DataFrame({"time": times[sampled], "FeO": value.round(3)}).write_csv(lab)


def measured(*words: object) -> tuple[dict, float, float]:
    """What a command answers, its seconds, and its peak gigabytes where the system tells them."""
    began, peak = time.perf_counter(), float("nan")
    command = [sys.executable, "-m", "softassay", *map(str, words), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        answer = json.load(process.stdout)
        if sys.platform != "win32":
            peak = os.wait4(process.pid, 0)[2].ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    if "error" in answer:
        sys.exit(answer["error"]["text"])
    return answer, time.perf_counter() - began, peak


def large(case: str, folder: Path, options: argparse.Namespace) -> str:
    years, suffix = CASES[case]
    rows = years * options.rows
    stem = folder / f"{case}-{rows}-{options.tags}-{options.assays}"
    readings, lab = Path(f"{stem}.{suffix}"), Path(f"{stem}-lab.csv")
    if not lab.exists():
        aside(write_plant, readings, lab, rows, options.tags, options.assays)
    sensor = f"{stem}.sensor"
    fitted, *fit = measured("fit", readings, lab, "--target", "FeO", "--lab-delay", "4h", "-o", sensor)
    predicted, *predict = measured("predict", sensor, readings, lab, "-o", f"{stem}-estimates.csv")
    assert predicted["rows"] == rows
    costs = " | ".join(f"{seconds:.0f} s, {peak:.2f} GB" for seconds, peak in (fit, predict))
    return f"| {rows:,} | {suffix} | {costs} | {fitted['targets']['FeO']['rmse']:.3f} |"


def first_run(folder: Path) -> str:
    """Numba's compiling, as the difference between a run with an empty cache and the next."""
    readings, lab, sensor = folder / "small.csv", folder / "small-lab.csv", folder / "small.sensor"
    aside(write_plant, readings, lab, 5000, 8, 150)

    def job() -> float:
        fitting = measured("fit", readings, lab, "--target", "FeO", "--lab-delay", "4h", "-o", sensor)
        return (
            fitting[1] + measured("predict", sensor, readings, lab, "-o", folder / "small-estimates.csv")[1]
        )

    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        return f"A small fit and predict: {job():.1f} s the first time, {job():.1f} s the next."


def site(folder: Path, count: int = 12) -> str:
    aside(write_plant, folder / "site.csv", folder / "site-lab.csv", 50_000, 60, 300)
    with tempfile.TemporaryDirectory(dir=folder) as own:
        recipes = [Path(own, f"{number}.toml") for number in range(count)]
        for number, recipe in enumerate(recipes):
            text = 'files = ["../site.csv", "../site-lab.csv"]\ntarget = "FeO"\nlab_delay = "4h"\n'
            recipe.write_text(f"{text}inputs = {[f'tag {tag}' for tag in range(3, 20 + number, 2)]}")
        together, again = (measured("fit", *recipes, "-o", own)[1] for _ in range(2))
        apart = sum(measured("fit", recipe, "-o", Path(own, "alone.sensor"))[1] for recipe in recipes)
    return f"{count} recipes: {together:.0f} s together, {again:.1f} s again, {apart:.0f} s one by one."


def aside(*job) -> None:
    """In another process, because a child's peak memory is counted from its parent's."""
    with ProcessPoolExecutor(1) as other:
        other.submit(*job).result()


def main() -> None:
    others = {"first-run": first_run, "site": site}
    known = [*CASES, *others]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(known)}. Default: all.")
    parser.add_argument("--rows", type=int, default=YEAR, help="in place of a year's")
    parser.add_argument("--tags", type=int, default=200)
    parser.add_argument("--assays", type=int, default=2000)
    parser.add_argument("--folder", type=Path, help="where to keep the data for another run")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(known):
        parser.error(f"no such case: {', '.join(unknown)}")
    with nullcontext(options.folder) if options.folder else tempfile.TemporaryDirectory() as folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        print(f"| Rows | File | `fit` | `predict` | RMSE (the noise is {_NOISE}) |\n|---|---|---|---|---|")
        for case in options.cases or known:
            print(
                others[case](Path(folder)) if case in others else large(case, Path(folder), options),
                flush=True,
            )


if __name__ == "__main__":
    main()
