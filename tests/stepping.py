"""Sensors of each kind, with rows that hold every kind of fault."""

from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
from simulated import changed, kiln, times

import softassay

TRAINED = 300
CASES = {
    "rows": {"lab_delay": 2},
    "clock": {"lab_delay": "45min", "downtime": "fan < -2.2", "spike": {"feed": 12}, "frozen": {"fan": "1h"}},
    "heats": {"lab_delay": 1, "derived": {"ratio": "fuel / feed"}, "effort": "quick"},
    "held": {"lab_delay": 3, "horizon": 1, "model": "rbf"},
    "no lab": {"model": "lm"},
    "dynamic": {"inputs": ["fuel", "feed"]},
    "unordered": {"unordered": True, "effort": "quick"},
}


@cache
def case(name):
    """A sensor, and the rows that follow its training, with every kind of fault in them."""
    rng = np.random.default_rng(1)
    frame = kiln(TRAINED + 120, drift=0.05)
    frame = changed(frame, "feed", rng.choice(len(frame), 30), None)
    frame = changed(changed(frame, "fuel", range(340, 350), None), "fan", range(360, 395), 0.25)
    frame = changed(changed(frame, "feed", 330, -999.0), "ore", 335, "C")
    frame = changed(frame, "lime", 371, 90.0)
    if name == "held":
        frame = changed(frame, "lime", np.flatnonzero(np.arange(len(frame)) % 4), None)
        frame = frame.with_columns(pl.col("lime").forward_fill())
    else:
        frame = changed(frame, "lime", [*rng.choice(len(frame), 60), *range(380, 400)], None)
    if name in ("clock", "dynamic"):
        frame = frame.insert_column(0, times(len(frame))).filter(~pl.int_range(pl.len()).is_between(352, 362))
    if name == "heats":
        minutes = rng.choice([0, 20, 45, 130], len(frame)).cumsum()
        frame = frame.insert_column(
            0, times(1).gather([0] * len(frame)) + pl.Series([timedelta(minutes=int(m)) for m in minutes])
        )
    return softassay.fit(frame[:TRAINED], target="lime", **CASES[name]), frame[TRAINED - 20 :]
