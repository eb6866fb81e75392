"""A real Dask scheduler and real worker processes, on loopback."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from simulated import kiln

import softassay
from softassay.batch import cluster, fit_many


@pytest.fixture
def scheduler():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **options) as running, Client(running, set_as_default=False) as client:
        yield client


@pytest.fixture
def workers(scheduler, tmp_path_factory):
    """They run in a folder of their own, from which no recipe's path leads anywhere."""
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler.address]
    command += ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1", "--name"]
    started = {
        name: subprocess.Popen([*command, name], cwd=tmp_path_factory.mktemp(name)) for name in ("one", "two")
    }
    try:
        scheduler.wait_for_workers(2, timeout=180)
        yield started
    finally:
        for process in started.values():
            process.kill()
            process.wait()


def test_the_sensors_equal_the_local_ones_although_a_worker_is_killed(site, scheduler, workers):
    kiln(130, seed=1).write_csv("other.csv")
    site("a")
    site("b", "lab_delay = 2")
    site("c", file="../other.csv")
    site("d", target="absent")
    victim = next(at for at, each in scheduler.scheduler_info()["workers"].items() if each["name"] == "one")
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(fit_many, "recipes/*.toml", "out", cluster=scheduler.scheduler.address)
        while not scheduler.processing()[victim]:
            assert not running.done(), running.result()
            time.sleep(0.02)
        workers["one"].kill()
        overview = running.result()
    assert [each.state for each in overview.outcomes] == ["fitted", "fitted", "fitted", "failed"]
    for each in overview.outcomes[:3]:
        softassay.fit(each.recipe).save("local.sensor")
        assert each.sensor.read_bytes() == Path("local.sensor").read_bytes()


def test_a_cluster_without_workers_is_not_waited_for_for_ever(site, scheduler, monkeypatch):
    site("a")
    monkeypatch.setattr(cluster, "PATIENCE", 0)
    with pytest.raises(softassay.InputError, match="no workers"):
        fit_many("recipes/*.toml", cluster=scheduler.scheduler.address)
