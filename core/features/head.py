"""The interface of a *head*: the last step of a method, which predicts the outcome from subjects × features.

scikit-learn fits the heads. What they learn is copied into plain arrays and used from there, because a model file
holds no pickle.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..cohort.outcomes import HeldOut, Target
from ..cohort.outcomes.intervals import FEWEST_FOR_CONFORMAL
from ..cohort.splits import hold_out
from ..support.archive import Arrays

MOST_TUNING_SUBJECTS = 3_000
"""The maximum number of subjects on which the costly heads compare their settings."""
_MOST_VALIDATION_SUBJECTS = 2_000
_FEWEST_VALIDATION_SUBJECTS = 2


@dataclass(frozen=True, eq=False)
class HeadFit:
    """The result of fitting a head."""

    arrays: Arrays
    """The arrays that the head learned, under their names in a model file."""
    held_out: HeldOut
    """The head's outputs for subjects whose outcomes it had not seen."""


class Head(ABC):
    """A regression or classifier on a table of features. It has no state: it is given the arrays that it learned."""

    added_columns: ClassVar[int] = 0
    """Roughly how many columns the head adds to the table while fitting, for estimates of memory."""

    @abstractmethod
    def fit(self, x: np.ndarray, target: Target, seed: int) -> HeadFit:
        """Fit to ``x``, which is subjects × features."""

    @abstractmethod
    def scores(self, arrays: Arrays, x: np.ndarray) -> np.ndarray:
        """Subjects × scores: a prediction, a log cumulative hazard, or log probabilities up to a constant."""

    @abstractmethod
    def count_parameters(self, arrays: Arrays) -> int:
        """How many coefficients, weights or nodes it has fitted."""


def validation_mask(target: Target, seed: int) -> np.ndarray:
    """A mask of the validation subjects: a fifth of all, or up to a third where a fifth would be very few."""
    n = len(target)
    usual_size = min(n // 5, _MOST_VALIDATION_SUBJECTS)
    size_if_few = min(n // 3, FEWEST_FOR_CONFORMAL)
    size = max(usual_size, size_if_few, _FEWEST_VALIDATION_SUBJECTS)
    return hold_out(n, size, np.random.default_rng(seed), target.strata)


def with_first_class(log_odds: np.ndarray, axis: int) -> np.ndarray:
    """Put zeros for the first of two classes before the second's log odds, which is all that scikit-learn gives."""
    return np.concatenate([np.zeros_like(log_odds), log_odds], axis=axis)
