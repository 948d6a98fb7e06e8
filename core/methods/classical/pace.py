"""The PACE methods: a linear, kernel or network head on each variable's functional principal component scores.

PACE estimates a subject's scores from its sparse visits by conditional expectation. ``features.curve_model`` has
the model and the equations.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...features.curve_model import CurveModel, fit_curves
from ...features.kernel_head import KernelHead
from ...features.linear_head import LinearHead
from ...features.network_head import NetworkHead
from ...support.archive import Arrays
from ...support.errors import SEEDS
from .pipeline import ColumnGroup, Pipeline


@dataclass(eq=False, repr=False, kw_only=True)
class Pace(Pipeline):
    """A pipeline whose features are each variable's scores, and then a flag for each variable that was not measured."""

    random_state: int = 0

    def check_settings(self) -> None:
        SEEDS.check("The seed", self.random_state)

    def learn_features(self, cohort: Cohort) -> Arrays:
        learned: Arrays = {}
        for variable, values in enumerate(cohort.values.T):
            model = fit_curves(cohort.subject_of_visit, cohort.times, values)
            learned |= model.to_arrays(f"curves.{variable}.")
        return learned

    def features(self, cohort: Cohort) -> np.ndarray:
        subject = cohort.subject_of_visit
        scores = []
        unmeasured_flags = []
        for model, values in zip(self._curve_models(), cohort.values.T, strict=True):
            scores.append(model.scores(subject, cohort.times, values, len(cohort)))
            n_measured = np.bincount(subject[~np.isnan(values)], minlength=len(cohort))
            unmeasured_flags.append(n_measured == 0)
        return np.column_stack([*scores, *unmeasured_flags])

    def column_groups(self) -> list[ColumnGroup]:
        """A variable's scores share a scale, so that the distance between two subjects is that between their curves."""
        return [ColumnGroup(len(model.components.shares), total_variance=1) for model in self._curve_models()]

    def _curve_models(self) -> list[CurveModel]:
        n_variables = len(self.schema.variables)
        return [CurveModel.from_arrays(self.fitted, f"curves.{variable}.") for variable in range(n_variables)]


class PaceLinear(Pace):
    """Ridge or logistic regression on the scores and the covariates."""

    name = "pace-linear"
    head = LinearHead()


class PaceKernel(Pace):
    """Kernel regression on the scores and the covariates."""

    name = "pace-kernel"
    head = KernelHead()

    def facts(self) -> dict[str, Any]:
        # A landmark is a training subject's scores and covariates, so users are told how many the model holds.
        return super().facts() | {"reference_subjects": len(self.fitted["landmarks"])}


class PaceNetwork(Pace):
    """A small neural network on the scores and the covariates."""

    name = "pace-nn"
    head = NetworkHead()
