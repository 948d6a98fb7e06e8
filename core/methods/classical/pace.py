"""PACE: each variable's functional principal component scores, then a linear, kernel or neural head."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...cohort.cohort import Cohort
from ...features.curve_model import CurveModel, fit_curves
from ...features.heads import KERNEL, LINEAR, NETWORK
from ...support.archive import Arrays
from ...support.errors import SEEDS
from .pipeline import Pipeline


@dataclass(eq=False, repr=False, kw_only=True)
class _Pace(Pipeline):
    random_state: int = 0

    def check_settings(self) -> None:
        SEEDS.check("The seed", self.random_state)

    def _learn(self, cohort: Cohort) -> Arrays:
        learned: Arrays = {}
        for v, values in enumerate(cohort.values.T):
            learned |= fit_curves(cohort.subject_of_visit, cohort.times, values).to_arrays(f"curves.{v}.")
        return learned

    def _curves(self) -> list[CurveModel]:
        return [CurveModel.from_arrays(self._fitted, f"curves.{v}.") for v in range(len(self.schema.variables))]

    def _features(self, cohort: Cohort) -> np.ndarray:
        subject, n = cohort.subject_of_visit, len(cohort)
        pairs = zip(self._curves(), cohort.values.T, strict=True)
        scores = [model.scores(subject, cohort.times, values, n) for model, values in pairs]
        unmeasured = [np.bincount(subject, ~np.isnan(values), n)[:, None] == 0 for values in cohort.values.T]
        return np.concatenate(scores + unmeasured, axis=1)

    def _scaling(self, inputs: np.ndarray) -> np.ndarray:
        # Scores keep their relative sizes, so that distance between subjects is distance between their curves.
        return self._shared_scaling(inputs, [len(model.components[0]) for model in self._curves()], total=True)


class PaceLinear(_Pace):
    name = "pace-linear"
    _head = LINEAR


class PaceKernel(_Pace):
    name = "pace-kernel"
    _head = KERNEL

    def facts(self) -> dict[str, Any]:
        """Each landmark is a training subject's scores and covariates."""
        return super().facts() | {"reference_subjects": len(self._fitted["landmarks"])}


class PaceNetwork(_Pace):
    name = "pace-nn"
    _head = NETWORK
