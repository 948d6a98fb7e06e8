"""Index plans that let flat tokens attend within groups (subjects or slots) with little padding.

Groups of similar size share a bucket, padded to the largest of them. One bucket for all would let a
single crowded group, such as the baseline visit that everyone has, set the cost of every group.
"""

from dataclasses import dataclass

import numpy as np
import torch

from ...cohort.ragged import offsets_of

_BUCKET_COST = 20_000
"""About how many query–key pairs of padding cost as much as one more attention call."""


@dataclass(frozen=True)
class Bucket:
    queries: torch.Tensor
    """Groups × longest: positions of tokens. Padding repeats a real one."""
    keys: torch.Tensor
    real_keys: torch.Tensor
    """Groups × 1 × 1 × longest: False at padding."""


@dataclass(frozen=True)
class Packing:
    buckets: list[Bucket]
    unpack: torch.Tensor
    """Each query token's position among the buckets' flattened, concatenated rows."""


def pack(query_group: np.ndarray, key_group: np.ndarray, device: torch.device) -> Packing:
    """Plan for each query token to attend to the key tokens of its own group."""
    n_groups = max(query_group.max(), key_group.max()) + 1
    queries = _Groups(query_group, n_groups)
    keys = queries if key_group is query_group else _Groups(key_group, n_groups)
    unpack, start, buckets = np.empty(len(query_group), dtype=np.int64), 0, []
    for groups in _similar_groups(queries.sizes * np.maximum(keys.sizes, 1)):
        query_index, real_queries = queries.padded(groups)
        key_index, real_keys = (query_index, real_queries) if keys is queries else keys.padded(groups)
        unpack[query_index[real_queries]] = start + np.flatnonzero(real_queries)
        start += query_index.size
        arrays = (query_index, key_index, real_keys[:, None, None, :])
        buckets.append(Bucket(*(torch.as_tensor(array, device=device) for array in arrays)))
    return Packing(buckets, torch.as_tensor(unpack, device=device))


class _Groups:
    def __init__(self, group: np.ndarray, n_groups: int) -> None:
        self.sizes = np.bincount(group, minlength=n_groups)
        self._starts = offsets_of(self.sizes)
        self._order = np.argsort(group, kind="stable")

    def padded(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        place = np.arange(max(self.sizes[groups].max(), 1))
        real = place < self.sizes[groups, None]
        return self._order[np.where(real, self._starts[groups, None] + place, 0)], real


def _similar_groups(pairs: np.ndarray) -> list[np.ndarray]:
    """Split the groups, by their number of query–key pairs, wherever that saves more than it costs."""

    def split(groups: np.ndarray) -> list[np.ndarray]:
        saving = (pairs[groups[0]] - pairs[groups]) * np.arange(len(groups), 0, -1)
        cut = saving.argmax()
        return split(groups[:cut]) + split(groups[cut:]) if saving[cut] > _BUCKET_COST else [groups]

    return split(np.argsort(-pairs, kind="stable")[: np.count_nonzero(pairs)])
