"""Finding, in the first rows of a file, where the data starts and what its columns are called."""

import re
from collections import Counter
from dataclasses import dataclass, field
from datetime import date

from softassay.errors import InputError
from softassay.history.names import names_a, stem, tidy, unit_in
from softassay.history.spellings import Kind, fold, is_unit, kind_of
from softassay.messages import Message, say

HEAD_ROWS = 200
"""How many rows a reader should show to `find_header`."""

SUMMARY_LABEL = (
    r"(?i)^(?:(?:grand |sub ?-?|daily |monthly |shift )?(?:totals?|sum|average|avg|mean|median|min(?:imum)?"
    r"|max(?:imum)?|count|std ?\.? ?(?:dev)?|standard deviation|number of \w+|(?:upper|lower|high|low) limit)"
    r"|[日月班年]?(?:[合总小累共] *计|平 *均值?|均值|最[大小高低]值?|标准偏?差|[上下]限|量程)"
    r"|итого.*|всего|сумма|средн\w+(?: значение)?|мин(?:имум)?|макс(?:имум)?"
    r"|summe|gesamt|mittel(?:wert)?|durchschnitt)[ .:：]*$"
)
_VALUES = ("number", "time")
_FILLED: tuple[Kind, ...] = ("time", "number", "text")

Row = list[str]


@dataclass(frozen=True)
class Header:
    start: int
    """The index of the first row of data."""
    names: list[str]
    units: list[str]
    kinds: list[Kind]
    """What each column mostly holds in the first rows."""
    rows: list[int] = field(default_factory=list)
    """The indices of the rows of names, descriptions and units."""
    cells: list[Row] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    day: date | None = None


def find_header(head: list[Row], source: str) -> Header:
    width = max(map(len, head), default=0)
    rows = [[tidy(cell) for cell in row] + [""] * (width - len(row)) for row in head]
    if not any(map(any, rows)):
        raise InputError("reading.empty", source=source)
    cell_kinds = [[kind_of(cell) for cell in row] for row in rows]
    kinds = _column_kinds(rows, cell_kinds)
    for line, found in enumerate(cell_kinds[:10], 1):
        if sum(a == "time" and b == "number" for a, b in zip(found, kinds, strict=True)) > max(2, width / 2):
            raise InputError("reading.transposed", source=source, line=line)
    anchor = _row_of_names(rows, cell_kinds, kinds)
    start = _first_data_row(rows, cell_kinds, kinds, anchor)
    if start is None:
        if len(head) < HEAD_ROWS or anchor is None:
            raise InputError("reading.no_rows", source=source)
        start = anchor + 1
    block = [] if anchor is None else _header_rows(rows, cell_kinds, anchor, start)
    cells = [rows[i] for i in block]
    notes = []
    if skipped := [i for i in range(start) if i not in block and any(rows[i])]:
        first = " ".join(filter(None, rows[skipped[0]]))[:60]
        notes.append(say("reading.title_rows", count=len(skipped), first=first))
    if block:
        names, units = _names_and_units(cells, kinds)
    else:
        names, units = _names_in_title(head[:start], kinds), [""] * width
        notes.append(say("reading.names_from_title" if any(names) else "reading.no_header"))
    units = [unit or unit_in(name) for name, unit in zip(names, units, strict=True)]
    return Header(start, names, units, kinds, block, cells, notes, _day_in(rows[:start]))


def _day_in(titles: list[Row]) -> date | None:
    text = fold(" ".join(cell for row in titles for cell in row))
    days = set(re.findall(r"((?:19|20)\d\d) ?[-/.年] ?0?(\d\d?) ?[-/.月] ?0?(\d\d?)", text))
    try:
        return date(*map(int, days.pop())) if len(days) == 1 else None
    except ValueError:
        return None


def _column_kinds(rows: list[Row], cell_kinds: list[list[Kind]]) -> list[Kind]:
    valued = [
        kinds
        for row, kinds in zip(rows, cell_kinds, strict=True)
        if any(kind in _VALUES for kind in kinds) and not _is_labelled(row)
    ]
    # The earlier rows may be a preamble, so the later ones have the first say.
    late, result = valued[len(valued) // 2 :], list[Kind]()
    for i in range(len(rows[0])):
        seen = Counter[Kind](kinds[i] for kinds in late)
        seen["number"] += seen["status"]
        kind = max(_FILLED, key=seen.__getitem__)
        if not seen[kind]:
            kind = next((kinds[i] for kinds in reversed(valued) if kinds[i] in _VALUES), "blank")
        result.append(kind)
    return result


def _is_labelled(row: Row) -> bool:
    """A comment, a "Label: value" line or a summary."""
    first = next(filter(None, row), "")
    is_comment = first.startswith(("# ", "//")) and kind_of(first) == "text"
    return is_comment or first.endswith((":", "：")) or re.match(SUMMARY_LABEL, first) is not None


def _row_of_names(rows: list[Row], cell_kinds: list[list[Kind]], kinds: list[Kind]) -> int | None:
    """The first of the rows that put most different words over the columns of values."""
    valued = [i for i, kind in enumerate(kinds) if kind in _VALUES] or list(range(len(kinds)))
    best, most, data_rows = None, (0, 0), 0
    for r, (row, found) in enumerate(zip(rows, cell_kinds, strict=True)):
        words = [i for i in valued if found[i] == "text"]
        values = [i for i in valued if found[i] in _VALUES]
        timed = any(found[i] == "time" for i in valued)
        if (
            not timed
            and values
            and not data_rows
            and most[0] < 2
            and _has_numbers_for_names(row, found, kinds)
        ):
            words = valued
        elif timed or len(values) >= max(len(words), 1):
            # A preamble can hold values too, but not in many rows that fill the table's width.
            data_rows += 2 * len(values) > len(valued) and not _is_labelled(row) and not words
            if data_rows > 20 or (data_rows and most[0] == len(valued)):
                break
            continue
        score = (len({row[i] for i in words}), sum(map(bool, row)))
        if data_rows and 2 * score[0] <= len(valued):
            continue
        # Lines such as "Plant, Smelter" can be as wide as the names, but stand apart from the data.
        apart = best is not None and not all(map(any, rows[best:r])) and not _is_unit_row(row)
        draws = 0 < score[0] == most[0] and not data_rows and (apart or (score[0] == 1 and score > most))
        if score[0] > most[0] or draws:
            best, most = r, score
    is_title = most == (1, 1) and len(valued) > 1 and kinds[valued[0]] != "time" and rows[best or 0][0]
    return None if is_title else best


def _has_numbers_for_names(row: Row, found: list[Kind], kinds: list[Kind]) -> bool:
    """Names can be numbers, such as sieve sizes, but then some word gives the row away."""
    cells = [cell for cell in row if cell]
    if len(set(cells)) < len(cells) or _is_labelled(row):
        return False
    if not all(cell for cell, kind in zip(row, kinds, strict=True) if kind in _VALUES):
        return False
    return any(
        seen == "text" and (kind in _VALUES or names_a(cell, "sample", "batch", "label"))
        for cell, seen, kind in zip(row, found, kinds, strict=True)
    )


def _first_data_row(
    rows: list[Row], cell_kinds: list[list[Kind]], kinds: list[Kind], anchor: int | None
) -> int | None:
    first = 0 if anchor is None else anchor + 1
    return next((r for r in range(first, len(rows)) if _is_data(rows[r], cell_kinds[r], kinds)), None)


def _is_data(row: Row, found: list[Kind], kinds: list[Kind]) -> bool:
    valued = [i for i, kind in enumerate(kinds) if kind in _VALUES]
    if not valued:
        return any(row)
    if any(found[i] == kinds[i] == "time" for i in valued) and not row[0].endswith((":", "：")):
        return True
    if _is_labelled(row) and (kinds[0] != "text" or "time" in kinds):
        return False
    words = [row[i] for i in valued if found[i] == "text"]
    if values := sum(found[i] in _VALUES for i in valued):
        return values >= len(words) or not _is_unit_row(row)
    if "time" in kinds or _is_unit_row([cell for cell in row if cell != "-"]):
        return False
    # Without times, a row of status words is data; so is one unknown word across all the tags.
    if words:
        return len(words) == len(valued) > 1 and len(set(words)) == 1
    return any(map(str.isalpha, "".join(row[i] for i in valued)))


def _header_rows(rows: list[Row], cell_kinds: list[list[Kind]], anchor: int, start: int) -> list[int]:
    def belongs(r: int) -> bool:
        row = rows[r]
        is_title = sum(map(bool, row)) == 1 and bool(row[leftmost]) and sum(map(bool, rows[anchor])) > 1
        has_values = sum(kind in _VALUES for kind in cell_kinds[r]) >= sum(map(bool, row)) / 2
        return any(row) and not is_title and not has_values

    leftmost = min(next(i for i, cell in enumerate(row) if cell) for row in rows if any(row))
    first = anchor
    while first > max(0, anchor - 3) and belongs(first - 1) and not _is_labelled(rows[first - 1]):
        first -= 1
    return [r for r in range(first, start) if r == anchor or belongs(r)]


def _is_unit_row(row: Row) -> bool:
    cells = [cell for cell in row if cell]
    if cells and names_a(cells[0], "unit"):
        return True
    return 2 * sum(is_unit(cell) or cell in "-—/" or cell[0] in "([（" for cell in cells) > len(cells)


def _names_and_units(block: list[Row], kinds: list[Kind]) -> tuple[list[str], list[str]]:
    """Rows of groups come first, then the names, then descriptions and units."""
    width = len(kinds)
    units, levels, pairs = [""] * width, [block[0]], _pairs(kinds)
    for row in block[1:]:
        above = [any(level[i] for level in levels) for i in range(width)]
        for time, value in pairs:
            # In a pair of columns, the tag above the times names the values as well.
            above[value] |= bool(stem(levels[-1][time]))
        below_names = all(above[i] for i in range(width) if row[i] and kinds[i] != "time")
        if below_names and _is_unit_row(row):
            units = [_unit(cell) if kind != "time" else "" for cell, kind in zip(row, kinds, strict=True)]
        elif not below_names or _are_groups(levels[-1], row, kinds):
            levels.append(row)
    lowest = [next((level[i] for level in reversed(levels) if level[i]), "") for i in range(width)]
    bearers, names = Counter(lowest), []
    spread = [_spread(level) for level in levels[:-1]]
    for i, name in enumerate(lowest):
        groups = [level[i] for level in spread if level[i]] if name and bearers[name] > 1 else []
        if name and names_a(name, "value") and spread and kinds[i - 1] == "time" and i:
            groups = [level[i] for level in spread if level[i]]
        names.append(" ".join(dict.fromkeys([*groups, name])))
    for time, value in pairs if len(pairs) > 1 else ():
        # "Kiln Time" beside "Feed" would look like one of several times of a log.
        if lowest[time] and not stem(lowest[time]) and bearers[lowest[time]] > 1 and stem(names[value]):
            names[time] = names[time] if names[value].startswith(stem(names[time])) else lowest[time]
    return names, units


def _pairs(kinds: list[Kind]) -> list[tuple[int, int]]:
    """The places of the times and the values, if they take turns."""
    used = [i for i, kind in enumerate(kinds) if kind != "blank"]
    for times, values in ((used[::2], used[1::2]), (used[1::2], used[::2])):
        if [i for i in used if kinds[i] == "time"] == times:
            return list(zip(times, values, strict=False))
    return []


def _are_groups(upper: Row, lower: Row, kinds: list[Kind]) -> bool:
    """Whether the upper of two full rows groups the lower, rather than being described by it."""
    named = [cell for cell in upper if cell]
    if len(set(named)) < len(named):
        return True
    over_times = {i: upper[i] for i, kind in enumerate(kinds) if kind == "time"}
    if len(pairs := _pairs(kinds)) > 1:
        # A cell that is merged over a pair is stored in its first column, which may be that of the values.
        over_times |= {time: upper[time] or upper[value] for time, value in pairs if value < time}
    return any(
        names_a(lower[i], "time") and over and not names_a(over, "time", "tag", "label")
        for i, over in over_times.items()
    )


def _unit(cell: str) -> str:
    return "" if cell in "-—/" or names_a(cell, "unit") else cell.strip("()[]（）")


def _spread(row: Row) -> Row:
    """A merged cell is stored in its first column only."""
    result, last = [], ""
    for cell in row:
        last = cell or last
        result.append(last)
    return result


def _names_in_title(titles: list[Row], kinds: list[Kind]) -> list[str]:
    """A list such as (u1, u2, y) in a title, if it has one name for each column."""
    used = [i for i, kind in enumerate(kinds) if kind != "blank"]
    names = [""] * len(kinds)
    for row in titles:
        for listed in re.findall(r"[(\[:]([^()\[\]:]+)", ",".join(filter(None, row))):
            parts = [tidy(part) for part in listed.split(",")]
            if len(parts) == len(used) > 1 and all(fold(part) for part in parts):
                for i, part in zip(used, parts, strict=True):
                    names[i] = part
    return names
