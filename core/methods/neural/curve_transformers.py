"""Transformers that fill in a curve from its visits: a plain one, and SAND's (Hong, Yao, Mueller and Wang, 2024)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

WIDTH, _HEADS = 32, 4


class _Layer(nn.Module):
    """Attention to a subject's visits, then a feed-forward layer. Queries never attend to each other."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.keys_values = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
        self.merge = nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, WIDTH)
        )

    def forward(self, x: Tensor, visits: Tensor, shown: Tensor) -> Tensor:
        parts = (self.query(x), *self.keys_values(visits).chunk(2, dim=-1))
        query, key, value = (part.unflatten(-1, (_HEADS, -1)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(query, key, value, attn_mask=shown[:, None, None, :])
        x = x + self.merge(mixed.transpose(1, 2).flatten(2))
        return x + self.feed(x)


class Imputer(nn.Module):
    """A slot is a variable at a grid time: variable × points + point."""

    def __init__(self, variables: int, smooths: bool) -> None:
        super().__init__()
        self.variable, self.value = nn.Embedding(variables, WIDTH), nn.Embedding(variables, WIDTH)
        nn.init.normal_(self.variable.weight, std=0.3)
        nn.init.normal_(self.value.weight, std=0.5)
        self.encoder, self.decoder, self.out = _Layer(), _Layer(), nn.Linear(WIDTH, 1)
        self.derivative = nn.Linear(WIDTH + 1, 3 * WIDTH) if smooths else None
        self.slope = nn.Linear(WIDTH, 1) if smooths else None

    def forward(self, times: Tensor, slots: Tensor, values: Tensor, shown: Tensor, asked: Tensor | None) -> Tensor:
        """Subjects × the ``asked`` slots, or all of them, from the visits that are ``shown``. Times are on [0, 1]."""
        places = (self.variable.weight[:, None] + _waves(times)).flatten(0, 1)
        visits = places[slots] + values[..., None] * self.value(slots // len(times))
        visits = self.encoder(visits, visits, shown)
        queries = places.expand(len(slots), -1, -1) if asked is None else places[asked]
        return self.out(self.decoder(queries, visits, shown))[..., 0]

    def smoothed(self, times: Tensor, curves: Tensor, slots: Tensor, values: Tensor, shown: Tensor) -> Tensor:
        """SAND: one head without softmax reads the curves as a derivative, which is integrated from the visits."""
        assert self.derivative is not None and self.slope is not None
        by_variable = curves.detach().unflatten(1, (-1, len(times)))
        features = torch.cat([by_variable[..., None], _waves(times).expand(*by_variable.shape, -1)], dim=-1)
        query, key, value = self.derivative(features).chunk(3, dim=-1)
        derivative = 30 * self.slope(query @ (key.mT @ value) / (len(times) * math.sqrt(WIDTH)))[..., 0]
        return integrate_from_visits(times, derivative, slots, values, shown, by_variable.mean(dim=-1))


def integrate_from_visits(
    times: Tensor, derivative: Tensor, slots: Tensor, values: Tensor, shown: Tensor, level: Tensor
) -> Tensor:
    """The mean, over a variable's shown visits, of each one's value plus the integral from it.

    ``derivative`` is subjects × variables × times. A variable without visits gets the mean ``level``.
    """
    integral = F.pad(torch.cumulative_trapezoid(derivative, times), (1, 0))
    gaps, variable = (values - integral.flatten(1).gather(1, slots)) * shown, slots // len(times)
    total, visits = (torch.zeros_like(level).scatter_add(1, variable, part) for part in (gaps, shown.float()))
    start = torch.where(visits > 0, total / visits.clamp(min=1), level - integral.mean(dim=-1))
    return (integral + start[..., None]).flatten(1)


def _waves(times: Tensor) -> Tensor:
    angle = times[:, None] * torch.logspace(0, math.log10(50), WIDTH // 2).to(times.device)
    return torch.cat([angle.sin(), angle.cos()], dim=1)
