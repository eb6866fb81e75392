"""The scaling that a preset trains under, and its folding into the stored model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from softassay.arrays import Floats
from softassay.models.networks import NetworkModel
from softassay.models.networks.perceptron import Perceptron


@dataclass(frozen=True)
class Scaling:
    """original = offset + scale · scaled, by column. A constant column has the scale 0."""

    offset: Floats
    scale: Floats

    @classmethod
    def identity(cls, values: Floats) -> Self:
        return cls(np.zeros(values.shape[1]), np.ones(values.shape[1]))

    @classmethod
    def standard(cls, values: Floats) -> Self:
        # The mean of a constant can be off by a rounding error, which would pass for a spread.
        return cls(values.mean(axis=0), values.std(axis=0) * (np.ptp(values, axis=0) > 0))

    @classmethod
    def onto(cls, values: Floats, span: tuple[float, float]) -> Self:
        scale = np.ptp(values, axis=0) / (span[1] - span[0])
        return cls(values.min(axis=0) - span[0] * scale, scale)

    @property
    def inverse_scale(self) -> Floats:
        return 1 / np.where(self.scale > 0, self.scale, np.inf)

    def apply(self, values: Floats) -> Floats:
        return (values - self.offset) * self.inverse_scale

    def folded_into(self, model: NetworkModel) -> NetworkModel:
        """The same network of sigmoid or wavelet units, for inputs that have not been scaled."""
        weights = np.ascontiguousarray(model.hidden_weights * self.inverse_scale[:, None])
        return replace(model, hidden_weights=weights, hidden_bias=model.hidden_bias - self.offset @ weights)


def stored_models(
    members: list[tuple[Perceptron, Floats]], inputs: Scaling, targets: Scaling
) -> tuple[NetworkModel, ...]:
    """For each output, one network in original units. Members with linear outputs are averaged."""
    network = members[0][0]
    firsts, seconds = zip(*(member.layers(weights) for member, weights in members), strict=True)
    first = np.vstack(firsts)
    hidden = first[:, :-1].T, first[:, -1]
    links = np.hstack([second[:, :-1] for second in seconds]) / len(members)
    biases = np.mean([second[:, -1] for second in seconds], axis=0)
    scales, offsets = targets.scale, targets.offset
    if network.output_activation == "linear":
        links, biases = links * scales[:, None], biases * scales + offsets
        scales, offsets = np.ones_like(scales), np.zeros_like(offsets)
    return tuple(
        inputs.folded_into(
            NetworkModel(network.activation, *hidden, link, bias, network.output_activation, scale, offset)
        )
        for link, bias, scale, offset in zip(
            links, biases.tolist(), scales.tolist(), offsets.tolist(), strict=True
        )
    )
