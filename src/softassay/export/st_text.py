"""Numbers, names and formulas in Structured Text."""

import re
from collections.abc import Mapping, Sequence
from unicodedata import normalize

import numpy as np

from softassay.signals.expressions import Term

LARGEST = 1e30
"""Stands for no limit. Sums of a few such are still a REAL."""
_LONGEST_STEM = 24
_INFIX = {"Add": "+", "Sub": "-", "Mult": "*"}
_TESTS = {"Lt": "<", "LtE": "<=", "Gt": ">", "GtE": ">=", "Eq": "=", "NotEq": "<>"}
_GUARDED = {
    "Div": ("{0} / {1}", "{1} <> 0.0"),
    "sqrt": ("SQRT({0})", "{0} >= 0.0"),
    "log": ("LN({0})", "{0} > 0.0"),
    "log10": ("LOG({0})", "{0} > 0.0"),
    "exp": ("EXP(MAX({0}, -80.0))", "{0} < 80.0"),
    # Conversion rounds to the nearest whole number, so the remainder may have the wrong sign.
    "Mod": ("{0} - {1} * DINT_TO_REAL(REAL_TO_DINT({0} / {1}))", "ABS({0}) < 1.0E9 * ABS({1})"),
    "Pow": ("EXPT({0}, {1})", "({0} > 0.0 OR ({0} = 0.0 AND {1} > 0.0))"),
}
Operand = tuple[str, tuple[str, ...]]
"""Its value, and the conditions under which it has one."""


def real(number: float) -> str:
    """The shortest literal for the nearest REAL."""
    single = np.float32(np.clip(number, -LARGEST, LARGEST) if abs(number) > 1 / LARGEST else 0)
    if single == 0 or 1e-4 <= abs(single) < 1e9:
        return np.format_float_positional(single, trim="0")
    return np.format_float_scientific(single, trim="0", exp_digits=1).upper().replace("+", "")


def signed(number: float) -> str:
    return f"{'-' if number < 0 else '+'} {real(abs(number))}"


def remark(text: object) -> str:
    """Text that can neither end its comment nor open another, or a pragma."""
    line = "".join(sign if sign.isprintable() else " " for sign in str(text))
    line = line.translate(str.maketrans("{}", "[]"))
    return re.sub(r"(?<=[(/])(?=\*)|(?<=\*)(?=[)/])|(?<=/)(?=/)", " ", line)


def stems(names: Sequence[str], word: str) -> dict[str, str]:
    """Distinct in any case. Each is used after a prefix, so none can be a keyword or start with a digit."""
    found: dict[str, str] = {}
    for number, name in enumerate(names, 1):
        plain = re.sub(r"[\u0300-\u036f]", "", normalize("NFKD", name))
        parts = re.findall("[A-Za-z0-9]+", plain)
        if not parts or any(sign.isalpha() and not sign.isascii() for sign in plain):
            parts.insert(0, f"{word}{number}")
        stem = "_".join(parts)[:_LONGEST_STEM].rstrip("_")
        while stem.casefold() in map(str.casefold, found.values()):
            stem = f"{stem}_{number}"
        found[name] = stem
    return found


class Formulas:
    """Statements that work out formulas. A step that could fault the controller is tested first."""

    def __init__(self, columns: Mapping[str, Operand]) -> None:
        self.columns, self.temporaries = columns, 0
        self._lines: list[str] = []

    def assigned(self, term: Term, value: str, present: str) -> list[str]:
        self._lines = []
        text, conditions = self._of(term)
        test = _all((*conditions, f"ABS({text}) < {real(LARGEST)}"))
        return [*self._lines, f"{present} := {test};", f"{value} := SEL({present}, 0.0, {text});"]

    def _of(self, term: Term) -> Operand:
        if isinstance(term, str):
            return self.columns[term]
        if isinstance(term, float):
            return real(term), ()
        operands = list(map(self._of, term.operands))
        texts, conditions = [text for text, _ in operands], sum((own for _, own in operands), ())
        first, last = texts[0], texts[-1]
        match term.name:
            case "Add" | "Sub" | "Mult":
                return f"({first} {_INFIX[term.name]} {last})", conditions
            case "USub":
                return f"(-{first})", conditions
            case "abs" | "min" | "max":
                return f"{term.name.upper()}({', '.join(texts)})", conditions
            case "Not":
                return self._kept(f"SEL({first} = 0.0, 0.0, 1.0)", conditions)
            case name if name in _TESTS:
                return self._kept(f"SEL({first} {_TESTS[name]} {last}, 0.0, 1.0)", conditions)
            case "IfExp":
                taken = f"SEL({first} <> 0.0, {_all(operands[2][1])}, {_all(operands[1][1])})"
                return self._kept(f"SEL({first} <> 0.0, {last}, {texts[1]})", (*operands[0][1], taken))
            case "And" | "Or":
                # One operand may settle it, even if the other is missing.
                test, choices = ("<>", "0.0, 1.0") if term.name == "Or" else ("=", "1.0, 0.0")
                settled = " OR ".join(f"({_all((*own, f'{text} {test} 0.0'))})" for text, own in operands)
                return self._kept(f"SEL({settled}, {choices})", (f"({settled} OR ({_all(conditions)}))",))
            case "Pow" if isinstance(power := term.operands[1], float) and power.is_integer() and power > 0:
                # Some controllers refuse any power of a negative number.
                odd = f" * SEL({first} < 0.0, 1.0, -1.0)" * int(power % 2)
                return self._kept(f"EXPT(ABS({first}), {last}){odd}", conditions)
        text, guard = (part.format(*texts) for part in _GUARDED[term.name])
        kept, conditions = self._kept(text, (*conditions, guard))
        if term.name == "Mod":
            self._lines.append(f"IF {kept} * {last} < 0.0 THEN {kept} := {kept} + {last}; END_IF;")
        return kept, conditions

    def _kept(self, text: str, conditions: tuple[str, ...]) -> Operand:
        self.temporaries += 1
        value, present = f"term[{self.temporaries}]", f"termOk[{self.temporaries}]"
        self._lines += [f"{present} := {_all(conditions)};", f"IF {present} THEN {value} := {text}; END_IF;"]
        return value, (present,)


def _all(conditions: Sequence[str]) -> str:
    return " AND ".join(dict.fromkeys(conditions)) or "TRUE"
