"""The two methods that every model must be read against: ``mean`` and ``summary``."""

from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.ragged import group_last, group_mean
from ...estimator.base import Classifier, Model, Regressor, Target
from ...features.heads import LINEAR
from ...support.archive import Arrays
from ...support.progress import Watcher
from .pipeline import Pipeline


class _Mean(Model):
    _family = "mean"

    def _fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> np.ndarray:
        y, n = target.values, len(cohort)
        self._level = np.bincount(y) / n if target.n_classes else np.array([y.mean()])
        return np.empty(0) if target.n_classes else (y - y.mean()) * n / (n - 1)  # leave-one-out residuals

    def _predict(self, cohort: Cohort) -> np.ndarray:
        level = np.tile(self._level, (len(cohort), 1))
        return level if isinstance(self, Classifier) else level[:, 0]

    def _summary(self) -> dict[str, Any]:
        return {"parameters": len(self._level)}

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {"level": self._level}

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        self._level = arrays["level"]


class MeanRegressor(Regressor, _Mean):
    """Predicts the average outcome for everyone."""


class MeanClassifier(Classifier, _Mean):
    """Predicts the classes' shares for everyone."""


class _Summary(Pipeline):
    _family, _head = "summary", LINEAR

    def _features(self, cohort: Cohort) -> np.ndarray:
        subject, n = cohort.subject_of_visit, len(cohort)
        columns = []
        for values in cohort.values.T:
            mean = group_mean(subject, values, n)
            columns += [mean, group_last(subject, values, n), np.isnan(mean)]
        return np.stack(columns, axis=1)


class SummaryRegressor(Regressor, _Summary):
    """Ridge regression on each variable's mean and last value, and the covariates."""


class SummaryClassifier(Classifier, _Summary):
    """Logistic regression on each variable's mean and last value, and the covariates."""
