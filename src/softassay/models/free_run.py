"""Training a dynamic network on its free-run error, by Levenberg–Marquardt."""

from itertools import islice

import numpy as np
from scipy.linalg.blas import dsyrk

from softassay.arrays import Floats, Ints
from softassay.compiled import compiled
from softassay.models.dynamic import STATE_LIMIT, DynamicNetwork
from softassay.models.trainers.decay import Decay
from softassay.models.trainers.levenberg_marquardt import levenberg_marquardt

_DECAY, _EPOCHS = 1e-5, 100


class FreeRunError:
    """Targets belong to the rows `at`. Every row takes one step, unless it restarts."""

    def __init__(self, order: int, units: int, X: Floats, steps: Ints, at: Ints, y: Floats) -> None:
        self.X, self.steps, self.at, self.y, self.count = X, np.minimum(steps, 1), at, y, len(y)
        linear = order + X.shape[1] + 1
        self.shapes = [(order,), (units, linear), (order, linear + units), (linear + units,), (order,)]
        self.cuts = np.cumsum([np.prod(shape) for shape in self.shapes])
        self._latest: tuple[bytes, Floats] = (b"", np.empty(0))

    def parts(self, weights: Floats) -> list[Floats]:
        """Views of the logits of the rates, and then of the network's other arrays."""
        return list(map(np.reshape, np.split(weights, self.cuts[:-1]), self.shapes))

    def network(self, weights: Floats) -> DynamicNetwork:
        logits, *rest = self.parts(weights)
        return DynamicNetwork(0.5 + 0.5 * np.tanh(logits / 2), *rest)

    def signals(self, weights: Floats) -> Floats:
        network = self.network(weights)
        return network.run(network.rest, self.X, self.steps)[0]

    def errors(self, weights: Floats) -> Floats:
        return self.signals(weights)[self.at] @ self.network(weights).output - self.y

    def value(self, weights: Floats) -> float:
        return float(np.sum(self.errors(weights) ** 2))

    def values(self, population: Floats) -> Floats:
        return np.array([self.value(weights) for weights in population])

    def jacobian(self, weights: Floats) -> Floats:
        if self._latest[0] != weights.tobytes():
            n, rows = self.network(weights), np.empty((self.count, len(weights)))
            _differentiate(
                n.rates, n.hidden, n.moves, n.output, self.signals(weights), self.steps, self.at, rows
            )
            self._latest = weights.tobytes(), rows.T
        return self._latest[1]

    def gradient(self, weights: Floats) -> Floats:
        return self.jacobian(weights) @ self.errors(weights)

    def curvature(self, weights: Floats) -> Floats:
        return dsyrk(1.0, self.jacobian(weights), lower=1)


def fit_dynamic(error: FreeRunError, rng: np.random.Generator) -> DynamicNetwork:
    """One start, from states that follow the inputs with time constants of 30 down to 4 steps."""
    weights = 0.1 * rng.normal(size=error.cuts[-1])
    logits, hidden, moves, _, rest = error.parts(weights)
    order, inputs = len(logits), error.X.shape[1]
    logits[:] = -np.log(np.geomspace(30, 4, order))
    hidden *= 10 / np.sqrt(hidden.shape[1])
    moves[:, :order] = rest[:] = 0
    moves[:, order : order + inputs] = rng.normal(size=(order, inputs)) / np.sqrt(inputs)
    decay = Decay(len(weights), _DECAY * error.count)
    # Feedback among the states is what can make a network run away, so it costs more.
    error.parts(decay.strength)[2][:, :order] *= 10
    with np.errstate(all="ignore"):
        return error.network([weights, *islice(levenberg_marquardt(error, weights, decay), _EPOCHS)][-1])


@compiled
def _differentiate(
    rates: Floats,
    hidden: Floats,
    moves: Floats,
    output: Floats,
    signals: Floats,
    steps: Ints,
    at: Ints,
    rows: Floats,
) -> None:
    """Carry the state's derivative by every weight forward in time."""
    (units, linear), (order, width), size = hidden.shape, moves.shape, rows.shape[1]
    first_move = order + units * linear
    first_output = first_move + order * width
    carried, fresh = np.zeros((order, size)), np.zeros((order, size))
    before, written = np.empty(width), 0
    for row in range(len(signals)):
        if row == 0 or steps[row] < 0:
            for i in range(order):
                for w in range(size):
                    carried[i, w] = w == size - order + i
        elif steps[row]:
            # The step starts from the last row's state, with this row's inputs.
            for j in range(linear):
                before[j] = signals[row - (j < order), j]
            for unit in range(units):
                total = 0.0
                for j in range(linear):
                    total += hidden[unit, j] * before[j]
                before[linear + unit] = np.tanh(total)
            for i in range(order):
                _chain(moves[i], hidden, before, carried, first_move + i * width, fresh[i])
                free = 1.0 if abs(signals[row, i]) < STATE_LIMIT else 0.0
                for w in range(size):
                    fresh[i, w] = free * (carried[i, w] + rates[i] * (fresh[i, w] - carried[i, w]))
                fresh[i, i] += free * (1 - rates[i]) * (signals[row, i] - before[i])
            carried, fresh = fresh, carried
        while written < len(at) and at[written] == row:
            _chain(output, hidden, signals[row], carried, first_output, rows[written])
            written += 1


@compiled
def _chain(weights: Floats, hidden: Floats, now: Floats, carried: Floats, first: int, result: Floats) -> None:
    """The derivative of `weights` · `now`. These weights stand at `first` among all of them."""
    (units, linear), order = hidden.shape, len(carried)
    for w in range(len(result)):
        result[w] = 0.0
    for j in range(len(weights)):
        result[first + j] = now[j]
    for unit in range(units):
        slope = weights[linear + unit] * (1 - now[linear + unit] ** 2)
        for j in range(linear):
            result[order + unit * linear + j] = slope * now[j]
    for i in range(order):
        total = weights[i]
        for unit in range(units):
            total += weights[linear + unit] * (1 - now[linear + unit] ** 2) * hidden[unit, i]
        for w in range(len(result)):
            result[w] += total * carried[i, w]
