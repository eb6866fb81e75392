"""Latency and memory of `softassay serve` with 500 sensors on 2,000 tags, each updated every second.

Run: python benchmarks/live.py [--minutes 10] [--warm-up 10] [--sensors 500] [--model auto] [--folder FOLDER]

The plant is simulated. Each second one request posts every tag, and the lab results that are due: one a
minute for each sensor. Latency runs from the moment at which that request was due until its answer, which
holds every estimate, has been received. Meanwhile a second client reads /sensors as the operator's page does.

First comes the warm-up: that many minutes of history are back-filled. A sensor's memory is bounded, but
fills over its first five lab results and then, more slowly, over twice its horizon, which here is 83 minutes.
So `--warm-up 180` shows the most that it ever takes.
"""

import argparse
import json
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import psutil
import tomli_w

import softassay
from softassay.plants.simulation import delayed, wander

TAGS, KINDS, LAB_EVERY, LAB_DELAY, PAGE_EVERY = 4, 4, 60, 30, 2.03
ROWS_AT_ONCE, SETTLING = 30, 10


def simulate(seed: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    tags = np.array([wander(rng, rows, 1, 40) for _ in range(TAGS)])
    lagged = [delayed(tag, 5 * place) for place, tag in enumerate(tags)]
    quality = (
        10 + lagged[0] + np.tanh(lagged[1]) - 0.7 * lagged[2] + 0.5 * lagged[3] + wander(rng, rows, 0.3, 900)
    )
    return (100 + tags).round(3), (quality + rng.normal(0, 0.1, rows)).round(3)


def write_site(site: Path, folder: Path, sensors: int, model: str) -> None:
    for kind in range(KINDS):
        if not (path := folder / f"{model}-{kind}.sensor").exists():
            tags, quality = simulate(kind, rows := 30_000)
            times = np.datetime64("2025-01-01", "ms") + np.arange(rows) * np.timedelta64(1, "s")
            lab = np.where(np.arange(rows) % LAB_EVERY, np.nan, quality)
            table = pl.DataFrame({"time": times, **{f"x{i}": tag for i, tag in enumerate(tags)}, "y": lab})
            settings = {"lab_delay": f"{LAB_DELAY}s", "model": model, "effort": "quick", "simulated": True}
            softassay.fit(table.fill_nan(None), target="y", **settings).save(path)
    entries = [
        {"file": str(folder / f"{model}-{n % KINDS}.sensor"), "name": f"s{n}", "prefix": f"s{n}."}
        for n in range(sensors)
    ]
    site.write_text(tomli_w.dumps({"sensors": entries}), encoding="utf-8")


def watch(address: str, done: threading.Event) -> None:
    with httpx.Client(base_url=address, timeout=60) as client:
        while not done.wait(PAGE_EVERY):
            client.get("/sensors").raise_for_status()


class Plant:
    """Its second 0 is `start` on the computer's clock."""

    def __init__(self, sensors: int, seconds: int) -> None:
        self.lines, self.start = [simulate(100 + number, seconds) for number in range(sensors)], 0

    def batch(self, seconds: range) -> str:
        rows, assays, lines = [], [], self.lines
        for second in seconds:
            values = {f"s{n}.x{i}": tags[i, second] for n, (tags, _) in enumerate(lines) for i in range(TAGS)}
            rows.append({"time": self.start + second, "values": values})
            sampled = second - LAB_DELAY
            assays += [
                {"target": f"s{n}.y", "value": lines[n][1][sampled], "sampled": self.start + sampled}
                for n in (range(sampled % LAB_EVERY, len(lines), LAB_EVERY) if sampled >= 0 else ())
            ]
        return json.dumps({"rows": rows, "assays": assays})


def warm_up(client: httpx.Client, plant: Plant, history: int) -> int:
    """Back-fill history, with all that happens meanwhile, up to the present. Returns the next second."""
    plant.start, sent = int(time.time()) - history, 0
    while (behind := int(time.time()) + 1 - plant.start - sent) > 0:
        seconds = range(sent, sent := sent + min(behind, ROWS_AT_ONCE))
        client.post("/readings?estimates=false", content=plant.batch(seconds)).raise_for_status()
    return sent


def feed(client: httpx.Client, plant: Plant, seconds: range) -> Iterator[float]:
    """Yields each latency."""
    for second in seconds:
        body, due = plant.batch(range(second, second + 1)), plant.start + second
        time.sleep(max(due - time.time(), 0))
        answer = client.post("/readings", content=body)
        yield time.time() - due
        estimates = answer.raise_for_status().json()["estimates"]
        assert sum(each["targets"]["y"]["estimate"] is not None for each in estimates) == len(plant.lines)


@contextmanager
def serving(site: Path) -> Iterator[tuple[psutil.Process, str]]:
    """The process and its address. It ends by being killed."""
    command = [sys.executable, "-m", "softassay", "serve", str(site), "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = json.loads("".join(takewhile("}\n".__ne__, process.stdout)) + "}")["address"]
            yield psutil.Process(process.pid), address
        finally:
            process.kill()


def snapshots(site: Path) -> dict[int, tuple[int, int]]:
    """Of each sensor: the last event that its snapshot has seen, and its size."""
    query = "SELECT id, seq, length(memory) FROM versions JOIN memories ON version = id"
    with closing(sqlite3.connect(site.with_suffix(".db"))) as db:
        return {number: (seq, size) for number, seq, size in db.execute(query)}


def measure(site: Path, sensors: int, history: int, seconds: int) -> None:
    plant = Plant(sensors, 3 * history + seconds + 600)
    started, done = time.monotonic(), threading.Event()
    with (
        serving(site) as (server, address),
        httpx.Client(base_url=address, timeout=600, headers={"content-type": "application/json"}) as client,
    ):

        def megabytes() -> int:
            return round(server.memory_info().rss / 1e6)

        def used() -> np.ndarray:
            return np.array([sum(server.cpu_times()[:2]), server.io_counters().write_bytes])

        print(f"{sensors} sensors on {sensors * TAGS} tags started in {time.monotonic() - started:.1f} s")
        print(f"Memory at the start: {megabytes()} MB", flush=True)
        first = warm_up(client, plant, history) + SETTLING
        list(feed(client, plant, range(first - SETTLING, first)))
        print(f"Memory after a warm-up of {first} rows each: {megabytes()} MB", flush=True)
        before, earlier = used(), snapshots(site)
        (page := threading.Thread(target=watch, args=(address, done), daemon=True)).start()
        run = [(latency, megabytes()) for latency in feed(client, plant, range(first, first + seconds))]
        done.set()
        page.join()
        (busy, written), later = (used() - before) / seconds, snapshots(site)
    latencies, memory = np.transpose(run)
    median, p99, worst = 1000 * np.quantile(latencies, [0.5, 0.99, 1])
    print(f"Latency over {seconds} s: median {median:.0f} ms, p99 {p99:.0f} ms, worst {worst:.0f} ms")
    print(f"The service used {busy:.0%} of one core")
    print("Memory at each tenth of the run, MB:", *(f"{part[-1]:.0f}" for part in np.array_split(memory, 10)))
    print(f"Written: {written * seconds / 1e6:.0f} MB, which is {written * 86_400 / 1e9:.1f} GB a day")
    saved = [size for _, (_, size) in later.items() - earlier.items()]
    print(f"Sensors saved meanwhile: {len(saved)}, with {sum(saved) / 1e6:.0f} MB", flush=True)
    started = time.monotonic()
    with serving(site):
        print(f"After a kill it started again in {time.monotonic() - started:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--warm-up", type=float, default=10, help="Minutes of history.")
    parser.add_argument("--sensors", type=int, default=500)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--folder", type=Path, help="Keeps the fitted sensors for the next run.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        write_site(site := Path(scratch, "site.toml"), folder.resolve(), options.sensors, options.model)
        measure(site, options.sensors, round(60 * options.warm_up), round(60 * options.minutes))
