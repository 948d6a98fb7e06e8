"""Predicting with a network, so that a subject's answer depends on that subject alone."""

import numpy as np
import torch

from .network import Network
from .tokens import Tokens

TOKENS_AT_ONCE = 8_192


@torch.no_grad()
def infer(network: Network, tokens: Tokens, reference: Tokens | None) -> torch.Tensor:
    """Subjects × outputs. Inter-sample attention reaches the reference subjects, never the others predicted."""
    network.eval()
    remembered = None if reference is None else network.as_reference(reference)
    batches = (network.prepare(tokens.of_subjects(chunk), remembered) for chunk in chunks(network, tokens))
    return torch.cat([network(batch, remembered) for batch in batches])


def chunks(network: Network, tokens: Tokens, at_once: int = TOKENS_AT_ONCE) -> list[np.ndarray]:
    """Runs of subjects with about that many tokens."""
    sizes = np.diff(tokens.offsets)
    if network.settings.unobserved == "zero":
        sizes = np.full_like(sizes, network.tokenizer.outcome_slot + 1)
    return np.split(np.arange(tokens.n_subjects), np.flatnonzero(np.diff(np.cumsum(sizes) // at_once)) + 1)
