"""A simulated mill, and ways to feed a table to the live service and to compare what comes back."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import takewhile

import numpy as np
import polars as pl
from fastapi.testclient import TestClient

from softassay.live.clock import SECOND, Clock, instant_of
from softassay.live.service import running
from softassay.web.service.app import create_app

MINUTE = 60 * SECOND
START = datetime(2025, 3, 1)
START_INSTANT = instant_of(datetime.fromisoformat("2025-03-01T00:00Z"))


def mill_table(rows, seed=1, start="2025-03-01", feed_gain=2.0):
    """A row each minute, and a lab result on every fifth. Size follows Feed two minutes later."""
    rng = np.random.default_rng(seed)
    feed, water = rng.normal(50, 2, rows), rng.normal(20, 1, rows)
    ore = rng.choice(["hard", "soft"], rows)
    drift = np.cumsum(rng.normal(0, 0.1, rows))
    size = 100 + feed_gain * (np.roll(feed, 2) - 50) - 1.5 * (water - 20) + 3 * (ore == "hard") + drift
    size = np.where(np.arange(rows) % 5 == 0, size + rng.normal(0, 0.2, rows), np.nan)
    times = [datetime.fromisoformat(start) + timedelta(minutes=row) for row in range(rows)]
    return pl.DataFrame({"time": times, "Feed": feed, "Water": water, "Ore": ore, "Size": size}).fill_nan(
        None
    )


def rows_of(table, time="time"):
    return [
        {"time": row.pop(time).isoformat() if time in row else None, "values": row}
        for row in table.iter_rows(named=True)
    ]


def at(minutes):
    return (START + timedelta(minutes=minutes)).isoformat()


class SetClock(Clock):
    """It stands at `minutes` after the start."""

    minutes = 0.0

    def now(self):
        return START_INSTANT + round(self.minutes * MINUTE)


@contextmanager
def service(site_path, clock=None):
    """A client of the site's service, with its engine as `.engine`."""
    with running(site_path, clock) as engine, TestClient(create_app(engine), "http://localhost") as client:
        client.engine = engine
        yield client


def post(client, path="/readings", body=None, **batch):
    answer = client.post(path, json=body or batch or None)
    assert answer.is_success, answer.text
    return answer.json()


def codes(messages):
    return [message["code"].removeprefix("service.") for message in messages]


def assert_as_predicted(estimates, predicted, targets):
    assert len(estimates) == predicted.height
    for target in targets:
        for part in ("estimate", "low", "high"):
            served = np.array([each["targets"][target][part] for each in estimates], float)
            np.testing.assert_allclose(served, predicted[f"{target}_{part}"].to_numpy(), rtol=1e-8)
    assert [each["status"] for each in estimates] == predicted["status"].to_list()
    reasons = ["; ".join(reason["text"] for reason in each["reasons"]) or None for each in estimates]
    assert reasons == predicted["reason"].to_list()


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def serve_command(site_path):
    """`softassay serve` in a process of its own. Yields that and its address."""
    command = [sys.executable, "-m", "softassay", "serve", str(site_path), "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = takewhile("}\n".__ne__, process.stdout)
            yield process, json.loads("".join(lines) + "}")["address"]
        finally:
            process.kill()
