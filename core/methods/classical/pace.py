"""The PACE methods: a linear, kernel or network head on each variable's functional principal component scores.

PACE estimates a subject's scores from its sparse visits by conditional expectation. ``features.curve_model`` has
the model and the equations, and ``features.curve_features`` the choice of how many scores are used.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.outcomes import Target
from ...features.curve_features import (
    BY_PREDICTION,
    BY_VARIANCE,
    COMPONENT_RULES,
    CurveScores,
    choose_scores,
    scores_from_arrays,
    scores_to_arrays,
)
from ...features.curve_model import fit_curves
from ...features.kernel_head import KernelHead
from ...features.linear_head import LinearHead
from ...features.network_head import NetworkHead
from ...support.archive import Arrays
from ...support.errors import SEEDS, check_choice
from .pipeline import ColumnGroup, Pipeline


@dataclass(eq=False, repr=False, kw_only=True)
class Pace(Pipeline):
    """A pipeline whose features are each variable's scores, and then a flag for each variable that was not measured."""

    random_state: int = 0
    components: str = BY_PREDICTION
    """How the number of components is chosen: by prediction error, or as the fewest with 99% of the variance."""

    def check_settings(self) -> None:
        SEEDS.check("The seed", self.random_state)
        check_choice("components", self.components, COMPONENT_RULES)

    @classmethod
    def from_saved_settings(cls, settings: dict[str, Any], device: str) -> Self:
        # A file of release 1 lacks this setting.
        return super().from_saved_settings({"components": BY_VARIANCE} | settings, device)

    def learn_features(self, cohort: Cohort) -> Arrays:
        models = [fit_curves(cohort.subject_of_visit, cohort.times, values) for values in cohort.values.T]
        scores_of = CurveScores.leading if self.components == BY_VARIANCE else CurveScores.every
        return scores_to_arrays([scores_of(model) for model in models])

    def select_features(self, cohort: Cohort, target: Target) -> None:
        if self.components == BY_VARIANCE:
            return
        every = self._curve_scores()
        ends = np.cumsum([len(scores) for scores in every])
        *all_scores, other_inputs = np.split(self.fit_scaling(cohort), ends, axis=1)
        models = [scores.model for scores in every]
        self.fitted = scores_to_arrays(choose_scores(models, all_scores, other_inputs, target))

    def features(self, cohort: Cohort) -> np.ndarray:
        subject = cohort.subject_of_visit
        scores = []
        unmeasured_flags = []
        for curve_scores, values in zip(self._curve_scores(), cohort.values.T, strict=True):
            scores.append(curve_scores(subject, cohort.times, values, len(cohort)))
            n_measured = np.bincount(subject[~np.isnan(values)], minlength=len(cohort))
            unmeasured_flags.append(n_measured == 0)
        return np.column_stack([*scores, *unmeasured_flags])

    def column_groups(self) -> list[ColumnGroup]:
        """A variable's scores share a scale, so that the distance between two subjects is that between their curves."""
        return [ColumnGroup(len(scores), total_variance=1) for scores in self._curve_scores()]

    def _curve_scores(self) -> list[CurveScores]:
        return scores_from_arrays(self.fitted, len(self.schema.variables))


class PaceLinear(Pace):
    """Ridge, logistic or Cox regression on the scores and the covariates."""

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
