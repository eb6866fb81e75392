"""Simulated trials of the Pidgeon process: ferrosilicon reduces calcined dolomite in a vacuum retort."""

import numpy as np
import polars as pl
from numpy.random import Generator

from softassay.plants.simulation import Records, Values, measured

_FITTED_TRIALS = 200
_TRIALS = _FITTED_TRIALS + 20
_MAGNESIUM_IN_OXIDE = 24.305 / 40.304
_REFERENCE_KELVIN = 1473.15
_ACTIVATION_KELVIN = 24_000.0
"""The activation energy, 200 kJ/mol, over the gas constant."""
_EQUILIBRIUM_KELVIN = 27_000.0
"""The heat of reaction for each mole of magnesium vapour, over the gas constant."""


def steady(
    activity: Values = 30.0,
    silicon_ratio: Values = 1.15,
    briquetting: Values = 150.0,
    hours: Values = 8.0,
    temperature: Values = 1200.0,
    vacuum: Values = 10.0,
) -> Values:
    """Reduction degree (%), from % hydration activity, silicon over the need, MPa, h, °C and Pa."""
    coldness = 1 / (temperature + 273.15) - 1 / _REFERENCE_KELVIN
    # Pressing brings the grains together, but too much closes the pores that the vapour leaves by.
    contact = np.exp(-(np.log(briquetting / 160) ** 2) / 0.7)
    driving_force = 1 / (1 + vacuum / (150 * np.exp(-_EQUILIBRIUM_KELVIN * coldness)))
    rate = 0.055 * np.exp(-_ACTIVATION_KELVIN * coldness) * (activity / 30) ** 1.5 * contact * driving_force
    # Jander's law, for diffusion through a growing shell of dicalcium silicate.
    converted = 1 - (1 - np.minimum(np.sqrt(rate * hours), 1)) ** 3
    reachable = 0.95 * (1 - np.exp(-4.5 * (silicon_ratio - 0.45)))
    return 100 * reachable * converted


def simulate(rng: Generator) -> Records:
    activity = rng.uniform(24, 35, _TRIALS)
    silicon_ratio = rng.uniform(1.0, 1.3, _TRIALS).round(2)
    briquetting = rng.uniform(90, 240, _TRIALS).round(-1)
    hours = rng.integers(12, 21, _TRIALS) / 2
    temperature = rng.uniform(1150, 1220, _TRIALS)
    vacuum = np.exp(rng.uniform(np.log(3), np.log(30), _TRIALS))
    degree = steady(activity, silicon_ratio, briquetting, hours, temperature, vacuum)
    pellets, dolomite = rng.uniform(160, 180, _TRIALS).round(1), rng.uniform(0.79, 0.82, _TRIALS).round(3)
    magnesia = rng.uniform(0.385, 0.405, _TRIALS).round(3)
    made = pellets * dolomite * magnesia * _MAGNESIUM_IN_OXIDE * degree / 100
    trials = pl.DataFrame(
        {
            "Dolomite activity (%)": measured(rng, activity, 0.1, 1),
            "Silicon ratio": silicon_ratio,
            "Briquetting pressure (MPa)": measured(rng, briquetting, 0, 0),
            "Reduction time (h)": hours,
            "Temperature (°C)": measured(rng, temperature, 0.7, 0),
            "Vacuum (Pa)": measured(rng, vacuum, 0.1, 1),
            "Pellet mass (kg)": pellets,
            "Dolomite fraction": dolomite,
            "MgO fraction": magnesia,
            "Magnesium made (kg)": measured(rng, made, 0.1, 2),
        }
    )
    return Records({"trials.csv": trials[:_FITTED_TRIALS]}, trials[_FITTED_TRIALS:].drop(trials.columns[-1]))
