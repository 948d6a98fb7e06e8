"""Safeguards against a few cells ruining a fit: inputs with almost no data are unused, and wild values are clipped.

Every method gets its inputs through here, in fitting and in prediction.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort, with_values
from ..cohort.labels import holds_labels
from ..cohort.scaling import ENOUGH_SUBJECTS, is_unusual
from ..cohort.wild import SMALLEST_GROUP, is_far_from, ordinary_values

Ranges = dict[str, list[float]]
"""The lower and upper end of a range, for each measured variable and numeric covariate."""


def numeric_inputs(cohort: Cohort) -> dict[str, np.ndarray]:
    """The numeric inputs by name: each variable's values per visit, and each numeric covariate's per subject."""
    variables = dict(zip(cohort.variables, cohort.values.T, strict=True))
    covariates = {name: cells for name, cells in cohort.covariates.items() if not holds_labels(cells)}
    return variables | covariates


def subject_of_values(cohort: Cohort, name: str) -> np.ndarray:
    """For each value of a variable or covariate, the position of its subject."""
    return cohort.subject_of_visit if name in cohort.variables else np.arange(len(cohort))


@dataclass(frozen=True)
class Safeguards:
    """Which inputs a model leaves unused, and within what ranges it takes the others as they stand."""

    scarce: list[str]
    """The variables and covariates that too few training subjects had, or differed in. They are not used."""
    rare_categories: dict[str, list[str]]
    """For each covariate, the categories that too few training subjects had. They count as unknown."""
    ordinary_ranges: Ranges
    """The ranges of the training values that were not wild."""
    commonest_variable: str
    """The variable that most training subjects had. It is always used."""
    typical_value: float
    """That variable's median. It stands in for a subject who has nothing but scarce variables."""

    @classmethod
    def of(cls, cohort: Cohort) -> "Safeguards":
        """The safeguards that these training subjects call for."""
        # How many subjects must have an input, and how many must differ in it to show what the difference does.
        enough = min(ENOUGH_SUBJECTS, len(cohort) / 2)
        enough_to_differ = min(SMALLEST_GROUP, len(cohort) / 10)

        inputs = numeric_inputs(cohort)
        measured = {name: _count_subjects(cohort, name, ~np.isnan(values)) for name, values in inputs.items()}
        commonest = max(cohort.variables, key=lambda name: measured[name])

        scarce = []
        for name, values in inputs.items():
            if name == commonest:
                continue
            differing = _count_subjects(cohort, name, is_unusual(values))
            if measured[name] < enough or 0 < differing < enough_to_differ:
                scarce.append(name)

        rare_categories = {}
        for name, cells in cohort.covariates.items():
            if name in inputs:
                continue
            categories, category_sizes = np.unique(cells[~pd.isna(cells)], return_counts=True)
            is_rare = category_sizes < enough_to_differ
            if category_sizes[~is_rare].sum() < enough:
                scarce.append(name)
            elif is_rare.any():
                rare_categories[name] = categories[is_rare].tolist()

        ranges = {}
        for name, values in inputs.items():
            if name not in scarce:
                ranges[name] = list(ordinary_values(values, subject_of_values(cohort, name)))
        return cls(scarce, rare_categories, ranges, commonest, float(np.nanmedian(inputs[commonest])))

    def apply(self, matched: Cohort, seen: Ranges) -> Cohort:
        """The subjects that ``Schema.matched`` gave, with wild values clipped and scarce inputs blanked.

        ``seen`` are the training ranges, wild values included.
        """
        inputs = numeric_inputs(matched)
        for name, is_wild in self.wild_masks(matched, seen).items():
            low, high = self.ordinary_ranges[name]
            inputs[name] = np.where(is_wild, inputs[name].clip(low, high), inputs[name])
        for name in self.scarce:
            inputs[name] = np.full(len(inputs[name]), np.nan)
        values = np.stack([inputs[name] for name in matched.variables], axis=1)
        covariates = {name: inputs[name] for name in matched.covariates}

        # A subject who is left with no value gets the typical one, at their first visit.
        has_value = ~np.isnan(values).all(axis=1)
        visits_left = np.bincount(matched.subject_of_visit, has_value)
        first_visits = matched.offsets[:-1][visits_left == 0]
        values[first_visits, matched.variables.index(self.commonest_variable)] = self.typical_value
        return with_values(replace(matched, covariates=covariates), values)

    def wild_masks(self, matched: Cohort, seen: Ranges) -> dict[str, np.ndarray]:
        """For each input, a mask of the values that are read as the nearest ordinary one.

        A new subject with several values, all far beyond the training values, is probably in other units, not mistyped.
        Those values stay, so that the prediction looks as wrong as it is.
        """
        inputs = numeric_inputs(matched)
        masks = {}
        for name, (low, high) in self.ordinary_ranges.items():
            values = inputs[name]
            masks[name] = is_far_from(values, low, high)
            if low < high:  # an input that never varied has no effect to extrapolate
                subject = subject_of_values(matched, name)
                known = np.bincount(subject, ~np.isnan(values))
                beyond = np.bincount(subject, is_far_from(values, *seen[name]))
                is_in_other_units = (known > 1) & (beyond == known)
                masks[name] &= ~is_in_other_units[subject]
        return masks


def _count_subjects(cohort: Cohort, name: str, mask: np.ndarray) -> int:
    """How many subjects own any of the values of an input that this mask marks."""
    return len(np.unique(subject_of_values(cohort, name)[mask]))
