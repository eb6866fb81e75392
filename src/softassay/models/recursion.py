"""Working out a long recursion for all its steps at once, by Newton's method."""

from collections.abc import Callable

import numpy as np

from softassay.arrays import Floats

_MEMORY, _PASSES = 64, 24
# In units of the values' spread. The nudge is large enough for trees to feel it.
_NUDGE, _TOLERANCE = 0.1, 1e-5


def settle(step: Callable[[Floats], Floats], values: Floats, spread: float) -> int:
    """Seek values that `step` gives back, where each of its outputs depends on earlier values only.

    The last call of `step` is with those that were found. Returns how many, from the first, are settled.
    """
    count = len(values)
    if count < 2 * _MEMORY:
        return 0
    nudged = values + _NUDGE * spread * (np.arange(count) % _MEMORY == 0)
    echoes = (step(nudged) - (outputs := step(values))) / (_NUDGE * spread)
    # How a value bears on the later ones is taken to be the same everywhere, so it can be undone by FFT.
    kernel = echoes[: count // _MEMORY * _MEMORY].reshape(-1, _MEMORY).mean(axis=0)
    length = 2 ** (2 * count).bit_length()
    feedback = 1 - np.fft.rfft(kernel, length)
    for turn in range(_PASSES + 1):
        unsettled = ~(np.abs(misses := outputs - values) <= _TOLERANCE * spread)
        if not unsettled.any() or turn == _PASSES or not np.abs(feedback).min() > 1e-3:
            break
        values = values + np.fft.irfft(np.fft.rfft(misses, length) / feedback, length)[:count]
        outputs = step(values)
    return int(np.append(unsettled, True).argmax())
