import numpy as np
import polars as pl
import pytest

import softassay


@pytest.fixture(scope="session")
def fit_trials():
    """A sensor for independent rows, whose targets are the columns named y, y2 and so on."""

    def fit(noise=0.05, model="linear", settings=None, **columns):
        rng, targets = np.random.default_rng(1), [name for name in columns if name.startswith("y")]
        noisy = {name: columns[name] + rng.normal(0, noise, len(columns[name])) for name in targets}
        table = pl.DataFrame(columns | noisy)
        return softassay.fit(
            table, target=targets, unordered=True, model=model, effort="quick", **settings or {}
        )

    return fit


@pytest.fixture(scope="session")
def plane(fit_trials):
    """y = 2a + b + c and y2 = a - b, with each input anywhere from 0 to 10."""
    a, b, c, idle = np.random.default_rng(0).uniform(0, 10, (4, 400))
    return fit_trials(a=a, b=b, c=c, idle=idle, fixed=np.full(400, 3.0), y=2 * a + b + c, y2=a - b)


@pytest.fixture
def middle():
    """Where y is 20 and y2 is 0."""
    return pl.DataFrame({"a": [5.0], "b": 5.0, "c": 5.0, "idle": 5.0, "fixed": 3.0})
