"""The Bayes floor as a method, so that it can stand in any comparison on simulated data."""

from dataclasses import replace
from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...estimator.base import Classifier, Model, Regressor, Target, held_out
from ...support.archive import Arrays
from ...support.errors import IDATLabError
from ...support.progress import Watcher
from ..registry import SIMULATIONS_ONLY


class _Bayes(Model):
    _family = "bayes"

    def _encode(self, cohort: Cohort) -> Cohort:
        """The one method that is shown the simulator's prediction."""
        if cohort.bayes is None:
            raise IDATLabError(SIMULATIONS_ONLY)
        return replace(super()._encode(cohort), bayes=cohort.bayes)

    def _fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> np.ndarray:
        return held_out(target.values, self._predict(cohort))

    def _predict(self, cohort: Cohort) -> np.ndarray:
        expected = np.asarray(cohort.bayes)
        return np.c_[1 - expected, expected] if isinstance(self, Classifier) else expected

    def _summary(self) -> dict[str, Any]:
        return {"parameters": 0}

    def _export(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {}

    def _restore(self, state: dict[str, Any], arrays: Arrays) -> None:
        """It has no state."""


class BayesRegressor(Regressor, _Bayes):
    """E[outcome | visits] under the true model."""


class BayesClassifier(Classifier, _Bayes):
    """The same, as the probabilities of a simulated outcome of 0 or 1."""
