import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from softassay.plants import PLANTS, burn_through, calciner, converter, magnesium, sinter_quality, write_plant
from softassay.plants.simulation import delayed, wander
from softassay.recipe.recipe import Recipe, validated
from softassay.recipe.toml import read_settings


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", PLANTS)
def test_the_recipe_describes_the_files_beside_it(name, tmp_path):
    path = write_plant(name, tmp_path / "烧结")
    recipe = validated(Recipe, read_settings(path), name)
    tables = [pl.read_csv(path.parent / source.path) for source in recipe.files]
    new = pl.read_csv(PLANTS[name].new_readings(path.parent))

    assert recipe.simulated
    assert set(tables[0].columns) - set(new.columns) <= {*recipe.target, "Magnesium made (kg)"}
    if not recipe.unordered:
        assert new["Time"].min() > tables[0]["Time"].max()


def test_the_seed_decides_the_files(tmp_path):
    first, again, other = (
        contents(write_plant("converter", tmp_path / folder, seed).parent)
        for folder, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first == again
    assert first["heats.csv"] != other["heats.csv"]


def test_listing_the_plants_loads_no_numerical_library():
    check = "import sys, softassay.plants; sys.exit('numpy' in sys.modules or 'polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_a_disturbance_has_the_stated_spread_and_memory(rng):
    values = wander(rng, 200_000, spread=2, memory=10)
    assert values.std() == pytest.approx(2, rel=0.03)
    assert np.corrcoef(values[10:], values[:-10])[0, 1] == pytest.approx(np.exp(-1), abs=0.02)


def test_transport_delays_and_mixes():
    assert delayed(np.array([0.0, 2, 4, 6, 8]), 1, mixed_over=2).tolist() == [0, 0, 1, 3, 5]


@pytest.mark.parametrize(
    ("tag", "quantity", "minutes"),
    [
        ("Coke rate (%)", "FeO (%)", 120),
        ("Limestone rate (%)", "Basicity", 120),
        ("Ore SiO2 (%)", "Basicity", 180),
    ],
)
def test_sinter_follows_its_inputs_after_the_transport_delay(tag, quantity, minutes, rng):
    historian, lab = sinter_quality.simulate(rng).history.values()

    def likeness(delay):
        earlier = lab.select(quantity, Time=pl.col("Sampled") - pl.duration(minutes=delay))
        return abs(earlier.join(historian, on="Time").select(pl.corr(tag, quantity)).item())

    assert max(range(0, 360, 10), key=likeness) == pytest.approx(minutes, abs=20)


def test_sinter_is_in_spec_at_its_usual_settings_and_coke_raises_its_feo():
    feo, basicity = sinter_quality.steady()
    assert 8 < feo < 12 and 1.3 < basicity < 1.5
    assert sinter_quality.steady(coke=4.6)[0] > feo + 1


def test_the_strand_recipe_places_the_windboxes_where_they_are(tmp_path):
    stated = read_settings(write_plant("burn-through", tmp_path))["burn_through"]["windboxes"]
    assert stated == {f"Windbox {box} (°C)": metres for box, metres in burn_through.WINDBOXES.items()}


def test_burn_through_moves_in_proportion_to_strand_speed():
    position, minutes = burn_through.steady(strand_speed=np.array([2.0, 2.4]))
    assert position == pytest.approx(minutes * np.array([2.0, 2.4]))


def test_gas_heats_the_calciner_and_feed_and_excess_air_cool_it():
    usual = calciner.steady()
    assert calciner.steady(gas=6400) > usual > max(calciner.steady(feed=125), calciner.steady(oxygen=4))


def test_a_converter_burns_carbon_by_the_mass_balance_until_little_is_left():
    plain = {"hot_metal": 100, "coolant": 0, "dip_manganese": 0}
    assert converter.steady(dip_carbon=2.5, oxygen=500, **plain)[0] == pytest.approx(2.0, abs=1e-3)
    assert converter.steady(oxygen=5000, **plain)[0] == pytest.approx(0.025, abs=1e-3)


def test_magnesium_has_a_best_briquetting_pressure():
    pressures = np.arange(90.0, 241, 10)
    assert pressures[np.argmax(magnesium.steady(briquetting=pressures))] == 160
