"""The training loop of the neural baselines: AdamW on random batches, keeping the weights that validate best."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from ...estimator.network_weights import load_weights, weights_of
from ...support.archive import Arrays
from ...support.device import check_device
from ...support.errors import SEEDS, IDATLabError, Range

BatchLoss = Callable[[np.ndarray, np.random.Generator], Tensor]
"""A function that gives the loss of the subjects at some positions, with any random draws from the generator."""
AnyNetwork = TypeVar("AnyNetwork", bound=nn.Module)

_BATCH_SIZE = 64
_WEIGHT_DECAY = 0.05
_MAX_GRADIENT_NORM = 1.0
_WARM_UP = 0.15
"""The share of the steps over which the one-cycle schedule rises."""
_SHORTEST_SCHEDULE = 20
"""The fewest steps in a learning rate schedule. A shorter one would have no room for its warm-up."""
_VALIDATIONS = 30
_MOST_VALIDATION_SUBJECTS = 500


def check_training_settings(steps: int, device: str, seed: int) -> None:
    """Refuse a bad value of the three settings that every neural baseline has."""
    Range(1, 1_000_000, whole=True).check("steps", steps)
    SEEDS.check("The seed", seed)
    check_device(device)


def train(
    network: nn.Module, loss: BatchLoss, is_validation: np.ndarray, steps: int, learning_rate: float, seed: int
) -> Arrays:
    """Train the network, validate it about 30 times on the way, and return its weights at the best of those."""
    rng = np.random.default_rng(seed)
    training = np.flatnonzero(~is_validation)
    validation = np.flatnonzero(is_validation)[:_MOST_VALIDATION_SUBJECTS]
    batch_size = min(_BATCH_SIZE, len(training))
    steps_between_validations = max(steps // _VALIDATIONS, 1)
    optimiser = torch.optim.AdamW(network.parameters(), learning_rate, weight_decay=_WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, learning_rate, total_steps=max(steps, _SHORTEST_SCHEDULE), pct_start=_WARM_UP
    )

    best_loss = math.inf
    best_weights = None
    for step in range(1, steps + 1):
        network.train()
        batch = rng.choice(training, batch_size, replace=False)
        optimiser.zero_grad()
        loss(batch, rng).backward()
        nn.utils.clip_grad_norm_(network.parameters(), _MAX_GRADIENT_NORM)
        optimiser.step()
        schedule.step()

        if step % steps_between_validations == 0 or step == steps:
            network.eval()
            with torch.no_grad():
                # A fresh generator draws the same each time, so that the losses can be compared.
                validation_loss = loss(validation, np.random.default_rng(seed)).item()
            if validation_loss < best_loss:
                best_loss = validation_loss
                best_weights = weights_of(network)

    if best_weights is None:
        raise IDATLabError("Training diverged. Check the data for extreme values.")
    return best_weights


def trained_network(make_network: Callable[[], AnyNetwork], weights: Arrays) -> AnyNetwork:
    """A network with the weights that ``train`` returned, on the CPU and ready to predict."""
    with torch.device("meta"):  # so that no initial weights are drawn from the caller's random stream
        network = make_network()
    load_weights(network, weights, assign=True)
    return network.eval()


def count_weights(arrays: Arrays) -> int:
    """How many numbers ``train`` returned, among a method's fitted arrays."""
    return sum(array.size for name, array in arrays.items() if name.startswith("network."))


def float_tensor(array: np.ndarray, device: torch.device | str = "cpu") -> Tensor:
    """A copy of the array in single precision, as the networks take it."""
    return torch.tensor(array, dtype=torch.float32, device=device)
