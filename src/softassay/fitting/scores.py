"""Scores, and whether a gain over a baseline is more than chance."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from softassay.arrays import Flags, Floats
from softassay.results import Hit, Scores

_FEWEST_BATCHES, _MOST_BATCHES = 5, 15


def rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def hits(errors: Floats, tolerance: float) -> Flags:
    # An error of exactly the tolerance is a hit, however the subtraction rounded.
    return np.abs(errors) <= tolerance * (1 + 1e-9)


def hit_rates(errors: Floats, tolerances: Sequence[float]) -> tuple[Hit, ...]:
    return tuple(Hit(tolerance, float(hits(errors, tolerance).mean())) for tolerance in tolerances)


def score(actual: Floats, estimate: Floats, half_width: Floats, tolerances: Sequence[float]) -> Scores:
    errors = estimate - actual
    return Scores(
        rmse=rmse(errors),
        mae=float(np.abs(errors).mean()),
        r2=float(1 - np.mean(errors**2) / actual.var()) if np.ptp(actual) else None,
        max_error=float(np.abs(errors).max()),
        hits=hit_rates(errors, tolerances),
        coverage=float(np.mean(np.abs(errors) <= half_width)),
        interval_width=float(2 * half_width.mean()),
    )


def gain(errors: Floats, baseline_errors: Floats, ordered: bool) -> tuple[float, float, float]:
    """The share of the baseline's RMSE that is removed, and the ends of its 95 % confidence range.

    The range is the delta method's for the log of the ratio. Errors in time order are not independent,
    so they are first averaged over long consecutive batches.
    """
    own, other = errors**2, baseline_errors**2
    floor = 1e-12 * max(own.mean(), other.mean(), 1e-280)
    own_mean, other_mean = max(own.mean(), floor), max(other.mean(), floor)
    differences = own / own_mean - other / other_mean
    if ordered:
        batches = int(np.clip(np.sqrt(len(own)), min(_FEWEST_BATCHES, len(own)), _MOST_BATCHES))
        differences = np.array([batch.mean() for batch in np.array_split(differences, batches)])
    margin = stdtrit(len(differences) - 1, 0.975) * differences.std(ddof=1) / np.sqrt(len(differences)) / 2
    ratio = np.sqrt(own_mean / other_mean)
    return float(1 - ratio), float(1 - ratio * np.exp(margin)), float(1 - ratio * np.exp(-margin))
