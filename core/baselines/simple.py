"""The two methods that every model must be read against: ``mean`` and ``summary``."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from ..archive import Arrays
from ..data.cohort import Cohort
from ..data.ragged import group_last, group_mean
from ..models.base import Classifier, Model, Regressor, Target
from ..models.scaling import centre_and_scale
from ..progress import Watcher


class _Mean(Model):
    _family = "mean"

    def _fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> np.ndarray:
        y, n = target.values, len(cohort)
        self._level = np.bincount(y) / n if target.n_classes else np.array([y.mean()])
        return (y - y.mean()) * n / (n - 1)  # leave-one-out residuals

    def _predict(self, cohort: Cohort) -> np.ndarray:
        level = np.tile(self._level, (len(cohort), 1))
        return level if isinstance(self, Classifier) else level[:, 0]

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {"level": self._level}

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        self._level = arrays["level"]


class MeanRegressor(Regressor, _Mean):
    """Predicts the average outcome for everyone."""


class MeanClassifier(Classifier, _Mean):
    """Predicts the classes' shares for everyone."""


class _Summary(Model):
    _family = "summary"

    def _features(self, cohort: Cohort) -> np.ndarray:
        subject, n = cohort.subject_of_visit, len(cohort)
        columns = []
        for values in cohort.values.T:
            mean = group_mean(subject, values, n)
            columns += [mean, group_last(subject, values, n), np.isnan(mean)]
        for name, levels in self._schema.covariates.items():
            cells = cohort.covariates[name]
            columns += [cells] if levels is None else [cells == code for code in range(len(levels))]
            columns.append(np.isnan(cells))
        return np.stack(columns, axis=1).astype(float)

    def _standardise(self, features: np.ndarray) -> np.ndarray:
        return np.nan_to_num((features - self._fitted["centre"]) / self._fitted["scale"])

    def _fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> np.ndarray:
        features = self._features(cohort)
        centre, scale = np.array([centre_and_scale(column) for column in features.T]).T
        self._fitted = {"centre": centre, "scale": scale}
        x, y = self._standardise(features), target.values
        if target.n_classes:
            self._fitted |= _logistic(x, y)
            return np.empty(0)
        penalties = np.logspace(-3, 4, 15)
        ridge = RidgeCV(alphas=penalties, store_cv_results=True).fit(x, y)
        self._fitted |= {"slopes": ridge.coef_[None, :], "intercepts": np.array([ridge.intercept_])}
        # cv_results_ holds the squared leave-one-out residuals.
        return np.sqrt(ridge.cv_results_[:, np.argmin(np.abs(penalties - ridge.alpha_))])

    def _predict(self, cohort: Cohort) -> np.ndarray:
        linear = self._standardise(self._features(cohort)) @ self._fitted["slopes"].T + self._fitted["intercepts"]
        return softmax(linear, axis=1) if isinstance(self, Classifier) else linear[:, 0]

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        return {}, self._fitted

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        self._fitted = {name: arrays[name] for name in ("centre", "scale", "slopes", "intercepts")}


def _logistic(x: np.ndarray, y: np.ndarray) -> Arrays:
    folds = StratifiedKFold(min(5, np.bincount(y).min()), shuffle=True, random_state=0)
    grid = {"C": np.logspace(-2, 2, 5)}
    best = GridSearchCV(LogisticRegression(max_iter=1000), grid, scoring="neg_log_loss", cv=folds).fit(x, y)
    slopes, intercepts = best.best_estimator_.coef_, best.best_estimator_.intercept_
    if len(slopes) == 1:  # two classes: the log odds against the first
        slopes, intercepts = np.vstack([np.zeros_like(slopes), slopes]), np.r_[0.0, intercepts]
    return {"slopes": slopes, "intercepts": intercepts}


class SummaryRegressor(Regressor, _Summary):
    """Ridge regression on each variable's mean and last value, and the covariates."""


class SummaryClassifier(Classifier, _Summary):
    """Logistic regression on each variable's mean and last value, and the covariates."""
