"""A fitted IDAT together with the subjects that it is inspected on. The rest of this package starts from that pair.

IDAT reads a subject as *tokens*: one for each measured value, one for each covariate, and one for the outcome. A
subject's *embedding* is its visit tokens pooled into one vector. The prediction is made from the last block's
embedding and, if the model has a *linear path*, from curve scores and covariates that bypass attention.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from ..cohort.cohort import Cohort
from ..estimator.model import Model, check_finite
from ..estimator.unknown_categories import predict_mixture
from ..methods.idat.method import IDAT
from ..methods.idat.tokens import Tokenizer, Tokens
from ..methods.idat.tracing import Trace, traces
from ..support.device import threads_for
from ..support.errors import IDATLabError

# A sample of a large cohort has about this many tokens, but neither too few subjects nor too many.
_TOKENS_IN_A_SAMPLE = 40_000
_FEWEST_SAMPLED = 300
_MOST_SAMPLED = 2_000

_TOKENS_IN_A_PASS = 2_048
"""The rough number of tokens that go through the network at once, which decides how many threads are useful."""


class AttentionHead(NamedTuple):
    """One attention head, counted from 0. As a tuple, it indexes any array that starts with blocks × heads."""

    block: int
    number: int


@dataclass(frozen=True, eq=False)
class Inspected:
    """A model whose method is IDAT, and a cohort that is already in that model's units and window of time."""

    model: Model
    idat: IDAT
    """The model's method."""
    cohort: Cohort

    @classmethod
    def of(cls, model: Model, cohort: Cohort) -> "Inspected":
        """Pair the model with the cohort. Raise an error if its method is not IDAT."""
        if not isinstance(model.method, IDAT):
            raise IDATLabError(f"The method {model.method.name} has no attention or embeddings. Use an IDAT model.")
        return cls(model, model.method, cohort)

    # Subjects

    def only(self, subjects: np.ndarray | int) -> "Inspected":
        """The same model with only these subjects, given as a mask or by position."""
        return replace(self, cohort=self.cohort[subjects])

    def sample(self) -> np.ndarray:
        """The positions of up to 2,000 random subjects, or fewer if they have many visits, so that work is quick."""
        n = len(self.cohort)
        if self.idat.network.settings.unobserved == "zero":
            tokens_per_subject: float = self.tokenizer.outcome_slot  # unobserved times become tokens too
        else:
            tokens_per_subject = self.cohort.values.size / n
        n_sampled = int(np.clip(_TOKENS_IN_A_SAMPLE / tokens_per_subject, _FEWEST_SAMPLED, _MOST_SAMPLED))
        shuffled = np.random.default_rng(0).permutation(n)
        return np.sort(shuffled[:n_sampled])

    @property
    def tokenizer(self) -> Tokenizer:
        return self.idat.network.tokenizer

    @cached_property
    def tokens(self) -> Tokens:
        return self.tokenizer.tokenize(self.idat.encode(self.cohort))

    # Predictions

    @cached_property
    def outputs(self) -> np.ndarray:
        """Each subject's output. It comes from ``tokens`` as they are, so that hiding none of them moves nothing."""
        outputs = self.predict(self.tokens)
        check_finite(outputs, self.cohort)
        return outputs

    def predict(self, tokens: Tokens) -> np.ndarray:
        """The outputs for any tokens, such as ``tokens`` with some left out."""
        with self._threads():
            return self.idat.predict_tokens(tokens)

    def without_category(self, name: str) -> np.ndarray:
        """The outputs if this categorical covariate were unknown: a mean over its categories, by their shares."""
        encoded = self.idat.encode(self.cohort)
        codes = encoded.covariates[name]
        shares = self.model.schema.category_shares.get(name)
        if shares is None:  # an older model file has none, so these subjects' counts stand in
            known_codes = codes[~np.isnan(codes)].astype(int)
            shares = np.bincount(known_codes).tolist()
        unknown = np.full(len(codes), np.nan)
        hidden = replace(encoded, covariates=encoded.covariates | {name: unknown})
        with self._threads():
            return predict_mixture(self.idat.predict, hidden, {name: shares})

    # Inside the network

    def traces(self) -> Iterator[Trace]:
        """The attention weights and embeddings behind ``outputs``, for a few subjects at a time."""
        with self._threads():
            yield from traces(self.idat.network, self.tokens, self.idat.reference)

    def embeddings(self) -> np.ndarray:
        """The embeddings at the input and after each block, as (1 + blocks) × subjects × width."""
        return np.concatenate([trace.embeddings for trace in self.traces()], axis=1)

    def attention_share(self) -> float | None:
        """The share of the outputs' variance that comes through attention, or None if there is no linear path.

        Every subject is given the mean embedding in place of its own. The share is the variance of the resulting
        change in the outputs, divided by the variance of the outputs.
        """
        network = self.idat.network
        if network.features is None:
            return None
        embeddings = torch.as_tensor(self.embeddings()[-1], dtype=torch.float32, device=network.device)
        features = torch.as_tensor(network.features(self.tokens), dtype=torch.float32, device=network.device)
        mean_embeddings = embeddings.mean(dim=0).expand_as(embeddings)  # subjects × width
        with torch.no_grad():
            scores = network.read_out(mean_embeddings, features).cpu().numpy()

        change = self.outputs - self.idat.outputs_from_scores(scores)
        total_variance = self.outputs.var(axis=0).sum()  # summed over classes, if there are any
        if total_variance == 0:
            total_variance = 1.0
        return min(float(change.var(axis=0).sum() / total_variance), 1.0)

    def _threads(self) -> AbstractContextManager[None]:
        return threads_for(_TOKENS_IN_A_PASS * self.idat.network.settings.width)
