"""What the published methods are shown beside. These use the trial sensors' test rows, and choose nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats
from softassay.fitting.hidden_size import train_sized
from softassay.fitting.scores import hit_rates, rmse
from softassay.fitting.selection import features_at
from softassay.fitting.splits import Fold
from softassay.fitting.training import Trained
from softassay.messages import say
from softassay.models.networks import NetworkModel
from softassay.results import StartScores, Training

Rows = tuple[Floats, Floats]


@dataclass(frozen=True)
class _Trial:
    """A trial sensor's last network, with its inputs and the standardised target."""

    network: NetworkModel
    train: Rows
    test: Rows

    @classmethod
    def of(cls, trained: Trained, fold: Fold) -> "_Trial":
        study, tracker = trained.study, trained.design.tracker
        columns, network = [
            (s.columns, s.model) for s in trained.stages if isinstance(s.model, NetworkModel)
        ][-1]
        features, trusted = features_at(study, tracker, np.append(fold.train, fold.test))
        X, count = features[:, columns], len(fold.train)
        sound = trusted[:count] if columns.max() > len(tracker.windows) else slice(None)
        actual = (study.pairs.value[fold.test] - tracker.centre) / tracker.scale
        # The network may only have learned the change from a signal that its member adds to it.
        member = next(each for each in reversed(trained.members) if len(each.fixed))
        y = np.append(trained.design.y, actual) - features[:, member.fixed[:-1]].sum(axis=1)
        return cls(network, (X[:count][sound], y[:count][sound]), (X[count:], y[count:]))


def tested_training(trained: Trained, fold: Fold) -> Training:
    """A trial network's training again, with the error on its test rows noted after each epoch."""
    recipe, scale, trial = trained.study.recipe, trained.design.tracker.scale, _Trial.of(trained, fold)
    fit = train_sized(recipe.model, *trial.train, recipe, recipe.network, trial.test)[0]
    curves = {name: tuple(scale * error for error in curve) for name, curve in fit.curves.items()}
    description = say("methods.trial_network", train=len(trial.train[1]), test=len(fold.test))
    return Training(f"{recipe.model}/trial", description, say(f"training.{fit.stop}"), curves)


def start_errors(trained: Trained, fold: Fold) -> Floats:
    """The test errors of the network with the genetic start, and of one that starts at random."""
    recipe, trial = trained.study.recipe, _Trial.of(trained, fold)
    at_random = recipe.network.model_copy(update={"generations": 0})
    networks = trial.network, train_sized(recipe.model, *trial.train, recipe, at_random)[0].model
    X, actual = trial.test
    return trained.design.tracker.scale * np.array([network.predict(X) - actual for network in networks])


def start_scores(errors: Sequence[Floats], tolerances: Sequence[float]) -> tuple[StartScores, ...]:
    return tuple(
        StartScores(start, rmse(own), float(np.abs(own).max()), hit_rates(own, tolerances))
        for start, own in zip(("genetic", "random"), np.hstack(errors), strict=True)
    )
