"""The file of pretrained weights that ships in assets/."""

from functools import cache

import torch

from ...estimator.network_weights import load_weights, weights_of
from ...support.archive import Arrays, pack, unpack
from ...support.files import ROOT
from ...support.limits import FILE_BYTES
from .network import Network

SHIPPED = ROOT / "assets/idat-pretrained.weights"
_FORMAT = 1


def weights_file(network: Network, cohorts: int) -> bytes:
    """The content of the file, for a network that was pretrained on this many cohorts."""
    return pack("weights", _FORMAT, {"cohorts": cohorts}, weights_of(network))


@cache
def shipped_network(device: torch.device) -> Network:
    """The pretrained network. All fits share it, so it must be copied before it is trained."""
    _header, arrays = unpack(SHIPPED.read_bytes(), "weights", _FORMAT, FILE_BYTES)
    return network_from(arrays, device)


def network_from(arrays: Arrays, device: torch.device) -> Network:
    """The network whose weights ``weights_of`` put among these arrays."""
    with torch.random.fork_rng(devices=[]):  # so that drawing first weights leaves the caller's random stream alone
        network = Network()
    load_weights(network, arrays)
    return network.to(device).requires_grad_(False)
