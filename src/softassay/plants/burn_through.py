"""A simulated sinter strand, logged every 5 minutes, whose flame front must reach the grate in time."""

from datetime import timedelta

import numpy as np
import polars as pl
from numpy.random import Generator

from softassay.plants.simulation import (
    Records,
    Values,
    clock,
    delayed,
    measured,
    set_points,
    wander,
    with_fault,
)

STEP = timedelta(minutes=5)
WINDBOXES = {box: 4.0 * box - 2 for box in (16, *range(18, 25))}
"""Metres from the ignition hood to the middle of each windbox that has a thermocouple."""

_FITTED_ROWS = 10 * 288
_ROWS = _FITTED_ROWS + 96
_ON_STRAND = 7
"""Rows that the mix takes from ignition to burn-through."""


def gas_flow(suction: Values, bed_depth: Values, moisture: Values, permeability: Values = 1.0) -> Values:
    """Thousands of m³/min, by Voice's law for a packed bed. The mix granulates best at 7.4 % moisture."""
    granulation = 1 - 0.02 * (moisture - 7.4) ** 2
    return 18 * permeability * granulation * (suction / 14.5 * 700 / bed_depth) ** 0.6


def steady(
    suction: Values = 14.5,
    strand_speed: Values = 2.2,
    ignition: Values = 1100.0,
    bed_depth: Values = 700.0,
    moisture: Values = 7.2,
    permeability: Values = 1.0,
) -> tuple[Values, Values]:
    """Burn-through position (m) and time (min), from kPa, m/min, °C, mm and % moisture."""
    # The front moves as fast as the gas carries heat down the bed: about 20 mm/min.
    front_speed = 1.13 * gas_flow(suction, bed_depth, moisture, permeability)
    minutes = 1.5 * np.exp((1100 - ignition) / 120) + bed_depth / front_speed
    return strand_speed * minutes, minutes


def simulate(rng: Generator) -> Records:
    suction = 14.5 + set_points(rng, _ROWS, 0.45, 25) + wander(rng, _ROWS, 0.15, 6)
    speed = 2.2 + set_points(rng, _ROWS, 0.045, 18)
    ignition = 1100 + wander(rng, _ROWS, 22, 20)
    depth = 700 + set_points(rng, _ROWS, 9, 60) + wander(rng, _ROWS, 5, 4)
    moisture = 7.1 + wander(rng, _ROWS, 0.3, 12)
    permeability = 1 + wander(rng, _ROWS, 0.015, 200)

    position, _ = steady(
        suction=delayed(suction, 1, _ON_STRAND),
        strand_speed=delayed(speed, 1, _ON_STRAND),
        ignition=delayed(ignition, _ON_STRAND),
        bed_depth=delayed(depth, _ON_STRAND),
        moisture=delayed(moisture, _ON_STRAND),
        permeability=permeability,
    )
    peak = 410 + wander(rng, _ROWS, 12, 30)
    windboxes = {
        f"Windbox {box} (°C)": measured(
            rng, 70 + (peak - 70) * np.exp(-0.5 * ((metres - position) / 9) ** 2), 3, 0
        )
        for box, metres in WINDBOXES.items()
    }
    flow = gas_flow(suction, delayed(depth, 0, _ON_STRAND), delayed(moisture, 0, _ON_STRAND), permeability)
    strand = pl.DataFrame(
        {
            "Time": clock(_ROWS, STEP),
            "Flue suction (kPa)": measured(rng, suction, 0.05, 2),
            "Fan flow (m3/min)": measured(rng, 1000 * np.asarray(flow), 120, 0),
            "Strand speed (m/min)": measured(rng, speed, 0.003, 3),
            "Ignition temperature (°C)": measured(rng, ignition, 4, 0),
            "Bed depth (mm)": measured(rng, depth, 1.5, 0),
            "Mix moisture (%)": measured(rng, moisture, 0.06, 2),
            **windboxes,
        }
    )
    strand = with_fault(strand, "Windbox 19 (°C)", 900, 70)
    return Records({"strand.csv": strand[:_FITTED_ROWS]}, strand[_FITTED_ROWS:])
