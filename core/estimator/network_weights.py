"""A torch network's weights to and from the arrays of a model file, for every method that is a network."""

import torch
from torch import nn

from ..support.archive import Arrays

_PREFIX = "network."
"""The prefix that distinguishes the weights from a method's other arrays."""


def weights_of(network: nn.Module) -> Arrays:
    """The network's parameters and buffers by name. They are copies, which further training leaves alone."""
    return {_PREFIX + name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: Arrays, assign: bool = False) -> None:
    """Give the network the weights that ``weights_of`` stored. Any other arrays are ignored.

    With ``assign`` they replace its tensors and are not copied into them, as a network on torch's "meta" device needs.
    """
    weights = {name: torch.tensor(arrays[_PREFIX + name]) for name in network.state_dict()}
    network.load_state_dict(weights, assign=assign)
