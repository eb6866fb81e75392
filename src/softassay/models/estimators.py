"""The presets as scikit-learn estimators.

Parameters are those of `NetworkSettings`, and None is the preset's default. Inputs are standardised here.
"""

import math
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from softassay.arrays import Floats
from softassay.messages import say
from softassay.models.presets import NetworkFit, train_classifier, train_network
from softassay.models.presets.scaling import Scaling
from softassay.recipe.network import (
    Activation,
    NetworkSettings,
    OutputActivation,
    Regularisation,
    StepRule,
    TrainerName,
)


@dataclass(repr=False, eq=False)
class _Network(BaseEstimator):  # type: ignore[misc]
    """After `fit`: `models_` (for inputs scaled by `scaling_`), `stop_`, `curves_` and `n_iter_`."""

    hidden: int | None = None
    random_state: int | np.random.RandomState | None = None
    epochs: int | None = None
    goal: float | None = None

    def _settings(self) -> NetworkSettings:
        given = self.get_params()
        return NetworkSettings(**{name: given[name] for name in given.keys() & NetworkSettings.model_fields})

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _keep(self, fit: NetworkFit, scaling: Scaling) -> Self:
        if fit.stop == "diverged":
            warnings.warn(str(say("training.diverged")), ConvergenceWarning, stacklevel=3)
        self.models_, self.scaling_, self.stop_, self.curves_ = fit.models, scaling, fit.stop, fit.curves
        self.n_iter_ = len(fit.curves["training"]) - 1
        return self

    def _scaled(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return self.scaling_.apply(validate_data(self, X, dtype=np.float64, reset=False))


@dataclass(repr=False, eq=False, kw_only=True)
class _Regressor(RegressorMixin, _Network):  # type: ignore[misc]
    _preset: ClassVar[str]
    ordered: bool = True
    """Whether the rows are in time order. Early stopping then holds back the last ones."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        scaling = Scaling.standard(rows)
        fit = train_network(
            self._preset, scaling.apply(rows), targets, self._settings(), self._seed(), self.ordered
        )
        is_plain = fit.model.activation != "gaussian" and not hasattr(self, "feature_names_in_")
        self._unscaled = scaling.folded_into(fit.model) if is_plain else None
        return self._keep(fit, scaling)

    def predict(self, X: ArrayLike) -> Floats:
        model = self.__dict__.get("_unscaled")
        # scikit-learn's checks cost fifty times as much as a row's estimate, and a plain array needs few.
        if (
            model is not None
            and type(X) is np.ndarray
            and X.dtype.char in "df"
            and X.shape[1:] == model.hidden_weights.shape[:1]
            and 0 < np.vdot(X, X) < math.inf
        ):
            return model.predict(X)
        rows = self._scaled(X)
        return self.models_[0].predict(rows)


@dataclass(repr=False, eq=False, kw_only=True)
class _Layered(_Network):
    activation: Activation | None = None
    regularisation: Regularisation | None = None
    validation_share: float | None = None
    starts: int | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class _Momentum(_Layered):
    step: StepRule | None = None
    rate: float | None = None
    momentum: float | None = None
    reinforcement: float | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class LMRegressor(_Regressor, _Layered):
    """A tanh network trained by Levenberg–Marquardt under Bayesian regularisation, its starts averaged."""

    _preset = "lm"
    trainer: TrainerName | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class BPRegressor(_Regressor, _Momentum):
    """Back-propagation with momentum: with a fixed rate, or with step="reinforced"."""

    _preset = "bp"
    output_activation: OutputActivation | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class WaveletRegressor(_Regressor, _Momentum):
    """Morlet or Mexican-hat units, trained with momentum and an adaptive rate, then pruned."""

    _preset = "wavelet"
    trainer: TrainerName | None = None
    pruning: float | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class GABPRegressor(_Regressor, _Layered):
    """A genetic start and a Levenberg–Marquardt finish. Without `hidden`, ten sizes are tried."""

    _preset = "ga-bp"
    population: int | None = None
    generations: int | None = None
    crossover: float | None = None
    mutation: float | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class RBFRegressor(_Regressor):
    """Gaussian units placed by k-means, with output weights by recursive least squares."""

    _preset = "rbf"
    overlap: float | None = None
    forgetting: float | None = None


@dataclass(repr=False, eq=False, kw_only=True)
class BPClassifier(ClassifierMixin, _Momentum):  # type: ignore[misc]
    """A logistic network with an output for each class, trained with the reinforced step."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        scaling = Scaling.standard(rows)
        fit = train_classifier(scaling.apply(rows), classes, self._settings(), self._seed())
        return self._keep(fit, scaling)

    def class_outputs(self, X: ArrayLike) -> Floats:
        """Rows by classes, each from 0 to 1. A row where none is high is one the network is unsure of."""
        rows = self._scaled(X)
        return np.column_stack([model.predict(rows) for model in self.models_])

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The class outputs as shares of their sum. They are not calibrated."""
        outputs = self.class_outputs(X) + 1e-12
        return outputs / outputs.sum(axis=1, keepdims=True)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
