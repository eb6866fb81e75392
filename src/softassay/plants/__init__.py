"""Simulated plants, for the demo and for tests that need to know the truth.

Each plant's module has `steady`, its true equations without noise or delay, and `simulate`.
"""

from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from pathlib import Path

from softassay.files import replacing


@dataclass(frozen=True)
class Plant:
    name: str
    forecast_steps: int = 0
    """How far ahead its demo forecasts, if it does."""

    def recipe(self, folder: Path) -> Path:
        return folder / "recipe.toml"

    def new_readings(self, folder: Path) -> Path:
        """A short file that follows the period the recipe fits on, to try `predict` with."""
        return folder / "new_readings.csv"


PLANTS: dict[str, Plant] = {
    plant.name: plant
    for plant in (
        Plant("sinter-quality"),
        Plant("burn-through"),
        Plant("calciner", forecast_steps=12),
        Plant("converter"),
        Plant("magnesium"),
    )
}


def write_plant(name: str, folder: Path, seed: int = 0, plain: bool = False) -> Path:
    """Write a plant's simulated files and its recipe into `folder`, and return the recipe's path.

    The recipe uses the plant's published method. Only the first plant also has a `plain` one, of defaults.
    """
    # Imported here so that listing the plants loads neither NumPy nor Polars.
    import numpy as np

    from softassay.history.write import write_csv

    plant = PLANTS[name]
    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    records = module.simulate(np.random.default_rng(seed))
    for file_name, frame in records.history.items():
        write_csv(frame, folder / file_name)
    write_csv(records.new_readings, plant.new_readings(folder))
    with replacing(plant.recipe(folder)) as scratch:
        scratch.write_bytes((files(__name__) / "recipes" / f"{name}{'-plain' * plain}.toml").read_bytes())
    return plant.recipe(folder)
