"""Activation functions and their slopes, in the precision of their argument."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.floating[Any]]

MORLET_FREQUENCY = 1.75
# Both wavelets are below 1e-15 from here on. Going further only makes slow subnormal numbers.
_WAVELET_REACH = 9.0


class Transfer(NamedTuple):
    value: Callable[[Reals], Reals]
    slope: Callable[[Reals, Reals], Reals]
    """Of the argument and the value, since the value is often all that is needed."""


def _logistic(x: Reals) -> Reals:
    return 0.5 + 0.5 * np.tanh(0.5 * x)  # Unlike 1 / (1 + exp(-x)), this cannot overflow.


def _windowed(wave: Callable[[Reals], Reals], x: Reals) -> Reals:
    x = x.clip(-_WAVELET_REACH, _WAVELET_REACH)
    return wave(x) * np.exp(-0.5 * x * x)


def _morlet_slope_wave(x: Reals) -> Reals:
    phase = MORLET_FREQUENCY * x
    return -MORLET_FREQUENCY * np.sin(phase) - x * np.cos(phase)


TRANSFERS = {
    "linear": Transfer(lambda x: x, lambda x, _: np.ones_like(x)),
    "tanh": Transfer(np.tanh, lambda _, value: 1 - value * value),
    "logistic": Transfer(_logistic, lambda _, value: value * (1 - value)),
    "morlet": Transfer(
        lambda x: _windowed(lambda u: np.cos(MORLET_FREQUENCY * u), x),
        lambda x, _: _windowed(_morlet_slope_wave, x),
    ),
    "mexican-hat": Transfer(
        lambda x: _windowed(lambda u: 1 - u * u, x),
        lambda x, _: _windowed(lambda u: u * (u * u - 3), x),
    ),
}
