"""Finding inputs that give the answer away, and that the plant would not have in time."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from softassay.arrays import Flags, Floats, Ints
from softassay.messages import Message, say
from softassay.signals.names import folded

_MANY = 0.25
_FEWEST_MATCHES = 5
_NEIGHBOURS = 3
_BLOCK = 5
_METALS = "Ag Al As Au Ba Bi Ca Cd Co Cr Cu Fe Li Mg Mn Mo Na Nb Ni Pb Pd Pt Sb Se Si Sn Ti Zn Zr"
_ELEMENT = "(?:" + "|".join(_METALS.split()) + ")"
_COMPOUND = rf"(?:{_ELEMENT}|[BKPV])\d?O\d?|[TM]?{_ELEMENT}|Al[st]|Ceq|LOI|[Bb]asicity|碱度"
_OXIDES = "FeO|CaO|MgO|MnO|SiO2|TiO2|Al2O3|Fe2O3|P2O5|TFe"
_ANALYTE = re.compile(rf"(?<![A-Za-z\d])(?:(?P<clear>{_COMPOUND}|(?i:{_OXIDES}))|[A-Z])(?![A-Za-z\d])")
_FILLER = r"(?i:(?<![a-z])(?:val(?:ue)?|pct|wt|ppm|content)(?![a-z]))|含量|值"
_UNIT = re.compile(rf"[(\[（].*?[)\]）]|°\s?[CF]|[%_,.-]|{_FILLER}")


def copies(readings: Floats, results: Floats, rows: Ints, arrivals: Ints, name: str) -> Message | None:
    """Whether the readings at the assays' rows repeat the results: their own, or any not yet reported."""
    for ahead in range(-_NEIGHBOURS, _NEIGHBOURS + 1):
        own = np.arange(max(0, -ahead), len(results) - max(0, ahead))
        own = own[(arrivals[own + ahead] > rows[own]) & ~np.isnan(readings[own] + results[own + ahead])]
        if len(own) < _FEWEST_MATCHES:
            continue
        x, y = readings[own], results[own + ahead]
        # Where a result repeats the one before it, an honest copy of that one matches it too.
        news = np.append(True, y[1:] != y[:-1])
        equal = np.isclose(x, y, rtol=1e-6, atol=0)[news]
        by_chance = np.isclose(x, np.roll(y, len(y) // 2), rtol=1e-6, atol=0)[news].mean()
        if equal.sum() >= _FEWEST_MATCHES and equal.mean() >= _MANY + 2 * by_chance:
            code = "dropped.equals_target" if ahead == 0 else "dropped.equals_other_row"
            return say(code, name=name, percent=round(100 * equal.mean()))
        if ahead == 0 and len(own) > 10 and min(_likeness(x, y), _likeness(np.diff(x), np.diff(y))) > 0.9999:
            return say("dropped.rescaled_target", name=name)
    return None


def _likeness(x: Floats, y: Floats) -> float:
    x, y = x - x.mean(), y - y.mean()
    return float(abs(x @ y) / (np.sqrt((x @ x) * (y @ y)) + 1e-300))


def ratio_parts(readings: Mapping[str, Floats], results: Floats) -> tuple[str, ...]:
    """Two columns whose ratio is the target, as lime and silica give basicity."""
    some = np.flatnonzero(results > 0)[:: len(results) // 200 + 1]
    names = (
        [name for name, values in readings.items() if (values[some] > 0).mean() > 0.5]
        if len(some) >= 10
        else []
    )
    if len(names) < 2:
        return ()
    with np.errstate(all="ignore"):
        logs, goal = np.log([readings[name][some] for name in names]), np.log(results[some])
        slack = min(0.01, 0.2 * goal.std())
        for top, name in enumerate(names):
            share = (np.abs(logs[top] - logs - goal) < slack).mean(axis=1)
            share[top] = 0
            if share.max() > 0.7:
                return name, names[share.argmax()]
    return ()


def sampled_together(frame: pl.DataFrame, target: str, names: Sequence[str], held: bool) -> list[str]:
    """The columns that get a new value on just the rows where the target does."""

    def news(name: str) -> Flags:
        series = frame[name].fill_null(strategy="forward")
        return (series.ne_missing(series.shift()) if held else frame[name].is_not_null()).to_numpy()

    own = news(target)
    if (~own).sum() < max(_FEWEST_MATCHES, 0.05 * len(own)):
        return []
    alike = []
    for name in names:
        other = news(name)
        if (other & own).sum() >= 0.5 * own.sum() and (other & ~own).sum() <= 0.05 * min(
            own.sum(), (~own).sum()
        ):
            alike.append(name)
    # Where most columns are blank on the same few rows, those rows are empty and that is all.
    limit = len(names) - 1 if own.mean() <= 0.6 else len(names) // 2
    return alike if len(alike) <= limit else []


def named_alike(target: str, names: Sequence[str]) -> list[str]:
    """The columns named like the target but for the substance, as `cast Si` is like `cast Mn`."""
    for part in _substances(target):
        frame = _around(part)
        kin = {name: found for name in names for found in _substances(name) if _around(found) == frame}
        clear = sum(bool(found["clear"]) for found in (part, *kin.values()))
        # A bare letter is as likely a pressure or a speed, unless it stands among plain chemistry.
        if not any(frame):
            kin = {name: found for name, found in kin.items() if found["clear"] or found[0] in "CPS"}
        # So are T, P and F after a name such as `Outlet`.
        instruments = not clear and {part[0], *(found[0] for found in kin.values())} & {*"TPFL"}
        if kin and (any(frame) or (clear >= 2 and len(kin) < len(names))) and not instruments:
            return list(kin)
    return []


def listed_among(columns: Sequence[str], results: Collection[str]) -> list[str]:
    """A lone column between two results, in a table's block of results of one sample, is one of them."""
    if len(results) < _BLOCK:
        return []
    trios = zip(columns, columns[1:], columns[2:], strict=False)
    return [
        name for left, name, right in trios if left in results and right in results and name not in results
    ]


def _substances(name: str) -> list[re.Match[str]]:
    # Total iron is also written T(Fe) and T.Fe, and a ratio of two substances is as much a result as they.
    name = re.sub(
        rf"(?<![A-Za-z\d])({_COMPOUND})\s*/\s*(?:{_COMPOUND})", r"\1", re.sub(r"T[(.]Fe\)?", "TFe", name)
    )
    return list(_ANALYTE.finditer(_UNIT.sub(" ", name)))


def _around(part: re.Match[str]) -> tuple[str, str]:
    return folded(part.string[: part.start()]), folded(part.string[part.end() :])
