"""The *weight* that the pretrained IDAT's prediction puts on a visit: its change for each unit of that visit's value.

Unlike attention, this has a sign, and covers every way by which a value reaches the prediction. It is measured by
raising the values a little and predicting again. The model is not linear, so it holds only near the recorded values.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..cohort.grid import nearest_point
from .inspected import MOST_IN_A_HEATMAP
from .peaks import highest_window
from .pretrained import InspectedPretrained

_STEP = 1e-3
"""The amount by which values are raised, as a share of their range among the training subjects."""


@dataclass(frozen=True, eq=False)
class VisitWeights:
    """The weights on one variable's visits, by window of time."""

    times: np.ndarray
    """The windows' centres."""
    weights: np.ndarray
    """Subjects × windows: the mean weight of the subject's visits in the window, or NaN if it has none."""
    scores: np.ndarray
    """Each subject's prediction or log odds, apart from a constant that they all share."""

    @property
    def n_subjects(self) -> np.ndarray:
        """The number of subjects with a visit in each window."""
        return np.sum(~np.isnan(self.weights), axis=0)

    @property
    def heaviest_window(self) -> int:
        """The window in which the weights are largest on average, whatever their sign."""
        total_sizes = np.nansum(np.abs(self.weights), axis=0)
        return highest_window(total_sizes / self.n_subjects.clip(min=1), self.n_subjects)


def visit_weights(inspected: InspectedPretrained, variable: int, class_code: int | None = None) -> VisitWeights:
    """The weights of the predictions on this variable's visits or, given a class's code, those of its log odds."""
    number, sign = inspected.regression_for(class_code)
    slopes = sign * inspected.slopes[:, number]
    scores = inspected.features @ slopes
    step = _step(inspected, variable)

    encoded = inspected.encoded
    times = inspected.windows(MOST_IN_A_HEATMAP).times
    is_measured = ~np.isnan(encoded.values[:, variable])
    window_of_visit = nearest_point(times, encoded.times)
    weights = np.full((len(encoded), len(times)), np.nan)
    for window in np.unique(window_of_visit[is_measured]):
        is_raised = is_measured & (window_of_visit == window)
        subjects, visits_raised = np.unique(encoded.subject_of_visit[is_raised], return_counts=True)
        values = encoded.values.copy()
        values[is_raised, variable] += step
        raised = replace(encoded, values=values)[subjects]
        change = inspected.features_of(raised) @ slopes - scores[subjects]
        weights[subjects, window] = change / (step * visits_raised)
    return VisitWeights(times, weights, scores)


def _step(inspected: InspectedPretrained, variable: int) -> float:
    schema = inspected.model.schema
    ranges = schema.value_ranges if schema.safeguards is None else schema.safeguards.ordinary_ranges
    low, high = ranges.get(schema.variables[variable], (0.0, 0.0))  # a variable that is not used has no range
    return _STEP * (high - low if high > low else 1.0)
