"""Leaving out of an estimator what none of its blends use."""

from dataclasses import replace

import numpy as np

from softassay.sensor.combining import Learned
from softassay.sensor.estimator import Estimator


def pruned(estimator: Estimator) -> Estimator:
    """The same estimates, from fewer members and stages."""
    learned = estimator.learned
    used = np.unique(np.concatenate([mode.blend.members for mode in learned.modes]))
    members = [estimator.members[index] for index in used]

    ends = estimator.tracker.width + np.cumsum([0, *(stage.outputs for stage in estimator.stages)])
    needed = np.arange(ends[-1]) < ends[0]
    for member in members:
        needed[member.fixed] = needed[member.adaptive] = True
    stages = []
    for stage, first, end in reversed(list(zip(estimator.stages, ends, ends[1:], strict=False))):
        if needed[first:end].any():
            needed[first:end] = needed[stage.columns] = True
            stages.append(stage)

    place = np.cumsum(needed) - 1
    modes = (
        replace(mode, blend=replace(mode.blend, members=np.searchsorted(used, mode.blend.members)))
        for mode in learned.modes
    )
    return replace(
        estimator,
        stages=tuple(replace(stage, columns=place[stage.columns]) for stage in reversed(stages)),
        members=tuple(
            replace(each, fixed=place[each.fixed], adaptive=place[each.adaptive]) for each in members
        ),
        learned=Learned(tuple(learned.heads[index] for index in used), tuple(modes)),
    )
