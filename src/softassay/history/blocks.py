"""The quick way through delimited text: blocks of lines parsed by Polars, numbers never held as text."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from softassay.arrays import Ints
from softassay.history.sheet import Column, Mark, trimmed, true_rows


@dataclass(frozen=True)
class Block:
    cells: pl.DataFrame
    words: pl.DataFrame | None = None
    """The `column`, `row` and `word` of each cell in a Float64 column that was not a plain number."""


@dataclass
class BlockParser:
    separator: str
    width: int
    numeric: list[int]
    mark: Mark
    _expect_words: bool = field(default=False, init=False)

    def parse(self, block: bytes) -> Block | None:
        """None unless each line is one well-formed row."""
        if b'"' in block and f'{self.separator} "'.encode() in block:
            return None
        try:
            # Polars may only warn of a stray quotation mark; counting the lines below finds it.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                parsed = self._parse(block)
        except pl.exceptions.PolarsError:
            return None
        if b'"' in block and parsed.cells.height != block.count(b"\n") + (not block.endswith(b"\n")):
            return None
        return parsed

    def split_numbers(self, text: pl.DataFrame) -> Block:
        """Turn the numeric columns of a block of text into plain numbers and the words among them."""
        if not self.numeric:
            return Block(text)
        cell = pl.nth(self.numeric).str.strip_chars()
        if self.mark == ",":
            cell = cell.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
        cells = text.with_columns(cell.cast(pl.Float64, strict=False))
        names = [str(i) for i in self.numeric if cells[str(i)].null_count() > text[str(i)].null_count()]
        return Block(cells, _words(text.select(names), cells, np.arange(text.height)) if names else None)

    def _parse(self, block: bytes) -> Block:
        if self.numeric and not self._expect_words:
            try:
                return self._checked(block, Block(self._read(block, self.numeric)))
            except pl.exceptions.ComputeError:
                self._expect_words = True
        cells = self._read(block, self.numeric, lenient=True)
        counts = cells.null_count().row(0)
        names = [str(i) for i in self.numeric if counts[i]]
        if not names:
            return self._checked(block, Block(cells))
        # Only the lines that gave a null are read again, as text, to tell words from blanks.
        rows = true_rows(cells.select(pl.any_horizontal(pl.col(names).is_null())).to_series())
        ends = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n")) + 1
        bounds = np.concatenate([[0], ends, [len(block)]])
        again = b"".join(
            block[a:b] for a, b in zip(bounds[rows].tolist(), bounds[rows + 1].tolist(), strict=True)
        )
        text = self._read(again, []).select(names)
        if text.height != len(rows):
            raise pl.exceptions.ShapeError
        return self._checked(block, Block(cells, _words(text, cells.select(names)[rows], rows)))

    def _checked(self, block: bytes, parsed: Block) -> Block:
        """Even when told of decimal commas, Polars reads 1.250 as one and a quarter."""
        if self.mark == "," and self.numeric:
            texts = [column for column in parsed.cells if column.dtype == pl.String]
            texts += [] if parsed.words is None else [parsed.words["word"]]
            if block.count(b".") != sum(text.str.count_matches(".", literal=True).sum() for text in texts):
                return self.split_numbers(self._read(block, []))
        return parsed

    def _read(self, block: bytes, numeric: list[int], lenient: bool = False) -> pl.DataFrame:
        floats = set(numeric)
        return pl.read_csv(
            block,
            has_header=False,
            separator=self.separator,
            schema={str(i): pl.Float64 if i in floats else pl.String for i in range(self.width)},
            missing_columns="insert",
            truncate_ragged_lines=False,
            ignore_errors=lenient,
            decimal_comma=self.mark == ",",
        )


def _words(text: pl.DataFrame, numbers: pl.DataFrame, rows: Ints) -> pl.DataFrame:
    failed = numbers.select(pl.col(text.columns).is_null()).to_numpy()
    failed = failed & text.select(pl.all().is_not_null()).to_numpy()
    columns, places = np.nonzero(failed.T)
    word = trimmed(pl.concat(text.get_columns()).gather(columns * text.height + places))
    indices = np.array(text.columns, np.int64)[columns]
    return pl.DataFrame({"column": indices, "row": rows[places], "word": word}).drop_nulls()


def text_block(rows: list[list[str]], width: int) -> pl.DataFrame:
    padded = [row if len(row) == width else (row + [""] * width)[:width] for row in rows]
    text = pl.DataFrame(padded, schema={str(i): pl.String for i in range(width)}, orient="row")
    return text.select(pl.all().str.strip_chars().replace("", None))


def joined(blocks: list[Block], names: list[str], units: list[str]) -> list[Column]:
    cells = pl.concat([block.cells for block in blocks], rechunk=False)
    cells = cells.with_columns(pl.col(pl.String).str.strip_chars().replace("", None))
    starts = np.cumsum([0] + [block.cells.height for block in blocks]).tolist()
    found = [
        block.words.with_columns(pl.col("row") + start)
        for block, start in zip(blocks, starts, strict=False)
        if block.words is not None
    ]
    words = pl.concat(found).partition_by("column", as_dict=True) if found else {}
    return [
        Column(name, values, unit, own["row"].to_numpy(), own["word"])
        if (own := words.get((i,))) is not None
        else Column(name, values, unit)
        for i, (name, values, unit) in enumerate(zip(names, cells, units, strict=True))
    ]
