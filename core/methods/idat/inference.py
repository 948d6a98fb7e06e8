"""Predicting with a network, so that a subject's answer depends on that subject alone.

Inter-sample attention reaches the subject itself and the reference subjects, never the others who are predicted.
So subjects can pass through in chunks, which bounds the memory, without any change to their scores.
"""

import numpy as np
import torch
from torch import Tensor

from .batches import Reference
from .network import Network
from .tokens import Tokens

TOKENS_AT_ONCE = 8_192


@torch.no_grad()
def infer(network: Network, tokens: Tokens, reference_tokens: Tokens | None) -> Tensor:
    """Subjects × scores. ``reference_tokens`` is None for a network without inter-sample attention."""
    # The features take a step for each variable, and many variables make many chunks. So all are computed at once.
    features = network.path_features(tokens)
    return infer_against(network, tokens, features, reference_of(network, reference_tokens))


@torch.no_grad()
def reference_of(network: Network, reference_tokens: Tokens | None) -> Reference | None:
    """What others attend to in the reference subjects. It is the same for every prediction, so callers can keep it."""
    network.eval()
    return None if reference_tokens is None else network.as_reference(reference_tokens)


@torch.no_grad()
def infer_against(network: Network, tokens: Tokens, features: np.ndarray, reference: Reference | None) -> Tensor:
    """Subjects × scores, given the tokens' ``path_features`` and the result of ``reference_of``."""
    network.eval()
    scores = []
    for subjects in chunks(network, tokens, TOKENS_AT_ONCE):
        batch = network.prepare(tokens.of_subjects(subjects), reference, features[subjects])
        scores.append(network(batch, reference))
    return torch.cat(scores)


def chunks(network: Network, tokens: Tokens, tokens_at_once: int) -> list[np.ndarray]:
    """The subjects' positions, cut into runs in which the network sees about that many tokens."""
    tokens_per_subject = np.diff(tokens.offsets)
    if network.settings.unobserved == "zero":
        tokens_per_subject = np.full_like(tokens_per_subject, network.tokenizer.n_slots)
    chunk_of_subject = np.cumsum(tokens_per_subject) // tokens_at_once
    starts = np.flatnonzero(np.diff(chunk_of_subject)) + 1
    return np.split(np.arange(tokens.n_subjects), starts)
