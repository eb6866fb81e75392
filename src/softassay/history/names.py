"""Column names: tidying them, keeping them distinct, and what they say about a column."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Literal

import polars as pl

from softassay.history.spellings import GUARDED_FORMULA, fold, is_unit

Role = Literal[
    "time", "stamp", "clock", "sampled", "reported", "tag", "label", "value", "unit",
    "point", "sample", "batch", "quality", "status", "valid", "invalid", "year", "month", "day", "minute",
    "shift",
]  # fmt: skip

_TIME = (
    "date ?time|time ?stamp|time|date|日期时间|时间戳?|日期|时刻"
    "|дата и время|время|дата|zeitstempel|uhrzeit|zeit|datum"
)
_SAMPLED = "sampl(?:ed?|ing)|collect(?:ed|ion)|taken|[取采]样|отбора?(?: пробы)?|probenahme"
_REPORTED = (
    "report(?:ed|ing)?|result|releas(?:ed?)|authori[sz]ed|approved|completed|analy[sz]ed|analysis"
    "|报告|报出|发布|审核|化验|分析|完成|выдачи|результата|анализа|freigabe|bericht"
)
_WHEN = rf"(?:{_TIME}|at|on|utc)"

# Each pattern must match the whole name, spelt as `words` spells it.
_ROLES: dict[Role, str] = {
    "time": rf"(?:.* )?(?:{_TIME}|stamp|ts|epoch)(?: .*|[0-9]+|string)?|.*(?:时间|日期|时刻).*",
    # So plainly a point in time that a number under it may be a spreadsheet's day number.
    "stamp": rf"(?:(?:{_SAMPLED}|{_REPORTED}|local|utc|excel|记录|采集|生产) ?)?"
    rf"(?:(?:{_TIME}) ?){{1,3}}(?:utc|local|[0-9]+)?"
    rf"|t stamp|sampled|reported|.* (?:date|time ?stamp)|(?:{_SAMPLED}|{_REPORTED}) at",
    "clock": "hour|hr|小?时|час|stunde",
    "minute": "minute|分钟?|минута",
    "year": "year|年份?|год|jahr",
    "month": "month|月份?|месяц|monat",
    "day": "day|日|день|число",
    "shift": "(?:work )?shift(?: ?(?:name|no|number|id|code))?|班[次别制]?|смена|schicht",
    "sampled": rf"(?:{_WHEN} ?){{0,3}}(?:{_SAMPLED})(?: ?{_WHEN}){{0,3}}",
    "reported": rf"(?:{_WHEN} ?){{0,3}}(?:{_REPORTED})(?: ?{_WHEN}){{0,3}}",
    "tag": r"(?:.* )?(?:tag|var|variable|parameter|signal|sensor|analyte|attribute|channel|metric)"
    r"(?: ?(?:name|id|path))?|data ?source|(?:point|item|node) ?(?:name|id)|determinand"
    r"|位号|(?:测点|变量|标签|参数|指标)(?:名称?)?|点名|(?:分析|化验|检测|检验)项目"
    r"|тег|параметр|показатель|сигнал|messstelle|variablenname|kanal",
    "label": "name|item|path|id|point|test|component|element|property|quantity|analysis"
    "|名称|项目|元素|成分|имя",
    "value": r"(?:(?:.* )?(?:trend|var|tag|raw|result|measured|numeric|float) ?)?(?:value|val)(?: ?y)?"
    r"|result|reading|(?:数|测量|采集|检测|实时|历史)?值|(?:分析|化验|检测|检验)?结果"
    r"|значение|результат|(?:mess)?wert|ergebnis|messung|avg",
    "unit": r"(?:eng(?:ineering)? ?)?units?(?: of measure)?|uom|单位|ед изм|единица.*|einheit",
    "point": r"(?:sampl(?:e|ing) ?)?(?:point|location|stream|type)|material|product|equipment|asset|device"
    r"|line|[取采]样(?:点|地点|位置)|样品名称|物料(?:名称)?|设备(?:名称)?|точка отбора|probenahmestelle",
    "sample": r"(?:sample|lab)(?: ?(?:id|no|number|code))?|(?:样品|试样)编?号|样号"
    r"|(?:номер )?проб[аы]|proben? ?(?:nr|id)?",
    "batch": r"(?:heat|batch|lot|cast|charge)(?: ?(?:id|no|number))?|key|grade"
    r"|炉号|炉次|批号|批次|钢种|(?:номер )?плавк[аи]",
    "quality": r".*(?:quality|qualität|качество|质量码|质量戳|品质)(?: ?(?:detail|code|flag))?|质量"
    r"|(?:.* )?(?:q|qual|qstatus)",
    "status": r".*(?:status|flag|状态|статус)(?: ?code)?",
    "valid": r"(?:.* )?(?:validity|valid|is good|good|gültigkeit)|有效",
    "invalid": r"(?:.* )?(?:questionable|invalid|is bad)",
}
_ROLE_SUFFIX = re.compile(
    r"[\s._:/|(\[-]{0,3}(?:value ?y?|val|time ?stamp|time|date|quality|qual|status|flag|validity|valid"
    r"|(?<=[\s._])[qv]|数值|值|时间|质量码|质量|状态|значение|время|качество|wert|zeit|qualität)[)\]]?$",
    re.IGNORECASE,
)


def tidy(name: str) -> str:
    """A name on one line, without padding or invisible marks."""
    if name.isascii() and name.isprintable() and "'" not in name:  # As nearly every cell is.
        return name.strip()
    visible = re.sub("[\ufeff\u200b\0]", "", unicodedata.normalize("NFC", name))
    line = " ".join(part.strip() for part in re.split(r"[\r\n\t]+", visible)).strip()
    return re.sub(GUARDED_FORMULA, r"\1", line)


def words(name: str) -> str:
    """Spell TagName, TAG_NAME and "Tag name [-]" alike."""
    spaced = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]))
    return re.sub(r"[\W_]+", " ", re.sub(r"[(\[].*[)\]]", "", spaced)).strip()


def names_a(name: str, *roles: Role) -> bool:
    spelt = words(name)
    return any(re.fullmatch(_ROLES[role], spelt) for role in roles)


def stem(name: str) -> str:
    """The tag in a name such as "FIC101 Value", "FIC101.Quality" or "FIC101 Time"."""
    return _ROLE_SUFFIX.sub("", name)


def pair_name(over_times: str, over_values: str) -> str:
    """The tag of a column of times and the column of values beside it, whichever of them bears it."""
    if not stem(over_values):
        return stem(over_times) or over_values
    return stem(over_values) if stem(over_values) == stem(over_times) else over_values


def unit_in(name: str) -> str:
    """The unit at the end of a name such as "Feed (t/h)" or "Расход, т/ч"."""
    found = re.search(r"(?:[(\[（]([^()\[\]（）]+)[)\]）]|, ?([^,]+))$", name)
    unit = (found[1] or found[2]).strip() if found else ""
    return unit if is_unit(unit) and not unit.isdecimal() else ""


def one_spelling(labels: pl.Series) -> pl.Series:
    """Spell Oxide, OXIDE and "oxide." as most cells do. Short labels keep their case: Co is not CO."""
    counts = labels.drop_nulls().alias("label").value_counts()
    label = pl.col("label")
    plain = label.str.normalize("NFKC").str.strip_chars_end(".。")
    key = pl.when(plain.str.len_chars() > 2).then(plain.str.to_lowercase()).otherwise(plain)
    ranked = counts.sort("count", "label", descending=[True, False])
    respelt = ranked.select(label, usual=label.first().over(key)).filter(label != pl.col("usual"))
    return labels.replace(respelt["label"], respelt["usual"]) if respelt.height else labels


def distinct(names: Iterable[str]) -> list[str]:
    """Number the later bearers of a name: Flow, Flow (2)."""
    # Polars would take * and ^…$ for patterns rather than names.
    wanted = [f"({name})" if re.fullmatch(r"\*|\^.*\$", name) else name for name in names]
    taken, seen, result = set(wanted), dict[str, int](), []
    for name in wanted:
        unique = name
        while name in seen and unique in taken:
            seen[name] += 1
            unique = f"{name} ({seen[name]})"
        seen.setdefault(name, 1)
        taken.add(unique)
        result.append(unique)
    return result
