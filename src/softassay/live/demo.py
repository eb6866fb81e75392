"""`softassay serve --demo`: the simulated sinter plant behind a real OPC UA server, at accelerated time."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from softassay import api
from softassay.errors import InputError
from softassay.files import fresh_folder, replacing
from softassay.history.write import write_csv
from softassay.live.clock import Clock, instant_of, moment_of
from softassay.live.connectors.link import in_thread
from softassay.live.connectors.opcua import load_asyncua
from softassay.live.engine import Engine
from softassay.live.payloads import Batch, Row
from softassay.live.service import running
from softassay.messages import Progress, quietly, say
from softassay.plants import sinter_quality
from softassay.plants.sinter_quality import STEP
from softassay.recipe.spans import microseconds

if TYPE_CHECKING:
    from softassay.live.plant_server import PlantServer

SPEED = 600
_DAY = timedelta(days=1) // STEP
# The rows between the simulation's instrument fault and its shutdown.
_FIRST_ROW, _FITTED_ROWS, _SHOWN_ROWS, _ROWS = 32 * _DAY, 30 * _DAY, 3 * _DAY, 54 * _DAY
_LAB_ROWS = timedelta(hours=4) // STEP
_SPEC = {"FeO (%)": "8:12", "Basicity": "1.3:1.5"}
_log = logging.getLogger(__name__)


class SimulatedPlant:
    """Row 0 is the first that the service sees. After the last it starts again from there."""

    def __init__(self, now: datetime) -> None:
        history = sinter_quality.simulate(np.random.default_rng(0)).history
        rows = history["historian.csv"].join(
            history["lab.csv"], how="left", left_on="Time", right_on="Sampled", maintain_order="left"
        )
        rows = rows.slice(_FIRST_ROW, _ROWS).drop("Time").with_columns(pl.col(pl.Int64).cast(pl.Float64))
        self.past, self._rows = rows[:_FITTED_ROWS], rows[_FITTED_ROWS:]
        self.tags = [name for name in rows.columns if name not in _SPEC]
        self._start = instant_of(now.replace(minute=0, second=0, microsecond=0) - _SHOWN_ROWS * STEP)

    def instant(self, row: int) -> int:
        return self._start + row * microseconds(STEP)

    def local_time(self, row: int) -> datetime:
        return moment_of(self.instant(row), None).replace(tzinfo=None)

    def values(self, row: int, names: list[str]) -> dict[str, float | str | None]:
        whole = self._rows.row(row % len(self._rows), named=True)
        return {name: whole[name] for name in names}

    def write_history(self, folder: Path) -> list[Path]:
        times = pl.Series("Time", [self.local_time(0) + row * STEP for row in range(-_FITTED_ROWS, 0)])
        past, paths = pl.DataFrame(times).hstack(self.past), [folder / "historian.csv", folder / "lab.csv"]
        write_csv(past.drop(_SPEC), paths[0])
        write_csv(past.select(pl.col("Time").alias("Sampled"), *_SPEC).drop_nulls(), paths[1])
        return paths

    def write_lab_sheet(self, row: int, folder: Path) -> None:
        """If a sample was taken at this row: the sheet of its day, up to that sample."""
        day, results = self.local_time(row).date(), []
        for each in range(max(0, row - 2 * _DAY), row + 1):
            values = self.values(each, [*_SPEC])
            if self.local_time(each).date() == day and None not in values.values():
                results.append(
                    {"Sample ID": f"S-{each // _LAB_ROWS + 1:04}", "Sampled": self.local_time(each), **values}
                )
        if results and results[-1]["Sampled"] == self.local_time(row):
            write_csv(pl.DataFrame(results), folder / f"{day}.csv")


@contextmanager
def demo(progress: Progress = quietly, parent: Path = Path("softassay-demo")) -> Iterator[Engine]:
    load_asyncua()
    from softassay.live.plant_server import plant_server

    folder, plant = fresh_folder(parent, "live"), SimulatedPlant(datetime.now())
    site, lab, now = folder / "site.toml", folder / "lab-sheets", plant.instant(_SHOWN_ROWS)
    files = plant.write_history(folder / "history")
    sensor = api.fit(
        files, progress, spec=_SPEC, lab_delay="4h", model="linear", effort="quick", simulated=True
    )
    sensor.save(folder / "sinter.sensor")
    progress(1, say("connections.demo_starting"))
    _write(site, str(say("connections.demo_site")))
    # The first days go in before anything is connected, for a sensor takes no row older than its last.
    with running(site, Clock(start=now)) as engine:
        engine.submit(_first_days(plant), str(say("connections.demo_history")))
    for row in range(_SHOWN_ROWS - _LAB_ROWS):
        if plant.values(row, [*_SPEC])["Basicity"] is not None:
            plant.write_lab_sheet(row, lab)
    with plant_server() as server:
        for tag in plant.tags:
            server.add(tag, "String" if plant.past[tag].dtype == pl.String else "Double")
        for name, kind in (("Estimate", "Float"), ("Status", "Int16"), ("Heartbeat", "Int16")):
            server.add(f"FeO.{name}", kind, writable=True)
        server.show(plant.values(_SHOWN_ROWS, plant.tags), moment_of(now))
        _write(site, f"{say('connections.demo_site')}\n{say('connections.demo_connections', url=server.url)}")
        clock = Clock(SPEED, now)
        with (
            in_thread("simulated plant", lambda stopping: _play(plant, server, lab, clock, stopping)),
            running(site, clock) as engine,
        ):
            yield engine


def _first_days(plant: SimulatedPlant) -> Batch:
    rows = []
    for row in range(_SHOWN_ROWS):
        reported = [*_SPEC] if row < _SHOWN_ROWS - _LAB_ROWS else []
        rows.append(Row(time=moment_of(plant.instant(row)), values=plant.values(row, plant.tags + reported)))
    return Batch(rows=rows)


def _play(plant: SimulatedPlant, server: "PlantServer", lab: Path, clock: Clock, stopping: Event) -> None:
    for row in count(_SHOWN_ROWS):
        if stopping.wait(max(0, plant.instant(row) - clock.now()) / 1e6 / clock.speed):
            return
        server.show(plant.values(row, plant.tags), moment_of(plant.instant(row)))
        try:
            plant.write_lab_sheet(row - _LAB_ROWS, lab)
        except InputError as fault:  # Someone has the sheet open in Excel.
            _log.warning("%s", fault)


def _write(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
