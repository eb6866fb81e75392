"""A smooth stand-in for the sensor, so that the search follows its trend and not its steps and ripples."""

import numpy as np

from softassay.arrays import Floats

# How much is expected of each part, against the noise that the last of them stands for.
_LINEAR, _QUADRATIC, _LOCAL, _NOISE = 1000.0, 30.0, 1.0, 0.003


class Surface:
    """Kernel ridge regression: a quadratic, and broad bumps for what that leaves."""

    def __init__(self, points: Floats, values: Floats, spreads: Floats) -> None:
        self._centre = points.mean(axis=0)
        self._length = np.maximum(points.std(axis=0), 0.01 * spreads) * np.sqrt(points.shape[1])
        self._points = (points - self._centre) / self._length
        self._level = values.mean(axis=0)
        self._weights = np.linalg.solve(
            self._kernel(points) + _NOISE * np.eye(len(points)), values - self._level
        )

    def __call__(self, points: Floats) -> Floats:
        return self._level + self._kernel(points) @ self._weights

    def pin(self, point: Floats, values: Floats) -> None:
        """Shift it to pass through the sensor's own estimates at one point."""
        self._level = self._level + values - self(point[None])[0]

    def _kernel(self, points: Floats) -> Floats:
        scaled = (points - self._centre) / self._length
        inner = scaled @ self._points.T
        apart = (scaled**2).sum(axis=1)[:, None] + (self._points**2).sum(axis=1) - 2 * inner
        return _LINEAR * (1 + inner) + _QUADRATIC * inner**2 + _LOCAL * np.exp(-apart)
