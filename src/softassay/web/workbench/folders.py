"""Projects and runs are numbered folders, each with a small JSON record."""

import shutil
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from softassay.errors import InputError
from softassay.files import replacing
from softassay.messages import say
from softassay.web.faults import Refusal

Record = TypeVar("Record", bound=BaseModel)
editing = threading.RLock()
"""Held from reading a record until it is written. Windows cannot replace a file that is being read."""


def numbers_in(parent: Path, record: str) -> list[int]:
    names = (path.parent.name for path in parent.glob(f"*/{record}"))
    return sorted(int(name) for name in names if name.isdecimal())


def new_folder(parent: Path, record: str) -> Path:
    for number in count(max(numbers_in(parent, record), default=0) + 1):
        folder = parent / str(number)
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def empty_folder(folder: Path, record: str) -> None:
    """The folder stays, so that its number never comes to mean other work, in an old tab or a download.

    The record goes last: if Windows refuses a file that is open, the deletion can be tried again.
    """
    with editing:
        for path in sorted(folder.iterdir(), key=lambda path: path.name == record):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def read_record(kind: type[Record], path: Path) -> Record:
    try:
        with editing:
            return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        raise Refusal(404, say("workbench.gone")) from None
    except (OSError, ValueError) as error:
        raise InputError("workbench.damaged", path=str(path)) from error


def write_record(record: BaseModel, path: Path) -> None:
    with editing, replacing(path) as scratch:
        scratch.write_text(record.model_dump_json(indent=1, fallback=str), encoding="utf-8")
