"""Text whose columns are set apart by spaces."""

import re
from collections import Counter

from softassay.errors import InputError
from softassay.history.spellings import is_unit, kind_of

# A date and the time after it are one cell, and so is anything in quotes.
_WORD = re.compile(r'"[^"]*"|\d{1,4}[-/.]\w{1,9}[-/.]\d{1,4} \d{1,2}:\S+(?: [AP]M\b)?|\S+')
_PHRASE = re.compile(r"\S+(?: \S+)*")
_SENTENCE = re.compile(r"\([^()]*,[^()]*\)\.?$|:$")


def words_of(line: str) -> list[str]:
    return [_unquoted(word) for word in _WORD.findall(line)]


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
        above = [
            i for i in range(head.index(data[0])) if head[i].strip(" -=+\r\n") and not _is_units(head[i])
        ]
        # Only the last line of words can be the names; a title may by chance have as many words.
        self._titles = {i + 1 for i in above if i != above[-1] or _SENTENCE.search(head[i].strip())}
        if above and len(_PHRASE.findall(head[above[-1]])) in counts:
            self.width = max(self.width, len(_PHRASE.findall(head[above[-1]])))
        full = [found for line in data if len(found := list(self._patterns[0].finditer(line))) == self.width]
        self._spans = [
            (min(cell.start() for cell in cells), max(cell.end() for cell in cells))
            for cells in zip(*full, strict=True)
        ]

    def split(self, line: str, number: int) -> list[str]:
        if not line.strip(" -=+\r\n"):
            return []
        if number in self._titles:
            return [line.strip()]
        for text in (line.lstrip("#%"), line):
            for pattern in self._patterns:
                if len(cells := pattern.findall(text)) == self.width:
                    return [_unquoted(cell) for cell in cells]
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


def _is_units(line: str) -> bool:
    return all(is_unit(word) or word == "-" for word in line.split())


def _unquoted(word: str) -> str:
    return word[1:-1] if word.startswith('"') and word.endswith('"') else word
