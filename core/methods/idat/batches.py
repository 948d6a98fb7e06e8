"""What a pass through the network is given: a ``Batch`` of tokens, and perhaps a ``Reference`` and a ``Record``.

In training, the subjects of a batch attend to each other. At prediction they attend to the *reference subjects*
instead: a fixed set of training subjects that is stored with the model.
"""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from .packing import Packing, pack
from .tokens import Tokens


@dataclass(frozen=True)
class Batch:
    """Some subjects' tokens, made ready on a device so that a pass over them needs nothing more from the host."""

    slot: Tensor
    embedding: Tensor
    value: Tensor
    """``slot``, ``embedding`` and ``value`` have one entry per token, as in ``Tokens``."""
    by_subject: Packing
    """The groups of time-point attention."""
    by_slot: Packing | None
    """The groups of inter-sample attention, if the network has it."""
    visits: Tensor
    """The positions of the visit tokens, which are the ones that are pooled."""
    subject_of_visit: Tensor
    features: Tensor
    """Subjects × features of the linear path, of which there may be none."""

    @classmethod
    def of(
        cls, tokens: Tokens, visit_slots: int, key_slots: np.ndarray | None, features: np.ndarray, like: Tensor
    ) -> "Batch":
        """The batch of these tokens, on the device of ``like`` and with the features in its number type.

        ``key_slots`` are the slots of the tokens that inter-sample attention reaches, or None without that attention.
        """
        device = like.device
        visits = np.flatnonzero(tokens.slot < visit_slots)
        return cls(
            slot=torch.as_tensor(tokens.slot, device=device),
            embedding=torch.as_tensor(tokens.embedding, device=device),
            value=torch.as_tensor(tokens.value, device=device),
            by_subject=pack(tokens.subject, tokens.subject, device),
            by_slot=None if key_slots is None else pack(tokens.slot, key_slots, device),
            visits=torch.as_tensor(visits, device=device),
            subject_of_visit=torch.as_tensor(tokens.subject[visits], device=device),
            features=torch.as_tensor(features, dtype=like.dtype, device=device),
        )

    @property
    def n_subjects(self) -> int:
        return len(self.features)


@dataclass(frozen=True)
class Reference:
    """The reference subjects, in the form that inter-sample attention uses."""

    slot: np.ndarray
    """The slot of each of their tokens."""
    keys_values: list[Tensor]
    """For each block, tokens × (2 · width): their keys, and then their values."""


@dataclass(frozen=True)
class AttentionWeights:
    """The weights that one attention layer used."""

    packing: Packing
    by_bucket: list[Tensor]
    """For each of the packing's buckets, groups × heads × queries × keys."""


@dataclass(frozen=True)
class Record:
    """What a forward pass did. It is handed to the pass empty, and each block adds an entry to each list."""

    over_time: list[AttentionWeights] = field(default_factory=list)
    over_subjects: list[AttentionWeights] = field(default_factory=list)
    """The weights of inter-sample attention. With reference subjects, each token's weight on itself comes first."""
    pooled: list[Tensor] = field(default_factory=list)
    """Subjects × width: the pooled input tokens first, and then the pooled state after each block."""
