"""What keeps a few cells from wrecking a fit: inputs with almost no data go unused, and wild values are pulled in.

Every method gets its inputs through here, in fitting and in prediction.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort, with_values
from ..cohort.grid import time_span
from ..cohort.scaling import ENOUGH_SUBJECTS, is_unusual
from ..cohort.wild import GROUP, is_far_from, is_outside, ordinary_values
from ..support.text import count, listing, quote, range_label

Ranges = dict[str, list[float]]
"""The two ends, for each measured variable and numeric covariate."""


def numeric_inputs(cohort: Cohort) -> dict[str, np.ndarray]:
    """By name: each variable's values at the visits, and each numeric covariate's for the subjects."""
    inputs = dict(zip(cohort.variables, cohort.values.T, strict=True))
    return inputs | {name: cells for name, cells in cohort.covariates.items() if cells.dtype != object}


def owners(cohort: Cohort, name: str) -> np.ndarray:
    """The subject of each of an input's values."""
    return cohort.subject_of_visit if name in cohort.variables else np.arange(len(cohort))


@dataclass(frozen=True)
class Safeguards:
    scarce: list[str]
    """The variables and covariates that too few training subjects had, or differed in. They are not used."""
    rare_categories: dict[str, list[str]]
    """By covariate: those that too few training subjects had. They count as unknown."""
    ordinary_ranges: Ranges
    """Of the training values that were not wild."""
    commonest_variable: str
    typical_value: float
    """That variable's median. It stands in for a subject who has nothing but scarce variables."""

    @classmethod
    def of(cls, cohort: Cohort) -> "Safeguards":
        enough = min(ENOUGH_SUBJECTS, len(cohort) / 2)
        enough_to_differ = min(GROUP, len(cohort) / 10)  # fewer cannot show what their category does
        inputs = numeric_inputs(cohort)
        measured = {name: _subjects_with(cohort, name, ~np.isnan(values)) for name, values in inputs.items()}
        commonest = max(cohort.variables, key=lambda name: measured[name])

        scarce, rare_categories = [], {}
        for name, values in inputs.items():
            if name == commonest:
                continue
            if measured[name] < enough or 0 < _subjects_with(cohort, name, is_unusual(values)) < enough_to_differ:
                scarce.append(name)
        for name, cells in cohort.covariates.items():
            if name not in inputs:
                levels, members = np.unique(cells[~pd.isna(cells)], return_counts=True)
                is_rare = members < enough_to_differ
                if members[~is_rare].sum() < enough:
                    scarce.append(name)
                elif is_rare.any():
                    rare_categories[name] = levels[is_rare].tolist()

        used = [name for name in inputs if name not in scarce]
        ranges = {name: list(ordinary_values(inputs[name], owners(cohort, name))) for name in used}
        return cls(scarce, rare_categories, ranges, commonest, float(np.nanmedian(inputs[commonest])))

    def apply(self, encoded: Cohort, seen: Ranges) -> Cohort:
        """The same subjects, as a method is given them. ``seen`` are the training ranges, wild values included."""
        inputs = numeric_inputs(encoded)
        for name, is_pulled in self.wild_masks(encoded, seen).items():
            low, high = self.ordinary_ranges[name]
            inputs[name] = np.where(is_pulled, inputs[name].clip(low, high), inputs[name])
        for name in self.scarce:
            inputs[name] = np.full(len(inputs[name]), np.nan)

        values = np.stack([inputs[name] for name in encoded.variables], axis=1)
        visits_left = np.bincount(encoded.subject_of_visit, ~np.isnan(values).all(axis=1))
        first_visits = encoded.offsets[:-1][visits_left == 0]
        values[first_visits, encoded.variables.index(self.commonest_variable)] = self.typical_value
        covariates = {name: inputs[name] for name in encoded.covariates}
        return with_values(replace(encoded, covariates=covariates), values)

    def wild_masks(self, encoded: Cohort, seen: Ranges) -> dict[str, np.ndarray]:
        """For each input, a mask of the values that are read as the nearest ordinary one.

        A new subject with several values, all far beyond the training values, is likelier in other units than a slip.
        Those values stay, so that the prediction looks as wrong as it is.
        """
        inputs, masks = numeric_inputs(encoded), {}
        for name, (low, high) in self.ordinary_ranges.items():
            values = inputs[name]
            masks[name] = is_far_from(values, low, high)
            if low < high:  # an input that never varied has no effect to extrapolate
                subject = owners(encoded, name)
                known = np.bincount(subject, ~np.isnan(values))
                beyond = np.bincount(subject, is_far_from(values, *seen[name]))
                is_in_other_units = (known > 1) & (beyond == known)
                masks[name] &= ~is_in_other_units[subject]
        return masks

    def notes_on_fit(self, cohort: Cohort) -> list[str]:
        """What was done to the training subjects' data."""
        notes = []
        if self.scarce:
            notes.append(f"Not used, since too few training subjects have a value, or differ: {listing(self.scarce)}.")
        for name, levels in self.rare_categories.items():
            notes.append(f"Too rare to learn from, and so counted as unknown: {listing(levels, 4)} in {quote(name)}.")
        inputs = numeric_inputs(cohort)
        for name, (low, high) in self.ordinary_ranges.items():
            if wild := int(is_outside(inputs[name], (low, high)).sum()):
                notes.append(f"In training, {quote(name)} had {count(wild, 'wild value')}, {self.treatment(name)}.")
        span = time_span(cohort)
        if wild := int(is_outside(cohort.times, span).sum()):
            notes.append(
                f"In training, {count(wild, 'visit')} had a wild time, read as the nearest of the others, which run "
                f"from {range_label(*span)}."
            )
        return notes

    def treatment(self, name: str) -> str:
        low, high = self.ordinary_ranges[name]
        return f"read as the nearest end of its ordinary range, {range_label(low, high)}"


def _subjects_with(cohort: Cohort, name: str, mask: np.ndarray) -> int:
    """How many have one of an input's values that this mask marks."""
    return len(np.unique(owners(cohort, name)[mask]))
