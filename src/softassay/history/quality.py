"""Quality columns: which values their codes mark as not to be used."""

import re

import numpy as np
import polars as pl

from softassay.arrays import Flags
from softassay.history.names import names_a
from softassay.history.sheet import Column, Sheet
from softassay.history.spellings import fold

_GOOD = re.compile(r"good.*|ok|valid|normal|gut|好|良好|正常|有效|хорош.*|норма|достоверно")
_BAD = re.compile(
    r"bad.*|uncertain.*|questionable|suspect|doubtful|invalid|error|fault|stale"
    r"|.*(?:timeout|comm fail|no data).*|rejected|cancell?ed|withdrawn|void(?:ed)?|deleted"
    r"|坏.?|差|故障|无效|可疑|不确定|作废|撤销|плох.*|недостоверно|отмен.*"
    r"|schlecht|ungültig|unsicher|storniert"
)
_TRUE, _FALSE = {"1", "true", "yes"}, {"0", "false", "no"}


def is_quality_name(name: str) -> bool:
    return names_a(name, "quality", "status", "valid", "invalid")


def bad_rows(sheet: Sheet, columns: list[Column], good: tuple[str, ...]) -> Flags:
    """The rows that any of these columns rejects. Codes that could mean either are refused."""
    coded = [(column, codes) for column in columns if len(codes := codes_of(column).drop_nulls().unique())]
    stated = {fold(code).removesuffix(".0") for code in good}
    verdicts = [(column, _bad_codes(column.name, set(codes))) for column, codes in coded]
    doubtful = [column for column, bad in verdicts if bad is None]
    if stated and (using := [column for column, codes in coded if stated & set(codes)] or doubtful):
        codes = codes_of(next((column for column in using if any(column is d for d in doubtful)), using[0]))
        return (~codes.is_in(list(stated))).fill_null(False).to_numpy()
    if doubtful and len(doubtful) == len(verdicts):
        codes = codes_of(doubtful[0])
        # An export of nothing but bad values is not likely.
        if codes.drop_nulls().n_unique() > 1:
            listed = codes.drop_nulls().unique().sort().head(8).to_list()
            raise sheet.fault(
                "reading.ambiguous_quality", doubtful[0], int(codes.is_not_null().arg_true()[0]), codes=listed
            )
    rejected = np.zeros(len(sheet.lines), bool)
    for column, bad in verdicts:
        if bad:
            rejected |= codes_of(column).is_in(list(bad)).fill_null(False).to_numpy()
    return rejected


def has_quality_codes(column: Column) -> bool:
    """Whether the cells are plainly quality codes, rather than states or measurements of a product."""
    codes = set(codes_of(column).drop_nulls().unique().head(50))
    if all(code.isdecimal() for code in codes):
        return (
            "192" in codes
            and len(codes) < 10
            and all(int(code) < 220 and int(code) % 4 == 0 for code in codes)
        )
    return all(code.startswith("good") or _BAD.fullmatch(code) for code in codes) and any(
        code.startswith(("good", "bad")) for code in codes
    )


def codes_of(column: Column) -> pl.Series:
    return column.text().str.to_lowercase().str.replace(r"[.,]0+$", "")


def _bad_codes(name: str, codes: set[str]) -> set[str] | None:
    """None if the codes do not tell: 0 is good in OPC UA, for one, and bad in OPC DA."""
    if names_a(name, "invalid"):
        return codes - _FALSE
    if names_a(name, "valid") and codes & (_TRUE | _FALSE):
        return codes - _TRUE
    if all(re.fullmatch(r"-?[0-9]+|0x[0-9a-f]+", code) for code in codes):
        numbers = {code: int(code, 16 if "x" in code else 10) % 2**32 for code in codes}
        if any(192 <= number < 220 for number in numbers.values()):
            return {code for code, number in numbers.items() if number & 0xC0 != 0xC0 or number >= 2**30}
        if any(number >= 2**30 for number in numbers.values()):
            return {code for code, number in numbers.items() if number >= 2**30}
        return None
    good = {code for code in codes if _GOOD.fullmatch(code)}
    bad = {code for code in codes if _BAD.fullmatch(code)}
    if names_a(name, "quality"):
        return codes - good if good else bad or None
    # A status tells of many harmless things, such as "Retest" or "Authorised".
    return bad
