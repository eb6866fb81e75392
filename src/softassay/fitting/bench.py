"""The bench on which a sensor's members are built, one fitted stage after another."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from softassay.arrays import Flags, Floats, Ints
from softassay.fitting.design import FIRST_BAND, FOUND, PRESENT, Design
from softassay.messages import Message, say
from softassay.models.bend import fit_bend
from softassay.models.gaussian import GaussianProcess
from softassay.models.kalman import Head, bias_head
from softassay.models.linear import LinearModel
from softassay.models.regression import Prior, fit_ridge, learn_prior
from softassay.models.trees import Forest
from softassay.recipe.recipe import Recipe
from softassay.results import Training
from softassay.sensor.members import Member, Model, Stage
from softassay.signals.tracker import CONSTANT

BIAS_GAINS = {"slow_bias": 0.1, "fast_bias": 0.5}
_MOST_ROWS = 20_000
_ROWS_ONE_BY_ONE = 1500
_FEWEST_WITH_LAB = 8
NONE = np.empty(0, np.int64)


@dataclass(frozen=True)
class View:
    """Some of the signals, and the training rows on which they are sound."""

    name: str
    columns: Ints
    rows: Ints
    reads_lab: bool


class Bench:
    def __init__(
        self, recipe: Recipe, design: Design, features: Floats, trusted: Flags, check: Callable[[], None]
    ) -> None:
        """`check` is called between steps, and raises to stop the work."""
        self.recipe, self.tracker, self.check = recipe, design.tracker, check
        self.signals, self.y = features, design.y
        self.stages: list[Stage] = []
        self.members: list[Member] = []
        self.heads: list[Head | None] = []
        self.descriptions: dict[str, Message] = {}
        self.trainings: list[Training] = []
        self.rivals: set[str] = set()
        self.costly: set[str] = set()
        self._costly_signals: set[int] = set()
        self._priors: dict[str, Prior] = {}
        self._ridges: dict[str, LinearModel] = {}
        self._outputs: dict[str, Ints] = {}

        conditioning, lab = self.tracker.conditioning, self.tracker.lab
        inputs = np.append(conditioning.column, -1)[self.tracker.windows[:, 0]]
        followed, bands = (lab.followed, len(lab.bands)) if lab else (NONE, 0)
        kinds = np.concatenate(
            [
                design.kinds,
                np.full(len(inputs) - len(design.kinds) + len(followed), -1),
                -2 - np.arange(bands),
            ]
        )
        # For each signal: the input that it comes from (-1 for lab results), and its kind of lag.
        self.owners = np.concatenate([[-1], inputs, inputs[followed], np.full(bands, -1)])
        self.kinds = np.append(0, kinds)
        signs = [{"up": 1, "down": -1}.get(recipe.direction.get(name, ""), 0) for name in conditioning.names]
        self.signs = np.array([*signs, 0])[self.owners]

        windows, self.simulated = np.split(1 + np.arange(len(inputs)), [len(design.kinds)])
        self.changes = 1 + len(inputs) + np.arange(len(followed))
        self._changed = 1 + followed
        self.results = 1 + len(inputs) + len(followed) + np.arange(bands)
        self._rows = np.arange(len(features))[-_MOST_ROWS:]
        no_own_order = design.orders and design.orders.own and not design.orders.own.lags
        self._lab_rows = NONE if no_own_order else np.flatnonzero(trusted)[-_MOST_ROWS:]
        self.present = View("present", windows[design.kinds < FIRST_BAND], self._rows, False)
        # The found windows were picked to fit these very rows, so some members do without them.
        self.unshifted = View("present+unshifted", windows[design.kinds == PRESENT], self._rows, False)
        self.lagged = View("lagged", windows[design.kinds != FOUND], self._rows, False)

    @property
    def feedback(self) -> bool:
        return self.tracker.lab is not None

    @property
    def has_lab(self) -> bool:
        return self.feedback and len(self._lab_rows) >= _FEWEST_WITH_LAB

    @property
    def has_lags(self) -> bool:
        return len(self.lagged.columns) > len(self.unshifted.columns)

    def rng(self, name: str) -> np.random.Generator:
        """Each use has its own stream, so that adding a member changes no other."""
        return np.random.default_rng([self.recipe.seed, *name.encode()])

    def with_lab(self, view: View) -> View:
        # A change since the last assay rises with its input, but would let a sign be undone.
        changes = self.changes[(self.signs[self.changes] == 0) & np.isin(self._changed, view.columns)]
        base, plus, rest = view.name.partition("+")
        return View(
            f"{base}_lab{plus}{rest}",
            np.concatenate([view.columns, changes, self.results]),
            self._lab_rows,
            True,
        )

    def data(self, view: View, less: Ints = NONE) -> tuple[Floats, Floats]:
        """The view's signals, and the target less the sum of some others."""
        rest = self.y[view.rows] - self.signals[np.ix_(view.rows, less)].sum(axis=1)
        return self.signals[np.ix_(view.rows, view.columns)], rest

    def prior(self, view: View) -> Prior:
        if view.name not in self._priors:
            groupings = [
                np.unique(labels[view.columns], return_inverse=True)[1]
                for labels in (self.owners, self.kinds)
            ]
            self._priors[view.name] = learn_prior(*self.data(view), groupings, not self.recipe.unordered)
        return self._priors[view.name]

    def relevance(self, view: View) -> Floats:
        return np.sqrt(self.prior(view).variances) * self.data(view)[0].std(axis=0)

    def ridge(self, view: View) -> LinearModel:
        if view.name not in self._ridges:
            self._ridges[view.name] = fit_ridge(*self.data(view), self.prior(view), self.signs[view.columns])
        return self._ridges[view.name]

    def linear(self, view: View) -> Ints:
        """The column of the view's ridge model."""
        return self._once(f"linear {view.name}", view, lambda: self.ridge(view))

    def bent(self, view: View) -> View:
        """The same view, with each signal's spread evened out."""
        columns = self._once(f"bent {view.name}", view, lambda: fit_bend(self.data(view)[0]))
        for labels in (self.owners, self.kinds, self.signs):
            labels[columns] = labels[view.columns]
        return replace(view, name=f"{view.name}+bent", columns=columns)

    def _once(self, name: str, view: View, fit: Callable[[], Model]) -> Ints:
        if name not in self._outputs:
            self._outputs[name] = self.add_stage(view, fit())
        return self._outputs[name]

    def add_stage(self, view: View, model: Model) -> Ints:
        """Return the columns of the new signals."""
        self.check()
        self.stages.append(stage := Stage(view.columns, model))
        columns = self.signals.shape[1] + np.arange(stage.outputs)
        self.signals = np.hstack([self.signals, stage.run(self.signals)])
        if isinstance(model, Forest | GaussianProcess):
            self._costly_signals.update(columns.tolist())
        self.owners = np.append(self.owners, np.full(stage.outputs, self.owners.max() + 1))
        self.kinds = np.append(self.kinds, np.full(stage.outputs, self.kinds.max() + 1))
        self.signs = np.append(self.signs, np.zeros(stage.outputs, np.int64))
        return columns

    def add_fixed(self, family: str, view: View, fixed: Ints) -> None:
        """A member that does not change and, where results arrive, the same with a bias that follows them."""
        self.add_member(family, view, "fixed", fixed)
        if self.feedback and not view.reads_lab:
            for name, gain in BIAS_GAINS.items():
                head = bias_head(gain, self.prior(self.present).noise)
                self.add_member(family, view, name, fixed, np.array([CONSTANT]), head)

    def add_learning(
        self,
        family: str,
        view: View,
        pace: str,
        drift: float = 0.0,
        memory: float = np.inf,
        freedom: float = 1.0,
    ) -> None:
        """A linear head that goes on learning. `drift` is how far the estimate may wander from one assay to
        the next, as a variance over that of the noise. `memory` is in assays. `freedom` scales the prior."""
        self.check()
        prior = self.prior(view)
        matters = self.relevance(view) ** 2 > 1e-3 / len(view.rows)
        columns, variances = (
            np.append(view.columns[matters], CONSTANT),
            np.append(freedom * prior.variances[matters], 100.0),
        )
        X, y = self.signals[np.ix_(view.rows, columns)], self.y[view.rows]
        wander = drift * np.append(variances[:-1] / (variances[:-1] @ X[:, :-1].var(axis=0) + 1e-12), 1)
        early = max(len(y) - _ROWS_ONE_BY_ONE, 0)
        covariance = np.linalg.inv(X[:early].T @ X[:early] + np.diag(1 / variances))
        covariance = (covariance + covariance.T) / 2
        forgetting = 1 - 1 / max(memory, 2 * len(columns))
        head = Head(
            covariance @ (X[:early].T @ y[:early]), covariance, wander, variances, forgetting, 2 * prior.noise
        )
        self.add_member(family, view, pace, NONE, columns, head.learn(X[early:], y[early:])[0])

    def add_member(
        self,
        family: str,
        view: View,
        pace: str,
        fixed: Ints,
        adaptive: Ints = NONE,
        head: Head | None = None,
    ) -> None:
        name = f"{family}/{view.name}/{pace}"
        self.members.append(Member(name, fixed, adaptive, view.reads_lab))
        self.heads.append(head)
        if not self._costly_signals.isdisjoint(fixed.tolist()):
            self.costly.add(name)
        self.descriptions[name] = describe(family, view, pace)


def describe(family: str, view: View, pace: str) -> Message:
    inputs = say(f"members.{view.name.split('+')[0]}")
    return say(f"members.{pace}", model=say(f"members.{family.replace('-', '_')}", inputs=inputs))
