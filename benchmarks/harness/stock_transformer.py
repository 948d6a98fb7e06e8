"""The stock transformer, against which the speed of an IDAT fit is measured.

It is the network that the IDAT paper describes, built directly from torch's stock layers, on a grid whose unobserved
times are filled with zeros. It is only timed, and never scored. A whole training would take a quarter of an hour or
more, so its time is extrapolated from a few epochs. It is not the ``paper`` preset, which is a setting of our IDAT.
"""

import time

import numpy as np
import torch
from torch import Tensor, nn

from core import simulate
from core.cohort.grid import on_grid
from core.methods.idat.network import sinusoids
from core.simulation.cases import TIMES

EPOCHS = 500
TIMED_EPOCHS = 4

_SUBJECTS = 700
_BATCH_SIZE = 128
_LEARNING_RATE = 1e-3
_HIDDEN_OUTCOME_SHARE = 0.1
_WIDTH = 32
_HEADS = 2
_HIDDEN_WIDTH = 64
_DROPOUT = 0.1
_LAYERS = 4


class StockTransformer(nn.Module):
    """A subject has one token for each time, and a last one for the outcome."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(1, _WIDTH)
        outcome_position = torch.zeros(1, _WIDTH)
        self.position = torch.cat([sinusoids(TIMES, _WIDTH), outcome_position])  # tokens × width
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(_WIDTH, _HEADS, _HIDDEN_WIDTH, _DROPOUT, batch_first=True)
            for _ in range(_LAYERS)
        )
        self.head = nn.Sequential(nn.Linear(_WIDTH, _HIDDEN_WIDTH), nn.ReLU(), nn.Linear(_HIDDEN_WIDTH, 1))

    def forward(self, values: Tensor) -> Tensor:
        """From subjects × tokens of values to a prediction for each subject."""
        x = self.embed(values[..., None]) + self.position  # subjects × tokens × width
        # A layer attends along the second axis. Swapping the axes makes them take turns: over time, over subjects.
        for layer in self.layers:
            x = layer(x).transpose(0, 1)
        pooled = x[:, :-1].mean(dim=1)  # subjects × width, without the outcome's token
        return self.head(pooled)[:, 0]


def extrapolated_seconds() -> float:
    """The time that all the training steps would take: ``EPOCHS`` times the median of a few timed epochs."""
    cohort = simulate(n=_SUBJECTS)
    zero_filled = np.nan_to_num(on_grid(cohort, TIMES))
    values = torch.tensor(zero_filled, dtype=torch.float32)  # subjects × times
    outcome = torch.tensor(cohort.outcome, dtype=torch.float32)
    network = StockTransformer()
    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)

    _timed_epoch(network, optimiser, values, outcome)  # the first is slower, and is not counted
    seconds = [_timed_epoch(network, optimiser, values, outcome) for _ in range(TIMED_EPOCHS)]
    return EPOCHS * float(np.median(seconds))


def _timed_epoch(network: StockTransformer, optimiser: torch.optim.Adam, values: Tensor, outcome: Tensor) -> float:
    """Train for one epoch, and return the seconds that it took."""
    start = time.perf_counter()
    for batch in torch.randperm(len(outcome)).split(_BATCH_SIZE):
        is_hidden = torch.rand(len(batch)) < _HIDDEN_OUTCOME_SHARE
        shown_outcome = torch.where(is_hidden, 0.0, outcome[batch])
        inputs = torch.cat([values[batch], shown_outcome[:, None]], dim=1)
        loss = nn.functional.mse_loss(network(inputs), outcome[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return time.perf_counter() - start
