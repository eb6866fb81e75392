"""The sensor files in the store, and the role that each version has under its name."""

import hashlib
import io
import logging
from copy import deepcopy
from datetime import tzinfo
from pathlib import Path

from softassay.errors import InputError
from softassay.live.clock import moment_of
from softassay.live.pages import FOREVER
from softassay.live.run import RUN_STATES, Run, RunState, Version
from softassay.live.site import SensorEntry
from softassay.live.store import MESSAGES, Store
from softassay.live.views import Role
from softassay.live.wiring import Wiring
from softassay.messages import Message, say
from softassay.recipe.spans import microseconds
from softassay.sensor.runner import Runner
from softassay.sensor.sensor import Sensor
from softassay.sensor.storage import unpacked

_log = logging.getLogger(__name__)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def opened(content: bytes, name: str) -> Sensor:
    return unpacked(Sensor, io.BytesIO(content), name)


class Versions:
    """What changes the store must be called inside a transaction."""

    def __init__(self, store: Store) -> None:
        self._db = store.db

    def content(self, digest: str) -> bytes:
        return self._db.execute("SELECT content FROM files WHERE digest = ?", [digest]).fetchone()[0]

    def stored(self) -> tuple[list[tuple[Role, Run]], list[tuple[str, Message]]]:
        """The runs as they were saved, each with the settings that it then had, and what could not be."""
        runs, faults = [], []
        query = """
            SELECT role, entry, seq, state, memory, id, digest, since, origin
            FROM versions JOIN memories ON version = id"""
        for role, entry, seq, state, memory, number, digest, since, origin in self._db.execute(query):
            entry = SensorEntry.model_validate_json(entry)
            version = Version(number, digest, since, MESSAGES.validate_json(origin))
            try:
                wiring = Wiring(opened(self.content(digest), entry.file), entry)
                run = Run(version, wiring, RUN_STATES.validate_json(state))
                run.seq, run.is_live = FOREVER, role == "live"
                # If only its memory is unreadable it starts afresh, and takes no part in the replay.
                runs.append((role, run))
                run.runner = Runner(run.sensor, entry.bias, memory)
                run.seq = FOREVER if seq is None else seq
            except ValueError:
                faults.append((entry.title, say("service.version_lost", number=number)))
                _log.warning("%s: %s", *faults[-1])
        return runs, faults

    def add(
        self,
        content: bytes,
        wiring: Wiring,
        origin: Message,
        now: int,
        zone: tzinfo | None,
        beside: Run | None,
    ) -> Run:
        """A run without a role yet. It takes the standing readings, and any freeze, of the run `beside`."""
        digest = digest_of(content)
        self._db.execute("INSERT OR IGNORE INTO files VALUES (?, ?)", (digest, content))
        entry = wiring.entry.title, digest, now, MESSAGES.dump_json(origin)
        added = self._db.execute(
            "INSERT INTO versions (sensor, digest, since, origin) VALUES (?, ?, ?, ?)", entry
        )
        offset = 0 if wiring.sensor.result.utc else microseconds(moment_of(now, zone).utcoffset())
        state = RunState(offset, deepcopy(beside.state.sampler)) if beside else RunState(offset)
        run = Run(Version(added.lastrowid or 0, digest, now, origin), wiring, state)
        for target in wiring.sensor.targets:
            if beside and target in beside.sensor.targets:
                run.runner.freeze(target, beside.runner.is_frozen(target))
        return run

    def save(self, run: Run, seq: int) -> None:
        memory = run.runner.dump()
        run.saved_size = len(memory)
        self._db.execute("INSERT OR REPLACE INTO memories VALUES (?, ?)", (run.version.number, memory))
        self.save_state(run, seq)

    def save_state(self, run: Run, seq: int) -> None:
        """Without the runner's memory, which is large."""
        state = seq, RUN_STATES.dump_json(run.state), run.version.number
        self._db.execute("UPDATE versions SET seq = ?, state = ? WHERE id = ?", state)

    def set_aside(self, name: str) -> None:
        """A sensor that has left the site file keeps what it has learned, but is no part of any replay."""
        self._db.execute("UPDATE versions SET seq = NULL WHERE sensor = ?", [name])

    def assign(self, name: str, runs: dict[Role, Run]) -> None:
        """Any other version of that name is deleted. Its estimates stay in the history."""
        self._db.execute("UPDATE versions SET role = NULL WHERE sensor = ?", [name])
        for role, run in runs.items():
            entry = run.wiring.entry.model_dump_json(exclude_defaults=True)
            self._db.execute(
                "UPDATE versions SET role = ?, entry = ? WHERE id = ?", (role, entry, run.version.number)
            )
        if self._db.execute("DELETE FROM versions WHERE role IS NULL AND sensor = ?", [name]).rowcount:
            self._db.execute("DELETE FROM files WHERE digest NOT IN (SELECT digest FROM versions)")


def read_file(entry: SensorEntry, folder: Path) -> bytes:
    try:
        return (folder / entry.file).read_bytes()
    except OSError as error:
        raise InputError("sensor.unreadable", path=str(folder / entry.file), cause=error.strerror) from error
