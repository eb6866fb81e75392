"""Keeping repeats of one experiment on the same side of a split."""

from collections.abc import Sequence

import numpy as np

from softassay.arrays import Ints
from softassay.fitting.splits import FEWEST_GROUPS
from softassay.fitting.study import Study


def with_replicates(groups: Ints | None, studies: Sequence[Study], inputs: Sequence[str]) -> Ints | None:
    """Join the rows that have the same inputs, or a model could score by remembering their results.

    Where the inputs are all categories, or have only a few settings, new rows will repeat those settings
    too. Remembering them is then the job, and the groups stay as they were.
    """
    layout, columns = studies[0].layout, studies[0].rows.columns
    if all(name in layout.levels for name in inputs):
        return groups
    table = np.nan_to_num([columns[name] for name in inputs], nan=np.inf)
    settings = np.unique(table, axis=1, return_inverse=True)[1].ravel()
    joined = settings if groups is None else _linked(settings, np.unique(groups, return_inverse=True)[1])
    enough = all(len(np.unique(joined[study.pairs.row])) >= FEWEST_GROUPS for study in studies)
    return joined if enough else groups


def _linked(first: Ints, second: Ints) -> Ints:
    """Rows are together if either numbering has them together."""
    # SciPy takes long to load, and few fits come this way.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(first)
    links = coo_array((np.ones(count), (first, count + second)), shape=(2 * count, 2 * count))
    return np.asarray(connected_components(links, directed=False)[1][first], np.int64)
