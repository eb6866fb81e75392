"""Deciding whether a column holds numbers or categories, and counting the cells that hold neither."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from softassay.arrays import Flags, Ints
from softassay.history import matching
from softassay.history.names import one_spelling
from softassay.history.numbers import doubtful, evident_mark, mark_votes, spelled_numbers
from softassay.history.sheet import Column, Mark, Sheet, number_text, true_rows
from softassay.history.spellings import GUARDED_FORMULA, NO_VALUE, SODIUM, STATUS, fold, folded
from softassay.messages import say
from softassay.recipe.sources import ReadOptions

_SAMPLE = 500


@dataclass(frozen=True)
class Values:
    series: pl.Series
    unit: str = ""
    unused: Counter[str] = field(default_factory=Counter)

    def without(self, cells: Flags, reason: str) -> "Values":
        unwanted = pl.Series(cells) & self.series.is_not_null()
        if not (count := int(unwanted.sum())):
            return self
        series = self.series.clone().scatter(unwanted.arg_true(), None)
        return Values(series, self.unit, self.unused + Counter({reason: count}))


class ValueReader:
    def __init__(self, sheet: Sheet, options: ReadOptions) -> None:
        self._sheet, self._options = sheet, options
        self._text_columns = {matching.folded(name) for name in options.text_columns}
        self._missing_words = [fold(value) for value in options.missing]
        self._missing_numbers: list[float] = []
        if options.missing:
            spelled = spelled_numbers(pl.Series(options.missing), options.decimal or ".")
            self._missing_numbers = spelled.filter(pl.col("bound").is_null())["number"].drop_nulls().to_list()

    def is_text(self, name: str) -> bool:
        return matching.folded(name) in self._text_columns

    def read(self, column: Column, name: str, rows: Ints | None = None) -> Values:
        """Read a column, or the given rows of it, as the tag `name`."""
        cells = column if rows is None else column.take(rows)
        if self.is_text(name):
            return self._categories(cells)
        if cells.values.dtype == pl.Float64 and not len(cells.words):
            return self._finished(Values(cells.values, column.unit))
        mark = self._mark(column, cells, rows)
        cells = _plain_numbers(cells, mark)
        if not len(cells.words):
            return self._finished(Values(cells.values, column.unit))
        meanings = self._meanings(cells.words, mark)
        if not _holds_numbers(cells.values, meanings):
            return self._categories(column if rows is None else column.take(rows))
        if halved := int(meanings["halved"].sum()):
            self._sheet.notes.append(say("reading.below_limit", column=name, count=halved))
        numbers = cells.values
        if meanings["number"].count():
            numbers = numbers.clone().scatter(cells.word_rows, meanings["number"])
        unit = column.unit or next(iter(meanings["unit"].drop_nulls()), "")
        unused = Counter(dict(meanings["reason"].drop_nulls().value_counts().sort("reason").rows()))
        return self._finished(Values(numbers, unit, unused))

    def _finished(self, values: Values) -> Values:
        # A sum shows NaN and infinity without making a mask for each of hundreds of clean columns.
        if not math.isfinite(values.series.sum()):
            values = values.without(
                (~values.series.is_finite()).fill_null(False).to_numpy(), "reading.status_word"
            )
        if self._missing_numbers:
            declared = values.series.is_in(self._missing_numbers).fill_null(False).to_numpy()
            values = values.without(declared, "reading.declared_missing")
        return values

    def _meanings(self, words: pl.Series, mark: Mark) -> pl.DataFrame:
        """For each word, its `number` or the `reason` why it has none."""
        different = words.unique(maintain_order=True).alias("word")
        text, number, bound, unit = pl.col("text"), pl.col("number"), pl.col("bound"), pl.col("unit")
        table = spelled_numbers(different, mark).with_columns(different, text=folded(different))
        table = table.with_columns(
            number.fill_null(text.replace_strict({"true": 1.0, "false": 0.0}, default=None)),
            pl.when(number.is_not_null()).then(unit),
        )
        reason = (
            pl.when(text.is_in(self._missing_words))
            .then(pl.lit("reading.declared_missing"))
            .when(number.is_null() & (text.str.contains(NO_VALUE) | text.str.contains(STATUS)))
            .then(pl.lit("reading.status_word"))
            # Numbers in several units cannot be compared.
            .when(number.is_null() | (unit.is_not_null() & (unit.drop_nulls().n_unique() > 1)))
            .then(pl.lit("reading.not_a_number"))
            .when(bound.is_in([">", ">=", "≥"]))
            .then(pl.lit("reading.above_limit"))
        )
        usable = pl.col("reason").is_null()
        table = table.with_columns(reason=reason).with_columns(
            number=pl.when(usable).then(pl.when(bound.is_null()).then(number).otherwise(number / 2)),
            halved=usable & bound.is_not_null(),
            unit=pl.when(usable & unit.is_not_null()).then(
                pl.col("word").str.extract(r"\d\s*([^\d\s.,].*)$")
            ),
        )
        return words.alias("word").to_frame().join(table, on="word", how="left", maintain_order="left")

    def _categories(self, column: Column) -> Values:
        text = column.text()
        different = text.drop_nulls().unique()
        plain = folded(different)
        # A code is the same whether it was stored as 1, 1.0 or 1,0; one with leading zeros is only text.
        is_number = different.str.contains(r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+|,[0-9]{1,2})?$")
        numbers = different.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        is_truth = plain.is_in(["true", "false"])
        unguarded = different.str.replace(GUARDED_FORMULA, "${1}")
        spelt = number_text(numbers).zip_with(is_number, plain.zip_with(is_truth, unguarded))
        declared = plain.is_in(self._missing_words) | numbers.is_in(self._missing_numbers).fill_null(False)
        respelt = text if spelt.equals(different) else text.replace(different, spelt)
        values = Values(one_spelling(respelt), column.unit)
        no_value = plain.str.contains(NO_VALUE) & (different != SODIUM)
        for unwanted, reason in ((declared, "reading.declared_missing"), (no_value, "reading.status_word")):
            if unwanted.any():
                cells = text.is_in(different.filter(unwanted).implode()).fill_null(False).to_numpy()
                values = values.without(cells, reason)
        return values

    def _mark(self, column: Column, cells: Column, rows: Ints | None) -> Mark:
        """The column's own cells decide, then the rest of the table, then the separator."""
        if self._options.decimal:
            return self._options.decimal
        written = cells.written()
        with_commas = written.filter(written.str.contains("[,，]"))
        if not len(with_commas) and not self._sheet.semicolons and not self._table_has_commas:
            return "."
        points, commas = mark_votes(pl.concat([written.head(_SAMPLE), with_commas.head(_SAMPLE)]))
        if points != commas:
            return "." if points > commas else ","
        if self._table_mark:
            return self._table_mark
        text = cells.text()
        in_doubt = true_rows(doubtful(text) & text.is_in(written.implode()))
        if not len(in_doubt):
            return "."
        found: Mark = "," if "," in text[int(in_doubt[0])] else "."
        # Beside 998, the cell 1.250 may well be a thousand and more.
        beside_hundreds = written.str.contains(r"^-?[0-9]{3}$").any()
        if self._sheet.semicolons and not beside_hundreds:
            return found
        if found == "." and not self._sheet.semicolons:
            return found
        raise self._sheet.fault(
            "reading.ambiguous_number", column, int(in_doubt[0] if rows is None else rows[in_doubt[0]])
        )

    @cached_property
    def _table_sample(self) -> pl.Series:
        return pl.concat([column.written().head(_SAMPLE) for column in self._sheet.columns])

    @cached_property
    def _table_has_commas(self) -> bool:
        return self._sheet.decimal == "," or bool(self._table_sample.str.contains("[0-9],[0-9]").any())

    @cached_property
    def _table_mark(self) -> Mark | None:
        return self._sheet.decimal or evident_mark(self._table_sample)


def _plain_numbers(column: Column, mark: Mark) -> Column:
    """Convert the cells that need no thought, and leave the rest as words."""
    if column.values.dtype == pl.Float64:
        return column
    text = plain = column.text()
    if mark == ",":
        plain = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return replace(column, values=numbers)
    rows = true_rows(numbers.is_null() & text.is_not_null())
    return replace(column, values=numbers, word_rows=rows, words=text[rows])


def _holds_numbers(plain: pl.Series, meanings: pl.DataFrame) -> bool:
    """Known status words have no say, however many they are."""
    others = meanings.filter(pl.col("reason") == "reading.not_a_number")["word"]
    if not len(others):
        return True
    numbers = np.concatenate([plain.drop_nulls().to_numpy(), meanings["number"].drop_nulls().to_numpy()])
    numbers = numbers[np.isfinite(numbers)]
    whole = bool((numbers == np.round(numbers)).all())
    # Whole numbers among codes such as 316L or Q235 are codes too.
    codes = int(others.str.contains(r"^[\w#-]*[0-9][\w#-]*$").sum())
    if whole and codes > 1 and 10 * codes >= len(numbers):
        return False
    if len(numbers) >= len(others):
        return True
    different = len(np.unique(numbers))
    return others.n_unique() <= min(different, 10) and (different > 5 or not whole)
