"""The sensor file: one zip of JSON and plain arrays. Nothing in it is ever run."""

import io
import json
import zipfile
import zlib
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import numpy as np
from pydantic import ConfigDict, TypeAdapter

from softassay.errors import InputError
from softassay.files import replacing

FORMAT = 1
LARGEST_UNPACKED = 2**30
_HEADER, _BODY = "format.json", "sensor.json"
_MARK = "softassay sensor"
Stored = TypeVar("Stored")


def write_archive(content: object, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(packed(content))


def packed(content: Any, method: int = zipfile.ZIP_DEFLATED) -> bytes:
    arrays: dict[str, Any] = {}
    entries = {
        _HEADER: json.dumps({"kind": _MARK, "format": FORMAT}).encode(),
        _BODY: _codec(content.__class__).dump_json((content,), context=arrays)[1:-1],
    }
    for name, array in arrays.items():
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        entries[f"arrays/{name}.npy"] = buffer.getvalue()
    with zipfile.ZipFile(whole := io.BytesIO(), "w") as archive:
        for name, data in entries.items():
            # A bare ZipInfo has a fixed date, so that the same sensor is the same bytes.
            archive.writestr(zipfile.ZipInfo(name), data, method, compresslevel=1)
    return whole.getvalue()


def read_archive(kind: type[Stored], path: Path) -> Stored:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError("sensor.unreadable", path=str(path), cause=error.strerror) from error
    return unpacked(kind, file, str(path))


def unpacked(kind: Any, file: BinaryIO, path: str) -> Any:
    """`path` names the file in messages."""
    try:
        with file, zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_UNPACKED:
                raise InputError("sensor.too_large", path=path)
            header = json.loads(archive.read(_HEADER))
            if header["kind"] == _MARK and header["format"] > FORMAT:
                raise InputError("sensor.newer", path=path, found=header["format"], known=FORMAT)
            arrays = {
                Path(name).stem: np.lib.format.read_array(io.BytesIO(archive.read(name)), allow_pickle=False)
                for name in archive.namelist()
                if name.endswith(".npy")
            }
            return _codec(kind).validate_json(b"[%b]" % archive.read(_BODY), context=arrays)[0]
    except InputError:
        raise
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
        MemoryError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError("sensor.damaged", path=path) from error


@cache
def _codec(kind: Any) -> TypeAdapter[Any]:
    # Pydantic takes a configuration for a plain dataclass only from a type around it.
    return TypeAdapter(tuple[kind], config=ConfigDict(ser_json_inf_nan="strings"))
