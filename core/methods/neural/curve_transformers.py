"""Two transformers that fill in a subject's curves from its visits (Hong, Yao, Mueller and Wang, 2024).

The *vanilla transformer* (VT) has an encoder, in which the visits attend to each other, and a decoder, in which each
grid time attends to the visits. *SAND* (self-attention on derivatives) then reads VT's curves, estimates their
derivative, and integrates it, which makes them smooth.

A *slot* is one variable at one grid time, numbered variable × times + time. Times are on [0, 1].
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_WIDTH = 32
_HEADS = 4
_HIGHEST_FREQUENCY = 50
_DERIVATIVE_GAIN = 30
"""The factor on the estimated derivative. It lets small weights give the steep slopes of curves on [0, 1]."""
_SHARE_OF_SMOOTH_ERROR = 0.25
"""The weight of the smoothed curves' error in SAND's loss. The rest is on the error before smoothing."""


@dataclass(frozen=True, eq=False)
class PaddedVisits:
    """Some subjects' visits. Each tensor is subjects × visits, padded to the most that any subject has."""

    slots: Tensor
    values: Tensor
    is_shown: Tensor
    """False for padding, and for a visit that is hidden from the transformer in training."""

    def to(self, device: torch.device) -> "PaddedVisits":
        return PaddedVisits(self.slots.to(device), self.values.to(device), self.is_shown.to(device))


class VanillaTransformer(nn.Module):
    """One layer of encoder and one of decoder."""

    def __init__(self, n_variables: int) -> None:
        super().__init__()
        self.variable = nn.Embedding(n_variables, _WIDTH)
        self.value = nn.Embedding(n_variables, _WIDTH)  # the direction in which a variable's value moves its token
        nn.init.normal_(self.variable.weight, std=0.3)
        nn.init.normal_(self.value.weight, std=0.5)
        self.encoder = _AttentionLayer()
        self.decoder = _AttentionLayer()
        self.out = nn.Linear(_WIDTH, 1)

    def forward(self, times: Tensor, visits: PaddedVisits, asked_slots: Tensor | None = None) -> Tensor:
        """Each subject's estimates at its ``asked_slots``, or else at every slot, from the visits that are shown."""
        slot_tokens = (self.variable.weight[:, None] + _time_encoding(times)).flatten(0, 1)  # slots × width
        variable_of_visit = visits.slots // len(times)
        tokens = slot_tokens[visits.slots] + visits.values[..., None] * self.value(variable_of_visit)
        tokens = self.encoder(tokens, tokens, visits.is_shown)  # subjects × visits × width

        n_subjects = len(tokens)
        queries = slot_tokens.expand(n_subjects, -1, -1) if asked_slots is None else slot_tokens[asked_slots]
        decoded = self.decoder(queries, tokens, visits.is_shown)  # subjects × asked slots × width
        return self.out(decoded)[..., 0]

    def curves(self, times: Tensor, visits: PaddedVisits) -> Tensor:
        """Subjects × slots: the filled curves."""
        return self(times, visits)

    def loss(self, times: Tensor, visits: PaddedVisits, is_scored: Tensor) -> Tensor:
        """The error with which it estimates the visits in the mask ``is_scored``."""
        estimates = self(times, visits, asked_slots=visits.slots)
        return _root_mean_squared_error(estimates, visits.values, is_scored)


class SandTransformer(VanillaTransformer):
    """The vanilla transformer, followed by SAND's smoothing."""

    def __init__(self, n_variables: int) -> None:
        super().__init__(n_variables)
        self.derivative = nn.Linear(_WIDTH + 1, 3 * _WIDTH)  # gives the queries, keys and values of its attention
        self.slope = nn.Linear(_WIDTH, 1)

    def curves(self, times: Tensor, visits: PaddedVisits) -> Tensor:
        return self._smoothed(times, self(times, visits), visits)

    def loss(self, times: Tensor, visits: PaddedVisits, is_scored: Tensor) -> Tensor:
        rough = self(times, visits)
        smooth = self._smoothed(times, rough, visits)
        rough_error = _root_mean_squared_error(rough.gather(1, visits.slots), visits.values, is_scored)
        smooth_error = _root_mean_squared_error(smooth.gather(1, visits.slots), visits.values, is_scored)
        return (1 - _SHARE_OF_SMOOTH_ERROR) * rough_error + _SHARE_OF_SMOOTH_ERROR * smooth_error

    def _smoothed(self, times: Tensor, rough: Tensor, visits: PaddedVisits) -> Tensor:
        """One head of attention without softmax gives the rough curves' derivative, which is then integrated."""
        curves = rough.detach().unflatten(1, (-1, len(times)))  # subjects × variables × times
        encoded_times = _time_encoding(times).expand(*curves.shape, -1)
        tokens = torch.cat([curves[..., None], encoded_times], dim=-1)  # subjects × variables × times × (1 + width)
        query, key, value = self.derivative(tokens).chunk(3, dim=-1)
        attended = query @ (key.mT @ value) / (len(times) * math.sqrt(_WIDTH))
        derivative = _DERIVATIVE_GAIN * self.slope(attended)[..., 0]
        return integrate_from_visits(times, derivative, visits, level=curves.mean(dim=-1))


def integrate_from_visits(times: Tensor, derivative: Tensor, visits: PaddedVisits, level: Tensor) -> Tensor:
    """Subjects × slots: the curves with this derivative that, on average, pass through the visits that are shown.

    ``derivative`` is subjects × variables × times. A curve without such a visit is given the mean in ``level``, which
    is subjects × variables.
    """
    integral = F.pad(torch.cumulative_trapezoid(derivative, times), (1, 0))  # from time 0, where it is 0
    gaps = (visits.values - integral.flatten(1).gather(1, visits.slots)) * visits.is_shown  # subjects × visits

    variable_of_visit = visits.slots // len(times)
    total_gap = torch.zeros_like(level).scatter_add(1, variable_of_visit, gaps)
    n_shown = torch.zeros_like(level).scatter_add(1, variable_of_visit, visits.is_shown.float())
    mean_gap = total_gap / n_shown.clamp(min=1)
    value_at_zero = torch.where(n_shown > 0, mean_gap, level - integral.mean(dim=-1))
    return (integral + value_at_zero[..., None]).flatten(1)


class _AttentionLayer(nn.Module):
    """Attention to a subject's visits, then a feed-forward layer. Queries never attend to each other."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(_WIDTH, _WIDTH)
        self.keys_values = nn.Linear(_WIDTH, 2 * _WIDTH)
        self.merge = nn.Linear(_WIDTH, _WIDTH)
        self.feed = nn.Sequential(
            nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 2 * _WIDTH), nn.ReLU(), nn.Linear(2 * _WIDTH, _WIDTH)
        )

    def forward(self, x: Tensor, visit_tokens: Tensor, is_shown: Tensor) -> Tensor:
        """``x`` is subjects × queries × width, and ``visit_tokens`` is subjects × visits × width."""
        query = self.query(x)
        key, value = self.keys_values(visit_tokens).chunk(2, dim=-1)
        attended = F.scaled_dot_product_attention(
            _split_heads(query), _split_heads(key), _split_heads(value), attn_mask=is_shown[:, None, None, :]
        )
        x = x + self.merge(attended.transpose(1, 2).flatten(2))
        return x + self.feed(x)


def _split_heads(x: Tensor) -> Tensor:
    """From subjects × tokens × width to subjects × heads × tokens × (width / heads)."""
    return x.unflatten(-1, (_HEADS, -1)).transpose(1, 2)


def _time_encoding(times: Tensor) -> Tensor:
    """Times × width: sines and cosines, at frequencies that rise geometrically from 1."""
    frequencies = torch.logspace(0, math.log10(_HIGHEST_FREQUENCY), _WIDTH // 2).to(times.device)
    angles = times[:, None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=1)


def _root_mean_squared_error(estimates: Tensor, values: Tensor, is_scored: Tensor) -> Tensor:
    mean_square = ((estimates - values).square() * is_scored).sum() / is_scored.sum()
    return (mean_square + 1e-8).sqrt()  # the square root has no gradient at zero
