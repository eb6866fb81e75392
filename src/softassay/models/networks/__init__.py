"""Networks give outputs and derivatives over a flat weight vector. They know nothing of training."""

from softassay.models.networks.model import NetworkModel

__all__ = ["NetworkModel"]
