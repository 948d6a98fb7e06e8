"""``mixed``: a penalised regression on what a linear mixed model knows of each subject's curves.

It is the classical yardstick for every other method. ``features.curve_model`` has the mixed model.
"""

import numpy as np

from ...cohort.cohort import Cohort
from ...features.curve_features import CurveScores, residual_summaries, scores_from_arrays, scores_to_arrays
from ...features.curve_model import fit_curves
from ...features.linear_head import EvidenceHead
from ...support.archive import Arrays
from .pipeline import ColumnGroup, Pipeline

_VARIANCE_OF_SCORES = 0.25
"""The summed variance of a variable's scores, where any other input has 1. So the penalty falls hardest on the smallest
components, and a small cohort gets nearly a regression on the mean and last residual."""


class Mixed(Pipeline):
    """Ridge, logistic or Cox regression on each variable's scores, its mean and last residual, and the covariates."""

    name = "mixed"
    head = EvidenceHead()

    def learn_features(self, cohort: Cohort) -> Arrays:
        models = [fit_curves(cohort.subject_of_visit, cohort.times, values) for values in cohort.values.T]
        return scores_to_arrays([CurveScores.every(model) for model in models])

    def features(self, cohort: Cohort) -> np.ndarray:
        scores = []
        others = []
        for curve_scores, values in zip(self._curve_scores(), cohort.values.T, strict=True):
            visits = (cohort.subject_of_visit, cohort.times, values, len(cohort))
            scores.append(curve_scores(*visits))
            residuals = residual_summaries(curve_scores.model, *visits)
            is_unmeasured = np.isnan(residuals[:, 0])
            others += [residuals, is_unmeasured]
        return np.column_stack([*scores, *others])

    def column_groups(self) -> list[ColumnGroup]:
        return [ColumnGroup(len(scores), _VARIANCE_OF_SCORES) for scores in self._curve_scores()]

    def _curve_scores(self) -> list[CurveScores]:
        return scores_from_arrays(self.fitted, len(self.schema.variables))
