"""What the OPC UA and MQTT connectors cost with 2,000 tags that all change each second.

Run: python benchmarks/connections.py [--seconds 20]

The tags are simulated, the servers real and on loopback, and the OPC UA server has a process of its own. One
linear sensor reads every 100th tag. CPU is that of the connector's thread, which hands all readings to the
service, where that sensor's are stored and its estimate is made. The delay runs from setting the last tag
until that estimate is issued.
"""

import argparse
import multiprocessing
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
import psutil

import softassay
from softassay.live.plant_server import plant_server

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mill import eventually
from plant_network import Broker, site_in

TAGS = [f"T{number}" for number in range(2000)]
INPUTS = TAGS[99::100]


def fit(path: Path) -> None:
    inputs = np.random.default_rng(0).normal(size=(500, len(INPUTS)))
    table = pl.DataFrame(inputs, INPUTS).with_columns(y=np.tanh(inputs).sum(1))
    softassay.fit(table, target="y", inputs=INPUTS, unordered=True, model="linear", effort="quick").save(path)


def readings() -> dict[str, float]:
    return dict(zip(TAGS, np.random.default_rng().normal(size=len(TAGS)).tolist(), strict=True))


def serve_opcua(pipe) -> None:
    with plant_server() as server:
        pipe.send((server.url, {tag: server.add(tag) for tag in TAGS}))
        while pipe.recv():
            server.show(readings(), datetime.now(UTC))
            pipe.send(None)


def measure(name: str, site, change, seconds: int) -> None:
    def cpu() -> float:
        (own,) = (each for each in psutil.Process().threads() if each.id == thread.native_id)
        return own.user_time + own.system_time

    thread, arrived, delays = next(each for each in threading.enumerate() if each.name == name), [], []
    site.connected()
    time.sleep(5)
    with site.engine.listening(lambda issued: issued[-1].stale or arrived.append(time.monotonic())):
        began, used = time.monotonic(), cpu()
        for second in range(seconds):
            # A little over a second apart, so as to meet the server's reports at every phase.
            time.sleep(max(0, began + 1.013 * second - time.monotonic()))
            arrived.clear()
            change()
            changed = time.monotonic()
            delays.append(1000 * (eventually(lambda: arrived)[0] - changed))
        share = (cpu() - used) / seconds
    print(f"{name}: {share:.0%} of a core; delay {np.median(delays):.0f} ms, at most {max(delays):.0f} ms")


def main(folder: Path, seconds: int) -> None:
    fit(folder / "a.sensor")
    sensors = [{"file": folder / "a.sensor", "every": "1s"}]
    pipe, other_end = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve_opcua, args=(other_end,), daemon=True)
    server.start()
    url, nodes = pipe.recv()
    table = {"name": "OPC UA", "url": url, "security": "none", "times": "source", "tags": nodes}
    with site_in(folder, sensors, opcua=table) as site:
        measure("OPC UA", site, lambda: (pipe.send(True), pipe.recv()), seconds)
    pipe.send(False)
    server.join()

    def publish() -> None:
        now = time.time()
        for tag, value in readings().items():
            sent = client.publish(tag, f'{{"v": {value}, "t": {now}}}')
        sent.wait_for_publish()

    broker = Broker(folder)
    try:
        table = {"name": "MQTT", "url": broker.url, "tags": {tag: tag for tag in TAGS}}
        with site_in(folder, sensors, mqtt=table) as site, broker.client() as client:
            measure("MQTT", site, publish, seconds)
    finally:
        broker.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), parser.parse_args().seconds)
