"""A further channel: what dynamic networks make of the other channels' whole past."""

from dataclasses import dataclass

import numpy as np

from softassay.arrays import Floats, Ints, Singles, require
from softassay.models.dynamic import RESTART, DynamicNetwork
from softassay.signals.conditioning import GRAIN
from softassay.signals.history import History

_SETTLING_STEPS = 300


@dataclass(frozen=True)
class Simulator:
    """The median of several networks, since any one of them may run off on inputs that it never saw."""

    channels: Ints
    networks: tuple[DynamicNetwork, ...]
    low: float
    high: float

    def __post_init__(self) -> None:
        require(
            self.networks and all(each.inputs == len(self.channels) for each in self.networks), "simulator"
        )

    def start(self) -> tuple[Floats, ...]:
        return tuple(network.rest for network in self.networks)

    def run(
        self, states: tuple[Floats, ...], channels: Singles, steps: Ints
    ) -> tuple[tuple[Floats, ...], Singles]:
        X = channels[self.channels].T.astype(np.float64)
        runs = [network.run(state, X, steps) for network, state in zip(self.networks, states, strict=True)]
        outputs = [
            signals @ network.output for network, (signals, _) in zip(self.networks, runs, strict=True)
        ]
        median = np.clip(np.median(outputs, axis=0), self.low, self.high)
        return tuple(state for _, state in runs), (np.rint(median / GRAIN) * GRAIN).astype(np.float32)

    def settled(self, channels: Floats) -> Floats:
        """Where it comes to rest, for each column of steady channels."""
        steps = np.tile([RESTART, _SETTLING_STEPS], channels.shape[1])
        return self.run(self.start(), np.repeat(channels, 2, axis=1).astype(np.float32), steps)[1][
            1::2
        ].astype(float)


def steps_before(history: History, step: int, first: int) -> Ints:
    """For each row from `first` on, how many of the usual steps have passed since the row before."""
    ticks = (history.position[max(first - 1, 0) :] + step // 2) // step
    steps = np.diff(ticks, prepend=ticks[0])[min(first, 1) :]
    return np.where(history.start[first:] == history.first + first + np.arange(len(steps)), RESTART, steps)
