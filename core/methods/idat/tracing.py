"""The attention weights and embeddings behind a prediction, as flat arrays. ``core.explain`` summarises them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .batches import AttentionWeights, Record
from .inference import chunks, reference_of
from .network import Network
from .packing import Bucket, Packing
from .tokens import Tokens

SELF = -1
"""In inter-sample attention, the key of a token's weight on itself."""
_TOKENS_AT_ONCE = 2_048
"""The tokens per chunk. They are fewer than in prediction, since subjects with many visits have many pairs."""


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every query token and key token that meet in one attention layer, by their positions among the tokens."""

    query: np.ndarray
    key: np.ndarray
    weight: np.ndarray
    """The attention weights, as pairs × heads."""


@dataclass(frozen=True, eq=False)
class Trace:
    """What the network did for a few subjects."""

    subjects: np.ndarray
    """Their positions among all the subjects that are traced."""
    tokens: Tokens
    """Their tokens as attention saw them, with the subjects numbered from 0."""
    outputs: np.ndarray
    """The network's subjects × scores."""
    record: Record

    @property
    def embeddings(self) -> np.ndarray:
        """(1 + blocks) × subjects × width: each subject's pooled tokens, at the input and after each block."""
        return torch.stack(self.record.pooled).cpu().numpy()

    def over_time(self, block: int) -> Pairs:
        """The pairs of a block's time-point attention. Queries and keys are both among ``tokens``."""
        return _pairs(self.record.over_time[block], with_self=False)

    def received_from(self, is_query: np.ndarray) -> np.ndarray:
        """The time-point attention that each token receives in total from the tokens in this mask.

        It is a mean over blocks and heads. Subjects with many tokens have too many pairs to list them for this.
        """
        received = np.zeros(len(is_query))
        for layer in self.record.over_time:
            buckets = zip(layer.packing.buckets, layer.by_bucket, _real_rows(layer.packing), strict=True)
            for bucket, weights, real_rows in buckets:
                tokens = bucket.queries.cpu().numpy()  # groups × members, who are both the queries and the keys
                is_real = real_rows.reshape(tokens.shape)
                counted = weights.new_tensor(is_real & is_query[tokens])
                totals = counted[:, None, None, :] @ weights  # groups × heads × 1 × keys
                received[tokens[is_real]] += totals.mean(dim=(1, 2)).cpu().numpy()[is_real]
        return received / len(self.record.over_time)

    def over_subjects(self, block: int) -> Pairs:
        """The pairs of a block's inter-sample attention. Keys are the reference subjects' tokens, or ``SELF``."""
        return _pairs(self.record.over_subjects[block], with_self=True)


@torch.no_grad()
def traces(network: Network, tokens: Tokens, reference_tokens: Tokens | None) -> Iterator[Trace]:
    """Make the pass that ``infer`` makes, a few subjects at a time, and yield the trace of each chunk."""
    reference = reference_of(network, reference_tokens)
    features = network.path_features(tokens)
    for subjects in chunks(network, tokens, _TOKENS_AT_ONCE):
        chunk = tokens.of_subjects(subjects)
        record = Record()
        scores = network(network.prepare(chunk, reference, features[subjects]), reference, record)
        yield Trace(subjects, network.filled(chunk), scores.cpu().numpy(), record)


def _real_rows(packing: Packing) -> list[np.ndarray]:
    """For each bucket, a flat mask of its queries that are not padding."""
    rows_per_bucket = [bucket.queries.numel() for bucket in packing.buckets]
    is_real_row = np.zeros(sum(rows_per_bucket), dtype=bool)
    is_real_row[packing.unpack.cpu().numpy()] = True
    return np.split(is_real_row, np.cumsum(rows_per_bucket)[:-1])


def _pairs(layer: AttentionWeights, with_self: bool) -> Pairs:
    """A layer's weights without the padding. ``with_self`` says that each query's first weight is on itself."""
    buckets = zip(layer.packing.buckets, layer.by_bucket, _real_rows(layer.packing), strict=True)
    pairs_by_bucket = [
        _pairs_in_bucket(bucket, weights, real_rows, with_self) for bucket, weights, real_rows in buckets
    ]
    return Pairs(
        query=np.concatenate([pairs.query for pairs in pairs_by_bucket]),
        key=np.concatenate([pairs.key for pairs in pairs_by_bucket]),
        weight=np.concatenate([pairs.weight for pairs in pairs_by_bucket]),
    )


def _pairs_in_bucket(bucket: Bucket, weights: Tensor, real_rows: np.ndarray, with_self: bool) -> Pairs:
    """The pairs of one bucket in which neither the query nor the key is padding."""
    queries = bucket.queries.cpu().numpy()  # groups × queries
    real_queries = real_rows.reshape(queries.shape)
    keys = bucket.keys.cpu().numpy()  # groups × keys
    real_keys = bucket.real_keys[:, 0, 0].cpu().numpy()
    if with_self:
        keys = np.insert(keys, 0, SELF, axis=1)
        real_keys = np.insert(real_keys, 0, True, axis=1)
    group, row, column = np.nonzero(real_queries[:, :, None] & real_keys[:, None, :])
    return Pairs(queries[group, row], keys[group, column], weights.cpu().numpy()[group, :, row, column])
