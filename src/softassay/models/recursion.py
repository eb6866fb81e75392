"""Working out a long recursion for all its steps at once, by Newton's method."""

from collections.abc import Callable

import numpy as np

from softassay.arrays import Floats

_MEMORY, _PASSES, _PATIENCE = 64, 24, 3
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
    worst = [np.inf] * _PATIENCE
    for _ in range(_PASSES):
        worst.append(np.abs(misses := outputs - values).max())
        # It makes no headway where the recursion is unstable.
        if not _TOLERANCE * spread < worst[-1] < worst[-1 - _PATIENCE] / 2 or not feedback.all():
            break
        values = values + np.fft.irfft(np.fft.rfft(misses, length) / feedback, length)[:count]
        outputs = step(values)
    return int(np.append(np.abs(outputs - values) <= _TOLERANCE * spread, False).argmin())
