"""Single columns that repeat the lab's results: as they are, rounded, rescaled, smoothed or graded."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from softassay.arrays import Flags, Floats, Ints
from softassay.fitting.leak_digits import FEWEST_ROWS, agree, blur, last_place, probes, resolution
from softassay.messages import Message, say
from softassay.signals.timing import Pairs

_MANY = 0.25
_FEWEST_MATCHES = 5
_NEIGHBOURS = 3
_LONGEST_AVERAGE = 30
_FEWEST_TO_GRADE = 40


def may_copy(table: Floats, results: Floats) -> Flags:
    """For each column (a row of `table`), whether it shares enough values with the results to look closer."""
    known = np.sort(results[~np.isnan(results)])
    if len(known) < _FEWEST_MATCHES:
        return np.zeros(len(table), np.bool_)
    some = table[:, probes(len(results), 100)]
    above = known[np.searchsorted(known, some - 2e-6 * np.abs(some)).clip(max=len(known) - 1)]
    shared = np.isclose(some, above, rtol=2e-6, atol=0).sum(axis=1)
    present = (~np.isnan(some)).sum(axis=1)
    return np.asarray(shared >= 0.1 * present * len(known) / len(results) - 0.5)


def copies(readings: Floats, results: Floats, rows: Ints, arrivals: Ints, name: str) -> Message | None:
    """Whether the readings at the assays' rows repeat the results: their own, or any not yet reported."""
    for ahead in sorted(range(-_NEIGHBOURS, _NEIGHBOURS + 1), key=abs):
        own = np.arange(max(0, -ahead), len(results) - max(0, ahead))
        own = own[(arrivals[own + ahead] > rows[own]) & ~np.isnan(readings[own] + results[own + ahead])]
        if len(own) < _FEWEST_MATCHES:
            continue
        x, y = readings[own], results[own + ahead]
        # Where a result repeats the one before it, an honest copy of that one matches it too.
        news = np.append(True, y[1:] != y[:-1])
        equal = _equal(x, y)[news]
        if equal.sum() < _FEWEST_MATCHES or equal.mean() < _MANY:
            continue
        by_chance = _equal(x, np.roll(y, len(y) // 2))[news].mean()
        # A good analyser that shows the lab's digits often hits, but then it often misses by one step too.
        step = np.median(np.diff(np.unique(y)))
        near_misses = (~equal & (np.abs(x - y)[news] < 1.5 * step)).mean()
        if equal.mean() >= _MANY + max(2 * by_chance, 3 * near_misses) or (equal.all() and by_chance < 0.9):
            code = "dropped.equals_target" if ahead == 0 else "dropped.equals_other_row"
            return say(code, name=name, percent=round(100 * equal.mean()))
    return None


def _equal(x: Floats, y: Floats) -> Flags:
    return np.abs(x - y) <= 1e-6 * np.abs(y)


def in_step(table: Floats, results: Floats) -> Flags:
    """For each column, whether it nearly always rises, or nearly always falls, as the result rises."""
    ranked = np.argsort(results)[probes(len(results), 40)]
    steps = np.diff(table[:, ranked], axis=1)
    up, down = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
    return np.asarray(np.minimum(up, down) <= 0.15 * (up + down))


def rescales(readings: Floats, results: Floats, has_causes: bool) -> bool:
    """Whether the readings are the results rounded, in another unit, or as a logarithm or reciprocal.

    A simulated process can be just as exact, so there must be a second sign: a factor that only a change
    of unit gives, digits that show which was worked out from which, or `has_causes`, which says that other
    inputs move the target.
    """
    present = ~np.isnan(readings)
    x, y = readings[present], results[present]
    if len(x) <= FEWEST_ROWS or min(len(np.unique(x)), len(np.unique(y))) < 3:
        return False
    x_step, y_step = resolution(x), resolution(y)
    if _is_rounding(x, y, x_step):
        return True
    rounded = last_place(y) is not None
    for curve, steepness, has_units in _curves(y):
        slope, offset = _line(curve, x)
        if not slope:
            continue
        # Either may have been rounded from the other. Between round units, that is the only error.
        y_error = abs(slope) * steepness * y_step / 2
        if x.std() < x_step or np.median(y_error) > x.std() / 2:
            continue
        gaps = x - slope * curve - offset
        unit = np.sign(slope) * 10 ** np.round(np.log10(abs(slope)))
        if has_units and abs(slope / unit - 1) < 0.02:
            off = x - unit * curve
            error = np.maximum(x_step / 2, y_error * abs(unit / slope)) * 1.05 + blur(x)
            if any(agree(off - zero, error, 0.95) for zero in (0, np.median(off))):
                return True
        from_results = rounded and x_step < np.median(y_error) / 2 and agree(gaps, 0.6 * x_step)
        # An analyser with the lab's digits is often within one step of it, and is no rescaling.
        fine = x_step / 2 + np.median(y_error) < 0.05 * x.std() and abs(slope - 1) > 0.02
        # Unrounded figures on a curve are more likely a simulation than a sheet.
        sheet = has_causes and (rounded or curve is y)
        if from_results or (sheet and fine and agree(gaps, 0.55 * x_step + y_error, 0.95)):
            return True
    return False


def _is_rounding(x: Floats, y: Floats, step: float) -> bool:
    """Rounding errors fill their step evenly, whereas a product keeps close to its set point."""
    gaps = np.abs(x - y)
    return agree(gaps, step / 2 + blur(y), 0.98) and bool((gaps > step / 4).mean() > 0.35)


def _curves(y: Floats) -> Iterator[tuple[Floats, Floats, bool]]:
    """Each with its steepness, and whether a power of ten as its factor would be a mere change of unit."""
    yield y, np.ones(len(y)), True
    if y.min() > 0:
        yield np.log10(y), 1 / (y * np.log(10)), True
        yield 1 / y, 1 / y**2, False


def _line(x: Floats, y: Floats) -> tuple[float, float]:
    """Least squares, on the rows that a rough line through the medians shows to be no slips."""
    low, high = np.array_split(np.argsort(x), 2)
    run = x[high[: len(low)]] - x[low[: len(high)]]
    rise = y[high[: len(low)]] - y[low[: len(high)]]
    if not run.any():
        return 0.0, 0.0
    gaps = y - np.median(rise[run > 0] / run[run > 0]) * x
    gaps = np.abs(gaps - np.median(gaps))
    sound = gaps <= 3 * np.quantile(gaps, 0.8) + blur(y)
    x, y = x[sound], y[sound]
    slope = (x - x.mean()) @ (y - y.mean()) / (len(x) * x.var() + 1e-300)
    return float(slope), float(y.mean() - slope * x.mean())


def averages(table: Floats, pairs: Pairs) -> list[int]:
    """The columns that are a moving average of results, the newest of which had not been reported."""
    y, count = pairs.value, len(pairs)
    windows = np.array(
        [
            (width, ahead)
            for width in range(2, min(_LONGEST_AVERAGE, count // 3) + 1)
            for ahead in {*range(-_NEIGHBOURS, 1), (width - 1) // 2, width // 2}
        ]
    )
    totals = np.append(0, np.cumsum(y))

    def means(at: Ints) -> Floats:
        end = at + windows[:, 1:] + 1
        start = end - windows[:, :1]
        mean = (totals[end.clip(0, count)] - totals[start.clip(0, count)]) / windows[:, :1]
        return np.where((start >= 0) & (end <= count), mean, np.nan)

    at = np.arange(count)[probes(count, 100)]
    expected, jump, found = means(at), np.median(np.abs(np.diff(y))), []
    few = probes(len(at), 12)
    close = np.abs(table[:, None, at[few]] - expected[:, few]) < jump / 4
    present = (~np.isnan(table[:, at[few]])).sum(axis=1)
    for column in np.flatnonzero(close.sum(axis=2).max(axis=1) >= np.maximum(present / 2, 1)):
        x = table[column, at]
        tolerance = resolution(x) / 2 + blur(y)
        gaps = np.abs(x - expected)
        # Long windows that end a result apart are much alike, and only the best one tells.
        best = np.argmin(np.nansum(gaps.clip(max=jump), axis=1) / ((~np.isnan(gaps)).sum(axis=1) + 1e-9))
        newest = (at + windows[best, 1]).clip(0, count - 1)
        early = (pairs.arrival[newest] > pairs.row[at]).mean() >= _MANY
        if early and min(jump / 2, np.nanstd(x)) > 2 * tolerance and agree(gaps[best], tolerance, 0.8):
            found.append(int(column))
    return found + _filters(table, y)


def _filters(table: Floats, y: Floats) -> list[int]:
    """Exponential averages: at each result they move a fixed share of the way to it."""
    at = np.arange(1, len(y))[probes(len(y) - 1, 100)]
    moves, ways = table[:, at] - table[:, at - 1], y[at] - table[:, at - 1]
    shares = np.nansum(moves * ways, axis=1) / (np.nansum((ways + 0 * moves) ** 2, axis=1) + 1e-300)
    gaps = moves - shares[:, None] * ways
    close = np.nansum(gaps**2, axis=1) < 0.01 * np.nansum(moves**2, axis=1)
    return [
        int(column)
        for column in np.flatnonzero(close & (shares > 0.01) & (shares < 0.9))
        if agree(gaps[column], min(resolution(table[column]) + blur(y), np.nanmedian(abs(moves[column])) / 2))
        and np.nanmedian(abs(moves[column])) > 0
    ]


def interpolations(table: Floats, y: Floats, pairs: Pairs, read: Ints, sampled: Ints) -> list[int]:
    """The columns that run in straight lines from result to result, as a historian draws a lab tag.

    Such a line heads for a result before it is known, even where the tag is stamped later than the sample.
    """
    found = []
    at = np.arange(2, len(y) - 1)[probes(len(y) - 3, 100)]
    now, knots = 1.0 * (read[at] - sampled[0]), 1.0 * (sampled - sampled[0])
    for end in (at - 1, at, at + 1):
        rise = y[end] - y[end - 1]
        if (pairs.arrival[end] > pairs.row[at]).mean() < _MANY:
            continue
        along = (table[:, at] - y[end - 1]) / np.where(rise == 0, np.nan, rise)
        between = ((along > 0) & (along < 1)).sum(axis=1)
        for column in np.flatnonzero(between >= np.maximum(0.6 * (~np.isnan(along)).sum(axis=1), 1)):
            x = table[column, at]
            late = np.nanmedian(now - knots[end - 1] - along[column] * (knots[end] - knots[end - 1]))
            tolerance = resolution(x) + blur(y)
            at_an_end = any(agree(x - y[each], tolerance, 0.6) for each in (end - 1, end))
            if not at_an_end and agree(x - np.interp(now - late, knots, y), tolerance, 0.8):
                found.append(int(column))
    return found


def grades(labels: Floats, results: Floats) -> bool:
    """Whether the labels cut the results into ranges, as "low", "in spec" and "high" do.

    Kinds of product may not overlap either, but their results thin out towards the border between them.
    """
    present = np.flatnonzero(~np.isnan(labels))
    ranked = present[np.argsort(results[present], kind="stable")]
    x, y = labels[ranked], results[ranked]
    if len(y) < _FEWEST_TO_GRADE or len(np.unique(y)) < FEWEST_ROWS:
        return False
    # A result on a limit may have been graded either way, from digits that were not written down.
    clear = ~np.isin(y, y[1:][(y[1:] == y[:-1]) & (x[1:] != x[:-1])])
    slips = np.zeros(len(x), np.bool_)
    slips[1:-1] = (x[:-2] == x[2:]) & (x[1:-1] != x[2:])
    if clear.mean() < 0.6 or (slips & clear).mean() > 0.01:
        return False
    places = np.flatnonzero(clear & ~slips)
    runs = np.split(places, np.flatnonzero(np.diff(x[places])) + 1)
    # "Off spec" lies on both sides of "in spec".
    if len(runs) > len(np.unique(x)) + 1:
        return False
    step, sharp = np.median(np.diff(np.unique(y))), []
    for below, above in pairwise(runs):
        if (fewest := min(len(below), len(above))) >= FEWEST_ROWS:
            reach = max(3, fewest // 4)
            border, *middles = (
                y[min(place + reach, len(y) - 1)] - y[max(place - reach, 0)]
                for place in ((below[-1] + above[0]) // 2, below[len(below) // 2], above[len(above) // 2])
            )
            sharp.append(border <= 1.6 * max(*middles, step))
    return bool(sharp) and 2 * sum(sharp) >= len(sharp)
