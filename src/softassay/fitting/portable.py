"""A portable sensor: fixed linear models and networks, and one bias. A control system can run all of it."""

from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Floats, Ints
from softassay.fitting.study import as_reported
from softassay.fitting.training import Record, Trained
from softassay.models.kalman import Head, bias_head
from softassay.sensor.blend import Blend
from softassay.sensor.learning import TRUSTED

_GAINS = (0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7)
_SMALLEST_SHARE = 0.05
"""A member with less is not worth its lines of code."""


@dataclass(frozen=True)
class Mix:
    shares: Floats
    """Of every member."""
    errors: Floats
    bias: Head | None = None


def portable_mixes(trained: Trained, record: Record) -> list[Mix]:
    """From the inputs alone and, if results arrive, with them."""
    errors = record.actual[:, None] - record.estimates
    allowed = np.flatnonzero([member.name in trained.portable for member in trained.members])
    alone = _mixed(errors, allowed[[not trained.members[index].reads_lab for index in allowed]])
    if not trained.design.tracker.lab:
        return [alone]
    trusted = record.trust >= TRUSTED
    errors, pairs = errors[trusted], trained.study.pairs[record.assays[trusted]]
    if not len(errors):
        return [alone, replace(_mixed(errors, allowed), bias=bias_head(_GAINS[2], 1.0))]
    order, known = as_reported(pairs)
    by_gain = {gain: _mixed(errors - _biases(errors[order], gain)[known], allowed) for gain in _GAINS}
    gain, best = min(by_gain.items(), key=lambda entry: np.mean(entry[1].errors ** 2))
    return [alone, replace(best, bias=bias_head(gain, float(np.mean(best.errors**2)) + 1e-12))]


def _biases(errors: Floats, gain: float) -> Floats:
    """Each member's bias before the first error, and after each."""
    from scipy.signal import lfilter

    return np.vstack([np.zeros(errors.shape[1]), lfilter([gain], [1, gain - 1], errors, axis=0)])


def _mixed(errors: Floats, members: Ints) -> Mix:
    weights = Blend.fitted(members, errors[:, members], 1.0).weights
    members = members[weights >= min(_SMALLEST_SHARE, weights.max())]
    shares = np.zeros(errors.shape[1])
    shares[members] = Blend.fitted(members, errors[:, members], 1.0).weights
    return Mix(shares, errors @ shares)
