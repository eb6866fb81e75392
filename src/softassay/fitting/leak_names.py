"""What a column's name tells of whether it is a result of the same lab sample as the target."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from softassay.history.matching import folded
from softassay.history.spellings import is_unit

_BLOCK = 5
_METALS = "Ag Al As Au Ba Bi Ca Cd Co Cr Cu Fe Li Mg Mn Mo Na Nb Ni Pb Pd Pt Sb Se Si Sn Ti Zn Zr"
_ELEMENT = "(?:" + "|".join(_METALS.split()) + ")"
_COMPOUND = rf"(?:{_ELEMENT}|[BKPV])\d?O\d?|[TM]?{_ELEMENT}|Al[st]|Ceq|LOI|[Bb]asicity|碱度"
_OXIDES = "FeO|CaO|MgO|MnO|SiO2|TiO2|Al2O3|Fe2O3|P2O5|TFe"
_HAN_ELEMENT = "[硅硫锰磷碳钛钒铬镍铜铝钙镁锌铅砷钼铌硼锡锑钴钾钠]"
# Only at the end of a name: elsewhere these characters spell materials, as in 硅铁 (ferrosilicon).
_HAN_SUBSTANCE = (
    rf"(?:[一二三四五]?氧化[二三]?亚?(?:{_HAN_ELEMENT}|铁)|(?:全|亚|磁性|金属)铁|酸溶铝|全?{_HAN_ELEMENT}"
    r"|烧损|灰分|挥发分|固定碳)(?=[\s量\d]*$|\s)"
)
_ANALYTE = re.compile(
    rf"(?<![A-Za-z\d])(?:(?P<clear>{_COMPOUND}|(?i:{_OXIDES})|{_HAN_SUBSTANCE})|[A-Z])(?![A-Za-z\d])"
)
_ELEMENT_LETTERS = "BCHKNOPRSVW"
"""R is basicity."""
_FILLER = r"(?i:(?<![a-z])(?:val(?:ue)?|pct|wt|ppm|content|mass(?= ?%))(?![a-z]))|含量|品位|质量分数|值"
_BRACKETS = re.compile(r"[(\[【]([^()\[\]【】]*)[)\]】]")
_NO_MEANING = re.compile(rf"°\s?[CF]|{_FILLER}|[%_,.#-]")
_AGAIN = re.compile(
    r"(?i)(?<![a-z])(?:re-?(?:test|check|assay|run)|repeat|replicate|dup(?:licate)?)(?![a-z])\s*\d?"
    r"|复[验检测查样]|重[测检]|平行样?\d?|повтор\w*"
)
_NUMBERED = re.compile(r"(?:\s|(?<=[^\x00-\x7f]))\d\s*$")
_RESULT_WORD = re.compile(
    r"(?i)(?<![a-z])(?:index|quality|results?|assay|sample|lab|analysis|property|strength|viscosity|density"
    r"|purity|hardness|(?:flash|pour|cloud|boiling|melting)\W?(?:point|temp)|vapou?r\W?pressure)"
    r"|指标|指数|化验|成分|试样|强度|[粘黏]度|密度|纯度|硬度|粒度|品位|含量|анализ|проб[аы]"
)
_INSTRUMENT_WORD = re.compile(
    r"(?i)(?<![a-z])(?:speed|flow|press(?:ure)?|temp(?:erature)?|level|current|voltage|power|rate|valve"
    r"|damper|rpm|depth|load)(?![a-z])|/h\b"
    r"|温度|[风料炉水油顶]温|压力|负压|流量|风量|速度|[机转]速|[液料]位|电[流压]|功率|开度|料层|给[料矿]量"
    r"|температур|давлени|расход|скорост"
)


def named_alike(target: str, names: Sequence[str]) -> list[str]:
    """The columns named like the target but for the substance, as `cast Si` is like `cast Mn`."""
    for part in _substances(target):
        frame = _around(part)
        kin = {name: found for name in names for found in _substances(name) if _around(found) == frame}
        if kin and any(frame) and _RESULT_WORD.search(part.string):
            return list(kin)
        # A bare letter is as likely a tower, a pressure or a speed, unless it stands among plain chemistry.
        letters = _ELEMENT_LETTERS if any(frame) else "CPS"
        kin = {name: found for name, found in kin.items() if found["clear"] or found[0] in letters}
        everyone = (part, *kin.values())
        clear = sum(bool(found["clear"]) for found in everyone)
        if any(frame):
            chemistry = clear > 0 or {"C", "S"} <= {found[0] for found in everyone}
        else:
            chemistry = clear >= 2 and len(kin) < len(names)
        if kin and chemistry:
            return list(kin)
    return []


def named_as_repeats(target: str, names: Sequence[str]) -> list[str]:
    """The columns named as another determination of the target: `FeO retest`, or `FeO 2` beside `FeO 1`."""
    # Instruments are numbered too, so a number counts only after something that a lab measures.
    assayed = _names_a_result(target) and not _INSTRUMENT_WORD.search(target)

    def stem(name: str) -> str:
        name = _AGAIN.sub(" ", _plain(name))
        return folded(_NUMBERED.sub("", name) if assayed else name)

    own = stem(target)
    return [name for name in names if stem(name) == own and (assayed or _AGAIN.search(f"{name} {target}"))]


def listed_among(columns: Sequence[str], results: Collection[str]) -> list[str]:
    """A lone column between two results, in a table's block of results of one sample, is one of them."""
    if len(results) < _BLOCK:
        return []
    trios = zip(columns, columns[1:], columns[2:], strict=False)
    return [
        name for left, name, right in trios if left in results and right in results and name not in results
    ]


def without_logged_readings(names: Sequence[str]) -> list[str]:
    """Of columns that are filled in at each sample, those that are not an operator's note of the gauges."""
    results = [name for name in names if _names_a_result(name)]
    gauges = [name for name in names if name not in results and _INSTRUMENT_WORD.search(name)]
    # A name that tells nothing is taken to be of the same kind as most of its company.
    return results if 2 * len(gauges) >= len(names) else [name for name in names if name not in gauges]


def _names_a_result(name: str) -> bool:
    return bool(_RESULT_WORD.search(name)) or any(found["clear"] for found in _substances(name))


def _plain(name: str) -> str:
    """Without units and punctuation. Other words in brackets stay, for they tell a feed from a product."""

    def opened(found: re.Match[str]) -> str:
        return (
            " "
            if is_unit(found[1]) and not re.fullmatch(rf"[CSP\d]|{_ELEMENT}", found[1])
            else f" {found[1]} "
        )

    # Total iron is also written T(Fe) and T.Fe.
    name = re.sub(r"T(?:\(Fe\)|\.Fe)", "TFe", unicodedata.normalize("NFKC", name))
    name = re.sub(r"(?<![全亚性属化二三])铁(?=含量|品位)", "全铁", name)
    return _NO_MEANING.sub(" ", _BRACKETS.sub(opened, name))


def _substances(name: str) -> list[re.Match[str]]:
    # A ratio of two substances is as much a result as they are, and basicity may name its kind.
    name = re.sub(rf"(?<![A-Za-z\d])({_COMPOUND})\s*/\s*(?:{_COMPOUND})", r"\1", _plain(name))
    name = re.sub(r"(?:[二三四]元)?([Bb]asicity|碱度)(?:\s*[BR]\d?(?![A-Za-z\d]))?", r"\1", name)
    return list(_ANALYTE.finditer(name))


def _around(part: re.Match[str]) -> tuple[str, str]:
    return folded(part.string[: part.start()]), folded(part.string[part.end() :])
