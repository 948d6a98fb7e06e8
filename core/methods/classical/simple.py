"""The two methods that every model must be read against: ``mean`` and ``summary``."""

from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.outcomes import Classes, HeldOut, Target
from ...cohort.ragged import group_last, group_mean
from ...estimator.method import Method, State
from ...features.heads import LINEAR
from ...support.archive import Arrays
from ...support.progress import Watcher
from .pipeline import Pipeline


class Mean(Method):
    name = "mean"

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        n = len(target)
        perfect = self.kind.perfect_outputs(target.values)
        self._level = np.atleast_1d(perfect.mean(axis=0))
        if isinstance(self.kind, Classes):
            return HeldOut.of_nobody(target)  # the same probabilities for everyone leave no threshold to choose
        mean_of_the_others = (perfect.sum(axis=0) - perfect) / (n - 1)
        return HeldOut(target, mean_of_the_others)

    def predict(self, cohort: Cohort) -> np.ndarray:
        return np.tile(self._level, (len(cohort), 1)).reshape(len(cohort), *self.kind.output_shape)

    def facts(self) -> dict[str, Any]:
        return {"parameters": len(self._level)}

    def export(self) -> tuple[State, Arrays]:
        return {}, {"level": self._level}

    def restore(self, state: State, arrays: Arrays) -> None:
        self._level = arrays["level"]


class Summary(Pipeline):
    name = "summary"
    _head = LINEAR

    def _features(self, cohort: Cohort) -> np.ndarray:
        subject, n = cohort.subject_of_visit, len(cohort)
        columns = []
        for values in cohort.values.T:
            mean = group_mean(subject, values, n)
            columns += [mean, group_last(subject, values, n), np.isnan(mean)]
        return np.stack(columns, axis=1)
