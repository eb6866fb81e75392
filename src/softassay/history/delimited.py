"""CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.history.aligned import AlignedSplitter, words_of
from softassay.history.blocks import Block, BlockParser, joined, text_block
from softassay.history.encoding import Utf8Lines, encoding_of
from softassay.history.furniture import drop_furniture
from softassay.history.header import HEAD_ROWS, Header, Row, find_header
from softassay.history.limits import check_size
from softassay.history.matching import find_name
from softassay.history.names import distinct
from softassay.history.numbers import evident_mark
from softassay.history.sheet import Mark, Sheet, trimmed
from softassay.history.spellings import kind_of
from softassay.messages import say
from softassay.recipe.sources import ReadOptions

HEAD_BYTES = 2**18
BLOCK_BYTES = 2**24
_SEPARATORS = ("\t", ";", "|", ",")
_SPACES = " "
# Two ways in which exports stop Excel from reformatting a cell: ="007" and '007.
_KEPT_AS_TEXT = r'^="(.*)"$|^\'([0-9].*)$'


def delimited_sheets(path: Path, options: ReadOptions, whole: bool) -> Iterator[Sheet]:
    """The whole file as one sheet, or a sheet for each block of it."""
    encoding = encoding_of(path, options.encoding)
    with path.open("rb") as file:
        for sheet, header, more in _read(Utf8Lines(file, path.name, encoding), options, whole):
            if not encoding.startswith("utf-8"):
                sheet.notes.insert(0, say("reading.encoding", encoding=encoding))
            last_line, sheet.share_read = sheet.lines[-1:], file.tell() / max(path.stat().st_size, 1)
            drop_furniture(sheet, header)
            # Without times, what looks like a footer or a blank end may be data in the middle of the file.
            sheet.is_cut_cleanly = not more or "time" in header.kinds or sheet.lines[-1] == last_line[0]
            yield sheet


def _read(stream: Utf8Lines, options: ReadOptions, whole: bool) -> Iterator[tuple[Sheet, Header, bool]]:
    """With each sheet, whether more follow."""
    source, start = stream.source, _next_block(stream, HEAD_BYTES)
    while start.count(b"\n") < HEAD_ROWS and (more := _next_block(stream, HEAD_BYTES)):
        start += more
    lines = list(io.StringIO(start.decode(), newline="\n"))
    if re.match(r"(?i)\s*<(\?xml|!doctype|html|table|meta)", "".join(lines[:3])):
        raise InputError("reading.web_page", source=source)
    separator = _separator(lines[:HEAD_ROWS], options)
    if lines and re.fullmatch(r'(?i)"?sep=."?\s*', lines[0]):
        separator, lines[0] = lines[0].lstrip('"')[4], "\n"
    splitter = AlignedSplitter(lines[:HEAD_ROWS], source) if separator == _SPACES else None

    def records(text: Iterable[str], first: int) -> Iterator[tuple[int, Row]]:
        if splitter is None:
            return _records(text, separator, first, source)
        return ((number, splitter.split(line, number)) for number, line in enumerate(text, first))

    numbered = list(islice(records(lines, 1), HEAD_ROWS))
    head = [row for _, row in numbered]
    if wrapped := any(cell.startswith(('="', "'")) for row in head for cell in row):
        head = [[re.sub(_KEPT_AS_TEXT, r"\1\2", cell) for cell in row] for row in head]
    check_size(source, 1, max(map(len, head), default=0))
    header = find_header(head, source)
    width = len(header.names)
    named_width = max((len(head[i]) for i in header.rows), default=width)
    for line, row in numbered[header.start :]:
        _check_width(row, named_width, line, source)

    stream.line = numbered[header.start][0]
    block = "".join(lines[stream.line - 1 :]).encode()
    is_large = len(start) >= HEAD_BYTES and not wrapped
    mark, numeric = _plain_columns(head, header, options) if is_large else (None, [])
    parser = BlockParser(separator, width, numeric, mark or ".")
    blocks: list[Block] = []
    numbers: list[Ints] = []
    first_line, first_rows = stream.line, head[header.start :]
    while block:
        parsed: Block | None = parser.parse(block) if splitter is None else None
        if parsed is not None:
            numbers.append(np.arange(stream.line, stream.line + parsed.cells.height))
            stream.line += parsed.cells.height
        else:
            rows = list(records(io.StringIO(block.decode(), newline="\n"), stream.line))
            for line, row in rows:
                _check_width(row, width, line, source)
            parsed = parser.split_numbers(text_block([row for _, row in rows], width))
            numbers.append(np.array([line for line, _ in rows], np.int64))
            stream.line += block.count(b"\n")
        blocks.append(parsed)
        check_size(source, stream.line - first_line, width)
        last, block = block, _next_block(stream, BLOCK_BYTES)
        # A short block, such as the first or the last, goes with its neighbour.
        if block and (whole or min(len(last), len(block)) < BLOCK_BYTES):
            continue
        if splitter is None and not last.endswith(b"\n"):
            _check_last_line(last, separator, first_rows, int(numbers[-1][-1]), source)
        columns = joined(blocks, header.names, header.units)
        if wrapped:
            columns = [
                replace(c, values=trimmed(c.values.str.replace(_KEPT_AS_TEXT, "${1}${2}"))) for c in columns
            ]
        sheet = Sheet(source, columns, np.concatenate(numbers), list(header.notes), header.day)
        sheet.decimal, sheet.semicolons = mark, separator == ";"
        blocks, numbers, columns, parsed, first_line = [], [], [], None, stream.line
        yield sheet, header, bool(block)
        # Only the first sheet can have blank lines between it and the header.
        header = replace(header, start=max(header.rows, default=-1) + 1)


def _next_block(stream: Utf8Lines, size: int) -> bytes:
    block = stream.read(size)
    if b'"' in block and block.count(b'"') % 2:
        # Do not stop inside a quoted cell. If no closing quote is near, it was a mark for inches.
        extra: list[bytes] = []
        while len(extra) < 100 and (line := stream.read(0)):
            extra.append(line)
            if line.count(b'"') % 2:
                break
        block += b"".join(extra)
    return block


def _separator(lines: list[str], options: ReadOptions) -> str:
    """The one that leaves most digits in cells that read as numbers or times."""
    sample = [line.replace("\r", "").rstrip("\n") for line in lines if line.strip()][-20:]
    scores = {separator: _score([_cells(line, separator) for line in sample]) for separator in _SEPARATORS}
    best = max(scores, key=lambda separator: scores[separator])
    counts = [line.count(",") for line in sample]
    usual = max(counts, key=counts.count, default=0)
    has_names = usual and any(line.count(",") == usual and not re.search(r"\d,\d|  ", line) for line in lines)
    if (best == "," or not scores[best][0]) and not has_names:
        rows = [words_of(line) for line in sample]
        widths = [len(row) for row in rows if any(map(_is_value, row))]
        if 2 * sum(width > 1 for width in widths) > len(widths) and _score(rows)[0] > scores[best][0]:
            return _SPACES
    one_name = "," not in "".join(lines[:1]) and all(map(_is_value, lines[1:2]))
    if best == "," and (one_name or options.decimal == ",") and all(map(_is_value, sample[1:])):
        return ";"  # One column of numbers with decimal commas.
    return best


def _cells(line: str, separator: str) -> Row:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _is_value(cell: str) -> bool:
    return kind_of(cell) in ("number", "time")


def _score(rows: list[Row]) -> tuple[int, int]:
    split = [row for row in rows if len(row) > 1]
    values = "".join(cell for row in split for cell in row if _is_value(cell))
    return sum(map(str.isdigit, values)), len(split)


def _records(lines: Iterable[str], separator: str, first: int, source: str) -> Iterator[tuple[int, Row]]:
    """Each record with the number of its first line."""
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from (line.rstrip("\r\n").replace("\r", " ") + "\n" for line in lines)
        ended = True

    reader, line = csv.reader(watched(), delimiter=separator, skipinitialspace=True), first
    try:
        for row in reader:
            # The lines run out before a record does only inside quotes.
            if ended:
                raise csv.Error
            yield line, row
            line = first + reader.line_num
    except csv.Error:
        raise InputError("reading.open_quote", source=source, line=line) from None


def _check_width(row: Row, width: int, line: int, source: str) -> None:
    if len(row) > width and any(cell.strip() for cell in row[width:]) and kind_of(row[0]) != "blank":
        raise InputError("reading.extra_cells", source=source, line=line, cells=len(row), width=width)


def _check_last_line(block: bytes, separator: str, first_rows: list[Row], line: int, source: str) -> None:
    """A copy that was interrupted ends in the middle of a line, and perhaps of a number."""
    text = block[block.rfind(b"\n") + 1 :].decode()
    if '"' in text and text.count('"') % 2:
        return
    cells = text.split(separator)
    others = [row for row in first_rows[:-1] if any(row)]
    if others and len(cells) < min(map(len, others)):
        first = cells[0].strip(' "')
        if first[:1].isdigit() or any(row[0] == first for row in others):
            raise InputError("reading.truncated_line", source=source, line=line)


def _plain_columns(head: list[Row], header: Header, options: ReadOptions) -> tuple[Mark | None, list[int]]:
    """The decimal mark, and the columns that can be parsed straight into numbers."""
    cells = text_block(head[header.start :], len(header.names))
    numeric = [i for i, kind in enumerate(header.kinds) if kind == "number"]
    if not numeric:
        return None, []
    written = pl.concat([cells.to_series(i) for i in numeric]).drop_nulls()
    mark = options.decimal or evident_mark(written)
    if mark is None and written.str.contains("[.,]").any():
        return None, []
    names = distinct(header.names)
    as_text = {find_name(name, names) for name in options.text_columns}
    plain = rf"^[+-]?[0-9]+(?:[{mark or '.'}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"
    # A sparse column is cheap as text, and as numbers its blanks would all have to be looked at again.
    shares = cells.select(pl.nth(numeric).str.contains(plain).fill_null(False).mean()).row(0)
    return mark, [
        i for i, share in zip(numeric, shares, strict=True) if share > 0.8 and names[i] not in as_text
    ]
