"""Writing an ONNX graph with ordinary arithmetic. Numbers are 64-bit floats, and whole ones 64-bit too."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, NodeProto, TensorProto, helper, numpy_helper

DOUBLE, SINGLE, WHOLE, FLAG = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64, TensorProto.BOOL
Signature = Sequence[tuple[int, int]]
"""The type and the number of dimensions of each value."""


def _operator(kind: str, mirrored: bool = False) -> Callable[["Value", Any], "Value"]:
    return lambda own, other: own.graph.op(kind, *((other, own) if mirrored else (own, other)))


@dataclass(frozen=True, eq=False)
class Value:
    graph: "Graph"
    name: str

    # NumPy must leave `array + value` to this class.
    __array_ufunc__ = None
    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("Add", "Sub", "Mul", "Div"))
    __radd__, __rsub__, __rmul__ = (_operator(kind, mirrored=True) for kind in ("Add", "Sub", "Mul"))
    __lt__, __gt__, __and__, __or__ = map(_operator, ("Less", "Greater", "And", "Or"))
    __matmul__ = _operator("MatMul")

    def __invert__(self) -> "Value":
        return self.then("Not")

    def then(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    def take(self, indexes: Any, axis: int = 1) -> "Value":
        return self.then("Gather", indexes, axis=axis)

    def where(self, holds: Any, otherwise: Any) -> "Value":
        return self.then("Where", holds, otherwise)

    def clip(self, low: Any, high: Any) -> "Value":
        return self.then("Max", low).then("Min", high)

    def sum(self, axis: int, keep: bool = False) -> "Value":
        return self.then("ReduceSum", [axis], keepdims=int(keep))

    def cast(self, kind: int = DOUBLE) -> "Value":
        return self.then("Cast", to=kind)

    def is_missing(self) -> "Value":
        # Older runtimes have IsNaN for 32-bit floats only.
        return self.cast(SINGLE).then("IsNaN")

    def length(self) -> "Value":
        return self.then("Shape").take(0, axis=0)


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._numbers = count()

    def value(self, given: Any) -> Value:
        """Anything but a `Value` becomes a constant."""
        if isinstance(given, Value):
            return given
        array, constant = np.asarray(given), self._fresh("constant")
        array = array.astype(np.int64) if array.dtype.kind == "i" else array
        self.constants.append(numpy_helper.from_array(array, constant.name))
        return constant

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        return self.ops(kind, inputs, 1, **attributes)[0]

    def ops(self, kind: str, inputs: Sequence[Any], outputs: int, **attributes: Any) -> list[Value]:
        names, results = (
            [self.value(each).name for each in inputs],
            [self._fresh(kind) for _ in range(outputs)],
        )
        self.nodes.append(helper.make_node(kind, names, [each.name for each in results], **attributes))
        return results

    def side_by_side(self, parts: Sequence[Any], axis: int = 1) -> Value:
        return self.op("Concat", *parts, axis=axis)

    def body(self, build: Callable[..., Sequence[Any]], takes: Signature, gives: Signature) -> GraphProto:
        """A branch or a loop's body. It may use any value from outside."""
        outer, self.nodes = self.nodes, []
        inputs = [self._fresh("given") for _ in takes]
        outputs = [self.op("Identity", each) for each in build(*inputs)]
        inner, self.nodes = self.nodes, outer
        return helper.make_graph(
            inner, self._fresh("body").name, _typed(inputs, takes), _typed(outputs, gives)
        )

    def _fresh(self, stem: str) -> Value:
        return Value(self, f"{stem}_{next(self._numbers)}")


def _typed(values: Sequence[Value], signature: Signature) -> list[Any]:
    pairs = zip(values, signature, strict=True)
    return [helper.make_tensor_value_info(value.name, kind, [None] * rank) for value, (kind, rank) in pairs]
