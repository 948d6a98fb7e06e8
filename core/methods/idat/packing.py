"""Index plans that let flat tokens attend within groups with little padding.

A *group* is a subject in time-point attention, and a slot in inter-sample attention. Attention needs rectangular
tensors, so groups of similar size share a *bucket*, padded to the largest of them. One bucket for all would let a
single crowded group, such as the baseline visit that everyone has, set the cost of every group.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...cohort.ragged import offsets_of

_BUCKET_COST = 20_000
"""About how many query–key pairs of padding cost as much as one more attention call."""


@dataclass(frozen=True)
class Bucket:
    """Groups of similar size, which one attention call serves."""

    queries: Tensor
    """Groups × most queries: the positions of the query tokens. Padding repeats a real one."""
    keys: Tensor
    """Groups × most keys: the positions of the key tokens, padded in the same way."""
    real_keys: Tensor
    """Groups × 1 × 1 × most keys: False at padding. The two short axes spread over heads and queries."""


@dataclass(frozen=True)
class Packing:
    """How to lay flat tokens out in buckets, and how to bring the results back."""

    buckets: list[Bucket]
    unpack: Tensor
    """Each query token's position among the buckets' flattened, concatenated rows."""


def pack(query_group: np.ndarray, key_group: np.ndarray, device: torch.device) -> Packing:
    """Plan for each query token to attend to the key tokens of its own group. The arrays give each token's group."""
    n_groups = max(query_group.max(), key_group.max()) + 1
    keys_are_queries = key_group is query_group  # which saves half of the work
    queries = _Members(query_group, n_groups)
    keys = queries if keys_are_queries else _Members(key_group, n_groups)
    pairs = queries.sizes * np.maximum(keys.sizes, 1)  # a group without keys still gets one, of padding

    buckets = []
    unpack = np.empty(len(query_group), dtype=np.int64)
    first_row = 0
    for groups in _similar_groups(pairs):
        query_index, real_queries = queries.padded(groups)
        key_index, real_keys = (query_index, real_queries) if keys_are_queries else keys.padded(groups)
        unpack[query_index[real_queries]] = first_row + np.flatnonzero(real_queries)
        first_row += query_index.size
        buckets.append(
            Bucket(
                queries=torch.as_tensor(query_index, device=device),
                keys=torch.as_tensor(key_index, device=device),
                real_keys=torch.as_tensor(real_keys[:, None, None, :], device=device),
            )
        )
    return Packing(buckets, torch.as_tensor(unpack, device=device))


class _Members:
    """The tokens that belong to each group."""

    def __init__(self, group: np.ndarray, n_groups: int) -> None:
        self.sizes = np.bincount(group, minlength=n_groups)
        self._starts = offsets_of(self.sizes)
        self._in_group_order = np.argsort(group, kind="stable")

    def padded(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions of these groups' tokens, as groups × longest, and a mask of those that are not padding."""
        longest = max(self.sizes[groups].max(), 1)
        rank = np.arange(longest)
        is_real = rank < self.sizes[groups, None]
        sorted_position = np.where(is_real, self._starts[groups, None] + rank, 0)
        return self._in_group_order[sorted_position], is_real


def _similar_groups(pairs: np.ndarray) -> list[np.ndarray]:
    """The groups of each bucket, given each group's number of query–key pairs. Empty groups are left out."""
    largest_first = np.argsort(-pairs, kind="stable")
    return _cut(largest_first[: np.count_nonzero(pairs)], pairs)


def _cut(groups: np.ndarray, pairs: np.ndarray) -> list[np.ndarray]:
    """Cut a run of groups, which is sorted largest first, wherever another bucket saves more than it costs."""
    # After a cut at k, the groups from k on are padded to group k's size, and not to the first group's.
    groups_from_here = np.arange(len(groups), 0, -1)
    saving = (pairs[groups[0]] - pairs[groups]) * groups_from_here
    best = saving.argmax()
    if saving[best] <= _BUCKET_COST:
        return [groups]
    return _cut(groups[:best], pairs) + _cut(groups[best:], pairs)
