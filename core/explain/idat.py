"""IDAT that was trained on the user's cohort, opened for inspection.

It has a token for each measured value, one for each covariate, and one for the outcome. A subject's embedding is its
visit tokens pooled into one vector. The prediction is made from the last block's embedding and, if the model has a
*linear path*, from curve scores and covariates that bypass attention.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from ..cohort.grid import nearest_point
from ..estimator.unknown_categories import predict_mixture
from ..methods.idat.method import IDAT
from ..methods.idat.tokens import Tokenizer, Tokens
from ..methods.idat.tracing import Trace, traces
from ..support.device import threads_for
from .inspected import Inspected, TokenPairs
from .windows import Windows

_TOKENS_IN_A_PASS = 2_048
"""The rough number of tokens that go through the network at once, which decides how many threads are useful."""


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
        with self._threads():
            return self.idat.predict_tokens(self.tokens)

    def columns_seen(self, windows: Windows) -> np.ndarray:
        is_seen = np.zeros((len(self.cohort), windows.n_columns), dtype=bool)
        is_seen[self.tokens.subject, self.columns_of(self.tokens, windows)] = True
        return is_seen

    def outputs_without(self, windows: Windows, is_hidden: np.ndarray, subjects: np.ndarray) -> np.ndarray:
        """A categorical covariate can only be hidden alone."""
        covariates = self.model.schema.covariates
        for column, (name, categories) in enumerate(covariates.items(), start=windows.n_visit_columns):
            if categories and is_hidden[column]:
                return self._without_category(name)[subjects]
        stays = ~is_hidden[self.columns_of(self.tokens, windows)]
        with self._threads():
            return self.idat.predict_tokens(self.tokens.where(stays).of_subjects(subjects))

    def _without_category(self, name: str) -> np.ndarray:
        """The outputs if this categorical covariate were unknown: a mean over its categories, by their shares."""
        encoded = self.encoded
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

    def embeddings(self) -> list[np.ndarray]:
        return list(np.concatenate([trace.embeddings for trace in self.traces()], axis=1))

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
