"""Tokens made ready on a device, so that a pass over them needs nothing more from the host."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from .packing import Packing, pack
from .tokens import Tokens


@dataclass(frozen=True)
class Batch:
    slot: Tensor
    kind: Tensor
    value: Tensor
    by_subject: Packing
    by_slot: Packing | None
    visits: Tensor
    """The positions of the visit tokens."""
    subject_of_visit: Tensor
    features: Tensor
    """Subjects × features of the linear path, of which there may be none."""

    @classmethod
    def of(
        cls, tokens: Tokens, visit_slots: int, key_slots: np.ndarray | None, features: np.ndarray, like: Tensor
    ) -> "Batch":
        """``key_slots`` are those of the tokens that inter-sample attention reaches."""
        device, visits = like.device, np.flatnonzero(tokens.slot < visit_slots)
        return cls(
            slot=torch.as_tensor(tokens.slot, device=device),
            kind=torch.as_tensor(tokens.kind, device=device),
            value=torch.as_tensor(tokens.value, device=device),
            by_subject=pack(tokens.subject, tokens.subject, device),
            by_slot=None if key_slots is None else pack(tokens.slot, key_slots, device),
            visits=torch.as_tensor(visits, device=device),
            subject_of_visit=torch.as_tensor(tokens.subject[visits], device=device),
            features=torch.as_tensor(features, dtype=like.dtype, device=device),
        )
