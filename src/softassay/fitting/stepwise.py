"""Forward selection, then backward elimination, of groups of columns. Arrays only."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints

_PARTS = 5
_RIDGE = 0.5
_MOST_ROWS = 5000
_MOST_ADDED = 30
_LEAST_GAIN = 0.002
_CHANCE_GAIN = 4.0
"""Over the number of rows: the share of the squared error that a useless group seldom removes."""


@dataclass(frozen=True)
class Move:
    group: int
    added: bool
    error: float
    """The cross-validated RMSE after it."""


class _CrossValidation:
    """Ridge regression on any subset of columns, each of five consecutive parts held out in turn."""

    def __init__(self, X: Floats, y: Floats) -> None:
        table = np.column_stack([X, np.ones(len(X)), y])
        self._held = np.array([part.T @ part for part in np.array_split(table, _PARTS)])
        self._rest, self._rows = self._held.sum(axis=0) - self._held, len(X)

    def squared_error(self, columns: Ints) -> float:
        own = np.append(columns, -2)
        square = (slice(None), own[:, None], own)
        weights = np.linalg.solve(self._rest[square] + _RIDGE * np.eye(len(own)), self._rest[:, own, -1:])
        explained = weights * (2 * self._held[:, own, -1:] - self._held[square] @ weights)
        return max(float(self._held[:, -1, -1].sum() - explained.sum()) / self._rows, 1e-12)


def select(
    X: Floats, y: Floats, groups: Sequence[Ints], given: Ints, kept: Collection[int] = ()
) -> list[Move]:
    """The moves that were made. The `given` columns and the `kept` groups are in from the start, and stay.

    Groups are added while any lowers the error, and then removed while that costs no more than chance gains.
    """
    X, y = X[-_MOST_ROWS:], y[-_MOST_ROWS:]
    validation, chosen, moves = _CrossValidation(X, y), set(kept), []

    def error_of(members: Collection[int]) -> float:
        return validation.squared_error(np.concatenate([given, *(groups[each] for each in sorted(members))]))

    def best_move(among: Collection[int]) -> tuple[float, int]:
        return min((error_of(chosen ^ {group}), group) for group in among)

    def make(group: int, error: float) -> float:
        moves.append(Move(group, group not in chosen, float(np.sqrt(error))))
        chosen.symmetric_difference_update({group})
        return error

    current = error_of(chosen)
    while len(moves) < _MOST_ADDED and (left := set(range(len(groups))) - chosen):
        error, group = best_move(left)
        if chosen and error >= current:
            break
        current = make(group, error)
    allowed = 1 + max(_LEAST_GAIN, _CHANCE_GAIN / len(y))
    while len(chosen) > 1 and (removable := chosen - set(kept)):
        error, group = best_move(removable)
        if error > allowed * current:
            break
        current = make(group, error)
    return moves
