"""The models that were tried, ranked by their errors, and what the sensor is made of."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from softassay.arrays import Floats
from softassay.fitting.replay import Replayed
from softassay.fitting.scores import rmse
from softassay.fitting.training import Trained
from softassay.messages import Message, say
from softassay.messages.figures import percent
from softassay.results import Contender
from softassay.sensor.members import Member


def leaderboard(
    trials: Sequence[Trained], members: Sequence[Member], shares: Floats, scored: Replayed
) -> tuple[Contender, ...]:
    """Each model once, with the kind of lab feedback that suited it best and the weight of all its kinds."""
    descriptions = {name: words for trial in trials for name, words in trial.descriptions.items()}
    actual, weights = trials[-1].study.pairs.value[scored.assays], defaultdict[str, float](float)
    for member, share in zip(members, shares.tolist(), strict=True):
        weights[_model_of(member.name)] += share
    errors = {name: rmse(said - actual) for name, said in scored.members.items() if name in descriptions}
    board: dict[str, Contender] = {}
    for name in sorted((name for name in errors if np.isfinite(errors[name])), key=errors.__getitem__):
        model = _model_of(name)
        board.setdefault(model, Contender(name, descriptions[name], errors[name], weights[model]))
    return tuple(board.values())


def _model_of(member: str) -> str:
    """Its family and its inputs, as far as its description tells them apart."""
    return member.rpartition("/")[0].partition("+")[0]


def winner(board: Sequence[Contender]) -> Message:
    heaviest = max(board, key=lambda contender: contender.weight)
    count = sum(contender.weight >= 0.01 for contender in board)
    code = "verdict.blend" if count > 1 else "verdict.single"
    return say(code, model=heaviest.description, count=count, share=percent(heaviest.weight))
