"""Formulas over columns, such as `power * minutes`. They are parsed and interpreted, never executed."""

import ast
import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from softassay.arrays import Floats
from softassay.errors import InputError
from softassay.history.matching import folded
from softassay.recipe.burn_through import FEWEST_BOXES, PEAK_FUNCTIONS
from softassay.signals.burn_through import peak

_LONGEST = 4000
_DEEPEST = 100
_ARITHMETIC: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: lambda truth: 1 - np.abs(np.sign(truth)),
}
_COMPARISONS: dict[type, Any] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_OF_ONE: dict[str, Any] = {"abs": np.abs, "sqrt": np.sqrt, "log": np.log, "log10": np.log10, "exp": np.exp}
_OF_SEVERAL: dict[str, Any] = {"min": np.minimum, "max": np.maximum}
_TOKEN = re.compile(
    r"""`(?P<quoted>[^`]+)`|"[^"]*"|'[^']*'|\d[\w.]*|(?P<bare>[^\W\d]\w*)(?P<call>\s*\()?|[<>=!]+|[\^#]"""
)
_KEYWORDS = ("and", "or", "not", "if", "else")
_SPREADSHEET = {"^": "**", "=": "==", "<>": "!="}
_SIGNS = str.maketrans(
    dict(zip("（），＋－−＊×／÷＜＞＝\n\u3000", "(),+--**//<>=  ", strict=True))
    | {"≤": "<=", "≥": ">=", "≠": "!="}
)

Levels = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Operation:
    name: str
    """A function of formulas, such as "sqrt", or Python's name for an operator, such as "Add" or "IfExp"."""
    operands: tuple["Term", ...]


Term = float | str | Operation
"""A string names a column."""


class Expression:
    """A missing operand makes the result missing. A condition is 1 where it holds and 0 where it does not."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        if len(text) > _LONGEST:
            raise InputError("signals.formula_too_long", formula=text[:60], limit=_LONGEST)
        try:
            self._tree = ast.parse(_TOKEN.sub(self._as_python, _plain_signs(text)).strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise self._refusal() from error

    @property
    def is_column(self) -> bool:
        return isinstance(self._tree, ast.Name) and len(self.names) == 1

    def renamed(self, rename: Callable[[str], str]) -> str:
        """The formula with each column's name as `rename` spells it."""
        return _TOKEN.sub(
            lambda t: f"`{rename(name)}`" if (name := _column(t)) else t[0], _plain_signs(self.text)
        )

    def evaluate(self, columns: Mapping[str, Floats], levels: Levels, rows: int) -> Floats:
        with np.errstate(all="ignore"):
            values = np.broadcast_to(self._value(self._tree, columns, levels, 0), rows)
        return np.where(np.isfinite(values), values, np.nan)

    @property
    def finds_peak(self) -> bool:
        return any(isinstance(node, ast.Name) and node.id in PEAK_FUNCTIONS for node in ast.walk(self._tree))

    def term(self, levels: Levels, node: ast.expr | None = None) -> Term:
        """As operations on at most three operands, for translation. It must not find a peak."""

        def of(*nodes: ast.expr) -> tuple[Term, ...]:
            return tuple(self.term(levels, each) for each in nodes)

        match node := node or self._tree:
            case ast.Constant(int(number) | float(number)):
                return float(number)
            case ast.Name():
                return self._name(node)
            case ast.BinOp(left, operator, right):
                return _applied(operator, *of(left, right))
            case ast.UnaryOp(unary, only):
                return of(only)[0] if isinstance(unary, ast.UAdd) else _applied(unary, *of(only))
            case ast.BoolOp(joiner, terms):
                return _chained(type(joiner).__name__, of(*terms))
            case ast.Compare(ast.Name() as left, [test], [ast.Constant(str(level))]):
                return _applied(test, *of(left), float(self._code(self._name(left), level, levels)))
            case ast.Compare(left, tests, others):
                return _chained("And", tuple(map(_applied, tests, of(left, *others), of(*others))))
            case ast.IfExp(condition, then, otherwise):
                return _applied(node, *of(condition, then, otherwise))
            case ast.Call(ast.Name(function), [only]) if function in _OF_ONE:
                return Operation(function, of(only))
            case ast.Call(ast.Name(function), arguments) if function in _OF_SEVERAL:
                return _chained(function, of(*arguments))
        raise self._refusal()

    def _as_python(self, token: re.Match[str]) -> str:
        if name := _column(token):
            self.names.append(name)
            return f" _{len(self.names) - 1} "
        if token[0] == "#":
            # Python would take the rest of a name such as 1#风机 for a comment.
            raise SyntaxError
        return token[0].lower() if token["bare"] else _SPREADSHEET.get(token[0], token[0])

    def _value(self, node: ast.expr, columns: Mapping[str, Floats], levels: Levels, depth: int) -> Any:
        def of(child: ast.expr) -> Any:
            return self._value(child, columns, levels, depth + 1)

        match node if depth < _DEEPEST else None:
            case ast.Constant(value=int(number) | float(number)) if abs(number) < 1e300:
                return np.float64(number)
            case ast.Name() as operand if (name := self._name(operand)) not in levels:
                return columns[name]
            case ast.BinOp(left, operator, right) if type(operator) in _ARITHMETIC:
                base, other = of(left), of(right)
                # NumPy makes 1 of a missing number to the power 0.
                return np.where(
                    np.isnan(base) | np.isnan(other), np.nan, _ARITHMETIC[type(operator)](base, other)
                )
            case ast.UnaryOp(unary, only) if type(unary) in _ARITHMETIC:
                return _ARITHMETIC[type(unary)](of(only))
            case ast.BoolOp(joiner, terms):
                return _joined([of(term) for term in terms], decisive=isinstance(joiner, ast.Or))
            case ast.Compare(
                ast.Name() as left, [ast.Eq() | ast.NotEq() as test], [ast.Constant(str(level))]
            ):
                name = self._name(left)
                return _compared(test, columns[name], self._code(name, level, levels))
            case ast.Compare(left, tests, others) if all(type(test) in _COMPARISONS for test in tests):
                sides = [of(side) for side in (left, *others)]
                return _joined(list(map(_compared, tests, sides, sides[1:])), decisive=False)
            case ast.IfExp(condition, then, otherwise):
                truth = of(condition)
                return np.where(np.isnan(truth), np.nan, np.where(truth, of(then), of(otherwise)))
            case ast.Call(ast.Name(function), [argument], []) if function in _OF_ONE:
                return _OF_ONE[function](of(argument))
            case ast.Call(ast.Name(function), [_, _, *_] as arguments, []) if function in _OF_SEVERAL:
                return functools.reduce(_OF_SEVERAL[function], map(of, arguments))
            case ast.Call(ast.Name(function), arguments, []) if function in PEAK_FUNCTIONS:
                readings, places = (list(map(of, arguments[first::2])) for first in (0, 1))
                if len(readings) == len(places) >= FEWEST_BOXES and not any(map(np.ndim, places)):
                    profile = np.column_stack(np.broadcast_arrays(*readings))
                    return peak(profile, np.array(places))[PEAK_FUNCTIONS.index(function)]
        raise self._refusal()

    def _name(self, node: ast.Name) -> str:
        if not re.fullmatch(r"_\d+", node.id) or int(node.id[1:]) >= len(self.names):
            raise self._refusal()
        return self.names[int(node.id[1:])]

    def _code(self, name: str, level: str, levels: Levels) -> float:
        known = [folded(other) for other in levels.get(name, ())]
        if folded(level) not in known:
            shown = list(levels.get(name, ["numbers"]))[:12]
            raise InputError("signals.unknown_level", formula=self.text, level=level, name=name, known=shown)
        return known.index(folded(level))

    def _refusal(self) -> InputError:
        return InputError(
            "signals.bad_formula", formula=self.text, functions=[*_OF_ONE, *_OF_SEVERAL, *PEAK_FUNCTIONS]
        )


def _applied(operator: ast.AST, *operands: Term) -> Term:
    return Operation(type(operator).__name__, operands)


def _chained(name: str, terms: tuple[Term, ...]) -> Term:
    return functools.reduce(lambda left, right: Operation(name, (left, right)), terms)


def _plain_signs(text: str) -> str:
    """Outside names and quotes, the signs of a Chinese keyboard or a word processor are the ordinary ones."""
    parts = re.split(r"""(`[^`]+`|"[^"]*"|'[^']*')""", text)
    return "".join(part if place % 2 else part.translate(_SIGNS) for place, part in enumerate(parts))


def _column(token: re.Match[str]) -> str | None:
    is_name = token["bare"] and not token["call"] and token["bare"].lower() not in _KEYWORDS
    return token["bare"] if is_name else token["quoted"]


def _compared(test: ast.cmpop, left: Any, right: Any) -> Any:
    return np.where(np.isnan(left + right), np.nan, _COMPARISONS[type(test)](left, right))


def _joined(terms: list[Any], decisive: bool) -> Any:
    """One true term settles an `or`, and one false term an `and`, even if the others are missing."""
    truths = np.abs(np.sign(np.broadcast_arrays(*terms)))
    unsettled = np.where(np.isnan(truths).any(axis=0), np.nan, not decisive)
    return np.where((truths == decisive).any(axis=0), decisive, unsettled)
