"""The network: attention over one subject's visits turns them into *features*, on which the head regresses.

It never sees an outcome. It adapts to a cohort through the *context*: in each block, the mean of a hidden layer over
the training subjects' tokens. New subjects are given that same context, so that none depends on another.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from .tokens import CURVE_TIMES, TOKEN_SIZE, Tokens

WIDTH = 64
BLOCKS = 2
HEADS = 4
_HIDDEN = 128

# The features come in groups. The first three are linear in the values, so that predictions extrapolate sensibly.
_WEIGHTED_MEANS = 4
MEANS = 2 + _WEIGHTED_MEANS
"""The number of features in the first group: the mean and the last residual, and some weighted means."""
_SMOOTHERS = 14
"""The number of sums of learned weight × residual. There are as many again of learned weight × deviation."""
_LINEAR = MEANS + 2 * _SMOOTHERS + len(CURVE_TIMES)
_FREE = 32
"""The number of features that may be any function of the visits."""
_PRODUCTS = 32
"""The number of features that are a free one × a linear one."""
FEATURES = _LINEAR + _FREE + _PRODUCTS

_GROUP_SIZES = (MEANS, 2 * _SMOOTHERS, len(CURVE_TIMES), _FREE, _PRODUCTS)
_FIRST_LOG_SCALES = (
    (0.0, -2.5, -2.5, -2.5, -3.5),
    (0.0, -0.5, -1.0, -3.0, -4.0),
    (0.0, -1.0, -1.5, -1.0, -2.0),
    (0.0, 0.0, -0.5, 0.5, 0.0),
    (0.0, 1.0, 1.0, -1.0, -1.0),
)
"""Where pretraining starts the scalings from. Each row is one scaling, with an entry for each group of features."""
_SCALE_SPEED = 2.0
"""The scalings are stored as their logarithms ÷ this, so that they learn this much faster than other weights."""
_MOST_LOG_WEIGHT = 6.0
_MOST_LOG_VARIANCE = 2.5


@dataclass(frozen=True, eq=False)
class Encoding:
    """What the network makes of some subjects."""

    features: Tensor
    """Subjects × ``FEATURES``."""
    log_variance: Tensor
    """How noisy an outcome will be about its prediction, for each subject. Only differences between them count."""
    context: Tensor
    """Blocks × hidden units: the context that was given, or else that of these subjects."""
    states: list[Tensor]
    """Tokens × width, at the input and after each block."""


class Block(nn.Module):
    """Attention among a subject's tokens, a feed-forward layer, and the cohort's context."""

    def __init__(self) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.query_key_value = nn.Linear(WIDTH, 3 * WIDTH)
        self.from_heads = nn.Linear(WIDTH, WIDTH)
        self.hidden_norm = nn.LayerNorm(WIDTH)
        self.to_hidden = nn.Linear(WIDTH, _HIDDEN)
        self.from_hidden = nn.Linear(_HIDDEN, WIDTH)
        self.from_context = nn.Linear(_HIDDEN, WIDTH)

    def forward(self, state: Tensor, tokens: Tokens, context: Tensor | None) -> tuple[Tensor, Tensor]:
        """The tokens' next state, and the context that was used."""
        query, key, value = self._by_head(state, tokens)
        attended = functional.scaled_dot_product_attention(query, key, value, attn_mask=_padding_mask(tokens))
        attended = attended.transpose(1, 2).flatten(2)  # subjects × ranks × width
        state = state + self.from_heads(tokens.unpadded(attended))

        hidden = functional.gelu(self.to_hidden(self.hidden_norm(state)))
        if context is None:
            context = hidden.mean(dim=0)
        return state + self.from_hidden(hidden) + self.from_context(context), context

    def attention_weights(self, state: Tensor, tokens: Tokens) -> Tensor:
        """Subjects × heads × queries × keys: the weights that ``forward`` uses but never writes out."""
        query, key, _ = self._by_head(state, tokens)
        logits = query @ key.mT / math.sqrt(WIDTH // HEADS)
        return torch.softmax(logits + _padding_mask(tokens), dim=-1)

    def _by_head(self, state: Tensor, tokens: Tokens) -> Tensor:
        """The queries, keys and values, as 3 × subjects × heads × ranks × size."""
        padded = tokens.padded(self.query_key_value(self.attention_norm(state)))
        by_head = padded.unflatten(2, (3, HEADS, -1))  # subjects × ranks × 3 × heads × size
        return by_head.permute(2, 0, 3, 1, 4)


class Network(nn.Module):
    """Two blocks, and the layers that pool a subject's tokens into its features."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(TOKEN_SIZE, WIDTH)
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.norm = nn.LayerNorm(WIDTH)
        self.visit_weights = nn.Linear(WIDTH, _WEIGHTED_MEANS + 2 * _SMOOTHERS)
        self.first_layer = nn.Linear(_LINEAR + 2 * WIDTH, _HIDDEN)
        self.second_layer = nn.Linear(_HIDDEN, _HIDDEN)
        self.last_layer = nn.Linear(_HIDDEN, _FREE + _PRODUCTS + 1)
        self.linear_factors = nn.Linear(_LINEAR, _PRODUCTS, bias=False)
        log_scales = torch.tensor(_FIRST_LOG_SCALES).repeat_interleave(torch.tensor(_GROUP_SIZES), dim=1)
        self.log_scales = nn.Parameter(log_scales / _SCALE_SPEED)

    @property
    def device(self) -> torch.device:
        return self.log_scales.device

    def scalings(self) -> Tensor:
        """Scalings × features. Each row is a guess at how large the features' coefficients are, relative to each other.

        The first suits an outcome that a subject's mean and last value predict, and others a nonlinear one.
        """
        return torch.exp(_SCALE_SPEED * self.log_scales)

    def forward(self, tokens: Tokens, context: Tensor | None = None) -> Encoding:
        states = [self.embed(tokens.inputs)]
        used_context = []
        for number, block in enumerate(self.blocks):
            state, block_context = block(states[-1], tokens, None if context is None else context[number])
            states.append(state)
            used_context.append(block_context)
        state = self.norm(states[-1])  # tokens × width

        linear = self._linear_features(state, tokens)
        summary = torch.cat([torch.asinh(linear), tokens.subject_means(state), state[tokens.last]], dim=1)
        hidden = functional.gelu(self.first_layer(summary))
        hidden = hidden + functional.gelu(self.second_layer(hidden))
        free, gates, log_variance = self.last_layer(hidden).split([_FREE, _PRODUCTS, 1], dim=1)

        features = torch.cat([linear, free, gates * self.linear_factors(linear)], dim=1)
        return Encoding(features, _bounded(log_variance[:, 0], _MOST_LOG_VARIANCE), torch.stack(used_context), states)

    def _linear_features(self, state: Tensor, tokens: Tokens) -> Tensor:
        """Subjects × features that are weighted sums of the residuals. Attention has chosen the weights."""
        logits, on_residuals, on_deviations = self.visit_weights(state).split(
            [_WEIGHTED_MEANS, _SMOOTHERS, _SMOOTHERS], dim=1
        )
        residuals = tokens.residuals[:, None]
        positive = torch.exp(_bounded(2 * logits, _MOST_LOG_WEIGHT))
        features = [
            tokens.subject_means(residuals),
            residuals[tokens.last],
            tokens.subject_means(positive * residuals) / tokens.subject_means(positive),
            tokens.subject_means(on_residuals * residuals),
            tokens.subject_means(on_deviations * tokens.deviations[:, None]),
            tokens.curves,
        ]
        return torch.cat(features, dim=1)


def _padding_mask(tokens: Tokens) -> Tensor:
    """Subjects × 1 × 1 × keys: 0 for a token, and −∞ for the padding after a subject's last."""
    return tokens.padded(torch.zeros_like(tokens.residuals), fill=-math.inf)[:, None, None, :]


def _bounded(values: Tensor, limit: float) -> Tensor:
    """The values, bent smoothly so that they stay within ± ``limit``."""
    return limit * torch.tanh(values / limit)
