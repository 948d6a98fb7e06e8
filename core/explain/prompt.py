"""Whom the pretrained IDAT borrows from: the exact weight of every training subject in a prediction.

The training subjects are its *prompt*, and each is a *lender*. A prediction is the sum of their weights times their
*responses*. For a number, a response is the outcome. For classes, the sum is a log odds, and a response is the *working
response* of logistic regression: the lender's fitted log odds, moved towards the class that it really has.
For a time to an event, the sum is the log cumulative hazard by the horizon, and the working response is Cox's.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.outcomes.follow_up import outcome_columns
from ..methods.pretrained.ridge import Ridge
from ..support.device import threads_for
from .pretrained import InspectedPretrained


@dataclass(frozen=True, eq=False)
class WeightedSum:
    """One subject's prediction, or log odds, as a sum over the lenders. Each array has an entry for each of them."""

    lenders: Cohort
    weights: np.ndarray
    """The weights, which sum to 1. Some may be negative."""
    responses: np.ndarray

    @property
    def terms(self) -> np.ndarray:
        return self.weights * self.responses

    @property
    def total(self) -> float:
        return float(self.terms.sum())

    @property
    def heaviest_first(self) -> np.ndarray:
        """The lenders' positions, from the highest weight to the most negative."""
        return np.argsort(-self.weights, kind="stable")

    def table(self) -> pd.DataFrame:
        """A row for each lender, heaviest first. The column ``term`` adds up to the total."""
        columns = {
            "id": self.lenders.ids,
            **outcome_columns(np.asarray(self.lenders.outcome)),
            "response": self.responses,
            "weight": self.weights,
            "term": self.terms,
        }
        return pd.DataFrame(columns).iloc[self.heaviest_first]


class CohortPrompt:
    """A model's training subjects as its head saw them. A model file holds none of them, so they are read again."""

    def __init__(self, inspected: InspectedPretrained, lenders: Cohort) -> None:
        """The prompt of the inspected model. ``lenders`` are the subjects that it was fitted to."""
        training = replace(inspected, cohort=lenders)
        self._training = training
        self._target = training.model.schema.without_wild_outcomes(training.cohort.target())
        with threads_for(0):
            self._table = training.fitted.design.table(training.encoded)
        self._ridges: dict[int, Ridge] = {}

    def weighted_sums(self, subjects: InspectedPretrained, class_code: int | None = None) -> list[WeightedSum]:
        """Each subject's prediction as a sum or, given the code of a class, its log odds of that class."""
        number, sign = subjects.regression_for(class_code)
        if number not in self._ridges:
            self._ridges[number] = self._training.fitted.head.ridge(self._table, self._target, number)
        ridge = self._ridges[number]
        responses = sign * ridge.prompt.responses
        return [WeightedSum(self._training.cohort, row, responses) for row in ridge.attention(subjects.features)]
