"""A fitted IDAT with the subjects that it is inspected on, and the stretches of time that results are given for."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from ..cohort.cohort import Cohort
from ..cohort.grid import coarsened, nearest_point
from ..estimator.model import Model, check_finite
from ..estimator.unknown_categories import predict_mixture
from ..methods.idat.method import IDAT
from ..methods.idat.tokens import Tokenizer, Tokens
from ..methods.idat.tracing import Trace, traces
from ..support.device import threads_for
from ..support.errors import IDATLabError

_FEWEST, _MOST, _TOKENS = 300, 2_000, 40_000


@dataclass(frozen=True, eq=False)
class Windows:
    """A few stretches of time, for each variable. Covariates and the outcome token follow as one column each."""

    times: np.ndarray
    """Their centres: the model's own grid where that is short."""
    column_of_slot: np.ndarray
    variables: int

    @classmethod
    def of(cls, tokenizer: Tokenizer, most: int) -> "Windows":
        grid, variables = np.array(tokenizer.grid), len(tokenizer.variable_scaling)
        times = coarsened(grid, most)
        visits = (np.arange(variables)[:, None] * len(times) + nearest_point(times, grid)).ravel()
        others = variables * len(times) + np.arange(len(tokenizer.categories) + 1)
        return cls(times, np.r_[visits, others], variables)

    @property
    def columns(self) -> int:
        return int(self.column_of_slot[-1]) + 1

    @property
    def visit_columns(self) -> int:
        return self.variables * len(self.times)

    def of_variable(self, variable: int) -> slice:
        return slice(variable * len(self.times), (variable + 1) * len(self.times))


@dataclass(frozen=True, eq=False)
class Inspected:
    model: Model
    idat: IDAT
    """The model's method."""
    cohort: Cohort

    @classmethod
    def of(cls, model: Model, cohort: Cohort) -> "Inspected":
        if not isinstance(model.method, IDAT):
            raise IDATLabError(f"The method {model.method.name} has no attention or embeddings. Use an IDAT model.")
        return cls(model, model.method, cohort)

    @property
    def tokenizer(self) -> Tokenizer:
        return self.idat.network.tokenizer

    @cached_property
    def tokens(self) -> Tokens:
        return self.tokenizer.tokenize(self.idat.encode(self.cohort))

    @cached_property
    def outputs(self) -> np.ndarray:
        """From the tokens as they are, so that hiding none of them moves nothing."""
        outputs = self.predict(self.tokens)
        check_finite(outputs, self.cohort)
        return outputs

    def without_category(self, name: str) -> np.ndarray:
        """The outputs if this covariate is unknown: averaged over its categories, by their shares."""
        encoded = self.idat.encode(self.cohort)
        codes = encoded.covariates[name]
        shares = self.model.schema.category_shares.get(name)
        if shares is None:  # an older model file has none
            shares = np.bincount(codes[~np.isnan(codes)].astype(int)).tolist()
        hidden = replace(encoded, covariates=encoded.covariates | {name: np.full(len(codes), np.nan)})
        with self._threads():
            return predict_mixture(self.idat.predict, hidden, {name: shares})

    def predict(self, tokens: Tokens) -> np.ndarray:
        with self._threads():
            return self.idat.predict_tokens(tokens)

    def traces(self) -> Iterator[Trace]:
        with self._threads():
            yield from traces(self.idat.network, self.tokens, self.idat.reference)

    def embeddings(self) -> np.ndarray:
        """(1 + blocks) × subjects × width."""
        return np.concatenate([trace.embeddings for trace in self.traces()], axis=1)

    def attention_share(self) -> float | None:
        """The variance of what predictions lose if everyone has the mean embedding, as a share of their own."""
        network = self.idat.network
        if network.features is None:
            return None
        own, features = (
            torch.as_tensor(a, dtype=torch.float32, device=network.position.device)
            for a in (self.embeddings()[-1], network.features(self.tokens))
        )
        with torch.no_grad():
            outputs = network.read_out(own.mean(dim=0).expand_as(own), features).cpu().numpy()
        change = self.outputs - self.idat.outputs_from_scores(outputs)
        return min(float(change.var(axis=0).sum() / (self.outputs.var(axis=0).sum() or 1.0)), 1.0)

    def only(self, subjects: np.ndarray | int) -> "Inspected":
        return replace(self, cohort=self.cohort[subjects])

    def sample(self) -> np.ndarray:
        """The positions of up to 2,000 subjects, or fewer if they have many visits, so that work takes seconds."""
        n, zero_filled = len(self.cohort), self.idat.network.settings.unobserved == "zero"
        each = self.tokenizer.outcome_slot if zero_filled else self.cohort.values.size / n
        return np.sort(np.random.default_rng(0).permutation(n)[: int(np.clip(_TOKENS / each, _FEWEST, _MOST))])

    def _threads(self) -> AbstractContextManager[None]:
        return threads_for(2_048 * self.idat.network.settings.width)
