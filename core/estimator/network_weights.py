"""A torch network's weights as the arrays of a model file."""

import torch
from torch import nn

from ..support.archive import Arrays

PREFIX = "network."


def weights_of(network: nn.Module) -> Arrays:
    """Copies, which further training leaves alone."""
    return {PREFIX + name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, arrays: Arrays, assign: bool = False) -> None:
    network.load_state_dict({name: torch.tensor(arrays[PREFIX + name]) for name in network.state_dict()}, assign=assign)
