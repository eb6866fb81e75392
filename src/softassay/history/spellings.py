"""How numbers, times, units and "no value" are written in cells.

The patterns are written so that both Python and Polars can run them, on text that has been `folded`.
"""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

import polars as pl

Kind = Literal["blank", "number", "time", "status", "text"]

_EXPONENT = r"(?:e[+-]?[0-9]+)?"
POINT_NUMBER = r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[, '’][0-9]{3})+)(?:\.[0-9]*)?|\.[0-9]+)" + _EXPONENT
COMMA_NUMBER = r"(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '’][0-9]{3})+)(?:,[0-9]+)?|,[0-9]+)" + _EXPONENT

_BASE_UNIT = (
    r"(?:[kmgµμnc]?(?:g|t|l|m|pa|w|wh|v|a|j|hz|s|n|mol|bar|var|cal)|nm3|[°º] ?[cfkс]?|deg ?[cf]?|[cfkhd]"
    r"|min|hr|sec|day|(?:wt|vol|mol)?\.? ?%|‰|pp[mb]v?|rpm|r|psi[ag]?|bar[ag]|mmh2o|mmhg|mmwc|[tg]p[hdml]"
    r"|lbs?|oz|ft|ph|1|[$€£¥₽元]|[кмг]?(?:г|т|л|м|па|вт|в|а)|ч|с|мин|об|нм3"
    r"|吨|千克|公斤|克|升|米|毫米|度|摄氏度|小时|分钟|秒|立方米)[23]?"
)
UNIT = rf"{_BASE_UNIT}(?: ?[/·*] ?{_BASE_UNIT})*"

# A unit of one letter must stand apart from the number, or the steel grade 316L would be 316 litres.
DRESSED_NUMBER = (
    r"^(?P<bound>[<>]=?|[≤≥])? *[$€£¥]?(?P<sign>[+(−–-])? *[$€£¥]?"
    rf"(?P<digits>[0-9.,](?:[0-9.,'’ ]*[0-9.])?{_EXPONENT})"
    r"(?P<close>[)-])?(?P<unit> *[%‰°].*| +[^0-9 ].*|[^0-9 ]{2}.*)?$"
)

MONTHS = (
    "jan|jän|янв", "feb|фев", "mar|mär|mrz|мар", "apr|апр", "may|mai|ма[йя]", "jun|июн",
    "jul|июл", "aug|авг", "sep|сен", "oct|okt|окт", "nov|ноя", "dec|dez|дек",
)  # fmt: skip
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-zа-я]*"
_CLOCK = (
    r"(?P<before>上午|下午|凌晨|早上|中午|晚上)? *(?P<hour>[0-9]{1,2})"
    r"(?:[:时点](?:(?P<minute>[0-9]{1,2})分?(?::?(?P<second>[0-9]{2})(?:[.,:](?P<fraction>[0-9]+))?秒?)?)?)"
    r" *(?P<after>[ap]\.?m\.?|上午|下午)?(?: uhr)?"
)
CLOCK = rf"^{_CLOCK}$"
DATE_TIME = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    rf"(?P<a>[0-9]{{1,4}}|{_MONTH})(?P<mark>[-/. 年]) *(?P<b>[0-9]{{1,2}}|{_MONTH})[-/., 月]+"
    r"(?P<c>[0-9]{1,4})(?:[日号]| ?г\.?)?(?: *(?:星期|周)[一二三四五六日天])?"
    rf"(?:[t _,-]*{_CLOCK} *(?P<utc>z|utc|gmt)? *(?P<offset>[+-][0-9]{{1,2}}(?::?[0-9]{{2}})?)?)?$"
)
TWO_NUMBERS = r"^[0-9]+[-/. ] *[0-9]+[, ]"  # Such as "1.5 20", which DATE_TIME would take.
PERIOD = r"^([0-9]{1,2}:[0-9]{2}) ?[-~–—至] ?([0-9]{1,2}:[0-9]{2})$"
COMPACT_DATE_TIME = (
    r"^((?:19|20)[0-9]{2})([01][0-9])([0-3][0-9])[t _]?([0-2][0-9]):?([0-5][0-9]):?([0-5][0-9])?(z?)$"
)

# The apostrophe that keeps a spreadsheet from running text, as in the CSV files that softassay writes.
GUARDED_FORMULA = r"^'([=+@-])"

# These never name a category.
NO_VALUE = (
    r"^(?:[-–—?*#/\\._ ]+|#(?:n/a|н/д|nv|[a-zа-я/0一-鿿]+[!?])|[+-]?(?:nan|inf|infinity)|-?1\.#[a-z]+"
    r"|nat|\(?null\)?|\\n|<na>|n[/.]?a\.?|\[-[0-9]+\].*|no (?:good )?data.*|no (?:value|result|sample)"
    r"|i/o timeout|comm fail(?:ure)?|bad input|pt created|intf shut|scan off|calc failed|not connect(?:ed)?"
    r"|arc off-line|tag not found|无数据|缺失|坏值|坏点|通[讯信](?:中断|故障)"
    r"|нет данных|н/д|keine daten|k\. ?a\.)$"
)
SODIUM = "Na"  # Not NA.
# These mean "no value" among numbers, but can be states among other words.
STATUS = (
    r"^(?:bad.*|error|err|fail(?:ed|ure)?|fault|invalid|uncertain|shut ?down|offline|out of serv(?:ice)?"
    r"|configure|(?:over|under) ?range|missing|none|nil|pending|n\.?d\.?|bdl|<(?:lod|loq|dl)"
    r"|calibrati(?:on|ng)|maintenance|停机|停产|停炉|停车|检修|故障|无效|无|未检出?|未测|未取样|痕量"
    r"|ошибка|останов|ремонт|нет|fehler|störung|ungültig)$"
)


def folded(text: pl.Series) -> pl.Series:
    """Lower case, with full-width digits and no-break spaces made ordinary."""
    return text.str.normalize("NFKC").str.to_lowercase().str.strip_chars()


def fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().strip()


def is_unit(text: str) -> bool:
    return re.fullmatch(UNIT, fold(text).strip("()[]")) is not None


@lru_cache(maxsize=2**14)
def kind_of(cell: str) -> Kind:
    """What one cell looks like. Only the first rows of a file are judged this way, to find its layout."""
    text = fold(cell)
    if not text:
        return "blank"
    if len(text) > 80 or cell == SODIUM:
        return "text"
    if text in ("true", "false") or _is_number(text):
        return "number"
    is_date = re.match(DATE_TIME, text) and not re.match(TWO_NUMBERS, text)
    if is_date or any(re.match(pattern, text) for pattern in (CLOCK, PERIOD, COMPACT_DATE_TIME)):
        return "time"
    return "status" if re.match(NO_VALUE, text) or re.match(STATUS, text) else "text"


def _is_number(text: str) -> bool:
    if text.removeprefix("-").replace(".", "", 1).isdecimal():
        return True
    parts = re.match(DRESSED_NUMBER, text)
    if parts is None or (parts["unit"] and not is_unit(parts["unit"])):
        return False
    return any(re.fullmatch(number, parts["digits"]) for number in (POINT_NUMBER, COMMA_NUMBER))
