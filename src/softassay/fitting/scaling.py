"""Learning from the training rows how to standardise each input and fill its holes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.study import Study, fences
from softassay.signals.conditioning import Conditioning
from softassay.signals.history import History, Windows
from softassay.signals.tracker import Tracker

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
    stuck_after: int

    def standardised(self, values: Floats) -> Floats:
        marks = values if self.levels[0] < 0 else values == self.levels[:, None]
        usable = (values >= self.low) & (values <= self.high)
        return np.where(usable, (marks - self.centre[:, None]) / self.scale[:, None], np.nan)


class Scaler:
    """Learns conditionings from the training rows `span`, of which `labelled` have an assay."""

    def __init__(self, study: Study, span: Ints, labelled: Ints) -> None:
        self._study, self._span, self._labelled = study, span[~study.rows.down[span]], labelled
        self._known: dict[str, _Scaled | None] = {}

    def conditioning(self, names: Sequence[str]) -> Conditioning | None:
        """None if no column varies."""
        study, span, values = self._study, self._span, self._study.rows.columns
        for name in {*names} - self._known.keys():
            self._known[name] = _scaled(study, name, span, self._labelled)
        columns = [column for name in names if (column := self._known[name])]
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
            stuck_after=np.array([column.stuck_after for column in columns]),
            column=np.repeat(np.arange(len(columns)), [len(column.levels) for column in columns]),
            level=np.concatenate([column.levels for column in columns]),
            centre=np.concatenate([column.centre for column in columns]),
            scale=np.concatenate([column.scale for column in columns]),
            persistence=persistence,
            precision=precision,
        )


def conditioned(study: Study, conditioning: Conditioning, part: slice) -> History:
    rows, state, done = study.rows[part], conditioning.start(), 0
    channels = np.empty((len(conditioning.column), len(rows.clock)), np.float32)
    # Piece by piece, since `apply` would also keep each reading's trouble and slack.
    for values, piece, _ in conditioning.pieces(rows):
        own = np.zeros((2, len(channels), len(piece.clock)), np.float32)
        conditioning.write(state, values, piece, own[0], own[1], 0)
        channels[:, done : done + len(piece.clock)] = own[0]
        done += len(piece.clock)
    return History.empty(len(channels)).extended(study.layout.timebase, rows, channels)


def window_means(study: Study, conditioning: Conditioning, windows: Ints, first: int, at: Ints) -> Floats:
    """Windows by the rows `at`, from buffers that are empty at row `first`. Only recent rows are held."""
    tracker = Tracker(study.layout.timebase, conditioning, windows, study.timing, None, 0.0, 1.0)
    state, means, done = tracker.start(), np.empty((len(windows), len(at))), 0
    order, laid_out = np.argsort(at, kind="stable"), Windows.of(windows)
    for values, piece, asked in conditioning.pieces(study.rows[first : int(at.max()) + 1], at[order] - first):
        tracker.take(state, values, piece)
        buffers, among = state.recent.buffers, asked + state.recent.count - len(piece.clock)
        found = buffers.over(laid_out, buffers.channels, tracker.timebase.step, among)[0]
        means[:, order[done : done + len(asked)]] = found
        done += len(asked)
    return means


def _scaled(study: Study, name: str, span: Ints, labelled: Ints) -> _Scaled | None:
    values = study.rows.columns[name]
    present = values[span]
    present = present[~np.isnan(present)]
    if len(present) < 2:
        return None
    stuck_after = _stuck_after(study, values, span)
    if name in study.layout.levels:
        seen = np.unique(values[labelled])
        levels = seen[seen >= 0].astype(np.int64)
        marks = present == levels[:, None]
        if len(levels) < 2:
            return None
        return _Scaled(
            name,
            0.0,
            float(levels[-1]),
            (0.0, np.inf),
            levels,
            marks.mean(axis=1),
            marks.std(axis=1),
            stuck_after,
        )
    low, high = fences(present)
    present.sort()
    ranked = _between(present, low, high)
    low, high = _connected(ranked, _IMPLAUSIBLE_GAP)
    present = _between(ranked, low, high)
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
        stuck_after,
    )


def _between(ranked: Floats, low: float, high: float) -> Floats:
    return ranked[ranked.searchsorted(low) : ranked.searchsorted(high, "right")]


def _connected(ranked: Floats, widest_gap: float) -> tuple[float, float]:
    """The range that is reached from the bulk of the readings without crossing a wide gap."""
    # An addition rests at one value, and its bulk is where it is when it does not.
    resting = ranked[len(ranked) // 2]
    moving = (
        ranked[ranked != resting] if len(_between(ranked, resting, resting)) / len(ranked) > 0.2 else ranked
    )
    tail = len(moving) // 20
    low, high = (
        (min(moving[tail], resting), max(moving[-1 - tail], resting)) if len(moving) else (resting,) * 2
    )
    # Only the two ends are searched: no gap within the bulk can be wider than the bulk.
    ends = np.r_[: ranked.searchsorted(low), ranked.searchsorted(high, "right") - 1 : len(ranked) - 1]
    gaps = ends[ranked[ends + 1] - ranked[ends] > widest_gap * (high - low)]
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
