"""A text file of any encoding as a stream of UTF-8 lines."""

import codecs
import io
import re
from pathlib import Path
from typing import BinaryIO

from softassay.errors import InputError
from softassay.history.limits import LINE_BYTES

# Told to choose among all that it knows, chardet takes a short Chinese header for anything.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "gb18030",
    "cp1251",
    "cp1252",
)
_EVIDENCE_BYTES = 16_384


class Utf8Lines:
    """Blocks of ASCII, which is most of any export, pass through without being decoded."""

    def __init__(self, file: BinaryIO, source: str, encoding: str) -> None:
        self.source, self.encoding, self.line = source, encoding, 1
        self._file, self._codec = file, encoding.removesuffix("-sig")
        start = file.read(2**16)
        file.seek(0)
        if encoding.startswith(("utf-16", "utf-32")) or (b"\r" in start and b"\n" not in start):
            text = self._utf8(file.read()).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            self._file, self._codec = io.BytesIO(text), "utf-8"
        if self._file.read(3) != codecs.BOM_UTF8:
            self._file.seek(0)

    def read(self, size: int) -> bytes:
        """About `size` bytes of whole lines. The caller keeps `line` up to date, as it counts them anyway."""
        start = self._file.tell()
        self._file.seek(start + size)
        rest = self._file.readline(LINE_BYTES)
        if len(rest) == LINE_BYTES:
            raise InputError("reading.long_line", source=self.source, limit=LINE_BYTES // 2**20)
        self._file.seek(start)
        block = self._file.read(size + len(rest))
        return block if block.isascii() else self._utf8(block)

    def _utf8(self, block: bytes) -> bytes:
        try:
            return block.decode(self._codec).encode()
        except UnicodeError as error:
            line = self.line + block.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                "reading.undecodable", source=self.source, line=line, encoding=self.encoding
            ) from None


def encoding_of(path: Path, stated: str | None) -> str:
    if stated is not None:
        try:
            "".encode(stated)
        except (LookupError, ValueError):
            raise InputError("reading.unknown_encoding", encoding=stated) from None
        return codecs.lookup(stated).name
    evidence = _evidence(path)
    if not evidence:
        return "utf-8"
    import chardet

    found = chardet.detect(evidence, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if found is None:
        raise InputError("reading.binary", source=path.name)
    return codecs.lookup(found).name


def _evidence(path: Path) -> bytes:
    """The cells that are not ASCII, wherever they are: digits would drown them."""
    cells: dict[bytes, None] = {}
    with path.open("rb") as file:
        start = file.read(4096)
        if b"\0" in start:
            return start
        file.seek(0)
        while sum(map(len, cells)) < _EVIDENCE_BYTES and (block := file.read(2**18)):
            if not block.isascii():
                begin = max(0, file.tell() - len(block) - 256)
                file.seek(begin)
                # Reach to both sides, so that no character is cut in two.
                found = re.split(rb"[,;\t\r\n]", file.read(len(block) + 256) + file.readline(LINE_BYTES))
                cells.update(dict.fromkeys(cell for cell in found[begin > 0 :] if not cell.isascii()))
                if len(cells) > 0 and begin > 2**20:
                    break
    return b" ".join(cells) + b"\n" if cells else b""
