"""Looking at a folder again and again, which unlike notifications works on network drives too."""

import hashlib
import math
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from softassay.errors import InputError
from softassay.live.connectors.folder.ledger import Ledger
from softassay.live.connectors.folder.settings import FolderSettings
from softassay.live.connectors.folder.sheet import LabSheet, quantities_of, read_sheet
from softassay.live.connectors.link import Link, cause_of
from softassay.live.wiring import Wiring
from softassay.messages import Message, say

LARGEST_SHEET = 50 * 2**20
_RETRY_SECONDS = 60
_UNFINISHED_PATIENCE = 5


@dataclass
class _Seen:
    version: tuple[int, int]
    """When the file was written, and its size."""
    since: float
    due: float


class Watcher:
    def __init__(self, settings: FolderSettings, folder: Path, link: Link) -> None:
        self._settings, self._folder, self._link = settings, folder, link
        self._settle = settings.settle.total_seconds()
        self._ledger = Ledger(link)
        self._seen: dict[str, _Seen] = {}
        self._sought = ""

    def run(self, stopping: Event) -> None:
        while not stopping.is_set():
            try:
                self._look(stopping)
                stopping.wait(min(1, self._settle / 2))
            except Exception as error:
                self._link.down(error)
                stopping.wait(self._link.pause())

    def _look(self, stopping: Event) -> None:
        versions, now = self._listing(), time.monotonic()
        # A new sensor may find more in the files that have been read.
        sought = repr(([*map(quantities_of, self._wirings())], self._settings.options))
        if (sought := hashlib.sha256(sought.encode()).hexdigest()[:16]) != self._sought:
            self._sought, self._seen = sought, {}
        for name in self._seen.keys() - versions.keys():
            del self._seen[name]
            self._link.trouble(name, None)
        # Oldest first, so that of two files that differ, the later has the last word.
        for name in sorted(versions, key=lambda name: (versions[name], name)):
            if name not in self._seen or self._seen[name].version != versions[name]:
                self._seen[name] = _Seen(versions[name], now, now + self._settle)
            if now >= self._seen[name].due and not stopping.is_set():
                self._take(name, self._seen[name])
        self._ledger.forget_all_but(versions)
        self._link.up()
        self._link.show_troubles()

    def _listing(self) -> dict[str, tuple[int, int]]:
        try:
            names = [entry.name for entry in os.scandir(self._folder) if entry.is_file()]
        except OSError as error:
            raise InputError("connections.no_folder", path=str(self._folder), cause=error.strerror) from None
        versions = {name: _version(self._folder / name) for name in names if self._settings.is_sheet(name)}
        return {name: version for name, version in versions.items() if version}

    def _take(self, name: str, seen: _Seen) -> None:
        # A name need not be valid Unicode, as when it was unzipped from GBK.
        shown, stamp = name.encode(errors="backslashreplace").decode(), f"{seen.version} {self._sought}"
        faults: list[Message] = []
        again = False
        if not self._ledger.has(shown, stamp):
            try:
                sheet = self._read(name, shown, seen)
            except OSError as error:
                faults, again = [say("reading.cannot_read", path=shown, cause=error.strerror)], True
            except Exception as error:
                faults = [cause_of(error)]
            else:
                if sheet is None:
                    return
                refused = self._ledger.apply(shown, stamp, sheet)
                faults, again = sheet.faults + refused, bool(refused)
        seen.due = time.monotonic() + (min(_RETRY_SECONDS, 10 * self._settle) if again else math.inf)
        self._link.trouble(name, say("connections.sheet", file=shown, cause=faults[0]) if faults else None)

    def _read(self, name: str, shown: str, seen: _Seen) -> LabSheet | None:
        """None if it is still being written."""
        if seen.version[1] > LARGEST_SHEET:
            raise InputError("connections.large_sheet", limit=LARGEST_SHEET // 2**20)
        # A copy is read, so that the original is not held open while Excel wants to save it.
        with TemporaryDirectory() as scratch:
            copy = Path(shutil.copyfile(self._folder / name, Path(scratch, shown.replace("\\", "_"))))
            waited = time.monotonic() - seen.since
            if _version(self._folder / name) != seen.version or (
                waited < _UNFINISHED_PATIENCE * self._settle and _ends_mid_line(copy)
            ):
                return None
            return read_sheet(copy, self._wirings(), self._settings.options)

    def _wirings(self) -> list[Wiring]:
        chosen = self._settings.sensors
        return [each for sensor, each in self._link.hub.wirings().items() if sensor in chosen or not chosen]


def _version(path: Path) -> tuple[int, int] | None:
    try:
        # Asked of the file, for on Windows a listing lags behind one that is open.
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _ends_mid_line(path: Path) -> bool:
    """Its last number may lack digits, or its writer may just not end the last line."""
    is_text = path.suffix.lower() in (".csv", ".txt", ".tsv", ".dat")
    return is_text and not path.read_bytes().rstrip(b"\0").endswith((b"\n", b"\r"))
