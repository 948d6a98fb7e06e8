"""The IDAT paper's recipe on torch's stock layers: what the speed of a fit is measured against."""

import time

import numpy as np
import torch
from torch import Tensor, nn

from core import simulate
from core.cohort.grid import on_grid
from core.methods.idat.network import sinusoids
from core.simulation.cases import TIMES

_WIDTH, _SUBJECTS, _BATCH, _EPOCHS, _TIMED_EPOCHS = 32, 700, 128, 500, 4


class Stock(nn.Module):
    """On the zero-filled grid, with a last token for the outcome."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(1, _WIDTH)
        self.position = torch.cat([sinusoids(TIMES, _WIDTH), torch.zeros(1, _WIDTH)])
        self.layers = nn.ModuleList(nn.TransformerEncoderLayer(_WIDTH, 2, 64, 0.1, batch_first=True) for _ in range(4))
        self.head = nn.Sequential(nn.Linear(_WIDTH, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, values: Tensor) -> Tensor:
        x = self.embed(values[..., None]) + self.position
        for layer in self.layers:  # over time, then over subjects
            x = layer(x).transpose(0, 1)
        return self.head(x[:, :-1].mean(dim=1))[:, 0]


def recipe_seconds() -> float:
    """Of its training steps alone, from the median of a few epochs."""
    cohort, network = simulate(n=_SUBJECTS), Stock()
    x, y = (torch.tensor(a, dtype=torch.float32) for a in (np.nan_to_num(on_grid(cohort, TIMES)), cohort.outcome))
    optimiser, seconds = torch.optim.Adam(network.parameters(), 1e-3), []
    for _ in range(1 + _TIMED_EPOCHS):
        start = time.perf_counter()
        for batch in torch.randperm(_SUBJECTS).split(_BATCH):
            shown = y[batch] * (torch.rand(len(batch)) >= 0.1)
            loss = nn.functional.mse_loss(network(torch.cat([x[batch], shown[:, None]], dim=1)), y[batch])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        seconds.append(time.perf_counter() - start)
    return _EPOCHS * float(np.median(seconds[1:]))
