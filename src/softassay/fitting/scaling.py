"""Learning from the training rows how to standardise each input and fill its holes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.study import Study, fences
from softassay.signals.conditioning import Conditioning
from softassay.signals.history import History

_SAMPLE = 5000
_SHRINKAGE = 0.01
_MOST_PERSISTENT = 0.999
_SHORTEST_STUCK_RUN = 20
# In widths of the middle nine tenths of the readings.
_UNUSUAL_GAP, _IMPLAUSIBLE_GAP = 1.0, 8.0


@dataclass(frozen=True)
class _Scaled:
    """One column, with an entry in each array for each of its channels."""

    name: str
    low: float
    high: float
    usual: tuple[float, float]
    levels: Ints
    centre: Floats
    scale: Floats

    def standardised(self, values: Floats) -> Floats:
        marks = values if self.levels[0] < 0 else values == self.levels[:, None]
        usable = (values >= self.low) & (values <= self.high)
        return np.where(usable, (marks - self.centre[:, None]) / self.scale[:, None], np.nan)


def learn_conditioning(study: Study, names: Sequence[str], span: Ints, labelled: Ints) -> Conditioning | None:
    """`span` are the training rows, and `labelled` those with an assay. None if no column varies there."""
    span, values = span[~study.rows.down[span]], study.rows.columns
    columns = [column for name in names if (column := _scaled(study, name, span, labelled))]
    if not columns:
        return None
    sample = span[:: len(span) // _SAMPLE + 1]
    now, before = (
        np.vstack([column.standardised(values[column.name][rows]) for column in columns])
        for rows in (sample, np.maximum(sample - 1, 0))
    )
    persistence, precision = _dynamics(now, np.where(study.rows.fresh[sample], np.nan, before))
    return Conditioning(
        names=tuple(column.name for column in columns),
        low=np.array([column.low for column in columns]),
        high=np.array([column.high for column in columns]),
        usual=np.array([column.usual for column in columns]),
        stuck_after=np.array([_stuck_after(study, values[column.name], span) for column in columns]),
        column=np.repeat(np.arange(len(columns)), [len(column.levels) for column in columns]),
        level=np.concatenate([column.levels for column in columns]),
        centre=np.concatenate([column.centre for column in columns]),
        scale=np.concatenate([column.scale for column in columns]),
        persistence=persistence,
        precision=precision,
    )


def conditioned(study: Study, conditioning: Conditioning, part: slice) -> History:
    channels = conditioning.apply(conditioning.start(), study.rows[part])[1]
    return History.empty(len(channels)).extended(study.layout.timebase, study.rows[part], channels)


def _scaled(study: Study, name: str, span: Ints, labelled: Ints) -> _Scaled | None:
    values = study.rows.columns[name]
    present = values[span]
    present = present[~np.isnan(present)]
    if len(present) < 2:
        return None
    if name in study.layout.levels:
        seen = np.unique(values[labelled])
        levels = seen[seen >= 0].astype(np.int64)
        marks = present == levels[:, None]
        if len(levels) < 2:
            return None
        return _Scaled(
            name, 0.0, float(levels[-1]), (0.0, np.inf), levels, marks.mean(axis=1), marks.std(axis=1)
        )
    low, high = fences(present)
    ranked = np.sort(present[(present >= low) & (present <= high)])
    low, high = _connected(ranked, _IMPLAUSIBLE_GAP)
    present = ranked[(ranked >= low) & (ranked <= high)]
    if high - low <= 1e-12 * abs(high):
        return None
    return _Scaled(
        name,
        low,
        high,
        _connected(present, _UNUSUAL_GAP),
        np.array([-1]),
        present.mean(keepdims=True),
        present.std(keepdims=True),
    )


def _connected(ranked: Floats, widest_gap: float) -> tuple[float, float]:
    """The range that is reached from the bulk of the readings without crossing a wide gap."""
    # An addition rests at one value, and its bulk is where it is when it does not.
    resting = ranked[len(ranked) // 2]
    moving = ranked[ranked != resting] if (ranked == resting).mean() > 0.2 else ranked
    tail = len(moving) // 20
    low, high = (
        (min(moving[tail], resting), max(moving[-1 - tail], resting)) if len(moving) else (resting,) * 2
    )
    gaps = np.flatnonzero(np.diff(ranked) > widest_gap * (high - low))
    below, above = gaps[ranked[gaps] < low], gaps[ranked[gaps] >= high]
    return float(ranked[below[-1] + 1 if len(below) else 0]), float(ranked[above[0] if len(above) else -1])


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
    return longest * study.layout.timebase.step + study.layout.timebase.gap
