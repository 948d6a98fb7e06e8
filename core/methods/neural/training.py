"""Training the baselines that are written here in torch, and keeping their weights as arrays."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from ...estimator.network_weights import load_weights, weights_of
from ...support.archive import Arrays
from ...support.device import choose_device
from ...support.errors import SEEDS, IDATLabError, Range

BATCH = 64
_CHECKS = 30


def check_descent(steps: int, device: str, seed: int) -> None:
    Range(1, 1_000_000, whole=True).check("steps", steps)
    SEEDS.check("The seed", seed)
    choose_device(device)


def descend(
    network: nn.Module,
    loss: Callable[[np.ndarray, np.random.Generator], Tensor],
    held: np.ndarray,
    steps: int,
    rate: float,
    seed: int,
) -> Arrays:
    """The weights that did best on the subjects in the mask ``held``. ``loss`` takes subjects' positions."""
    rng, training, validation = np.random.default_rng(seed), np.flatnonzero(~held), np.flatnonzero(held)[:500]
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=max(steps, 20), pct_start=0.15)
    least, best = np.inf, None
    for step in range(1, steps + 1):
        optimiser.zero_grad()
        network.train()
        loss(rng.choice(training, min(BATCH, len(training)), replace=False), rng).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        if step % max(steps // _CHECKS, 1) == 0 or step == steps:
            network.eval()
            with torch.no_grad():
                now = loss(validation, np.random.default_rng(seed)).item()
            if now < least:
                least, best = now, weights_of(network)
    if best is None:
        raise IDATLabError("Training diverged. Check the data for extreme values.")
    return best


def with_weights(make: Callable[[], nn.Module], arrays: Arrays) -> nn.Module:
    """On the CPU, ready to predict."""
    with torch.device("meta"):
        network = make()
    load_weights(network, arrays, assign=True)
    return network.eval()
