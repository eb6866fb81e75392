"""Several columns that give the target by plain arithmetic, to the last recorded digit."""

import numpy as np

from softassay.arrays import Flags, Floats
from softassay.fitting.leak_digits import FEWEST_ROWS, agree, blur, probes, resolution

_MOST_TERMS = 20
_MOST_ROWS = 600


def moves_with(table: Floats, results: Floats) -> Flags:
    """For each column (a row of `table`), whether the target changes with it by more than chance.

    A formula that leaves nothing for such a column to explain is bookkeeping, and not how the process works.
    """
    at = np.arange(1, len(results))[probes(len(results) - 1, _MOST_ROWS)]
    x, y = np.nan_to_num(table[:, at] - table[:, at - 1]), results[at] - results[at - 1]
    likeness = np.abs(x @ y) / (np.sqrt((x * x).sum(axis=1) * (y @ y)) + 1e-300)
    return np.asarray(likeness > max(0.2, 4 / np.sqrt(len(at))))


def ratio_parts(table: Floats, results: Floats, causes: Flags) -> list[int]:
    """Two columns whose ratio is the target, as lime and silica give basicity."""
    some = np.flatnonzero(results > 0)
    some = some[probes(len(some), 200)]
    if len(some) < FEWEST_ROWS:
        return []
    y, y_step = results[some], resolution(results)
    values = np.where(table[:, some] > 0, table[:, some], np.nan)
    usable = np.flatnonzero((~np.isnan(values)).mean(axis=1) > 0.5)
    logs, goal = np.log(values[usable]), np.log(y)
    slack, few = 0.2 * goal.std(), probes(len(some), 16)
    near = (np.abs(logs[:, None, few] - goal[few] - logs[:, few]) < min(slack, 0.03)).mean(axis=2)
    np.fill_diagonal(near, 0)
    for best in np.argsort(-near, axis=None)[:_MOST_TERMS]:
        if near.flat[best] < 0.4:
            break
        parts = [int(usable[each]) for each in divmod(best, len(usable))]
        top, bottom = values[parts]
        rounding = (resolution(top) / top + resolution(bottom) / bottom + y_step / y) / 2
        # A lab writes few digits, and a simulated process many.
        recorded = results.std() < 300 * y_step or np.delete(causes, parts).any()
        if recorded and agree(np.log(top / bottom) - goal, np.minimum(rounding, slack), 0.7):
            return parts
    return []


def sum_parts(table: Floats, results: Floats, causes: Flags) -> list[int]:
    """Fractions that make a whole with the target, the terms of its sum, or its deviation from an aim."""
    some = probes(len(results), _MOST_ROWS)
    table, y = table[:, some], results[some]
    terms, signs = _unit_terms(table, y)
    if len(terms) < 2:
        return []
    rest = y - signs @ table[terms]
    constant = float(np.nanmedian(rest))
    aims = [term for term, sign in zip(terms, signs, strict=True) if sign > 0 and _is_aim(table[term], y)]
    parts = [term for term in terms if term not in aims]
    tolerance = sum(resolution(each) / 2 + blur(each) for each in (y, *table[parts]))
    if not agree(rest - constant, min(tolerance, 0.3 * y.std())):
        return []
    whole = (signs < 0).all() and min(abs(constant - 1), abs(constant - 100)) <= tolerance
    deviation = len(aims) == len(parts) == 1
    return parts if whole or deviation or np.delete(causes, terms).any() else []


def _is_aim(values: Floats, results: Floats) -> bool:
    """It lies among the results, and is seldom changed or takes few values."""
    values = values[~np.isnan(values)]
    settled = (np.diff(values) != 0).mean() < 0.3 or len(np.unique(values)) <= min(30, len(values) / 5)
    return bool(settled and abs(values.mean() - results.mean()) < 2 * results.std())


def _unit_terms(table: Floats, y: Floats) -> tuple[list[int], Floats]:
    """The columns and signs of the best linear fit, if it is close and its factors are all 1, -1 or 0."""
    chosen = _forward_selection(table, y)
    x = table[chosen]
    rows = np.asarray(~np.isnan(x).any(axis=0))
    if rows.sum() < FEWEST_ROWS + 2 * len(chosen):
        rows[:] = True  # Blanks are filled until the needless columns are out.
    # Slips blur the first fits, so those only serve to find them.
    for least in (0, 0, 0.5, 0.5, 0.5):
        filled = _centred(x[:, rows])
        goal = y[rows] - y[rows].mean()
        factors = np.linalg.lstsq(filled.T, goal)[0]
        needed = np.abs(factors) >= least
        gaps = np.abs(goal - factors @ filled)
        rows[rows] = gaps <= 3 * np.quantile(gaps, 0.8) + blur(y)
        chosen, x, factors = [*np.compress(needed, chosen)], x[needed], factors[needed]
        if least:
            rows &= ~np.isnan(x).any(axis=0)
        if len(chosen) < 2 or rows.sum() < FEWEST_ROWS + len(chosen):
            return [], np.empty(0)
    unit = (np.abs(np.abs(factors) - 1) < 0.25).all()
    return ([int(each) for each in chosen], np.sign(factors)) if unit else ([], np.empty(0))


def _forward_selection(table: Floats, y: Floats) -> list[int]:
    x, rest = _centred(table), y - y.mean()
    sizes = (x * x).sum(axis=1)
    left, chosen, basis = sizes.copy(), [], np.empty((0, len(y)))
    for _ in range(min(_MOST_TERMS, len(y) // 3, len(x))):
        gains = (x @ rest) ** 2 / np.where(left > 1e-9 * sizes, left, np.inf)
        best = int(gains.argmax())
        if gains[best] <= 1e-12 * len(y) * y.var():
            break
        new = x[best] - (basis @ x[best]) @ basis
        new /= np.linalg.norm(new)
        chosen.append(best)
        basis, rest, left = np.vstack([basis, new]), rest - (rest @ new) * new, left - (x @ new) ** 2
    return chosen


def _centred(table: Floats) -> Floats:
    counts = np.maximum((~np.isnan(table)).sum(axis=1, keepdims=True), 1)
    return np.asarray(np.nan_to_num(table - np.nansum(table, axis=1, keepdims=True) / counts))
