"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from softassay.errors import InputError
from softassay.history import limits
from softassay.history.furniture import drop_furniture
from softassay.history.header import HEAD_ROWS, find_header
from softassay.history.sheet import Column, Sheet, trimmed, true_rows

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,9})"[^>/]{0,200}>')
_DECIMAL_COMMA = r"^-?[0-9.]+,[0-9]+$"


class Workbook:
    def __init__(self, path: Path) -> None:
        import fastexcel

        self._name = path.name
        _check_unpacked_size(path.stat().st_size, self._name)
        # Given bytes, the library goes by the content; exports often bear the wrong extension.
        content = path.read_bytes()
        with self._reading():
            if content.startswith(b"PK"):
                _check_archive(content, self._name)
            self._reader = fastexcel.read_excel(content)
        self.sheet_names: list[str] = self._reader.sheet_names
        self.hidden: set[str] = set()

    def sheet(self, name: str) -> Sheet:
        source = self._name if len(self.sheet_names) == 1 else f"{self._name} [{name}]"
        with self._reading():
            # Types are never guessed, which would empty a sparse column. Text keeps only nine decimals,
            # so the numbers are loaded as well.
            loaded = self._reader.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            limits.check_size(source, loaded.height, loaded.width, limits.SHEET_CELLS)
            if loaded.visible != "visible":
                self.hidden.add(name)
            if not loaded.width:
                raise InputError("reading.empty", source=source)
            text = loaded.to_polars()
            numbers = self._reader.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
            if text.select(pl.any_horizontal(pl.all().str.contains(_DECIMAL_COMMA).any())).item():
                numbers = self._without_text(name, numbers)
        header = find_header([[cell or "" for cell in row] for row in text.head(HEAD_ROWS).rows()], source)
        columns = [
            _column(name, unit, trimmed(written[header.start :]), exact[header.start :])
            for name, unit, written, exact in zip(header.names, header.units, text, numbers, strict=True)
        ]
        sheet = Sheet(
            source, columns, np.arange(header.start, text.height) + 1, list(header.notes), header.day
        )
        drop_furniture(sheet, header)
        return sheet

    def _without_text(self, name: str, numbers: pl.DataFrame) -> pl.DataFrame:
        """Beside the text 998,2 the text 1.250 is not a fraction. Only true numbers load as booleans."""
        truths = self._reader.load_sheet(name, header_row=None, skip_rows=0, dtypes="boolean").to_polars()
        return pl.DataFrame([a.set(b.is_null(), None) for a, b in zip(numbers, truths, strict=True)])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        import fastexcel

        try:
            yield
        except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError("reading.damaged_workbook", source=self._name, cause=cause) from error


def _column(name: str, unit: str, text: pl.Series, numbers: pl.Series) -> Column:
    # Codes such as 007 and long serial numbers can only have been typed as text, and stay so.
    is_number = numbers.is_not_null() & text.str.contains(r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?$")
    is_number = is_number.fill_null(False)
    if not is_number.any():
        return Column(name, text, unit)
    rows = true_rows(~is_number & text.is_not_null())
    return Column(name, numbers.set(~is_number, None), unit, rows, text[rows])


def _check_unpacked_size(size: int, source: str) -> None:
    if size > limits.UNPACKED_WORKBOOK_BYTES:
        limit = limits.UNPACKED_WORKBOOK_BYTES // 2**20
        raise InputError("reading.huge_workbook", source=source, size=size // 2**20, limit=limit)


def _check_archive(content: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        _check_unpacked_size(sum(member.file_size for member in archive.infolist()), source)
        for member in archive.infolist():
            # Reading a member to its end also shows whether its stated size was true.
            with archive.open(member) as part:
                rows, columns = _extent(part)
            if rows * columns > limits.SHEET_CELLS:
                raise InputError(
                    "reading.huge_sheet", source=source, rows=rows, columns=columns, limit=limits.SHEET_CELLS
                )


def _extent(part: IO[bytes]) -> tuple[int, int]:
    """A sheet is loaded as a full rectangle, so one stray cell in a far corner can exhaust the memory."""
    rows, letters, carried = 0, set[bytes](), b""
    while chunk := part.read(2**22):
        if cells := _FILLED_CELL.findall(carried + chunk):
            columns, numbers = zip(*cells, strict=True)
            letters.update(columns)
            rows = max(rows, *map(int, set(numbers)))
        carried = chunk[-256:]
    last = max(letters, key=lambda name: (len(name), name), default=b"")
    return rows, sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last)))
