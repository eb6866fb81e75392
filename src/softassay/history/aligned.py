"""Text whose columns are set apart by spaces."""

import re
from collections import Counter

from softassay.errors import InputError
from softassay.history.spellings import kind_of

# A date and the time after it are one cell, and so is anything in quotes.
_WORD = re.compile(r'"[^"]*"|\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4} \d{1,2}:\S+(?: [AP]M\b)?|\S+')
_PHRASE = re.compile(r"\S+(?: \S+)*")


def words_of(line: str) -> list[str]:
    return [word.strip('"') for word in _WORD.findall(line)]


class AlignedSplitter:
    def __init__(self, head: list[str], source: str) -> None:
        self._source = source
        data = [line for line in head if _is_data(words_of(line))] or head
        # Cells may hold single spaces if the columns are further apart than that.
        phrases_suffice = all(_values(_PHRASE.findall(line)) for line in data) and not any(
            len(words := words_of(phrase)) > 1 and _values(words) == len(words)
            for line in data
            for phrase in _PHRASE.findall(line)
        )
        self._patterns = (_PHRASE, _WORD) if phrases_suffice else (_WORD, _PHRASE)
        counts = Counter(len(self._patterns[0].findall(line)) for line in data)
        self.width = max(counts, key=lambda count: (counts[count] * 5 >= len(data), count))
        names = [line for line in head[: head.index(data[0])] if line.strip()][-1:]
        self.width = max([self.width, *(n for line in names if (n := len(_PHRASE.findall(line))) in counts)])
        full = [found for line in data if len(found := list(self._patterns[0].finditer(line))) == self.width]
        self._spans = [
            (min(cell.start() for cell in cells), max(cell.end() for cell in cells))
            for cells in zip(*full, strict=True)
        ]

    def split(self, line: str, number: int) -> list[str]:
        for text in (line.lstrip("#%"), line):
            for pattern in self._patterns:
                cells = pattern.findall(text)
                if len(cells) == self.width and not _is_sentence(text, cells, self._spans):
                    return [cell.strip('"') for cell in cells]
        if not line.strip(" -=+\r\n"):
            return []
        placed = self._by_position(line)
        if placed is None and _is_data(words_of(line)):
            raise InputError("reading.misaligned", source=self._source, line=number, width=self.width)
        return placed or [line.strip()]

    def _by_position(self, line: str) -> list[str] | None:
        """A line with blank cells can be read only if each of the others stands under one column."""
        cells = [""] * self.width
        if any(left[1] >= right[0] for left, right in zip(self._spans, self._spans[1:], strict=False)):
            return None
        for found in self._patterns[0].finditer(line):
            under = [
                i for i, (start, end) in enumerate(self._spans) if found.start() < end and found.end() > start
            ]
            if len(under) != 1 or cells[under[0]]:
                return None
            cells[under[0]] = found[0]
        # Cells set apart by single spaces do not line up, so a short line does not tell which is absent.
        return cells if "  " in line else None


def _values(cells: list[str]) -> int:
    return sum(kind_of(cell) in ("number", "time") for cell in cells)


def _is_data(cells: list[str]) -> bool:
    return 0 < len(cells) <= 2 * _values(cells)


def _is_sentence(line: str, cells: list[str], spans: list[tuple[int, int]]) -> bool:
    """A title that happens to have as many words as there are columns, but does not reach across them."""
    return (
        "  " not in line.strip()
        and 2 * len(line) < spans[-1][1]
        and not _is_data(cells)
        and (line.rstrip().endswith((".", ":")) or "," in line)
    )
