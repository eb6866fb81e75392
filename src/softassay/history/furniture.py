"""Dropping the rows among the data that are not data: blanks, summaries, repeated headers, signatures."""

import re

import numpy as np
import polars as pl

from softassay.arrays import Flags
from softassay.errors import InputError
from softassay.history.header import SUMMARY_LABEL, Header
from softassay.history.matching import folded
from softassay.history.names import tidy
from softassay.history.sheet import Sheet
from softassay.history.spellings import kind_of

_CUT_SHORT = "(?i)resize to show all values"


def drop_furniture(sheet: Sheet, header: Header) -> None:
    for column in sheet.columns:
        if len(column.written()) and (cut := column.matching(_CUT_SHORT)).any():
            raise sheet.fault("reading.cut_short", column, int(cut.argmax()))
    blank = _blank_rows(sheet)
    leading = header.start - header.rows[-1] - 1 if header.rows and len(blank) else 0
    sheet.blank_lines = np.append(
        sheet.lines[:1].repeat(leading) - np.arange(leading, 0, -1), sheet.lines[blank]
    )
    sheet.drop(blank, "reading.blank_rows")
    sheet.drop(_repeated_headers(sheet, header), "reading.repeated_headers")
    sheet.drop(_summaries(sheet, header), "reading.summary_rows")
    if not len(sheet.lines):
        raise InputError("reading.no_rows", source=sheet.source)


def _blank_rows(sheet: Sheet) -> Flags:
    blank = np.ones(len(sheet.lines), bool)
    for column in sheet.columns:
        blank &= ~column.filled()
        if not blank.any():
            break
    return blank


def _repeated_headers(sheet: Sheet, header: Header) -> Flags:
    """As in a report of several pages, or files pasted one below another."""
    repeated = np.zeros(len(sheet.lines), bool)
    valued = [i for i, kind in enumerate(header.kinds) if kind in ("number", "time")]
    for cells in header.cells:
        named = [i for i in valued if kind_of(cells[i]) == "text"]
        if not named:
            continue
        any_name = "^(?:" + "|".join(pl.escape_regex(cells[i]) for i in named[:50]) + ")$"
        suspects = sheet.columns[named[0]].matching(any_name)
        for i in named[1:2]:
            suspects = suspects & sheet.columns[i].matching(r"\p{L}")
        if not suspects.any():
            continue
        rows = np.flatnonzero(suspects)
        for i in named:
            found = sheet.columns[i].take(rows).text().fill_null("")
            for cell in found.unique(maintain_order=True):
                # Reading on would put the values below under the wrong names.
                if folded(tidy(cell)) != folded(cells[i]):
                    row = int(rows[(found == cell).arg_true()[0]])
                    raise sheet.fault("reading.second_header", sheet.columns[i], row)
        repeated |= suspects
    return repeated


def _summaries(sheet: Sheet, header: Header) -> Flags:
    used = [
        (column, kind) for column, kind in zip(sheet.columns, header.kinds, strict=True) if column.count()
    ]
    times = [column for column, kind in used if kind == "time"]
    summary, untimed = np.zeros(len(sheet.lines), bool), np.ones(len(sheet.lines), bool)
    for column in times:
        summary |= column.matching(SUMMARY_LABEL)
        untimed &= ~column.filled()
    for column, kind in used[:3] + used[3:][-1:]:
        # Among categories, "Max" or "Average" can be data; there only the foot of the table counts.
        if times or kind != "text":
            summary |= column.matching(SUMMARY_LABEL) & untimed
    if not times:
        summary[len(summary) - _footer_length(sheet, header) :] = True
    return summary


def _footer_length(sheet: Sheet, header: Header) -> int:
    count = len(sheet.lines)
    numeric = [i for i, kind in enumerate(header.kinds) if kind == "number"]
    tail = np.arange(max(0, count - 12), count)
    rows = list(zip(*(column.take(tail).text().fill_null("") for column in sheet.columns), strict=True))
    length = 0
    for row in reversed(rows):
        kinds = [kind_of(row[i]) for i in numeric]
        is_remark = "text" in kinds and "number" not in kinds and "status" not in kinds
        label = next(filter(None, row), "")
        is_summary = re.match(SUMMARY_LABEL, label) is not None and label in row[:2] + row[-1:]
        if is_summary and header.kinds[row.index(label)] == "text":
            is_summary = (sheet.columns[row.index(label)].text() == label).sum() == 1 and count > 2
        if not (is_summary or (is_remark and length + 1 < count)):
            break
        length += 1
    return length
