import numpy as np
import polars as pl
import pytest
from simulated import kiln

import softassay
from softassay.fitting.stepwise import select


def test_an_input_that_only_stood_in_for_two_others_is_eliminated(rng):
    a, b, noise, blur = rng.normal(size=(4, 300))
    X, y = np.column_stack([a, b, a + b + 0.5 * blur]), a + b + 0.1 * noise
    moves = select(X, y, list(np.arange(3)[:, None]), np.empty(0, int))
    assert [(move.group, move.added) for move in (moves[0], moves[-1])] == [(2, True), (2, False)]
    assert moves[-1].error == pytest.approx(0.1, rel=0.15)


@pytest.mark.parametrize("settings", [{"model": "adaptive-bp"}, {"model": "lm", "selection": "stepwise"}])
def test_slopes_and_curves_are_kept_and_the_rest_is_not_needed_again(settings, rng):
    columns = dict(zip("abcdef", rng.normal(size=(6, 200)), strict=True))
    frame = pl.DataFrame(columns | {"y": columns["b"] + columns["e"] ** 2 + 0.1 * rng.normal(size=200)})
    sensor = softassay.fit(frame, target="y", unordered=True, **settings)
    assert sensor.inputs == ("b", "e")
    assert [each.name for each in sensor.result.targets[0].dropped_columns] == list("acdf")
    assert sensor.predict(frame["b", "e"]).height == 200


@pytest.mark.parametrize("settings", [{"selection": "stepwise"}, {"lag_search": "f-test"}])
def test_later_results_choose_nothing_for_earlier_estimates(settings):
    frame = kiln(400)
    # From here on the fan would be chosen, if the choice could see these rows.
    other = frame.with_columns(lime=pl.col("lime") + 2 * pl.col("fan") * (pl.int_range(400) >= 200))
    first, second = (
        softassay.fit(each, target="lime", model="linear", test_from=201, **settings)
        for each in (frame, other)
    )
    assert "fan" in second.inputs
    np.testing.assert_allclose(
        first.result.targets[0].trace.estimate, second.result.targets[0].trace.estimate
    )
