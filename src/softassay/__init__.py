"""Soft sensors for process plants: estimate the lab value now, from what the plant already measures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from softassay.errors import InputError

if TYPE_CHECKING:
    from softassay.advice import advise
    from softassay.api import fit, inspect, load, write_report
    from softassay.batch import fit_many
    from softassay.export import write_export
    from softassay.recipe.bias import BiasRules
    from softassay.sensor.runner import Runner
    from softassay.sensor.sensor import Sensor, State

__all__ = [
    "BiasRules",
    "InputError",
    "Runner",
    "Sensor",
    "State",
    "advise",
    "fit",
    "fit_many",
    "inspect",
    "load",
    "write_export",
    "write_report",
]
_HOMES = {
    "BiasRules": "recipe.bias",
    "Runner": "sensor.runner",
    "Sensor": "sensor.sensor",
    "State": "sensor.sensor",
    "advise": "advice",
    "fit_many": "batch",
    "write_export": "export",
}


def __getattr__(name: str) -> Any:
    """Load on first use, so that `softassay --help` does not wait for the numerical libraries."""
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"softassay.{_HOMES.get(name, 'api')}"), name)
