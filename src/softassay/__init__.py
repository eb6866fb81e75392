"""Soft sensors for process plants: estimate the lab value now, from what the plant already measures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from softassay.errors import InputError

if TYPE_CHECKING:
    from softassay.api import fit, inspect, load, write_report
    from softassay.sensor.sensor import Sensor, State

__all__ = ["InputError", "Sensor", "State", "fit", "inspect", "load", "write_report"]


def __getattr__(name: str) -> Any:
    """Load on first use, so that `softassay --help` does not wait for the numerical libraries."""
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("softassay.sensor.sensor" if name[0].isupper() else "softassay.api"), name)
