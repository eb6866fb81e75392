"""The SQLite file. A transaction that has ended is on the disk."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pydantic import TypeAdapter

from softassay.errors import InputError
from softassay.live.clock import SECOND
from softassay.live.events import EVENTS, Event
from softassay.live.hub import StoreError
from softassay.messages import Message
from softassay.signals.block import NEVER

SCHEMA = 1
MESSAGES: TypeAdapter[Message] = TypeAdapter(Message)
_APPLICATION = int.from_bytes(b"sfta")
_PAGES_AT_ONCE, _RESULTS_AT_ONCE = 100, 2000
_AUDIT_ENTRIES = 100_000
_SPARED = 86_400 * SECOND
_TABLES = """
CREATE TABLE journal (seq INTEGER PRIMARY KEY AUTOINCREMENT, event BLOB NOT NULL);
CREATE TABLE files (digest TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT, sensor TEXT NOT NULL, role TEXT, digest TEXT NOT NULL,
    since INTEGER NOT NULL, origin TEXT NOT NULL, entry TEXT, seq INTEGER, state BLOB
);
CREATE TABLE memories (version INTEGER PRIMARY KEY REFERENCES versions ON DELETE CASCADE, memory BLOB);
CREATE TABLE pages (
    id INTEGER PRIMARY KEY, sensor TEXT NOT NULL, version INTEGER NOT NULL, live INTEGER NOT NULL,
    first INTEGER NOT NULL, last INTEGER NOT NULL, stored INTEGER NOT NULL,
    header TEXT NOT NULL, times BLOB, remarks BLOB, estimates BLOB, inputs BLOB, UNIQUE (version, first)
);
CREATE INDEX pages_issued ON pages (sensor, first) WHERE live;
CREATE INDEX pages_stored ON pages (stored);
CREATE TABLE assays (
    id INTEGER PRIMARY KEY AUTOINCREMENT, tag TEXT NOT NULL, sample TEXT, value REAL,
    sampled INTEGER NOT NULL, reported INTEGER, withdrawn INTEGER, confirmed INTEGER, stamped INTEGER,
    first_value REAL, stored INTEGER NOT NULL
);
CREATE UNIQUE INDEX assays_by_sample ON assays (tag, sample, sampled) WHERE sample IS NOT NULL;
CREATE INDEX assays_by_time ON assays (tag, sampled);
CREATE INDEX assays_stored ON assays (stored);
CREATE TABLE audit (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, sensor TEXT, source TEXT, event TEXT);
CREATE TABLE notes (source TEXT, key TEXT, text TEXT NOT NULL, PRIMARY KEY (source, key));
"""


class Store:
    """One thread at a time may use `db`. Others read through `reader`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.fault: Message | None = None
        """Why the last write failed, if it did."""
        self.journalled = 0
        """Bytes, since it was opened."""
        self._opened: list[sqlite3.Connection] = []
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            # SQLite's lock is the same on every system, and ends with the process however that ends.
            self._open(Path(f"{path.resolve()}-lock"), 0).executescript(
                "PRAGMA journal_mode=OFF; BEGIN EXCLUSIVE"
            )
            self.db = self._open(path, 5)
            self._prepare()
        except (sqlite3.Error, OSError, InputError) as error:
            self.close()
            if isinstance(error, InputError):
                raise
            in_use = getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY
            code = "service.store_in_use" if in_use else "service.store_unusable"
            raise InputError(code, path=str(path), cause=str(error)) from error

    def _open(self, path: Path, patience: float) -> sqlite3.Connection:
        self._opened.append(
            sqlite3.connect(path, timeout=patience, isolation_level=None, check_same_thread=False)
        )
        return self._opened[-1]

    def _prepare(self) -> None:
        is_new = not self.db.execute("SELECT 1 FROM sqlite_schema").fetchone()
        if not is_new and self._pragma("application_id") != _APPLICATION:
            raise InputError("service.not_a_store", path=str(self.path))
        if (found := self._pragma("user_version")) > SCHEMA:
            raise InputError("service.store_newer", path=str(self.path), found=found, known=SCHEMA)
        self.db.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA journal_size_limit=16000000;"
            # Some builds would write zeros over each old snapshot.
            "PRAGMA secure_delete=OFF; PRAGMA foreign_keys=ON"
        )
        if is_new:
            marks = f"PRAGMA application_id={_APPLICATION}; PRAGMA user_version={SCHEMA};"
            self.db.executescript(f"BEGIN; {_TABLES} {marks} COMMIT")

    def _pragma(self, name: str) -> int:
        return self.db.execute(f"PRAGMA {name}").fetchone()[0]

    def close(self) -> None:
        while self._opened:
            self._opened.pop().close()

    def reader(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.path))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. Change memory only after it has ended."""
        try:
            changes = self.db.total_changes
            self.db.execute("BEGIN IMMEDIATE")
            yield
            self.db.execute("COMMIT")
        except sqlite3.DatabaseError as error:
            refusal = StoreError("service.store_failed", cause=str(error))
            self.fault = refusal.message
            raise refusal from error
        else:
            self.fault = self.fault if self.db.total_changes == changes else None
        finally:
            with suppress(sqlite3.Error):
                self.db.rollback()

    def journal(self, event: Event) -> int:
        text = EVENTS.dump_json(event)
        self.journalled += len(text)
        return self.db.execute("INSERT INTO journal (event) VALUES (?)", [text]).lastrowid or 0

    def events(self) -> Iterator[tuple[int, Event]]:
        for seq, event in self.db.execute("SELECT seq, event FROM journal ORDER BY seq"):
            yield seq, EVENTS.validate_json(event)

    def last_seq(self) -> int:
        found = self.db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'journal'").fetchone()
        return found[0] if found else 0

    def audit(self, time: int, sensor: str | None, source: str, event: Message) -> None:
        entry = time, sensor, source, MESSAGES.dump_json(event).decode()
        self.db.execute("INSERT INTO audit (time, sensor, source, event) VALUES (?, ?, ?, ?)", entry)

    def trail(self, sensor: str | None, limit: int) -> list[tuple[int, str | None, str, Message]]:
        """Newest first."""
        query = (
            "SELECT time, sensor, source, event FROM audit WHERE ?1 IS NULL OR sensor = ?1 ORDER BY id DESC"
        )
        with self.reader() as db:
            found = db.execute(f"{query} LIMIT ?2", (sensor, limit)).fetchall()
        return [(time, name, source, MESSAGES.validate_json(event)) for time, name, source, event in found]

    def notes(self, source: str) -> dict[str, str]:
        return dict(self.db.execute("SELECT key, text FROM notes WHERE source = ?", [source]))

    def note(self, source: str, key: str, text: str | None) -> None:
        if text is None:
            self.db.execute("DELETE FROM notes WHERE source = ? AND key = ?", (source, key))
        else:
            self.db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", (source, key, text))

    def size(self) -> int:
        """In use. The file does not shrink: what is deleted makes room for what comes."""
        return (self._pragma("page_count") - self._pragma("freelist_count")) * self._pragma("page_size")

    def prune(self, now: int, keep: int, limit: int) -> bool:
        """Delete a little of what is old, and more while over the limit. False if that cannot be met."""
        before, fits = now - keep, True
        # With nothing stored just after that, it is the clock that has jumped, or the service was long off.
        following = "SELECT 1 FROM pages WHERE stored BETWEEN ? AND ?"
        before = before if self.db.execute(following, (before, now - keep // 2)).fetchone() else NEVER
        oldest = self.db.execute("SELECT id, stored FROM pages ORDER BY stored LIMIT ?", [_PAGES_AT_ONCE])
        for page, stored in oldest.fetchall():
            if stored >= before and ((fits := self.size() <= limit) or stored > now - _SPARED):
                break
            self.db.execute("DELETE FROM pages WHERE id = ?", [page])
            before, fits = max(before, stored), True
        results = "SELECT id FROM assays WHERE stored < ? LIMIT ?"
        self.db.execute(f"DELETE FROM assays WHERE id IN ({results})", (before, _RESULTS_AT_ONCE))
        self.db.execute("DELETE FROM audit WHERE id <= (SELECT max(id) FROM audit) - ?", [_AUDIT_ENTRIES])
        return fits
