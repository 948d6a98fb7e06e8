"""The Bayes floor as a method, so that it can stand in any comparison on simulated data.

The *floor* is the error of the best possible prediction from a subject's visits. No method can expect a lower one.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.outcomes import HeldOut, Target
from ...estimator.method import Method, State
from ...support.archive import Arrays
from ...support.errors import IDATLabError
from ...support.progress import Watcher
from ..registry import SIMULATIONS_ONLY


class Bayes(Method):
    """E[outcome | visits] under the true model, which the simulator has worked out."""

    name = "bayes"

    def encode(self, cohort: Cohort) -> Cohort:
        """Keep the simulator's prediction, which encoding hides from every other method."""
        if cohort.bayes is None:
            raise IDATLabError(SIMULATIONS_ONLY)
        return replace(super().encode(cohort), bayes=cohort.bayes)

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        return HeldOut(target, self.predict(cohort))

    def predict(self, cohort: Cohort) -> np.ndarray:
        expected = np.asarray(cohort.bayes)
        probabilities = np.column_stack([1 - expected, expected])  # a simulated class is 0 or 1
        return self.kind.pick(regression=expected, classification=probabilities, survival=expected)

    def facts(self) -> dict[str, Any]:
        return {"parameters": 0}

    def export(self) -> tuple[State, Arrays]:
        return {}, {}

    def restore(self, state: State, arrays: Arrays) -> None:
        """Nothing is learned, so there is nothing to restore."""
