"""The dual-attention transformer of the IDAT paper's equations (10) and (11), on packed tokens.

Unobserved points would be masked out of both attentions and the pooling, so they are never computed:
the state is a flat tokens × width matrix, regrouped by subject for one attention and by slot for the other.
"""

import math
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .batches import Batch
from .linear_path import Features
from .packing import Packing
from .settings import IDATSettings
from .tokens import Tokenizer, Tokens

_SLOWEST, _FASTEST = 1.0, 15.0
"""The range of the sinusoids' frequencies, in radians over the whole follow-up."""


@dataclass(frozen=True)
class Reference:
    """Training subjects for others to attend to: their slots, and their keys and values in each block."""

    slot: np.ndarray
    keys_values: list[Tensor]


Weights = tuple[Packing, list[Tensor]]
"""One attention layer's packing, and for each bucket groups × heads × queries × keys."""


@dataclass(frozen=True)
class Record:
    """What a forward pass did, block by block."""

    over_time: list[Weights] = field(default_factory=list)
    over_subjects: list[Weights] = field(default_factory=list)
    """With reference subjects, each token's weight on itself comes first."""
    embeddings: list[Tensor] = field(default_factory=list)
    """Subjects × width, pooled: of the input tokens, and after each block."""


def sinusoids(times: np.ndarray, width: int) -> Tensor:
    """P(τ) for times on [0, 1]. It depends on time, not on the index, so it is the same on every mesh."""
    angle = times[:, None] * np.geomspace(_SLOWEST, _FASTEST, width // 2)
    return torch.tensor(np.concatenate([np.sin(angle), np.cos(angle)], axis=1), dtype=torch.float32)


class Attention(nn.Module):
    def __init__(self, settings: IDATSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.norm = nn.LayerNorm(settings.width)
        self.project = nn.Linear(settings.width, 3 * settings.width)
        self.merge = nn.Linear(settings.width, settings.width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(
        self, x: Tensor, packing: Packing, reference: Tensor | None = None, record: list[Weights] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The new state, and the tokens' keys and values.

        A token attends to its group, or, given the keys and values of reference tokens, to those of its
        group and to itself. With ``record``, the weights are computed explicitly, used, and added to it.
        """
        projected = self.project(self.norm(x))
        rows = []
        used: list[Tensor] = []
        for bucket in packing.buckets:
            query, key, value = self._split(projected, bucket.queries, 3)
            if reference is None and record is None:
                mixed = F.scaled_dot_product_attention(query, key, value, attn_mask=bucket.real_keys)
            elif reference is None:
                scores = (query @ key.mT).masked_fill(~bucket.real_keys, -math.inf)
                used.append((scores / math.sqrt(query.shape[-1])).softmax(dim=-1))
                mixed = used[-1] @ value
            else:
                other_key, other_value = self._split(reference, bucket.keys, 2)
                to_others = (query @ other_key.mT).masked_fill(~bucket.real_keys, -math.inf)
                to_self = (query * key).sum(dim=-1, keepdim=True)
                weights = (torch.cat([to_self, to_others], dim=-1) / math.sqrt(query.shape[-1])).softmax(dim=-1)
                mixed = weights[..., :1] * value + weights[..., 1:] @ other_value
                used.append(weights)
            rows.append(mixed.transpose(1, 2).reshape(-1, x.shape[1]))
        if record is not None:
            record.append((packing, used))
        update = self.merge(torch.cat(rows).index_select(0, packing.unpack))
        return x + self.dropout(update), projected[:, x.shape[1] :]

    def _split(self, flat: Tensor, index: Tensor, parts: int) -> tuple[Tensor, ...]:
        """tokens × (parts · heads · size) → parts of groups × heads × members × size."""
        padded = flat.index_select(0, index.flatten()).view(*index.shape, parts, self.heads, -1)
        return tuple(part.transpose(1, 2) for part in padded.unbind(dim=2))


class FeedForward(nn.Module):
    def __init__(self, settings: IDATSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.width)
        self.expand = nn.Linear(settings.width, settings.hidden)
        self.contract = nn.Linear(settings.hidden, settings.width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.dropout(self.contract(F.relu(self.expand(self.norm(x)))))


class Block(nn.Module):
    """Equation (10): FF ∘ A_I ∘ FF ∘ A_T. The time-only variant leaves out A_I and nothing else."""

    def __init__(self, settings: IDATSettings) -> None:
        super().__init__()
        self.over_time = Attention(settings)
        self.first = FeedForward(settings)
        self.over_subjects = Attention(settings) if settings.inter_sample else None
        self.second = FeedForward(settings)

    def forward(
        self, x: Tensor, by_subject: Packing, by_slot: Packing | None, reference: Tensor | None, record: Record | None
    ) -> tuple[Tensor, Tensor | None]:
        x, keys_values = self.first(self.over_time(x, by_subject, None, record and record.over_time)[0]), None
        if self.over_subjects is not None:
            x, keys_values = self.over_subjects(x, by_slot, reference, record and record.over_subjects)
        return self.second(x), keys_values


class GatedHead(nn.Module):
    """A regression on the linear path's features, plus a gated layer on those and the pooled tokens.

    The gate lets inputs multiply each other. It is bounded, so that far from the data the output grows linearly.
    """

    regression: Tensor

    def __init__(self, settings: IDATSettings, features: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("regression", torch.zeros(features + 1, outputs))
        self.from_tokens = nn.Linear(settings.width, 2 * settings.hidden)
        self.from_features = nn.Linear(features, 2 * settings.hidden, bias=False)
        self.last = nn.Linear(settings.hidden, outputs)
        for parameter in self.last.parameters():  # so that training starts from the regression
            nn.init.zeros_(parameter)

    def forward(self, pooled: Tensor, features: Tensor) -> Tensor:
        gate, signal = (self.from_tokens(pooled) + self.from_features(features)).chunk(2, dim=1)
        linear = torch.addmm(self.regression[-1], features, self.regression[:-1])
        return linear + self.last(gate.tanh() * signal)


class Network(nn.Module):
    position: Tensor

    def __init__(self, settings: IDATSettings, tokenizer: Tokenizer, features: Features | None = None) -> None:
        super().__init__()
        self.settings, self.tokenizer, self.features = settings, tokenizer, features
        width, outputs = settings.width, tokenizer.outcome_kind.n_scores
        self.slope = nn.Parameter(torch.empty(tokenizer.n_kinds, width).uniform_(-1, 1))
        self.intercept = nn.Parameter(torch.empty(tokenizer.n_kinds, width).uniform_(-0.5, 0.5))
        timeless = torch.zeros(tokenizer.outcome_slot + 1 - tokenizer.visit_slots, width)
        self.register_buffer("position", torch.cat([sinusoids(tokenizer.slot_times, width), timeless]))
        self.blocks = nn.ModuleList(Block(settings) for _ in range(settings.blocks))
        self.pool_score = nn.Linear(width, 1, bias=False) if settings.pooling == "attention" else None
        self.head = (
            nn.Sequential(nn.Linear(width, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, outputs))
            if features is None
            else GatedHead(settings, len(features), outputs)
        )

    def forward(self, batch: Batch, reference: Reference | None = None, record: Record | None = None) -> Tensor:
        """Subjects × outputs. Subjects attend to each other, unless ``reference`` takes their place."""
        pooled = self._pool(self._encode(batch, reference, record)[0], batch)
        with torch.autocast(pooled.device.type, enabled=False):  # half precision would show in the outputs
            return self.read_out(pooled, batch.features)

    def read_out(self, pooled: Tensor, features: Tensor) -> Tensor:
        return self.head(pooled, features) if isinstance(self.head, GatedHead) else self.head(pooled)

    def prepare(self, tokens: Tokens, reference: Reference | None = None) -> Batch:
        features = np.empty((tokens.n_subjects, 0)) if self.features is None else self.features(tokens)
        tokens = self.filled(tokens)
        key_slots = (reference or tokens).slot if self.settings.inter_sample else None
        return Batch.of(tokens, self.tokenizer.visit_slots, key_slots, features, self.position)

    @torch.no_grad()
    def start_from(self, regression: np.ndarray) -> None:
        assert isinstance(self.head, GatedHead)
        self.head.regression.copy_(torch.tensor(regression, dtype=torch.float32))

    @torch.no_grad()
    def rescale_outputs(self, factor: float, offsets: np.ndarray) -> None:
        *_, weight, bias = self.head.parameters()
        for tensor in (weight, bias, *self.head.buffers()):
            tensor.mul_(factor)
        bias.add_(torch.tensor(offsets, dtype=bias.dtype, device=bias.device))

    def as_reference(self, tokens: Tokens) -> Reference:
        return Reference(self.filled(tokens).slot, self._encode(self.prepare(tokens), None)[1])

    def filled(self, tokens: Tokens) -> Tokens:
        return self.tokenizer.zero_fill(tokens) if self.settings.unobserved == "zero" else tokens

    def _encode(
        self, batch: Batch, reference: Reference | None, record: Record | None = None
    ) -> tuple[Tensor, list[Tensor]]:
        x = batch.value[:, None] * self.slope.index_select(0, batch.kind) + self.intercept.index_select(0, batch.kind)
        x = x + self.position.index_select(0, batch.slot)
        remembered, states = [], [x]
        for number, block in enumerate(self.blocks):
            keys_values = reference.keys_values[number] if reference else None
            x, keys_values = block(x, batch.by_subject, batch.by_slot, keys_values, record)
            remembered.append(keys_values)
            states.append(x)
        if record is not None:
            record.embeddings.extend(self._pool(state, batch) for state in states)
        return x, remembered

    def _pool(self, x: Tensor, batch: Batch) -> Tensor:
        """The weighted mean of each subject's visit tokens."""
        x, subject, n = x.index_select(0, batch.visits), batch.subject_of_visit, len(batch.features)
        weight = x.new_ones(len(x))
        if self.pool_score is not None:
            score = self.pool_score(x)[:, 0].to(x.dtype)
            highest = x.new_full((n,), -math.inf).scatter_reduce(0, subject, score.detach(), "amax")
            weight = (score - highest.index_select(0, subject)).exp()
        total = x.new_zeros(n).index_add(0, subject, weight)
        return x.new_zeros(n, x.shape[1]).index_add(0, subject, weight[:, None] * x) / total[:, None]
