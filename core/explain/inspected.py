"""A fitted transformer together with the subjects that it is inspected on. This package starts from that pair.

A transformer reads a subject as *tokens*, most of which stand for a measured value. It passes them through *blocks*,
each with a few attention *heads*. An *embedding* is one vector that stands for the whole subject.

Attention and effects are reported for stretches of time, or *windows*, since there can be too many times to draw.
Results are then tables whose *columns* are the first variable's windows, each further variable's windows, one for each
covariate, and last one for the outcome token, if the model has that.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.grid import coarsened
from ..cohort.ragged import group_mean
from ..estimator.model import Model, check_finite

# A sample of a large cohort has about this many tokens, but neither too few subjects nor too many.
_TOKENS_IN_A_SAMPLE = 40_000
_FEWEST_SAMPLED = 300
_MOST_SAMPLED = 2_000

MOST_IN_A_HEATMAP = 26
"""The maximum number of windows along the side of a heatmap."""


@dataclass(frozen=True, eq=False)
class Windows:
    """A model's windows. A time belongs to the one with the nearest centre."""

    times: np.ndarray
    """The windows' centres."""
    n_variables: int
    n_others: int
    """The number of columns that are not windows."""

    @classmethod
    def of(cls, times: np.ndarray, most: int, n_variables: int, n_others: int) -> "Windows":
        """A window for each of these times or, if they are more than ``most``, that many of equal length."""
        return cls(coarsened(times, most), n_variables, n_others)

    @property
    def n_columns(self) -> int:
        return self.n_visit_columns + self.n_others

    @property
    def n_visit_columns(self) -> int:
        """The number of columns that are windows. The covariates' columns start here."""
        return self.n_variables * len(self.times)

    def whole_variables(self, columns: np.ndarray) -> np.ndarray | None:
        """A mask of the variables whose windows are in this mask of columns, or None if any is only partly in it."""
        by_variable = columns[: self.n_visit_columns].reshape(self.n_variables, len(self.times))
        is_whole = np.asarray(by_variable.all(axis=1))
        return None if by_variable[~is_whole].any() else is_whole

    def of_variable(self, variable: int) -> slice:
        """The columns that are this variable's windows."""
        return slice(variable * len(self.times), (variable + 1) * len(self.times))


class AttentionHead(NamedTuple):
    """One attention head, counted from 0. As a tuple, it indexes any array that starts with blocks × heads."""

    block: int
    number: int


@dataclass(frozen=True, eq=False)
class TokenPairs:
    """Every two tokens that meet in time-point attention, for a few subjects.

    The token that attends is the *query*, and the one attended to is the *key*. A token that averages the visits of
    several windows is listed in each of them.
    """

    subjects: np.ndarray
    """Those subjects' positions in the inspected cohort. The other fields have an entry for each pair."""
    subject: np.ndarray
    """The pair's subject, as a position in ``subjects``."""
    query_column: np.ndarray
    key_column: np.ndarray
    key_portion: np.ndarray
    """The fraction of the key's visits that are in its column."""
    shares: np.ndarray
    """Blocks × heads × pairs: the weight, times the number of tokens that the query attends to."""

    def note_received(self, received: np.ndarray, windows: Windows) -> None:
        """Write the keys' mean shares into all subjects × columns, which starts as NaN.

        Only visits count as queries, as only they are pooled to predict.
        """
        is_from_visit = self.query_column < windows.n_visit_columns
        shares = np.where(is_from_visit, self.shares.mean(axis=(0, 1)), np.nan)
        # A subject's variables may come one at a time, so only the columns that these keys reach are written.
        columns = np.flatnonzero(np.bincount(self.key_column))
        entry = self.subject * len(columns) + np.searchsorted(columns, self.key_column)
        means = group_mean(entry, shares, len(self.subjects) * len(columns))
        received[np.ix_(self.subjects, columns)] = means.reshape(len(self.subjects), len(columns))


@dataclass(frozen=True, eq=False)
class Inspected(ABC):
    """A model whose method is a transformer, and a cohort that is already in that model's units and window of time."""

    model: Model
    cohort: Cohort

    attends_across_inputs: ClassVar[bool]
    """Whether a visit attends to other variables and to the covariates, and not only to its own variable."""

    # Subjects

    def only(self, subjects: np.ndarray | int) -> Self:
        """The same model with only these subjects, given as a mask or by position. The windows stay the same."""
        return replace(self, cohort=self.cohort[subjects])

    def sample(self) -> np.ndarray:
        """The positions of up to 2,000 random subjects, or fewer if they have many visits, so that work is quick."""
        n_sampled = int(np.clip(_TOKENS_IN_A_SAMPLE / self.tokens_per_subject, _FEWEST_SAMPLED, _MOST_SAMPLED))
        shuffled = np.random.default_rng(0).permutation(len(self.cohort))
        return np.sort(shuffled[:n_sampled])

    @property
    def tokens_per_subject(self) -> float:
        """The rough number of tokens that a subject has."""
        return self.cohort.values.size / len(self.cohort)

    @cached_property
    def encoded(self) -> Cohort:
        """The cohort as the method is given it."""
        return self.model.method.encode(self.cohort)

    @property
    def fills_unobserved_times(self) -> bool:
        """Whether a time without a visit has a token too."""
        return False

    # Predictions, with all inputs and with some hidden

    @cached_property
    def outputs(self) -> np.ndarray:
        """Each subject's output."""
        outputs = self._predict()
        check_finite(outputs, self.cohort)
        return outputs

    @abstractmethod
    def _predict(self) -> np.ndarray:
        """The outputs, computed as in ``outputs_without``, so that hiding nothing moves nothing."""

    @abstractmethod
    def windows(self, most: int) -> Windows:
        """The windows of time, of which ``most`` is the maximum number, and the columns that they make."""

    @abstractmethod
    def columns_seen(self, windows: Windows) -> np.ndarray:
        """Subjects × columns: whether the subject has a visit or a known covariate there."""

    @abstractmethod
    def outputs_without(self, windows: Windows, is_hidden: np.ndarray, subjects: np.ndarray) -> np.ndarray:
        """The outputs of the subjects at these positions, without the columns in this mask. Each must keep a visit."""

    def subjects_per_input(self, n_inputs: int) -> int:
        """The most subjects in whom each of this many inputs is hidden."""
        return len(self.cohort)

    # Inside the network

    @property
    @abstractmethod
    def blocks_and_heads(self) -> tuple[int, int]:
        """The number of blocks, and the number of heads in each."""

    @abstractmethod
    def token_pairs(self, windows: Windows) -> Iterator[TokenPairs]:
        """The time-point attention behind ``outputs``, a part at a time."""

    def attention_received(self, windows: Windows) -> np.ndarray:
        """Subjects × columns: the mean share that a subject's tokens there receive from its visits, or else NaN."""
        received = np.full((len(self.cohort), windows.n_columns), np.nan)
        for pairs in self.token_pairs(windows):
            pairs.note_received(received, windows)
        return received

    @property
    def layers(self) -> list[str]:
        """The names of the places at which embeddings are taken. The prediction is made from the last."""
        n_blocks, _ = self.blocks_and_heads
        return ["The input tokens", *(f"After block {block}" for block in range(1, n_blocks + 1))]

    @abstractmethod
    def embeddings(self) -> list[np.ndarray]:
        """The embeddings of each of the ``layers``, as subjects × that layer's width."""

    @abstractmethod
    def attention_share(self) -> float | None:
        """The share of the predictions that comes through the blocks, or None if nothing can bypass them."""
