"""Which assays each trial sensor is fitted on, and which it must then estimate."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Ints
from softassay.errors import InputError
from softassay.fitting.study import FEWEST_ASSAYS, Study, spell_stamp

FOLDS = 5
FEWEST_GROUPS = 2 * FOLDS
_EDGES = (0.3, 0.5, 0.75)
_FEWEST_TO_TRAIN = 5
_FEWEST_TO_TEST = 10


@dataclass(frozen=True)
class Fold:
    """Indexes are into the study's assays."""

    train: Ints
    test: Ints
    teachers: tuple[int, ...] = ()
    """The folds whose errors, on this one's training assays, set its blend and its interval."""
    scored: bool = False


def make_folds(study: Study, groups: Ints | None, test_from: int | None) -> list[Fold]:
    """The last fold is the final sensor's: it has every assay to train on, and none to estimate."""
    own_groups = None if groups is None else groups[study.pairs.row]
    folds = (
        _in_time_order(study, own_groups, test_from) if study.layout.ordered else _shuffled(study, own_groups)
    )
    teachers = tuple(place for place, fold in enumerate(folds) if fold.scored or study.layout.ordered)
    return [*folds, Fold(np.arange(len(study.pairs)), np.empty(0, np.int64), teachers)]


def _in_time_order(study: Study, groups: Ints | None, test_from: int | None) -> list[Fold]:
    """Each stretch is estimated by a sensor that knew only what had been reported when the stretch began."""
    pairs, count = study.pairs, len(study.pairs)
    before = count if test_from is None else int(np.searchsorted(study.stamps, test_from))
    if test_from is not None and (before < FEWEST_ASSAYS or count - before < _FEWEST_TO_TEST):
        first, last = (spell_stamp(study.layout, stamp) for stamp in study.stamps[[0, -1]])
        counts = {
            "before": before,
            "after": count - before,
            "needed": FEWEST_ASSAYS,
            "tested": _FEWEST_TO_TEST,
        }
        raise InputError("fitting.bad_test_from", name=study.target.name, first=first, last=last, **counts)

    def known_at(edge: int) -> Ints:
        known = pairs.arrival <= pairs.row[edge]
        return np.flatnonzero(known if groups is None else known & ~np.isin(groups, groups[edge:]))

    earliest = int(_EDGES[0] * before)
    while earliest < before - _FEWEST_TO_TEST and len(known_at(earliest)) < _FEWEST_TO_TRAIN:
        earliest += 1 + before // 100
    if earliest >= before or len(known_at(earliest)) < _FEWEST_TO_TRAIN:
        raise InputError("fitting.too_few_known", name=study.target.name, count=before)
    edges = [
        earliest + round((before - earliest) * (share - _EDGES[0]) / (1 - _EDGES[0])) for share in _EDGES
    ]
    edges += [count] if test_from is None else [before, count]
    first_scored = 1 if test_from is None else len(_EDGES)
    return [
        Fold(known_at(edge), np.arange(edge, edges[place + 1]), tuple(range(place)), place >= first_scored)
        for place, edge in enumerate(edges[:-1])
    ]


def _shuffled(study: Study, groups: Ints | None) -> list[Fold]:
    """k-fold. The errors that set a fold's blend come from models that did not see that fold either."""
    if groups is None:
        # A row that was entered twice must not be on both sides.
        table = [study.pairs.value, *(values[study.pairs.row] for values in study.rows.columns.values())]
        groups = np.unique(np.nan_to_num(table), axis=1, return_inverse=True)[1]
    names, groups = np.unique(groups, return_inverse=True)
    if len(names) < FEWEST_GROUPS:
        raise InputError(
            "fitting.too_few_groups", name=study.target.name, count=len(names), needed=FEWEST_GROUPS
        )
    part = np.random.default_rng(study.recipe.seed).permutation(len(names))[groups] % FOLDS

    def leaving_out(*parts: int) -> tuple[Ints, Ints]:
        return np.flatnonzero(~np.isin(part, parts)), np.flatnonzero(np.isin(part, parts))

    inner = [Fold(*leaving_out(k, (k + 1) % FOLDS)) for k in range(FOLDS)]
    return inner + [Fold(*leaving_out(k), ((k - 1) % FOLDS, k), scored=True) for k in range(FOLDS)]
