"""Networks, trainers, linear and tree models. Arrays only: no files, no times."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from softassay.models.estimators import (
        BPClassifier,
        BPRegressor,
        GABPRegressor,
        LMRegressor,
        RBFRegressor,
        WaveletRegressor,
    )

__all__ = ["BPClassifier", "BPRegressor", "GABPRegressor", "LMRegressor", "RBFRegressor", "WaveletRegressor"]


def __getattr__(name: str) -> Any:
    # The estimators need scikit-learn, which takes a second to import.
    if name in __all__:
        return getattr(import_module("softassay.models.estimators"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
