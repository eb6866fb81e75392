"""A simulated sinter plant: a historian every 10 minutes, and a lab sample every 4 hours."""

from datetime import timedelta

import numpy as np
import polars as pl
from numpy.random import Generator

from softassay.arrays import Floats
from softassay.plants.simulation import (
    START,
    Records,
    Values,
    clock,
    delayed,
    measured,
    set_points,
    wander,
    with_fault,
)

STEP = timedelta(minutes=10)
PILE_FEO = {"Pile A": 7.0, "Pile B": 9.5, "Pile C": 5.5}
"""% FeO of the blended ore, which follows its magnetite."""
DELAYS = {"ore": 18, "dosing": 12, "mixing": 9, "strand": 6}
"""Rows from each stage to the sampler behind the cooler."""

_DAY = 144
_FITTED_ROWS = 120 * _DAY
_ROWS = _FITTED_ROWS + 2 * _DAY
_SAMPLE_EVERY = 24
_SHUTDOWN = (START + timedelta(days=86), START + timedelta(days=88, hours=12))


def steady(
    coke: Values = 4.2,
    limestone: Values = 12.0,
    ore_silica: Values = 4.8,
    moisture: Values = 7.2,
    bed_depth: Values = 700.0,
    strand_speed: Values = 2.2,
    ignition: Values = 1100.0,
    ore_feo: Values = 7.0,
) -> tuple[Values, Values]:
    """FeO (%) and basicity. Rates are % of the mix; depth is in mm, speed in m/min, ignition in °C."""
    # kJ per kg of mix: coke burns to CO2 and CO, water evaporates, limestone calcines.
    heat = (24_000 * coke - 2_260 * moisture - 1_780 * limestone) / 100 + 0.06 * ignition
    # Air preheated by the finished sinter above it carries heat down to the flame front.
    regeneration = 1.35 + 0.0008 * bed_depth
    peak_temperature = 60 + heat * regeneration / 1.08
    dissociated = 11 / (1 + np.exp(-(peak_temperature - 1300) / 230))
    # A slower strand leaves the hot sinter longer in air, which oxidises it again.
    feo = (3.2 + 0.3 * ore_feo + dissociated) * np.exp(-0.22 / strand_speed)

    ore = 100 - coke - limestone
    lime = 0.53 * limestone + 0.002 * ore
    silica = ore_silica / 100 * ore + 0.07 * coke + 0.02 * limestone
    return feo, lime / silica


def simulate(rng: Generator) -> Records:
    def moved(centre: float, by_operator: float, by_itself: float, held: float) -> Floats:
        return centre + set_points(rng, _ROWS, by_operator, held) + wander(rng, _ROWS, by_itself, 9)

    coke, limestone = moved(4.2, 0.2, 0.13, 50), moved(12.0, 0.4, 0.3, 70)
    silica, moisture = moved(4.8, 0.1, 0.13, 400), moved(7.2, 0.3, 0.5, 90)
    depth, speed = moved(700, 22, 8, 200), moved(2.2, 0.14, 0.06, 40)
    ignition = moved(1100, 20, 15, 150)
    pile = np.arange(_ROWS) // (9 * _DAY) % len(PILE_FEO)
    # Nothing measures the coke's carbon or the limestone's purity: only the lab shows their drift.
    carbon, purity = 1 + wander(rng, _ROWS, 0.014, 6 * _DAY), 1 + wander(rng, _ROWS, 0.012, 8 * _DAY)

    feo, basicity = steady(
        coke=delayed(coke * carbon, DELAYS["dosing"] - 1, 3),
        limestone=delayed(limestone * purity, DELAYS["dosing"] - 1, 3),
        ore_silica=delayed(silica, DELAYS["ore"] - 1, 3),
        moisture=delayed(moisture, DELAYS["mixing"] - 1, 3),
        bed_depth=delayed(depth, DELAYS["strand"] - 1, 3),
        strand_speed=delayed(speed, DELAYS["strand"] - 1, 3),
        ignition=delayed(ignition, DELAYS["strand"] - 1, 3),
        ore_feo=delayed(np.array([*PILE_FEO.values()])[pile], DELAYS["ore"]),
    )
    days = np.arange(_ROWS) / _DAY
    suction = 14.5 * (depth / 700) + wander(rng, _ROWS, 0.5, 20)
    ambient = 0.15 * days - 4 * np.cos(2 * np.pi * (days - 0.15)) + wander(rng, _ROWS, 3, 2 * _DAY)
    time = clock(_ROWS, STEP)
    historian = pl.DataFrame(
        {
            "Time": time,
            "Ore pile": np.array([*PILE_FEO])[pile],
            "Ore SiO2 (%)": measured(rng, silica, 0.03, 2),
            "Coke rate (%)": measured(rng, coke, 0.03, 2),
            "Limestone rate (%)": measured(rng, limestone, 0.06, 2),
            "Mix moisture (%)": measured(rng, moisture, 0.08, 2),
            "Bed depth (mm)": measured(rng, depth, 2, 0),
            "Strand speed (m/min)": measured(rng, speed, 0.005, 2),
            "Ignition temperature (°C)": measured(rng, ignition, 4, 0),
            "Main suction (kPa)": measured(rng, suction, 0.08, 2),
            "Cooling water pressure (kPa)": measured(rng, 420 + wander(rng, _ROWS, 12, 30), 2, 0),
            "Ambient temperature (°C)": measured(rng, ambient, 0.2, 1),
        }
    )
    historian = with_fault(historian, "Mix moisture (%)", 31 * _DAY, 50)
    lab = pl.DataFrame(
        {
            "Sampled": time,
            "FeO (%)": measured(rng, np.asarray(feo), 0.15, 2),
            "Basicity": measured(rng, np.asarray(basicity), 0.012, 3),
        }
    )[_SAMPLE_EVERY::_SAMPLE_EVERY]
    lab = lab.filter(pl.Series(rng.random(len(lab)) > 0.02))
    fitted_lab = lab.filter(pl.col("Sampled") < time[_FITTED_ROWS])
    return Records(
        {
            "historian.csv": historian[:_FITTED_ROWS].filter(~pl.col("Time").is_between(*_SHUTDOWN)),
            "lab.csv": fitted_lab.filter(~pl.col("Sampled").is_between(*_SHUTDOWN)),
        },
        # Each lab result stands on the row of its sample, so that `predict` goes on learning from them.
        historian[_FITTED_ROWS:].join(
            lab, how="left", left_on="Time", right_on="Sampled", maintain_order="left"
        ),
    )
