"""Recording where the training data lies, for advice."""

from collections.abc import Sequence

import numpy as np

from softassay.arrays import Flags, Floats, Ints
from softassay.fitting.study import Study, fences
from softassay.sensor.support import Region, Support
from softassay.signals.layout import Layout

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 1000, 200, 60_000
_MOST_BYSTANDERS = 20
_RELATED = 0.3
"""The correlation from which a column that the sensor left out is kept in view."""
_FEWEST_AWAY = 5
"""Rows on which an input must be off its resting value."""
_MOST_LEVELS = 30


def learn_support(studies: Sequence[Study], layout: Layout, candidates: Sequence[str]) -> Support:
    """`layout` has the columns that the sensor reads, and `candidates` all that it chose from."""
    read = [column.name for column in layout.columns]
    sampled = [np.unique(study.pairs.row) for study in studies]
    distinct = {rows.tobytes(): (study, rows) for study, rows in zip(studies, sampled, strict=True)}
    regions = tuple(_region(study, rows, read, candidates) for study, rows in distinct.values())
    return Support(regions, np.array([list(distinct).index(rows.tobytes()) for rows in sampled], np.int64))


def _region(study: Study, labelled: Ints, read: list[str], candidates: Sequence[str]) -> Region:
    others = [name for name in candidates if name not in read and name not in study.layout.formulas]
    count = min(len(labelled), int(np.clip(_MOST_CELLS // len(read), _FEWEST_ROWS, _MOST_ROWS)))
    # At random, since even spacing could fall in step with the shifts.
    rows = np.sort(np.random.default_rng(0).choice(labelled, count, replace=False))
    names, columns = [*read, *others], study.rows.columns
    categorical = np.array([name in study.layout.levels for name in names])
    values = np.ma.masked_invalid(
        np.column_stack(
            [_plausible(columns[name][rows], text) for name, text in zip(names, categorical, strict=True)]
        )
    )
    low, high = values.min(axis=0).filled(0), values.max(axis=0).filled(0)
    varies = (high - low > 1e-12 * np.abs(high)) & ~categorical
    centre = np.where(categorical, 0, values.mean(axis=0).filled(0))
    scale = np.where(varies, np.maximum(values.std(axis=0).filled(1), 1e-300), 1)
    sample = (values.filled(np.nan) - centre) / scale

    kept = np.append(np.arange(len(read)), _bystanders(sample, categorical, len(read)))
    seldom = [_seldom_moved(columns[names[index]][labelled], study.layout.ordered) for index in kept]
    return Region(
        tuple(names[index] for index in kept),
        np.ascontiguousarray(sample[:, kept], np.float32),
        centre=centre[kept],
        scale=scale[kept],
        low=low[kept],
        high=high[kept],
        categorical=categorical[kept],
        still=seldom | ~varies[kept],
        kinship=_kinship(sample[:, kept], categorical[kept]).astype(np.float32),
    )


def _plausible(values: Floats, categorical: bool) -> Floats:
    present = values[~np.isnan(values)]
    if categorical or len(present) < 3:
        return values
    low, high = fences(present)
    return np.where((values >= low) & (values <= high), values, np.nan)


def _seldom_moved(values: Floats, ordered: bool) -> bool:
    """A single change in time cannot be told from whatever else changed then."""
    values = values[~np.isnan(values)]
    if len(values) < 2 * _FEWEST_AWAY:
        return True
    away = np.count_nonzero(values != np.median(values))
    return bool(away < _FEWEST_AWAY or (ordered and np.count_nonzero(np.diff(values)) < 2))


def _bystanders(sample: Floats, categorical: Flags, read: int) -> Ints:
    """Selection keeps one of two columns that move together, and gives it the effect of both."""
    filled = np.nan_to_num(sample) * ~categorical
    closeness = np.abs(filled[:, read:].T @ filled[:, :read]).max(axis=1) / len(sample)
    closeness[categorical[read:]] = _RELATED
    best = np.argsort(-closeness, kind="stable")[:_MOST_BYSTANDERS]
    return read + np.sort(best[closeness[best] >= _RELATED])


def _kinship(sample: Floats, categorical: Flags) -> Floats:
    """A cubic in a number, or a mean for each category, less what chance gives so many terms."""
    filled = np.nan_to_num(sample) * ~categorical
    rows, total = len(filled), (filled**2).sum(axis=0) + 1e-12
    shares = np.empty((len(total), len(total)))
    for index, column in enumerate(sample.T):
        terms = (
            (column[:, None] == np.unique(column)[:_MOST_LEVELS]).astype(float)
            if categorical[index]
            else np.vander(filled[:, index], 4)
        )
        fitted = terms.T @ filled
        explained = (fitted * (np.linalg.pinv(terms.T @ terms, hermitian=True) @ fitted)).sum(axis=0)
        shares[:, index] = 1 - (1 - explained / total) * (rows - 1) / max(rows - terms.shape[1], 1)
    return shares.clip(0, 1)
