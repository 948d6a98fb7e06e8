"""The dual-attention transformer of the IDAT paper's equations (10) and (11), on packed tokens.

Each block attends twice: over one subject's tokens (*time-point attention*, the paper's A_T), and across the subjects
that have a token in the same slot (*inter-sample attention*, A_I). The visit tokens are then pooled, and a head turns
each subject's pooled vector into scores: one for a number or an event, or a logit for each class.

Unobserved points would be masked out of both attentions and the pooling, so they are never computed. The state ``x``
is a flat tokens × width matrix, which a ``Packing`` regroups by subject for one attention and by slot for the other.

Model files store the weights under these modules' attribute names, and a seed draws them in the order of creation.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...support.device import can_fuse_attention
from .batches import AttentionWeights, Batch, Record, Reference
from .linear_path import PathFeatures
from .packing import Packing
from .settings import IDATSettings
from .tokens import Tokenizer, Tokens

# The range of the sinusoids' frequencies, in radians over the whole follow-up.
_LOWEST_FREQUENCY = 1.0
_HIGHEST_FREQUENCY = 15.0


def sinusoids(times: np.ndarray, width: int) -> Tensor:
    """The positional encoding P(τ), times × width, for times τ on [0, 1]. It depends on the time, not on the grid."""
    frequencies = np.geomspace(_LOWEST_FREQUENCY, _HIGHEST_FREQUENCY, width // 2)
    angle = times[:, None] * frequencies
    return torch.tensor(np.concatenate([np.sin(angle), np.cos(angle)], axis=1), dtype=torch.float32)


class Attention(nn.Module):
    """Multi-head attention within groups of tokens, with layer norm before it and a residual connection."""

    def __init__(self, settings: IDATSettings) -> None:
        super().__init__()
        self.heads = settings.heads
        self.norm = nn.LayerNorm(settings.width)
        self.project = nn.Linear(settings.width, 3 * settings.width)  # to queries, keys and values
        self.merge = nn.Linear(settings.width, settings.width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(
        self, x: Tensor, packing: Packing, reference: Tensor | None = None, record: list[AttentionWeights] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the new state, and the tokens' keys and values as tokens × (2 · width).

        A token attends to its group or, given the keys and values of ``reference`` tokens, to those in its group and
        to itself. With ``record``, the weights are computed explicitly, used, and added to it.
        """
        width = x.shape[1]
        projected = self.project(self.norm(x))  # tokens × (3 · width)
        rows = []
        weights_by_bucket = []
        for bucket in packing.buckets:
            # Queries, keys, values and their mixture are each groups × heads × members × head size.
            query, key, value = self._split_heads(projected, bucket.queries, pieces=3)
            if reference is not None:
                reference_key, reference_value = self._split_heads(reference, bucket.keys, pieces=2)
                to_self = (query * key).sum(dim=-1, keepdim=True)
                to_reference = _masked_products(query, reference_key, bucket.real_keys)
                weights = _softmax(torch.cat([to_self, to_reference], dim=-1), head_size=query.shape[-1])
                mixed = weights[..., :1] * value + weights[..., 1:] @ reference_value
                weights_by_bucket.append(weights)
            elif record is not None or not can_fuse_attention(query):
                weights = _softmax(_masked_products(query, key, bucket.real_keys), head_size=query.shape[-1])
                mixed = weights @ value
                weights_by_bucket.append(weights)
            else:  # the same as the last branch, but fused, so that the weights are never held
                mixed = F.scaled_dot_product_attention(query, key, value, attn_mask=bucket.real_keys)
            rows.append(mixed.transpose(1, 2).reshape(-1, width))  # (groups · members) × width
        if record is not None:
            record.append(AttentionWeights(packing, weights_by_bucket))

        attended = torch.cat(rows).index_select(0, packing.unpack)  # tokens × width, without the padding
        keys_values = projected[:, width:]
        return x + self.dropout(self.merge(attended)), keys_values

    def _split_heads(self, flat: Tensor, members: Tensor, pieces: int) -> list[Tensor]:
        """From tokens × (pieces · width), gather ``pieces`` tensors of groups × heads × members × head size."""
        gathered = flat.index_select(0, members.flatten())
        gathered = gathered.view(*members.shape, pieces, self.heads, -1)  # groups × members × pieces × heads × size
        return [piece.transpose(1, 2) for piece in gathered.unbind(dim=2)]


def _masked_products(query: Tensor, key: Tensor, real_keys: Tensor) -> Tensor:
    """Groups × heads × queries × keys of dot products, with −∞ where the key is padding."""
    return (query @ key.mT).masked_fill(~real_keys, -math.inf)


def _softmax(products: Tensor, head_size: int) -> Tensor:
    """Attention weights from dot products. Each query's weights sum to 1."""
    return (products / math.sqrt(head_size)).softmax(dim=-1)


class FeedForward(nn.Module):
    """A two-layer ReLU network on each token, with layer norm before it and a residual connection."""

    def __init__(self, settings: IDATSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(settings.width)
        self.expand = nn.Linear(settings.width, settings.hidden)
        self.contract = nn.Linear(settings.hidden, settings.width)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, x: Tensor) -> Tensor:
        hidden = F.relu(self.expand(self.norm(x)))  # tokens × hidden
        return x + self.dropout(self.contract(hidden))


class Block(nn.Module):
    """Equation (10): FF ∘ A_I ∘ FF ∘ A_T. The time-only variant leaves out A_I and nothing else."""

    def __init__(self, settings: IDATSettings) -> None:
        super().__init__()
        self.over_time = Attention(settings)
        self.first = FeedForward(settings)
        self.over_subjects = Attention(settings) if settings.inter_sample else None
        self.second = FeedForward(settings)

    def forward(
        self, x: Tensor, batch: Batch, reference: Tensor | None, record: Record | None
    ) -> tuple[Tensor, Tensor | None]:
        """Return the new state, and the keys and values of inter-sample attention, if the block has it."""
        x, _ = self.over_time(x, batch.by_subject, record=record.over_time if record else None)
        x = self.first(x)
        keys_values = None
        if self.over_subjects is not None:
            x, keys_values = self.over_subjects(x, batch.by_slot, reference, record.over_subjects if record else None)
        return self.second(x), keys_values


class GatedHead(nn.Module):
    """A regression on the linear path's features, plus a gated layer on those and the pooled tokens.

    The gate lets inputs multiply each other. It is bounded, so that far from the data the output grows linearly.
    """

    regression: Tensor
    """(Features + 1) × scores: the slopes, and last the intercepts. It is fitted beforehand, and not trained."""

    def __init__(self, settings: IDATSettings, n_features: int, n_scores: int) -> None:
        super().__init__()
        self.register_buffer("regression", torch.zeros(n_features + 1, n_scores))
        self.from_tokens = nn.Linear(settings.width, 2 * settings.hidden)
        self.from_features = nn.Linear(n_features, 2 * settings.hidden, bias=False)
        self.last = nn.Linear(settings.hidden, n_scores)
        for parameter in self.last.parameters():  # so that training starts from the regression
            nn.init.zeros_(parameter)

    def forward(self, pooled: Tensor, features: Tensor) -> Tensor:
        hidden = self.from_tokens(pooled) + self.from_features(features)
        gate, signal = hidden.chunk(2, dim=1)  # each subjects × hidden
        slopes = self.regression[:-1]
        intercepts = self.regression[-1]
        linear = torch.addmm(intercepts, features, slopes)  # intercepts + features @ slopes
        return linear + self.last(gate.tanh() * signal)


class Network(nn.Module):
    """The whole transformer: embed the tokens, apply the blocks, pool each subject's visits, and read out scores."""

    position: Tensor
    """Slots × width: the sinusoids of a visit slot's time, and zeros for the covariates and the outcome."""

    def __init__(self, settings: IDATSettings, tokenizer: Tokenizer, features: PathFeatures | None = None) -> None:
        super().__init__()
        self.settings = settings
        self.tokenizer = tokenizer
        self.features = features
        width = settings.width
        n_scores = tokenizer.outcome_kind.n_scores

        # An embedding is a line: it reads a token's value as slope · value + intercept.
        self.slope = nn.Parameter(torch.empty(tokenizer.n_embeddings, width).uniform_(-1, 1))
        self.intercept = nn.Parameter(torch.empty(tokenizer.n_embeddings, width).uniform_(-0.5, 0.5))
        timeless = torch.zeros(tokenizer.n_slots - tokenizer.visit_slots, width)
        self.register_buffer("position", torch.cat([sinusoids(tokenizer.slot_times, width), timeless]))
        self.blocks = nn.ModuleList(Block(settings) for _ in range(settings.blocks))
        self.pool_score = nn.Linear(width, 1, bias=False) if settings.pooling == "attention" else None
        self.head: nn.Sequential | GatedHead
        if features is None:
            self.head = nn.Sequential(
                nn.Linear(width, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, n_scores)
            )
        else:
            self.head = GatedHead(settings, len(features), n_scores)

    def forward(self, batch: Batch, reference: Reference | None = None, record: Record | None = None) -> Tensor:
        """Subjects × scores. The subjects attend to each other, unless ``reference`` takes their place."""
        x, _ = self._encode(batch, reference, record)  # tokens × width
        pooled = self._pool(x, batch)  # subjects × width
        with torch.autocast(pooled.device.type, enabled=False):  # half precision would show in the scores
            return self.read_out(pooled, batch.features)

    def _encode(self, batch: Batch, reference: Reference | None, record: Record | None) -> tuple[Tensor, list[Tensor]]:
        """The state after the last block, and each block's keys and values of inter-sample attention."""
        x = self._embed(batch)
        if record is not None:
            record.pooled.append(self._pool(x, batch))
        keys_values_by_block = []
        for number, block in enumerate(self.blocks):
            x, keys_values = block(x, batch, reference.keys_values[number] if reference else None, record)
            keys_values_by_block.append(keys_values)
            if record is not None:
                record.pooled.append(self._pool(x, batch))
        return x, keys_values_by_block

    def _embed(self, batch: Batch) -> Tensor:
        """Tokens × width: each value through its embedding, plus the position of its slot."""
        x = batch.value[:, None] * self.slope.index_select(0, batch.embedding)
        x = x + self.intercept.index_select(0, batch.embedding)
        return x + self.position.index_select(0, batch.slot)

    def _pool(self, x: Tensor, batch: Batch) -> Tensor:
        """Subjects × width: the mean of each subject's visit tokens, weighted by a softmax under attention pooling."""
        n = batch.n_subjects
        subject = batch.subject_of_visit
        visits = x.index_select(0, batch.visits)  # visit tokens × width
        if self.pool_score is None:
            weight = visits.new_ones(len(visits))
        else:
            score = self.pool_score(visits)[:, 0].to(visits.dtype)
            # Subtracting each subject's highest score keeps the exponential from overflowing.
            highest = visits.new_full((n,), -math.inf).scatter_reduce(0, subject, score.detach(), "amax")
            weight = (score - highest.index_select(0, subject)).exp()
        total_weight = visits.new_zeros(n).index_add(0, subject, weight)
        weighted_sum = visits.new_zeros(n, visits.shape[1]).index_add(0, subject, weight[:, None] * visits)
        return weighted_sum / total_weight[:, None]

    def read_out(self, pooled: Tensor, features: Tensor) -> Tensor:
        """Subjects × scores, from the pooled tokens and, if there is a linear path, its features."""
        if isinstance(self.head, GatedHead):
            return self.head(pooled, features)
        return self.head(pooled)

    # From tokens to the arguments of ``forward``

    @property
    def device(self) -> torch.device:
        return self.position.device

    def path_features(self, tokens: Tokens) -> np.ndarray:
        """Subjects × the linear path's features, of which there are none without that path."""
        if self.features is None:
            return np.empty((tokens.n_subjects, 0))
        return self.features(tokens)

    def prepare(self, tokens: Tokens, reference: Reference | None = None, features: np.ndarray | None = None) -> Batch:
        """The tokens as a batch on the network's device, to be passed to ``forward`` with the same ``reference``.

        A caller who has the tokens' ``path_features`` already can pass them.
        """
        if features is None:
            features = self.path_features(tokens)
        tokens = self.filled(tokens)
        key_slots = None
        if self.settings.inter_sample:
            key_slots = tokens.slot if reference is None else reference.slot
        return Batch.of(tokens, self.tokenizer.visit_slots, key_slots, features, like=self.position)

    def as_reference(self, tokens: Tokens) -> Reference:
        """Pass the reference subjects through the blocks together, and keep what others need to attend to them."""
        _, keys_values_by_block = self._encode(self.prepare(tokens), reference=None, record=None)
        return Reference(self.filled(tokens).slot, keys_values_by_block)

    def filled(self, tokens: Tokens) -> Tokens:
        """The tokens that attention sees: these, with one at every unobserved point if ``unobserved`` is "zero"."""
        if self.settings.unobserved == "zero":
            return self.tokenizer.zero_fill(tokens)
        return tokens

    # Changes to the head, before and after training

    @torch.no_grad()
    def start_from(self, regression: np.ndarray) -> None:
        """Give the head the linear path's regression, so that the untrained network predicts as that does."""
        assert isinstance(self.head, GatedHead)
        self.head.regression.copy_(torch.tensor(regression, dtype=torch.float32))

    @torch.no_grad()
    def shrink_towards_regression(self, share: float, features: PathFeatures, regression: np.ndarray) -> None:
        """Become a weighted mean of itself, with this share, and of a regression that also uses the residuals."""
        assert isinstance(self.head, GatedHead)
        for parameter in self.head.last.parameters():
            parameter.mul_(share)
        self.features = features
        self.head.from_features.weight[:, features.residual_columns] = 0  # training had only zeros there
        self.head.regression.lerp_(self.head.regression.new_tensor(regression), 1 - share)

    @torch.no_grad()
    def rescale_scores(self, factor: float, offsets: np.ndarray) -> None:
        """Change the head so that it gives factor · scores + offsets."""
        if isinstance(self.head, GatedHead):
            self.head.regression.mul_(factor)
        *_, last_weight, last_bias = self.head.parameters()
        last_weight.mul_(factor)
        last_bias.mul_(factor)
        last_bias.add_(torch.tensor(offsets, dtype=last_bias.dtype, device=last_bias.device))
