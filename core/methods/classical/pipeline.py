"""The base of every method that turns a subject into a row of numbers, and predicts from that row.

A subject's *features* describe its visits. With its covariates they make its *inputs*, which are standardised and
given to a *head*, such as a ridge regression. docs/architecture.md shows how little a new method of this sort needs.
It serves every kind of outcome that its head does, and can be saved. To give it settings, make it a dataclass, as
``Pace`` is.
"""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ...cohort.cohort import Cohort, covariate_columns
from ...cohort.outcomes import HeldOut, Target
from ...cohort.scaling import subject_scaling
from ...estimator.method import Method, State
from ...features.head import Head, HeadFit
from ...features.linear_head import LinearHead
from ...support.archive import Arrays
from ...support.memory import check_memory
from ...support.progress import Watcher

BYTES_PER_NUMBER = 8
_FEATURES_PER_VARIABLE = 16
"""The number of features per variable that the memory estimate assumes, since the features are not yet made."""
_COPIES_OF_INPUTS = 8
_COPIES_OF_CROSS_PRODUCTS = 4
_LEAST_VARIANCE = 1e-20
"""Columns that vary less than this are constant, and are not scaled."""


@dataclass(frozen=True)
class ColumnGroup:
    """Adjacent features that share one scale, and so keep their relative sizes."""

    n_columns: int
    total_variance: float
    """The sum of their variances, once they are scaled."""


class Pipeline(Method):
    """Features, then standardisation, then a head. A subclass must supply ``name`` and ``features``."""

    head: ClassVar[Head] = LinearHead()
    takes_nan: ClassVar[bool] = False
    """Whether the head is given NaN for an input that is missing. Otherwise it is given the input's mean."""

    fitted: Arrays
    """All that the fit learned: the arrays of ``learn_features``, the inputs' ``centre`` and ``scale``, and the
    head's arrays. They are saved as they are."""

    # What a subclass supplies

    @abstractmethod
    def features(self, cohort: Cohort) -> np.ndarray:
        """Subjects × features of the visits, with NaN for missing. A row must not depend on the other subjects."""

    def learn_features(self, cohort: Cohort) -> Arrays:
        """The arrays that ``features`` needs from the training subjects. They are stored in ``fitted``."""
        return {}

    def select_features(self, cohort: Cohort, target: Target) -> None:
        """Use the outcomes to alter what ``learn_features`` has put in ``fitted``, before the head is fitted."""

    def column_groups(self) -> list[ColumnGroup]:
        """The groups of features that share a scale, from the first column on. Any other column has its own."""
        return []

    # What a subclass replaces if it predicts with something other than a ``Head``

    def fit_head(self, x: np.ndarray, target: Target) -> HeadFit:
        """Fit to ``x``, which is subjects × standardised inputs. The arrays that it returns join ``fitted``."""
        return self.head.fit(x, target, self.seed)

    def head_scores(self, x: np.ndarray) -> np.ndarray:
        """Subjects × scores, from subjects × standardised inputs."""
        return self.head.scores(self.fitted, x)

    def facts(self) -> dict[str, Any]:
        return {"parameters": self.head.count_parameters(self.fitted)}

    # Fitting and predicting

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        self.fitted = self.learn_features(cohort)
        self.select_features(cohort, target)
        head_fit = self.fit_head(self.fit_scaling(cohort), target)
        self.fitted |= head_fit.arrays
        return head_fit.held_out

    def fit_scaling(self, cohort: Cohort) -> np.ndarray:
        """Learn each input's centre and scale, and return these subjects × standardised inputs."""
        inputs = self._inputs(cohort)
        self.fitted |= _learn_scaling(inputs, self.column_groups())
        return self._standardised(inputs)

    def predict(self, cohort: Cohort) -> np.ndarray:
        x = self._standardised(self._inputs(cohort))
        return self.kind.outputs_from_scores(self.head_scores(x))

    def _inputs(self, cohort: Cohort) -> np.ndarray:
        """The features, and then the covariates."""
        return np.concatenate([self.features(cohort), self.schema.covariate_table(cohort)], axis=1, dtype=float)

    def _standardised(self, inputs: np.ndarray) -> np.ndarray:
        standardised = (inputs - self.fitted["centre"]) / self.fitted["scale"]
        return standardised if self.takes_nan else np.nan_to_num(standardised)

    # Memory and the model file

    def check_memory(self, cohort: Cohort) -> None:
        n_features = _FEATURES_PER_VARIABLE * len(cohort.variables)
        check_memory(lambda: self.bytes_to_fit(cohort, n_features), {})

    def bytes_to_fit(self, cohort: Cohort, n_features: int) -> float:
        """The memory for some copies of the inputs, as the head expands them, and of their cross products."""
        n_missing_flags = len(cohort.covariates)
        n_columns = n_features + covariate_columns(cohort) + n_missing_flags + self.head.added_columns
        inputs = _COPIES_OF_INPUTS * len(cohort) * n_columns
        cross_products = _COPIES_OF_CROSS_PRODUCTS * min(len(cohort), n_columns) ** 2
        return float(BYTES_PER_NUMBER * (inputs + cross_products))

    def export(self) -> tuple[State, Arrays]:
        return {}, self.fitted

    def restore(self, state: State, arrays: Arrays) -> None:
        self.fitted = arrays


def _learn_scaling(inputs: np.ndarray, groups: list[ColumnGroup]) -> Arrays:
    """Each column's ``centre`` and ``scale``."""
    centre, scale = np.array([subject_scaling(column) for column in inputs.T]).T
    start = 0
    for group in groups:
        columns = slice(start, start + group.n_columns)
        variance = inputs[:, columns].var(axis=0).sum() / group.total_variance
        scale[columns] = np.sqrt(variance) if variance > _LEAST_VARIANCE else 1.0
        start = columns.stop
    return {"centre": centre, "scale": scale}
