"""A simulated gas-suspension alumina calciner, logged every 90 seconds."""

from datetime import timedelta

import polars as pl
from numpy.random import Generator

from softassay.plants.simulation import (
    Records,
    Values,
    clock,
    delayed,
    measured,
    set_points,
    settled,
    wander,
)

STEP = timedelta(seconds=90)
DELAYS = {"gas": 3, "feed": 5, "oxygen": 1}
"""Rows before a change first shows in the temperature."""

_FITTED_ROWS = 1920
_ROWS = _FITTED_ROWS + 80
_AIR_PREHEAT = 700.0


def steady(
    gas: Values = 6200.0, feed: Values = 120.0, oxygen: Values = 3.0, moisture: Values = 6.0
) -> Values:
    """Furnace temperature (°C), from Nm³/h of gas, t/h of wet hydrate, % flue oxygen and % feed moisture."""
    hydrate = feed * (1 - moisture / 100)
    air = 9.5 * gas * 21 / (21 - oxygen)
    # MJ/h. The cyclones dry and partly calcine the feed, and the cooler preheats the air.
    released = 35.8 * gas + 0.00138 * air * _AIR_PREHEAT + 0.72 * hydrate * 320
    absorbed = 810 * hydrate + 900 * (feed - hydrate)
    per_degree = 0.00155 * (air + gas) + 0.72 * hydrate + 6
    return (released - absorbed) / per_degree


def simulate(rng: Generator) -> Records:
    feed = 120 + set_points(rng, _ROWS, 1.6, 45) + wander(rng, _ROWS, 1.0, 3)
    # Operators follow the feed with the gas, late and roughly.
    gas = 6200 + 22 * (settled(feed, 15) - 120) + set_points(rng, _ROWS, 75, 14) + wander(rng, _ROWS, 35, 2)
    oxygen = 3 + wander(rng, _ROWS, 0.45, 6)
    moisture = 6 + wander(rng, _ROWS, 0.5, 300)

    balance = steady(
        delayed(gas, DELAYS["gas"]),
        delayed(feed, DELAYS["feed"]),
        delayed(oxygen, DELAYS["oxygen"]),
        moisture,
    )
    # The furnace holds heat, and so does the thermocouple's sheath.
    temperature = settled(settled(balance + wander(rng, _ROWS, 4, 2), 2.5), 0.7)
    furnace = pl.DataFrame(
        {
            "Time": clock(_ROWS, STEP),
            "Gas flow (Nm3/h)": measured(rng, gas, 5, 0),
            "Hydrate feed (t/h)": measured(rng, feed, 0.15, 1),
            "Flue oxygen (%)": measured(rng, oxygen, 0.03, 2),
            "Gas pressure (kPa)": measured(rng, 35 + wander(rng, _ROWS, 0.8, 25), 0.1, 1),
            "Furnace temperature (°C)": measured(rng, temperature, 0.5, 1),
        }
    )
    return Records({"calciner.csv": furnace[:_FITTED_ROWS]}, furnace[_FITTED_ROWS:])
