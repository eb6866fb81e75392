"""A controller for tests. It runs blark's parse tree in 32-bit floats, and knows nothing of softassay.

It is as strict as a compiler and a controller together. Mixed types, undeclared or repeated names, writing to
a constant, an input or a loop's counter, an index out of range, a REAL's overflow and
division by zero are errors.
"""

from functools import cache

import blark
import numpy as np
from lark import Token

ZEROS = {"REAL": "F(0)", "DINT": "0", "BOOL": "False"}
OPERATORS = {"=": "==", "<>": "!=", "AND": "&", "OR": "|"}
OF_REALS = {"EXP": np.exp, "LN": np.log, "LOG": np.log10, "SQRT": np.sqrt, "COS": np.cos, "EXPT": np.power}
OF_NUMBERS = {"ABS": abs, "MIN": min, "MAX": max, "LIMIT": lambda low, x, high: min(max(x, low), high)}
CONVERSIONS = {"DINT_TO_REAL": np.float32, "REAL_TO_DINT": lambda x: int(np.rint(x))}
# In a controller the remainder takes the sign of the dividend, unlike in Python.
OF_NUMBERS["MOD"] = lambda x, by: int(np.fmod(x, by))
FUNCTIONS = OF_REALS | OF_NUMBERS | CONVERSIONS | {"SEL": lambda choice, no, yes: yes if choice else no}
# Words of the standard that blark would take for names.
RESERVED = {
    *FUNCTIONS,
    "STEP",
    "TIME",
    "DATE",
    "DT",
    "MOVE",
    "LEFT",
    "RIGHT",
    "MID",
    "LEN",
    "EN",
    "ENO",
    "R",
    "S",
}


class Array(dict):
    def __setitem__(self, index, value):
        assert index in self, f"index {index} is out of range"
        super().__setitem__(index, value)


@cache
def compiled(source):
    """The function blocks in a file, by name."""
    tree = blark.get_parser().parse(source, start="iec_source")
    return {program.name: program for program in map(Program, tree.children)}


def _expressions(node):
    """The grammar nests the elements of a list in any way it likes."""
    return [node] if node.data == "expression" else [e for part in node.children for e in _expressions(part)]


class Program:
    """One function block, translated to Python."""

    def __init__(self, tree):
        self.name, self.types, self.fixed, self.inputs = str(tree.children[2]), {}, set(), {}
        self.literals, self.setup = {}, []
        *sections, body = (part for part in tree.children[5:-1] if part is not None)
        for section in sections:
            self._declare(section)
        self.body = compile("\n".join(self._statements(body)), self.name, "exec")

    def _declare(self, section):
        is_input = section.data == "input_declarations"
        for entry in section.find_pred(lambda node: node.data in ("var1_init_decl", "array_var_init_decl")):
            names, spec = entry.children
            kind = str(next(spec.scan_values(lambda token: token in ZEROS)))
            ranges = [
                [int(self._value(end)[0]) for end in each.children] for each in spec.find_data("subrange")
            ]
            given = [] if spec.children[-1] is None else spec.children[-1:]
            start = [self._typed(each, kind) for part in given for each in _expressions(part)]
            if ranges:
                keys = [
                    tuple(int(i + low) for i, (low, _) in zip(at, ranges, strict=True))
                    for at in np.ndindex(*(high - low + 1 for low, high in ranges))
                ]
                self.literals[f"keys{len(self.literals)}"] = keys
                own = f"keys{len(self.literals) - 1}"
                values = f"[{', '.join(start)}]" if start else f"[{ZEROS[kind]}] * {len(keys)}"
                start = [f"Array(zip({own}, {values}, strict=True))"]
            for token in names.scan_values(lambda token: token is not None):
                name = f"v_{token.upper()}"
                assert name not in self.types and token.upper() not in RESERVED, token
                assert "__" not in token and not token.endswith("_") and len(token) <= 32, token
                self.types[name] = kind, len(ranges)
                self.setup.append(f"{name} = {start[0] if start else ZEROS[kind]}")
                if is_input or any(section.find_data("variable_attributes")):
                    self.fixed.add(name)
                if is_input:
                    self.inputs[str(token)] = kind

    def _statements(self, block):
        return [line for statement in block.children if statement for line in self._statement(statement)]

    def _statement(self, node):
        def nested(header, block):
            return [header, *(f"    {line}" for line in self._statements(block))]

        parts = node.children
        match node.data:
            case "assignment_statement":
                (target, kind), _, value = self._value(parts[0]), *parts[1:]
                assert target.partition("[")[0] not in self.fixed, target
                return [f"{target} = {self._typed(value, kind)}"]
            case "if_statement" | "else_if_clause":
                word = "if" if node.data == "if_statement" else "elif"
                clauses = (line for clause in parts[2:] if clause for line in self._statement(clause))
                return [*nested(f"{word} {self._typed(parts[0], 'BOOL')}:", parts[1]), *clauses]
            case "else_clause":
                return nested("else:", parts[0])
            case "for_statement":
                counter, first, last, by = (self._typed(part, "DINT") if part else "1" for part in parts[:4])
                assert counter not in self.fixed, counter
                self.fixed.add(counter)
                lines = nested(f"for {counter} in range({first}, {last} + {by}, {by}):", parts[4])
                self.fixed.remove(counter)
                return lines
            case "exit_statement":
                return ["break"]
        raise NotImplementedError(node.data)

    def _typed(self, node, kind):
        code, found = self._value(node)
        assert found == kind, f"{code} is {found}, not {kind}"
        return code

    def _value(self, node):
        parts = node.children
        match node.data:
            case "real_literal":
                self.literals[name := f"real{len(self.literals)}"] = np.float32(parts[1])
                return name, "REAL"
            case "integer" | "signed_integer" | "true" | "false":
                text = parts[-1].upper()
                return (text.title(), "BOOL") if text in ("TRUE", "FALSE") else (str(int(text)), "DINT")
            case "variable_name" | "multi_element_variable":
                name = f"v_{next(node.scan_values(lambda token: isinstance(token, Token))).upper()}"
                indexes = (
                    [self._typed(each, "DINT") for each in parts[1].children if each] if parts[1] else []
                )
                kind, rank = self.types[name]
                assert len(indexes) == rank, name
                return (f"{name}[{', '.join(indexes)},]" if indexes else name), kind
            case "function_call":
                return self._call(
                    parts[0].children[0].upper(), [each.children[0] for each in parts[1:] if each]
                )
            case "unary_expression" if parts[0]:
                code, kind = self._value(parts[1])
                assert (kind == "BOOL") == (parts[0] == "NOT"), code
                return f"({parts[0].lower()} {code})", kind
            case "unary_expression" | "integer_literal":
                return self._value(parts[1])
        code, kind = self._value(parts[0])
        for sign, operand in zip(parts[1::2], parts[2::2], strict=True):
            assert (kind == "BOOL") == (sign in ("AND", "OR")) and (sign, kind) != ("/", "DINT"), code
            other = self._typed(operand, kind)
            code = f"MOD({code}, {other})" if sign == "MOD" else f"{code} {OPERATORS.get(sign, sign)} {other}"
            kind = "BOOL" if sign in ("=", "<>", "<", ">", "<=", ">=") else kind
        return (f"({code})" if len(parts) > 1 else code), kind

    def _call(self, name, arguments):
        kind = (
            "REAL" if name in OF_REALS else name[:4] if name in CONVERSIONS else self._value(arguments[-1])[1]
        )
        kinds = ["BOOL" if name == "SEL" else kind, *[kind] * (len(arguments) - 1)]
        return f"{name}({', '.join(map(self._typed, arguments, kinds))})", name[
            -4:
        ] if name in CONVERSIONS else kind


class Instance:
    def __init__(self, program):
        self.program, self.memory = (
            program,
            {"F": np.float32, "Array": Array, **FUNCTIONS, **program.literals},
        )
        exec("\n".join(program.setup), self.memory)

    def __call__(self, **pins):
        """A pin that is not given keeps its value, as in a controller."""
        for name, value in pins.items():
            convert = {"REAL": np.float32, "DINT": int, "BOOL": bool}[self.program.inputs[name]]
            self.memory[f"v_{name.upper()}"] = convert(value)
        with np.errstate(over="raise", divide="raise", invalid="raise"):
            exec(self.program.body, self.memory)
        return self

    def __getitem__(self, name):
        return self.memory[f"v_{name.upper()}"]
