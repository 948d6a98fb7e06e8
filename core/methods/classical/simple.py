"""The two simplest methods, with which every other is compared: ``mean`` and ``summary``."""

from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.outcomes import HeldOut, Target
from ...cohort.ragged import group_last, group_mean
from ...estimator.method import Method, State
from ...features.linear_head import LinearHead
from ...support.archive import Arrays
from ...support.progress import Watcher
from .pipeline import Pipeline


class Mean(Method):
    """Predicts the training subjects' mean outcome, their classes' shares or their Kaplan–Meier risk, for everyone."""

    name = "mean"

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        outcomes = self.kind.perfect_outputs(target.values)  # numbers, indicators or pseudo-values
        self._level = np.atleast_1d(outcomes.mean(axis=0))
        mean_of_the_others = (outcomes.sum(axis=0) - outcomes) / (len(target) - 1)
        # Classes need no held-out subjects: the same probabilities for everyone leave no threshold to choose.
        nobody = HeldOut.of_nobody(target)
        return self.kind.pick(regression=HeldOut(target, mean_of_the_others), classification=nobody, survival=nobody)

    def predict(self, cohort: Cohort) -> np.ndarray:
        return np.tile(self._level, (len(cohort), 1)).reshape(len(cohort), *self.kind.output_shape)

    def facts(self) -> dict[str, Any]:
        return {"parameters": len(self._level)}

    def export(self) -> tuple[State, Arrays]:
        return {}, {"level": self._level}

    def restore(self, state: State, arrays: Arrays) -> None:
        self._level = arrays["level"]


class Summary(Pipeline):
    """Ridge, logistic or Cox regression on each variable's mean and last value, and the covariates."""

    name = "summary"
    head = LinearHead()

    def features(self, cohort: Cohort) -> np.ndarray:
        columns = []
        for values in cohort.values.T:
            mean = group_mean(cohort.subject_of_visit, values, len(cohort))
            last = group_last(cohort.subject_of_visit, values, len(cohort))
            is_unmeasured = np.isnan(mean)
            columns += [mean, last, is_unmeasured]
        return np.stack(columns, axis=1)
