"""Nothing that was acknowledged is lost, whether the process is killed or its disk is full."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
from mill import assert_as_predicted, eventually, mill_table, rows_of, serve_command

import softassay

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits another process's files")
KILLS, ROWS_AT_ONCE = 50, 10


class Sender:
    """Sends a table with its lab results, going on from the first batch that was not acknowledged."""

    def __init__(self, table):
        self.table, self.rows = table, rows_of(table.drop("Size"))
        self.sent, self.estimates, self.results = 0, {}, {}

    def send(self, client):
        rows = self.rows[self.sent : self.sent + ROWS_AT_ONCE]
        known = self.table[self.sent : self.sent + ROWS_AT_ONCE].drop_nulls("Size").select("time", "Size")
        assays = [{"target": "Size", "value": value, "sampled": str(time)} for time, value in known.rows()]
        answer = client.post("/readings", json={"rows": rows, "assays": assays})
        if answer.is_success:
            receipt, self.sent = answer.json(), self.sent + len(rows)
            self.estimates |= {each["time"]: each["targets"] for each in receipt["estimates"]}
            self.results |= {
                taken["id"]: sent["value"] for taken, sent in zip(receipt["assays"], assays, strict=True)
            }
        return answer

    def check(self, client, sensor_file):
        """A result that was lost, or learned twice, would move every later estimate."""
        stored = client.get("/sensors/mill/estimates?limit=20000").json()
        assert_as_predicted(stored, softassay.load(sensor_file).predict(self.table[: self.sent]), ["Size"])
        assert self.estimates.items() <= {each["time"]: each["targets"] for each in stored}.items()
        results = client.get("/sensors/mill/assays?limit=5000").json()
        assert {each["id"]: each["value"] for each in results} == self.results
        assert len(results) == self.sent // 5


def answers(client):
    with suppress(httpx.TransportError):
        return client.get("/health")


def test_fifty_kills_under_load(site, mill_file, rng):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, str(Path(__file__).with_name("forking_server.py")), str(site()), str(port)]
    sender = Sender(mill_table(20_000))
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as forker,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as client,
    ):
        for start in range(KILLS + 1):
            print(file=forker.stdin, flush=True)
            pid = int(forker.stdout.readline())
            killer = threading.Timer(rng.uniform(0, 0.3), os.kill, (pid, signal.SIGKILL))
            try:
                # Every fifth is killed while it starts up and replays its journal.
                if start % 5 != 4:
                    eventually(lambda: answers(client) and sender.send(client).is_success)
                if start == KILLS:
                    sender.check(client, mill_file)
            finally:
                killer.start()
            with suppress(httpx.TransportError):
                while sender.sent < 390 * (start + 1):
                    assert sender.send(client).is_success
            assert int(forker.stdout.readline()) == -signal.SIGKILL


def test_a_full_disk_is_an_error_to_the_sender_until_there_is_room(site, mill_file, tmp_path):
    sender, unlimited = Sender(mill_table(3000)), psutil.RLIM_INFINITY
    with serve_command(site()) as (server, address), httpx.Client(base_url=address, timeout=120) as client:
        for _ in range(5):
            assert sender.send(client).is_success
        room = (tmp_path / "site.db-wal").stat().st_size + 200_000
        psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (room, unlimited))
        refusal = eventually(lambda: (answer := sender.send(client)).is_error and answer)
        assert (refusal.status_code, refusal.json()["error"]["code"]) == (507, "service.store_failed")
        psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (1, unlimited))
        assert sender.send(client).status_code == 507
        assert client.post("/sensors/mill/bias", json={"action": "reset"}).status_code == 507
        assert client.get("/health").status_code == 503
        sender.check(client, mill_file)

        psutil.Process(server.pid).rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
        eventually(lambda: client.get("/health").status_code == 200)
        for _ in range(5):
            assert sender.send(client).is_success
        sender.check(client, mill_file)
        server.terminate()
        assert server.wait(120) == 0
