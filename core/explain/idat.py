"""IDAT that was trained on the user's cohort, opened for inspection.

It has a token for each measured value, one for each covariate, and one for the outcome. A subject's embedding is its
visit tokens pooled into one vector. The prediction is made from the last block's embedding and, if the model has a
*linear path*, from curve scores and covariates that bypass attention.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from ..cohort.cohort import Cohort
from ..cohort.grid import nearest_point
from ..cohort.ragged import group_mean
from ..estimator.unknown_categories import predict_mixture
from ..methods.idat.batches import Reference
from ..methods.idat.inference import infer_against, reference_of
from ..methods.idat.method import IDAT
from ..methods.idat.tokens import Tokenizer, Tokens
from ..methods.idat.tracing import Trace, traces
from ..support.device import memory_guard, threads_for
from .inspected import Inspected, TokenPairs, Windows

_TOKENS_IN_A_PASS = 2_048
"""The rough number of tokens that go through the network at once, which decides how many threads are useful."""

# With more than a few inputs, hiding them all takes about this many tokens through the network, or enough subjects.
_FEW_INPUTS = 12
_TOKENS_FOR_ALL_INPUTS = 400_000
_FEWEST_PER_INPUT = 20


class _Traced(NamedTuple):
    """What is kept of the traces, so that one pass of the network serves several results."""

    received: np.ndarray
    """The attention that each token receives in total from its subject's visits."""
    embeddings: np.ndarray
    """Layers × subjects × width."""


@dataclass(frozen=True, eq=False)
class InspectedIDAT(Inspected):
    """IDAT and some subjects."""

    idat: IDAT
    """The model's method."""

    attends_across_inputs = True

    # Tokens

    @property
    def tokenizer(self) -> Tokenizer:
        return self.idat.network.tokenizer

    @cached_property
    def tokens(self) -> Tokens:
        return self.tokenizer.tokenize(self.encoded)

    @property
    def fills_unobserved_times(self) -> bool:
        return self.idat.network.settings.unobserved == "zero"

    @property
    def tokens_per_subject(self) -> float:
        if self.fills_unobserved_times:
            return self.tokenizer.outcome_slot
        return super().tokens_per_subject

    def windows(self, most: int) -> Windows:
        """The windows of the model's grid. After the covariates' columns comes one for the outcome token."""
        tokenizer = self.tokenizer
        n_others = tokenizer.n_slots - tokenizer.visit_slots
        return Windows.of(np.array(tokenizer.grid), most, tokenizer.n_variables, n_others)

    def columns_of(self, tokens: Tokens, windows: Windows) -> np.ndarray:
        """Each token's column. The tokenizer's *slots* are in the columns' order, with grid times for windows."""
        window_of_grid_time = nearest_point(windows.times, np.array(self.tokenizer.grid))
        first_columns = np.arange(windows.n_variables) * len(windows.times)
        visit_columns = first_columns[:, None] + window_of_grid_time  # variables × grid times
        other_columns = np.arange(windows.n_visit_columns, windows.n_columns)
        column_of_slot = np.concatenate([visit_columns.ravel(), other_columns])
        return column_of_slot[tokens.slot]

    # Predictions

    def _predict(self) -> np.ndarray:
        return self._outputs_of(self.tokens, self._features)

    def _outputs_of(self, tokens: Tokens, features: np.ndarray | None = None) -> np.ndarray:
        """IDAT's outputs for these tokens, without passing the reference subjects through the network again."""
        if features is None:
            features = self.idat.network.path_features(tokens)
        with self._threads(), memory_guard():
            scores = infer_against(self.idat.network, tokens, features, self._reference)
        return self.idat.outputs_from_scores(scores.cpu().numpy().astype(float))

    @cached_property
    def _features(self) -> np.ndarray:
        """Subjects × the linear path's features, with nothing hidden."""
        return self.idat.network.path_features(self.tokens)

    @cached_property
    def _reference(self) -> Reference | None:
        return reference_of(self.idat.network, self.idat.reference)

    def columns_seen(self, windows: Windows) -> np.ndarray:
        is_seen = np.zeros((len(self.cohort), windows.n_columns), dtype=bool)
        is_seen[self.tokens.subject, self.columns_of(self.tokens, windows)] = True
        return is_seen

    def outputs_without(self, windows: Windows, is_hidden: np.ndarray, subjects: np.ndarray) -> np.ndarray:
        """A categorical covariate can only be hidden alone."""
        covariates = self.model.schema.covariates
        for column, (name, categories) in enumerate(covariates.items(), start=windows.n_visit_columns):
            if categories and is_hidden[column]:
                return self._without_category(name, subjects)
        tokens = self.tokens.of_subjects(subjects)
        remaining = tokens.where(~is_hidden[self.columns_of(tokens, windows)])
        path = self.idat.network.features
        is_gone = windows.whole_variables(is_hidden)
        if path is None or is_gone is None:
            return self._outputs_of(remaining)
        return self._outputs_of(remaining, path.without_inputs(self._features[subjects], remaining, is_gone))

    def subjects_per_input(self, n_inputs: int) -> int:
        """Fewer than all if the inputs are many, since hiding one input means reading all the others again."""
        if n_inputs <= _FEW_INPUTS:
            return len(self.cohort)
        tokens_per_subject = self.tokenizer.n_slots
        if not self.fills_unobserved_times:
            tokens_per_subject = len(self.tokens.slot) // len(self.cohort)
        return max(_TOKENS_FOR_ALL_INPUTS // (n_inputs * tokens_per_subject), _FEWEST_PER_INPUT)

    def _without_category(self, name: str, subjects: np.ndarray) -> np.ndarray:
        """These subjects' outputs if this categorical covariate were unknown: a mean over its categories, by share."""
        codes = self.encoded.covariates[name]
        shares = self.model.schema.category_shares.get(name)
        if shares is None:  # an older model file has none, so these subjects' counts stand in
            known_codes = codes[~np.isnan(codes)].astype(int)
            shares = np.bincount(known_codes).tolist()
        encoded = self.encoded[subjects]
        unknown = np.full(len(subjects), np.nan)
        hidden = replace(encoded, covariates=encoded.covariates | {name: unknown})

        def predict(cohort: Cohort) -> np.ndarray:
            return self._outputs_of(self.tokenizer.tokenize(cohort))

        return predict_mixture(predict, hidden, {name: shares})

    # Inside the network

    @property
    def blocks_and_heads(self) -> tuple[int, int]:
        settings = self.idat.network.settings
        return settings.blocks, settings.heads

    def traces(self) -> Iterator[Trace]:
        """The attention weights and embeddings behind ``outputs``, for a few subjects at a time."""
        with self._threads():
            yield from traces(self.idat.network, self.tokens, self.idat.reference)

    def token_pairs(self, windows: Windows) -> Iterator[TokenPairs]:
        n_blocks, _ = self.blocks_and_heads
        for trace in self.traces():
            by_block = [trace.over_time(block) for block in range(n_blocks)]
            first = by_block[0]  # every block has the same pairs
            subject = trace.tokens.subject[first.query]
            column_of_token = self.columns_of(trace.tokens, windows)
            weights = np.stack([pairs.weight.T for pairs in by_block])  # blocks × heads × pairs
            tokens_of_subject = np.diff(trace.tokens.offsets)
            yield TokenPairs(
                subjects=trace.subjects,
                subject=subject,
                query_column=column_of_token[first.query],
                key_column=column_of_token[first.key],
                key_portion=np.ones(len(subject)),
                shares=weights * tokens_of_subject[subject],
            )

    def attention_received(self, windows: Windows) -> np.ndarray:
        tokens = self.idat.network.filled(self.tokens)
        n_tokens = np.diff(tokens.offsets)
        n_visits = np.bincount(tokens.subject, tokens.slot < self.tokenizer.visit_slots)
        shares = self._traced.received * (n_tokens / n_visits)[tokens.subject]
        entry = tokens.subject * windows.n_columns + self.columns_of(tokens, windows)
        means = group_mean(entry, shares, len(self.cohort) * windows.n_columns)
        return means.reshape(len(self.cohort), windows.n_columns)

    def embeddings(self) -> list[np.ndarray]:
        return list(self._traced.embeddings)

    @cached_property
    def _traced(self) -> _Traced:
        received = []
        embeddings = []
        for trace in self.traces():
            received.append(trace.received_from(trace.tokens.slot < self.tokenizer.visit_slots))
            embeddings.append(trace.embeddings)
        return _Traced(np.concatenate(received), np.concatenate(embeddings, axis=1))

    def attention_share(self) -> float | None:
        """The share of the outputs' variance that comes through attention, or None if there is no linear path.

        Every subject is given the mean embedding in place of its own. The share is the variance of the resulting
        change in the outputs, divided by the variance of the outputs.
        """
        network = self.idat.network
        if network.features is None:
            return None
        embeddings = torch.as_tensor(self.embeddings()[-1], dtype=torch.float32, device=network.device)
        features = torch.as_tensor(self._features, dtype=torch.float32, device=network.device)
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
