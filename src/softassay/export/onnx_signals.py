"""From raw readings to a model's inputs as ONNX operators, by the rules of `signals/`. NaN is no value."""

from collections.abc import Mapping, Sequence

import numpy as np

from softassay.arrays import Ints
from softassay.export.graph import DOUBLE, FLAG, SINGLE, WHOLE, Graph, Value
from softassay.signals.cleaning import HUGE, SENTINELS
from softassay.signals.conditioning import CLIPPED, GRAIN, SWEEPS, WILD, Conditioning
from softassay.signals.expressions import Expression, Term
from softassay.signals.layout import Column, Layout

_PLAIN = {"Add": "Add", "Sub": "Sub", "Mult": "Mul", "Div": "Div", "Pow": "Pow", "USub": "Neg"}
_PLAIN |= {name: name.title() for name in ("abs", "sqrt", "log", "exp", "min", "max")}


def columns_of(layout: Layout, given: Sequence[Column], readings: Value) -> dict[str, Value]:
    """Each read or derived column, as rows by 1."""
    low, high, plain_low, plain_high, no_zero = (
        np.array([getattr(column.bounds, part) for column in given], np.float64)
        for part in ("low", "high", "plain_low", "plain_high", "no_zero")
    )
    sizes = readings.then("Abs")
    listed = _equal(sizes.then("Unsqueeze", [2]), np.array(SENTINELS)).cast().sum(axis=2) > 0.0
    coded = listed & ((readings < plain_low) | (readings > plain_high))
    rejected = (
        coded | ~(sizes < HUGE) | (~(sizes > 0.0) & (no_zero > 0)) | (readings < low) | (readings > high)
    )
    believed = rejected.where(np.nan, readings)
    columns = {column.name: believed.take([index]) for index, column in enumerate(given)}
    for name, formula in layout.formulas.items():
        columns[name] = evaluated(formula, layout, columns)
    return columns


def evaluated(formula: Expression, layout: Layout, columns: Mapping[str, Value]) -> Value:
    zeros = next(iter(columns.values())).is_missing().cast() * 0.0
    values = _evaluated(zeros.graph, formula.term(layout.levels), columns) + zeros
    return (values.then("Abs") < np.inf).where(values, np.nan)


def channels_of(conditioning: Conditioning, columns: Mapping[str, Value]) -> tuple[Value, Value]:
    """Rows by standardised channels without holes, and the rows on which any reading could be used."""
    column, is_level = conditioning.column, conditioning.level >= 0
    graph = columns[conditioning.names[0]].graph
    values = graph.side_by_side([columns[conditioning.names[index]] for index in column])
    low, high = conditioning.low[column], conditioning.high[column]
    wild = (low - values).then("Max", values - high) > WILD * (high - low)
    usable = ~(wild | values.is_missing())
    numbers = values.clip(low - CLIPPED * (high - low), high + CLIPPED * (high - low))
    if is_level.any():
        marks = _equal(values, conditioning.level.astype(np.float64)).cast()
        known = marks @ (column[:, None] == column).astype(np.float64) > 0.0
        usable, numbers = (
            (known & is_level) | (usable & ~is_level),
            graph.op("Where", is_level, marks, numbers),
        )
    channels = usable.where(in_grains((numbers - conditioning.centre) / conditioning.scale), 0.0)
    holes = (~usable).cast()
    filled = graph.op(
        "If",
        holes.sum(axis=1).sum(axis=0) > 0.0,
        then_branch=graph.body(lambda: [_filled(conditioning, channels, holes)], [], [(DOUBLE, 2)]),
        else_branch=graph.body(lambda: [channels], [], [(DOUBLE, 2)]),
    )
    return filled, usable.cast().sum(axis=1, keep=True) > 0.0


def window_means(channels: Value, windows: Ints) -> Value:
    """Rows by windows. Before the first row there is none, as after a gap."""
    graph, (channel, near, far) = channels.graph, windows.T
    if far.max() == 1:
        return channels.take(channel)
    totals = graph.side_by_side([channels.take([0], axis=0) * 0.0, channels.then("CumSum", 0)], axis=0)
    rows = (graph.op("Range", 0, channels.length(), 1).cast() + 1.0).then("Unsqueeze", [1])
    end = (rows - near.astype(np.float64)).then("Max", 1.0)
    begin = (rows - far.astype(np.float64)).clip(0.0, end - 1.0)
    totals = totals.take(channel)
    later, earlier = (totals.then("GatherElements", edge.cast(WHOLE), axis=0) for edge in (end, begin))
    return (later - earlier) / (end - begin)


def in_grains(values: Value) -> Value:
    """Rounded as the sensor rounds, so that trees take the same turns."""
    return ((values / GRAIN).then("Round") * GRAIN).cast(SINGLE).cast()


def _filled(conditioning: Conditioning, channels: Value, holes: Value) -> Value:
    graph, persistence, count = channels.graph, conditioning.persistence, len(conditioning.column)
    pulls = graph.value(conditioning.precision / np.diag(conditioning.precision)[:, None])

    def fill_row(last: Value, comparable: Value, row: Value, missing: Value) -> list[object]:
        expected = last * persistence
        places = (missing > 0.0).then("NonZero").take(0, axis=0)

        def relax(turn: Value, going: Value, moves: Value) -> list[Value]:
            place = places.take(turn.then("Mod", places.length()), axis=0)
            pull = (pulls.take(place, axis=0) * moves).sum(axis=0)
            return [going, moves - place.then("Equal", np.arange(count)).cast() * pull]

        body = graph.body(relax, [(WHOLE, 0), (FLAG, 0), (DOUBLE, 1)], [(FLAG, 0), (DOUBLE, 1)])
        known_moves = (row - expected) * (1.0 - missing) * comparable
        moves = graph.op("Loop", places.length() * SWEEPS, True, known_moves, body=body)
        row = (missing > 0.0).where(in_grains(expected + moves), row)
        return [row, comparable * 0.0 + 1.0, row]

    body = graph.body(fill_row, [(DOUBLE, 1)] * 4, [(DOUBLE, 1)] * 3)
    start = [np.zeros(count), (persistence == 0).astype(np.float64)]
    return graph.ops("Scan", [*start, channels, holes], 3, body=body, num_scan_inputs=2)[2]


def _equal(left: Value, right: object) -> Value:
    return ~((left < right) | (left > right) | left.is_missing())


def _evaluated(graph: Graph, term: Term, columns: Mapping[str, Value]) -> Value:
    if isinstance(term, float | str):
        return columns[term] if isinstance(term, str) else graph.value(term)
    operands = [_evaluated(graph, each, columns) for each in term.operands]
    first, last = operands[0], operands[-1]
    missing = first.is_missing() | last.is_missing()
    true, also_true = first.then("Abs") > 0.0, last.then("Abs") > 0.0
    match term.name:
        case "IfExp":
            return first.is_missing().where(np.nan, true.where(operands[1], last))
        case "Or":
            return (true | also_true).where(1.0, missing.where(np.nan, 0.0))
        case "And":
            return (_equal(first, 0.0) | _equal(last, 0.0)).where(0.0, missing.where(np.nan, 1.0))
        case "Not":
            result = (~true).cast()
        case "Lt" | "GtE":
            result = (first < last if term.name == "Lt" else ~(first < last)).cast()
        case "Gt" | "LtE":
            result = (first > last if term.name == "Gt" else ~(first > last)).cast()
        case "Eq" | "NotEq":
            result = (_equal(first, last) if term.name == "Eq" else ~_equal(first, last)).cast()
        case "Mod":
            rest = first.then("Mod", last, fmod=1)
            result = (rest * last < 0.0).where(rest + last, rest)
        case "log10":
            result = first.then("Log") / np.log(10)
        case name:
            result = graph.op(_PLAIN[name], *operands)
    return missing.where(np.nan, result)
