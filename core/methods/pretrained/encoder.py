"""One variable's encoder: the network, adapted to a cohort by that variable's profile and context."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from ...features.curve_model import CurveModel
from ...support.archive import Arrays
from .network import FEATURES, Encoding, Network
from .profile import Profile
from .series import Series
from .tokens import MOST_TOKENS, Tokens, make_tokens

_MOST_SAMPLED_SUBJECTS = 2_000
_MOST_SAMPLED_VISITS = 40_000
TOKENS_AT_ONCE = 3_000
_VISITS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Encoded:
    """Some subjects' features of one variable."""

    features: np.ndarray
    """Subjects × features: the network's, and then the curve model's scores, if there is one."""
    log_variance: np.ndarray
    """How noisy the network expects each subject's outcome to be."""

    @classmethod
    def of(cls, encoding: Encoding, tokens: Tokens) -> "Encoded":
        features = np.column_stack([encoding.features.cpu().numpy(), tokens.scores])
        return cls(features, encoding.log_variance.cpu().numpy().astype(float))


@dataclass(frozen=True, eq=False)
class Encoder:
    """All that the network needs to read one variable of any subject, as it read the training subjects."""

    network: Network
    profile: Profile
    context: torch.Tensor

    @classmethod
    @torch.no_grad()
    def fit(cls, network: Network, series: Series, curve_model: CurveModel | None) -> tuple["Encoder", Encoded]:
        """The encoder for these training subjects, and their features. It learns from a sample if they are many."""
        shuffled = np.random.default_rng(0).permutation(series.n_subjects)[:_MOST_SAMPLED_SUBJECTS]
        visits_so_far = np.cumsum(series.visit_counts[shuffled])
        n_sampled = 1 + np.searchsorted(visits_so_far, _MOST_SAMPLED_VISITS)
        sample = series[np.sort(shuffled[:n_sampled])]

        profile = Profile.of(sample, curve_model)
        tokens = make_tokens(sample, profile, network.device)
        encoding = network(tokens)
        encoder = cls(network, profile, encoding.context)
        if sample.n_subjects == series.n_subjects:
            return encoder, Encoded.of(encoding, tokens)
        return encoder, encoder.encode(series)

    def encode(self, series: Series) -> Encoded:
        """The features of these subjects, of whom there is at least one."""
        curve_model = self.profile.curve_model
        n_scores = 0 if curve_model is None else len(curve_model.all_components.shares)
        features = np.empty((series.n_subjects, FEATURES + n_scores))
        log_variance = np.empty(series.n_subjects)
        for subjects, tokens, encoding in self.passes(series):
            part = Encoded.of(encoding, tokens)
            features[subjects] = part.features
            log_variance[subjects] = part.log_variance
        return Encoded(features, log_variance)

    @torch.no_grad()
    def passes(self, series: Series) -> Iterator[tuple[np.ndarray, Tokens, Encoding]]:
        """The network's passes over a few subjects at a time: their positions, their tokens and their encoding."""
        counts = series.visit_counts
        load = counts.clip(max=MOST_TOKENS) / TOKENS_AT_ONCE + counts / _VISITS_AT_ONCE
        first_subjects = np.flatnonzero(np.diff(np.cumsum(load) // 1, prepend=-1))
        for subjects in np.split(np.arange(series.n_subjects), first_subjects[1:]):
            tokens = make_tokens(series[subjects], self.profile, self.network.device)
            yield subjects, tokens, self.network(tokens, self.context)

    def to_arrays(self, prefix: str) -> Arrays:
        """The arrays of a model file, without the network's. Their names start with ``prefix``."""
        return self.profile.to_arrays(prefix) | {prefix + "context": self.context.cpu().numpy()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str, network: Network, has_curve_model: bool) -> "Encoder":
        """The encoder that ``to_arrays`` stored."""
        context = torch.tensor(arrays[prefix + "context"], device=network.device)
        return cls(network, Profile.from_arrays(arrays, prefix, has_curve_model), context)
