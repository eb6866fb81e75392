"""The sizes beyond which input is refused rather than left to exhaust the memory."""

from softassay.errors import InputError

FILE_BYTES = 8 * 2**30
UNPACKED_WORKBOOK_BYTES = 2**30
SHEET_CELLS = 50_000_000
TABLE_CELLS = 1_000_000_000
COLUMNS = 20_000
LINE_BYTES = 2**22


def check_size(source: str, rows: int, columns: int, cells: int | None = None) -> None:
    limit = cells or TABLE_CELLS
    if columns > COLUMNS:
        raise InputError("reading.too_many_columns", source=source, columns=columns, limit=COLUMNS)
    if rows * columns > limit:
        raise InputError("reading.too_many_cells", source=source, rows=rows, columns=columns, limit=limit)
