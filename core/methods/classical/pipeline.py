"""What the classical methods share: a subject becomes a row of numbers, and a head predicts from it."""

from typing import Any, ClassVar

import numpy as np

from ...cohort.cohort import Cohort, covariate_columns
from ...cohort.outcomes import HeldOut, Target
from ...cohort.scaling import subject_scaling
from ...estimator.method import Method, State
from ...features.heads import LINEAR, Fit, Head
from ...support.archive import Arrays
from ...support.memory import check_memory
from ...support.progress import Watcher

_FEATURES_A_VARIABLE = 16


class Pipeline(Method):
    """All fitted state is in the arrays ``_fitted``, so every such method can be saved."""

    _head: ClassVar[Head] = LINEAR
    _takes_nan = False

    def _learn(self, cohort: Cohort) -> Arrays:
        """Whatever ``_features`` needs to know of the training subjects."""
        return {}

    def _features(self, cohort: Cohort) -> np.ndarray:
        """Subjects × features of the visits."""
        raise NotImplementedError

    def check_memory(self, cohort: Cohort) -> None:
        check_memory(lambda: self._footprint(cohort, _FEATURES_A_VARIABLE * len(cohort.variables)), {})

    def _footprint(self, cohort: Cohort, features: int) -> float:
        """Bytes: some copies of the inputs as the head expands them, and of their cross products."""
        n, columns = len(cohort), features + covariate_columns(cohort) + len(cohort.covariates) + self._head.adds
        return 8.0 * (8 * n * columns + 4 * min(n, columns) ** 2)

    def _scaling(self, inputs: np.ndarray) -> np.ndarray:
        """Columns × (centre, scale)."""
        return np.array([subject_scaling(column) for column in inputs.T])

    def _shared_scaling(self, inputs: np.ndarray, groups: list[int], total: bool) -> np.ndarray:
        """The leading columns, in groups of these sizes, share a scale that makes their mean or total variance 1."""
        scaling = Pipeline._scaling(self, inputs)
        for end, size in zip(np.cumsum(groups), groups, strict=True):
            variance = inputs[:, end - size : end].var(axis=0).sum() / (1 if total else size)
            scaling[end - size : end, 1] = np.sqrt(variance) if variance > 1e-20 else 1.0
        return scaling

    def _inputs(self, cohort: Cohort) -> np.ndarray:
        columns = [self._features(cohort)]
        for name, levels in self.schema.covariates.items():
            cells = cohort.covariates[name][:, None]
            columns += [cells if levels is None else cells == np.arange(len(levels)), np.isnan(cells)]
        return np.concatenate(columns, axis=1, dtype=float)

    def _standardised(self, inputs: np.ndarray) -> np.ndarray:
        scaled = (inputs - self._fitted["centre"]) / self._fitted["scale"]
        return scaled if self._takes_nan else np.nan_to_num(scaled)

    def fit(self, cohort: Cohort, target: Target, watch: Watcher | None) -> HeldOut:
        return self._fit_head(cohort, target, self._learn(cohort))

    def _fit_head(self, cohort: Cohort, target: Target, learned: Arrays) -> HeldOut:
        self._fitted = learned
        inputs = self._inputs(cohort)
        self._fitted["centre"], self._fitted["scale"] = self._scaling(inputs).T
        state, held_out = self._fit_inputs(self._standardised(inputs), target, self.seed)
        self._fitted |= state
        return held_out

    def _fit_inputs(self, x: np.ndarray, target: Target, seed: int) -> Fit:
        return self._head.fit(x, target, seed)

    def _scores(self, x: np.ndarray) -> np.ndarray:
        return self._head.scores(self._fitted, x)

    def predict(self, cohort: Cohort) -> np.ndarray:
        scores = self._scores(self._standardised(self._inputs(cohort)))
        return self.kind.outputs_from_scores(scores)

    def facts(self) -> dict[str, Any]:
        return {"parameters": sum(a.size for name, a in self._fitted.items() if name.startswith(self._head.weights))}

    def export(self) -> tuple[State, Arrays]:
        return {}, self._fitted

    def restore(self, state: State, arrays: Arrays) -> None:
        self._fitted = arrays
