"""Latency and memory of `softassay serve` with 500 sensors on 2,000 tags, each updated every second.

Run: python benchmarks/live.py [--minutes 10] [--sensors 500] [--model auto] [--folder FOLDER]

The plant is simulated. Each second one request posts every tag, and the lab results that are due: one a
minute for each sensor. Latency runs from the moment at which that request was due until its answer, which
holds every estimate, has been received. Meanwhile a second client reads /sensors as the operator's page does.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from itertools import takewhile
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil

import softassay
from softassay.plants.simulation import delayed, wander

TAGS, KINDS, LAB_EVERY, LAB_DELAY, PAGE_EVERY = 4, 4, 60, 30, 2.03


def simulate(seed: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    tags = np.array([wander(rng, rows, 1, 40) for _ in range(TAGS)])
    lagged = [delayed(tag, 5 * place) for place, tag in enumerate(tags)]
    quality = (
        10 + lagged[0] + np.tanh(lagged[1]) - 0.7 * lagged[2] + 0.5 * lagged[3] + wander(rng, rows, 0.3, 900)
    )
    return (100 + tags).round(3), (quality + rng.normal(0, 0.1, rows)).round(3)


def write_site(folder: Path, sensors: int, model: str) -> Path:
    for kind in range(KINDS):
        if not (path := folder / f"{model}-{kind}.sensor").exists():
            tags, quality = simulate(kind, rows := 30_000)
            times = np.datetime64("2025-01-01", "ms") + np.arange(rows) * np.timedelta64(1, "s")
            lab = np.where(np.arange(rows) % LAB_EVERY, np.nan, quality)
            table = pl.DataFrame({"time": times, **{f"x{i}": tag for i, tag in enumerate(tags)}, "y": lab})
            settings = {"lab_delay": f"{LAB_DELAY}s", "model": model, "effort": "quick", "simulated": True}
            softassay.fit(table.fill_nan(None), target="y", **settings).save(path)
    entries = (
        f'{{file = "{model}-{n % KINDS}.sensor", name = "s{n}", prefix = "s{n}."}}' for n in range(sensors)
    )
    store = json.dumps(f"{tempfile.mkdtemp(dir=folder)}/site.db")
    (folder / "site.toml").write_text(f"store = {store}\nsensors = [{', '.join(entries)}]")
    return folder / "site.toml"


def watch(address: str, done: threading.Event) -> None:
    with httpx.Client(base_url=address, timeout=60) as client:
        while not done.wait(PAGE_EVERY):
            client.get("/sensors").raise_for_status()


def feed(address: str, server: psutil.Process, sensors: int, seconds: int) -> tuple[list[float], list[int]]:
    plants = [simulate(100 + number, seconds) for number in range(sensors)]
    latencies, memory, start = [], [], int(time.time()) + 2
    with httpx.Client(base_url=address, timeout=60, headers={"content-type": "application/json"}) as client:
        for second in range(seconds):
            values = {
                f"s{n}.x{i}": tags[i, second] for n, (tags, _) in enumerate(plants) for i in range(TAGS)
            }
            sampled = second - LAB_DELAY
            due = range(sampled % LAB_EVERY, sensors, LAB_EVERY) if sampled >= 0 else ()
            assays = [
                {"target": f"s{n}.y", "value": plants[n][1][sampled], "sampled": start + sampled} for n in due
            ]
            body = json.dumps({"rows": [{"time": start + second, "values": values}], "assays": assays})
            time.sleep(max(start + second - time.time(), 0))
            answer = client.post("/readings", content=body)
            latencies.append(time.time() - start - second)
            estimates = answer.raise_for_status().json()["estimates"]
            assert sum(each["targets"]["y"]["estimate"] is not None for each in estimates) == sensors
            memory.append(server.memory_info().rss)
    return latencies, memory


def measure(site: Path, sensors: int, seconds: int) -> None:
    command = [sys.executable, "-m", "softassay", "serve", str(site), "--port", "0", "--json"]
    started, done = time.monotonic(), threading.Event()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = json.loads("".join(takewhile("}\n".__ne__, process.stdout)) + "}")["address"]
            print(f"{sensors} sensors on {sensors * TAGS} tags started in {time.monotonic() - started:.1f} s")
            server = psutil.Process(process.pid)
            busy = sum(server.cpu_times()[:2])
            (page := threading.Thread(target=watch, args=(address, done), daemon=True)).start()
            latencies, memory = feed(address, server, sensors, seconds)
            busy = sum(server.cpu_times()[:2]) - busy
            done.set()
            page.join()
        finally:
            process.terminate()
    median, p99, worst = 1000 * np.quantile(latencies, [0.5, 0.99, 1])
    print(f"Latency over {seconds} s: median {median:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms")
    print(f"The service used {busy / seconds:.0%} of one core")
    print(
        "Memory at each tenth of the run, MB:",
        *(f"{part[-1] / 1e6:.0f}" for part in np.array_split(memory, 10)),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--sensors", type=int, default=500)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--folder", type=Path, help="Keeps the fitted sensors for the next run.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        measure(
            write_site(folder.resolve(), options.sensors, options.model),
            options.sensors,
            round(60 * options.minutes),
        )
