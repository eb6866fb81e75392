"""A small state-space network that runs free: it sees the inputs only, and remembers them in its state.

With s = (state, inputs, 1) and the hidden units h = tanh(A s), each step is

    state += rate · (B (s, h) − state)        output = c · (s, h)
"""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints, require
from softassay.compiled import compiled

RESTART = -1
"""In place of a row's number of steps: the rows before it say nothing about the state."""
STATE_LIMIT = 20.0


@dataclass(frozen=True)
class DynamicNetwork:
    rates: Floats
    hidden: Floats
    moves: Floats
    output: Floats
    rest: Floats
    """The state to start from."""

    def __post_init__(self) -> None:
        require(
            self.rates.ndim == 1 and self.hidden.ndim == 2 and self.rest.shape == self.rates.shape, "network"
        )
        require(self.output.shape == (sum(self.hidden.shape),) and self.inputs > 0, "network")
        require(self.moves.shape == self.rates.shape + self.output.shape, "network")

    @property
    def inputs(self) -> int:
        return self.hidden.shape[1] - len(self.rates) - 1

    def run(self, state: Floats, X: Floats, steps: Ints) -> tuple[Floats, Floats]:
        """The state takes `steps` before each row. Returns (s, h) for each row, and the new state."""
        require(X.shape == (len(steps), self.inputs) and state.shape == self.rest.shape, "network inputs")
        signals, state = np.empty((len(X), len(self.output))), state.copy()
        _run(self.rates, self.hidden, self.moves, self.rest, state, np.ascontiguousarray(X), steps, signals)
        return signals, state


@compiled
def _run(
    rates: Floats,
    hidden: Floats,
    moves: Floats,
    rest: Floats,
    state: Floats,
    X: Floats,
    steps: Ints,
    signals: Floats,
) -> None:
    order, linear = len(state), hidden.shape[1]
    for row in range(len(X)):
        now = signals[row]
        for i in range(X.shape[1]):
            now[order + i] = X[row, i]
        now[linear - 1] = 1.0
        for step in range(max(steps[row], 0) + 1):
            for i in range(order):
                if steps[row] == RESTART:
                    state[i] = rest[i]
                elif step > 0:
                    goal = 0.0
                    for j in range(len(now)):
                        goal += moves[i, j] * now[j]
                    state[i] = min(max(state[i] + rates[i] * (goal - state[i]), -STATE_LIMIT), STATE_LIMIT)
            for i in range(order):
                now[i] = state[i]
            for unit in range(len(hidden)):
                total = 0.0
                for j in range(linear):
                    total += hidden[unit, j] * now[j]
                now[linear + unit] = np.tanh(total)
