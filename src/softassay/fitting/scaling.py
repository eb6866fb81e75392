"""Learning from the training rows how to standardise each input and fill its holes."""

from collections.abc import Sequence

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.study import Study, fences
from softassay.signals.conditioning import Conditioning

_SAMPLE = 5000
_SHRINKAGE = 0.01
_MOST_PERSISTENT = 0.999
_SHORTEST_STUCK_RUN = 20


def learn_conditioning(study: Study, names: Sequence[str], span: Ints, labelled: Ints) -> Conditioning | None:
    """`span` are the training rows, and `labelled` those with an assay. None if no column varies there."""
    span = span[~study.rows.down[span]]
    sample = span[:: len(span) // _SAMPLE + 1]
    columns, channels, now, before = [], [], [], []
    for name in names:
        values = study.rows.columns[name]
        present = values[span]
        present = present[~np.isnan(present)]
        if len(present) < 2:
            continue
        if name in study.layout.levels:
            seen = np.unique(values[labelled])
            levels, low, high, stuck_after = (
                [int(code) for code in seen[seen >= 0]],
                0.0,
                len(seen[seen >= 0]) - 1.0,
                0,
            )
        else:
            low, high = fences(present)
            present = present[(present >= low) & (present <= high)]
            levels, low, high = [-1], present.min(), present.max()
            stuck_after = _stuck_after(study, values, span)
        if high - low <= 1e-12 * abs(high) or high < low:
            continue
        for level in levels:
            marks = present if level < 0 else present == level
            centre, scale = marks.mean(), marks.std()
            channels.append((len(columns), level, centre, scale))
            for series, rows in ((now, sample), (before, np.maximum(sample - 1, 0))):
                taken = values[rows]
                usable = (taken >= low) & (taken <= high) if level < 0 else taken >= 0
                series.append(
                    np.where(usable, ((taken if level < 0 else taken == level) - centre) / scale, np.nan)
                )
        columns.append((name, low, high, stuck_after))
    if not columns:
        return None
    kept, low_ends, high_ends, stuck = zip(*columns, strict=True)
    column, level_of, centres, scales = map(np.array, zip(*channels, strict=True))
    earlier = np.where(study.rows.fresh[sample], np.nan, before)
    persistence, precision = _dynamics(np.array(now), earlier)
    ranges = np.array(low_ends, np.float64), np.array(high_ends, np.float64)
    return Conditioning(
        kept,
        *ranges,
        np.array(stuck),
        column,
        level_of,
        centres,
        scales,
        persistence,
        precision,
        np.zeros(len(column)),
    )


def _dynamics(now: Floats, before: Floats) -> tuple[Floats, Floats]:
    """Each channel as a first-order process, driven by moves that the channels share."""
    both = ~np.isnan(now + before)
    first, second = np.where(both, before, 0), np.where(both, now, 0)
    persistence = (first * second).sum(axis=1) / np.sqrt(
        (first**2).sum(axis=1) * (second**2).sum(axis=1) + 1e-12
    )
    persistence = np.where(persistence > 0.3, np.minimum(persistence, _MOST_PERSISTENT), 0)
    moves = np.where(persistence[:, None] > 0, now - persistence[:, None] * before, now)
    counts = np.maximum((~np.isnan(moves)).sum(axis=1), 1)
    moves = np.nan_to_num(moves) / np.sqrt(counts)[:, None]
    covariance = moves @ moves.T
    doubt = _SHRINKAGE + len(now) / now.shape[1]
    return persistence, np.linalg.inv(covariance + np.diag(doubt * np.diag(covariance) + 1e-9))


def _stuck_after(study: Study, values: Floats, span: Ints) -> int:
    """Only a tag that nearly always moves can be told to be stuck."""
    if not study.layout.ordered:
        return 0
    recent = values[span[-20 * _SAMPLE :]]
    recent = recent[~np.isnan(recent)]
    runs = np.diff(np.flatnonzero(np.diff(recent)))
    if len(runs) < _SHORTEST_STUCK_RUN or (runs == 1).mean() < 0.7:
        return 0
    longest = max(_SHORTEST_STUCK_RUN, 5 * int(np.quantile(runs, 0.99)))
    timebase = study.layout.timebase
    return longest * timebase.step + timebase.gap
