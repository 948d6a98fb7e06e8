"""The attention weights and embeddings behind a prediction, as flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from .inference import chunks
from .network import Network, Record, Weights
from .tokens import Tokens

SELF = -1
"""In inter-sample attention, the key of a token's weight on itself."""
_TOKENS_AT_ONCE = 2_048


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every query token and key token that meet in one attention layer."""

    query: np.ndarray
    key: np.ndarray
    weight: np.ndarray
    """Pairs × heads."""


@dataclass(frozen=True, eq=False)
class Trace:
    subjects: np.ndarray
    """Those that this part of the pass covers."""
    tokens: Tokens
    outputs: np.ndarray
    record: Record

    @property
    def embeddings(self) -> np.ndarray:
        """(1 + blocks) × subjects × width."""
        return torch.stack(self.record.embeddings).cpu().numpy()

    def over_time(self, block: int) -> Pairs:
        return _pairs(self.record.over_time[block], with_self=False)

    def over_subjects(self, block: int) -> Pairs:
        """Keys are the reference's tokens, or ``SELF``."""
        return _pairs(self.record.over_subjects[block], with_self=True)


@torch.no_grad()
def traces(network: Network, tokens: Tokens, reference: Tokens | None) -> Iterator[Trace]:
    """The pass of ``infer``, a few subjects at a time, since dense subjects have many pairs."""
    network.eval()
    remembered = None if reference is None else network.as_reference(reference)
    for subjects in chunks(network, tokens, _TOKENS_AT_ONCE):
        part, record = tokens.of_subjects(subjects), Record()
        outputs = network(network.prepare(part, remembered), remembered, record)
        yield Trace(subjects, network.filled(part), outputs.cpu().numpy(), record)


def _pairs(layer: Weights, with_self: bool) -> Pairs:
    packing, weights = layer
    is_real = np.zeros(sum(bucket.queries.numel() for bucket in packing.buckets), dtype=bool)
    is_real[packing.unpack.cpu().numpy()] = True
    parts, start = [], 0
    for bucket, weight in zip(packing.buckets, weights, strict=True):
        queries, keys, real_keys = (t.cpu().numpy() for t in (bucket.queries, bucket.keys, bucket.real_keys[:, 0, 0]))
        if with_self:
            keys = np.pad(keys, ((0, 0), (1, 0)), constant_values=SELF)
            real_keys = np.pad(real_keys, ((0, 0), (1, 0)), constant_values=True)
        real_queries, start = is_real[start : start + queries.size].reshape(queries.shape), start + queries.size
        group, row, column = np.nonzero(real_queries[:, :, None] & real_keys[:, None, :])
        parts.append((queries[group, row], keys[group, column], weight.cpu().numpy()[group, :, row, column]))
    return Pairs(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))
