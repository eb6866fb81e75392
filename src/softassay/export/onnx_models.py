"""Each kind of model as ONNX operators. All take rows by inputs, and give rows by outputs."""

from collections.abc import Callable

import numpy as np
from onnx import numpy_helper

from softassay.export.graph import DOUBLE, Value
from softassay.models.bend import Bend
from softassay.models.dynamic import STATE_LIMIT, DynamicNetwork
from softassay.models.gaussian import GaussianProcess
from softassay.models.linear import LinearModel
from softassay.models.networks import NetworkModel
from softassay.models.networks.activations import MORLET_FREQUENCY
from softassay.models.trees import Forest
from softassay.sensor.members import HiddenUnits, Model
from softassay.signals.simulator import Simulator

TREE_DOMAIN = "ai.onnx.ml"

_TRANSFERS: dict[str, Callable[[Value], Value]] = {
    "linear": lambda x: x,
    "tanh": lambda x: x.then("Tanh"),
    "logistic": lambda x: 0.5 + 0.5 * (0.5 * x).then("Tanh"),
    # Older runtimes have Sin for 64-bit floats, but not Cos.
    "morlet": lambda x: (MORLET_FREQUENCY * x + np.pi / 2).then("Sin") * (-0.5 * x * x).then("Exp"),
    "mexican-hat": lambda x: (1.0 - x * x) * (-0.5 * x * x).then("Exp"),
}


def translated(model: Model, X: Value) -> Value:
    match model:
        case LinearModel():
            return _TRANSFERS["tanh" if model.squash else "linear"](X @ model.weights + model.intercepts)
        case HiddenUnits():
            return _hidden(model.network, X)
        case NetworkModel():
            sums = _hidden(model, X) @ model.output_weights[:, None] + float(model.output_bias)
            outputs = _TRANSFERS[model.output_activation](sums) * float(model.scale) + float(model.offset)
            return outputs.clip(*map(float, model.limits))
        case GaussianProcess():
            distances = (5.0 * _squared_distances(X * model.inverse_lengths, model.points)).then("Sqrt")
            kernel = (1.0 + distances * (1.0 + distances / 3.0)) * (-1.0 * distances).then("Exp")
            return X @ model.trend[:, None] + model.mean + kernel @ model.coefficients[:, None]
        case Bend():
            return _bent(model, X)
        case Forest():
            return _forest(model, X)


def simulated(simulator: Simulator, channels: Value) -> Value:
    """The median of its networks, each run from rest over all the rows."""
    X, count = channels.take(simulator.channels), len(simulator.networks)
    outputs = X.graph.side_by_side([_free_run(network, X) for network in simulator.networks])
    ranked = X.graph.ops("TopK", [outputs, [count]], 2, axis=1)[0]
    median = ranked.take([(count - 1) // 2, count // 2]).sum(axis=1, keep=True) / 2.0
    return median.clip(simulator.low, simulator.high)


def _free_run(network: DynamicNetwork, X: Value) -> Value:
    graph = X.graph

    def signals(state: Value, row: Value) -> Value:
        linear = graph.side_by_side([state, row, [1.0]], axis=0)
        return graph.side_by_side([linear, (linear @ network.hidden.T).then("Tanh")], axis=0)

    def step(state: Value, rates: Value, row: Value) -> list[object]:
        state = (state + rates * (signals(state, row) @ network.moves.T - state)).clip(
            -STATE_LIMIT, STATE_LIMIT
        )
        return [state, network.rates, signals(state, row) @ network.output[:, None]]

    body = graph.body(step, [(DOUBLE, 1)] * 3, [(DOUBLE, 1)] * 3)
    # No time passes before the first row.
    return graph.ops("Scan", [network.rest, 0 * network.rates, X], 3, body=body, num_scan_inputs=1)[2]


def _hidden(network: NetworkModel, X: Value) -> Value:
    if network.activation == "gaussian":
        return (_squared_distances(X, network.hidden_weights.T) / (-2 * network.hidden_bias**2)).then("Exp")
    return _TRANSFERS[network.activation](X @ network.hidden_weights + network.hidden_bias)


def _squared_distances(X: Value, points: np.ndarray) -> Value:
    squares = (X * X).sum(axis=1, keep=True) + X @ (-2 * points.T) + (points**2).sum(axis=1)
    return squares.then("Max", 0.0)


def _bent(bend: Bend, X: Value) -> Value:
    """The sum of a ramp between each pair of knots."""
    widths = np.diff(bend.knots)
    slopes = np.divide(np.diff(bend.heights), widths, out=np.zeros_like(widths), where=widths > 0)
    ramps = (X.then("Unsqueeze", [2]) - bend.knots[:, :-1]).clip(0.0, widths) * slopes
    return ramps.sum(axis=2) + bend.heights[:, 0] + X * bend.slopes


def _forest(forest: Forest, X: Value) -> Value:
    nodes, leaf = np.arange(len(forest.feature)), forest.feature < 0
    tree = np.searchsorted(forest.roots, nodes, side="right") - 1
    own = nodes - forest.roots[tree]
    children = np.where(leaf[:, None], 0, forest.children - forest.roots[tree, None])
    total = X.then(
        "TreeEnsembleRegressor",
        domain=TREE_DOMAIN,
        n_targets=1,
        nodes_treeids=tree.tolist(),
        nodes_nodeids=own.tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=np.maximum(forest.feature, 0).tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(forest.number),
        nodes_truenodeids=children[:, 0].tolist(),
        nodes_falsenodeids=children[:, 1].tolist(),
        target_treeids=tree[leaf].tolist(),
        target_nodeids=own[leaf].tolist(),
        target_ids=[0] * int(leaf.sum()),
        target_weights_as_tensor=numpy_helper.from_array(forest.number[leaf]),
    )
    return total.cast() + forest.base
