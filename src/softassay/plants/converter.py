"""A simulated basic oxygen converter: one row for each heat, from the sublance dip to the end of the blow."""

from collections.abc import Callable
from datetime import timedelta

import numpy as np
import polars as pl
from numpy.random import Generator

from softassay.plants.simulation import Records, Values, clock, measured, wander

Blow = Callable[[Values, Values], tuple[Values, Values]]

_FITTED_HEATS = 600
_HEATS = _FITTED_HEATS + 30
_LEAST_CARBON = 0.025
"""% carbon in balance with the slag."""
_CRITICAL_CARBON = 0.22
"""Below about this, carbon's diffusion limits the reaction and oxygen burns iron instead."""
_CARBON_PER_OXYGEN = 1.0
"""kg of carbon that one Nm³ of oxygen removes while carbon is plentiful."""


def steady(
    hot_metal: Values = 150.0,
    dip_carbon: Values = 0.45,
    dip_temperature: Values = 1615.0,
    oxygen: Values = 900.0,
    coolant: Values = 400.0,
    flux: Values = 200.0,
    dip_manganese: Values = 0.2,
    efficiency: Values = 1.0,
) -> tuple[Values, Values]:
    """End carbon (%) and temperature (°C), from t of metal, %, °C, Nm³ of oxygen and kg of additions."""
    # The coolant is iron ore, which brings oxygen of its own; some manganese burns first.
    supplied = efficiency * oxygen + 0.18 * coolant - 0.5 * dip_manganese * hot_metal
    removable = _CARBON_PER_OXYGEN * supplied / (10 * hot_metal)
    excess = np.expm1((dip_carbon - _LEAST_CARBON) / _CRITICAL_CARBON)
    carbon = _LEAST_CARBON + _CRITICAL_CARBON * np.log1p(excess * np.exp(-removable / _CRITICAL_CARBON))

    carbon_burnt = 10 * hot_metal * (dip_carbon - carbon)
    oxygen_to_iron = supplied - carbon_burnt / _CARBON_PER_OXYGEN
    # MJ, into a bath and slag that take 0.95 MJ per tonne and degree.
    heat = 9.2 * carbon_burnt + 17 * oxygen_to_iron - 4.6 * coolant - 1.6 * flux - 9 * hot_metal
    return carbon, dip_temperature + heat / (0.95 * hot_metal)


def simulate(rng: Generator) -> Records:
    heats = campaign(rng, _HEATS)[0]
    return Records({"heats.csv": heats[:_FITTED_HEATS]}, heats[_FITTED_HEATS:])


def campaign(rng: Generator, count: int) -> tuple[pl.DataFrame, Blow]:
    """The plant's record of some heats, and how each would truly have ended if blown otherwise."""
    hot_metal = rng.normal(150, 4, count)
    carbon = rng.uniform(0.25, 0.7, count)
    temperature = 1615 - 50 * (carbon - 0.45) + rng.normal(0, 14, count)
    manganese = rng.normal(0.2, 0.035, count)
    # The blower works by rules of thumb, and no two shifts work alike.
    oxygen = (hot_metal * (1.5 + 8 * carbon) + rng.normal(0, 110, count)).clip(200).round()
    coolant = (450 + 12 * (temperature - 1615) + rng.normal(0, 220, count)).clip(0).round(-1)
    flux = rng.normal(200, 110, count).clip(0).round(-1)
    # The lance wears, and is changed every 140 heats.
    efficiency = 1.02 - 0.04 * (np.arange(count) % 140) / 140 + rng.normal(0, 0.015, count)

    end_carbon, end_temperature = steady(
        hot_metal, carbon, temperature, oxygen, coolant, flux, manganese, efficiency
    )
    heats = pl.DataFrame(
        {
            "Time": clock(count, timedelta(minutes=45)),
            "Heat": [f"H{26001 + heat}" for heat in range(count)],
            "Hot metal (t)": measured(rng, hot_metal, 0.3, 1),
            "Dip carbon (%)": measured(rng, carbon, 0.012, 3),
            "Dip manganese (%)": measured(rng, manganese, 0.005, 3),
            "Dip phosphorus (%)": measured(rng, rng.normal(0.022, 0.004, count), 0.001, 3),
            "Dip sulphur (%)": measured(rng, rng.normal(0.016, 0.003, count), 0.001, 3),
            "Dip temperature (°C)": measured(rng, temperature, 3, 0),
            "Oxygen after dip (Nm3)": measured(rng, oxygen, 0, 0),
            "Coolant (kg)": measured(rng, coolant, 0, 0),
            "Flux (kg)": measured(rng, flux, 0, 0),
            "End carbon (%)": measured(rng, np.asarray(end_carbon), 0.004, 3),
            "End temperature (°C)": measured(
                rng, end_temperature + (lining := wander(rng, count, 2.5, 60)), 3, 0
            ),
        }
    )

    def blow(oxygen: Values, coolant: Values) -> tuple[Values, Values]:
        ends = steady(hot_metal, carbon, temperature, oxygen, coolant, flux, manganese, efficiency)
        return ends[0], ends[1] + lining

    return heats, blow
