"""Targets that are worked out from other columns, such as the burn-through point."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl

from softassay.errors import InputError
from softassay.history.matching import lookup
from softassay.history.table import Table
from softassay.recipe.burn_through import PEAK_FUNCTIONS
from softassay.recipe.recipe import Recipe
from softassay.signals.expressions import Expression


def with_limits_in_targets(recipe: Recipe) -> Recipe:
    """A target is derived before any cleaning, so its formula has to reject what is beyond the limits.

    The recipe must spell its names as the data does.
    """
    derived = dict(recipe.derived)
    for target in derived.keys() & {*recipe.target}:
        for name in {*Expression(derived[target]).names} & recipe.limits.keys():
            low, high = recipe.limits[name]
            ends = [repr(low)] * math.isfinite(low) + [f"`{name}`"] + [repr(high)] * math.isfinite(high)
            if len(ends) > 1:
                # In a formula, 0/0 is "no value".
                derived[target] = derived[target].replace(
                    f"`{name}`", f"(`{name}` if {' <= '.join(ends)} else 0/0)"
                )
    return recipe.model_copy(update={"derived": derived})


def check_peaks(recipe: Recipe, tables: Sequence[Table]) -> None:
    """`tables` have the derived targets."""
    for target in (name for name in recipe.target if recipe.derived.get(name, "").startswith(PEAK_FUNCTIONS)):
        holders = [table for table in tables if target in table.frame]
        if holders and not any(table.frame[target].count() for table in holders):
            frame, names = holders[0].frame, Expression(recipe.derived[target]).names
            boxes = {*names} - {strand_speed(recipe, names)}
            readings = np.array([each.cast(pl.Float64, strict=False) for each in frame if each.name in boxes])
            ends = {
                "low": f"{np.fmin.reduce(readings, None):.4g}",
                "high": f"{np.fmax.reduce(readings, None):.4g}",
            }
            raise InputError("methods.no_peak", name=target, place=holders[0].source, **ends)


def strand_speed(recipe: Recipe, names: Sequence[str]) -> str | None:
    """Its column among `names`."""
    speed = recipe.burn_through.speed if recipe.burn_through else None
    return lookup(speed, names) if speed else None
