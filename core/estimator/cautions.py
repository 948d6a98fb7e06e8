"""Notes for the user: what a fit did to the training data, and where new subjects differ from those.

Each function returns a list of notes, which is empty if there is nothing to say. A ``Doubt`` is a note that the app
shows as a warning. ``cohort.wild`` says what a wild value is.
"""

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.grid import time_span
from ..cohort.outcomes import Target
from ..cohort.wild import is_far_from, is_outside
from ..support.errors import Doubt
from ..support.text import count, listing, quote, range_label
from .safeguards import Safeguards, numeric_inputs, subject_of_values
from .schema import Schema, covariate_cells

_FAR_PREDICTION_MARGIN = 0.25
"""The margin beyond the training outcomes, as a share of their range, outside which a prediction gets a note."""


# Notes on the training subjects


def notes_on_fit(schema: Schema, cohort: Cohort, target: Target) -> list[str]:
    """What was done to the training subjects' inputs and outcomes."""
    notes = []
    if schema.safeguards is not None:
        notes += _scarce_inputs(schema.safeguards)
        notes += _wild_training_values(schema.safeguards, cohort)
    notes += _wild_training_times(cohort)
    notes += _wild_training_outcomes(schema, target)
    return notes


def _scarce_inputs(safeguards: Safeguards) -> list[str]:
    notes = []
    if safeguards.scarce:
        names = listing(safeguards.scarce)
        notes.append(f"Not used, since too few training subjects have a value, or differ: {names}.")
    for name, categories in safeguards.rare_categories.items():
        notes.append(f"Too rare to learn from, and so counted as unknown: {listing(categories, 4)} in {quote(name)}.")
    return notes


def _wild_training_values(safeguards: Safeguards, cohort: Cohort) -> list[str]:
    inputs = numeric_inputs(cohort)
    notes = []
    for name, (low, high) in safeguards.ordinary_ranges.items():
        wild = int(is_outside(inputs[name], (low, high)).sum())
        if wild:
            notes.append(f"In training, {quote(name)} had {count(wild, 'wild value')}, {_pulled_in(low, high)}.")
    return notes


def _wild_training_times(cohort: Cohort) -> list[str]:
    first, last = time_span(cohort)
    wild = int(is_outside(cohort.times, (first, last)).sum())
    if not wild:
        return []
    return [
        f"In training, {count(wild, 'visit')} had a wild time, read as the nearest of the others, which run "
        f"from {range_label(first, last)}."
    ]


def _wild_training_outcomes(schema: Schema, target: Target) -> list[str]:
    if schema.outcome_range is None:
        return []
    low, high = schema.outcome_range
    wild = target.ids[is_outside(target.values, (low, high))]
    if len(wild) == 0:
        return []
    return [f"In training, the outcome was wild for {listing(wild, 5)}, and was {_pulled_in(low, high)}."]


def _pulled_in(low: float, high: float) -> str:
    return f"read as the nearest end of its ordinary range, {range_label(low, high)}"


# Notes on new subjects' inputs


def notes_on_inputs(schema: Schema, cohort: Cohort) -> list[str]:
    """Every way in which these subjects' inputs differ from what the model has seen."""
    notes = _early_or_late_visits(schema, cohort)
    notes += other_unit_of_time(schema, cohort)
    notes += _values_out_of_range(schema, cohort)
    notes += wild_values(schema, cohort)
    for name in schema.covariates:
        if name not in schema.unused:
            notes += _unknown_covariate(schema, cohort, name)
    return notes


def _early_or_late_visits(schema: Schema, cohort: Cohort) -> list[str]:
    start, end = schema.time_range
    subjects = np.unique(cohort.subject_of_visit[is_outside(cohort.times, (start, end))])
    if len(subjects) == 0:
        return []
    return [
        f"Extrapolation: {count(len(subjects), 'subject')} had visits outside the training times, "
        f"{range_label(start, end)}. Trust those predictions less."
    ]


def other_unit_of_time(schema: Schema, cohort: Cohort) -> list[str]:
    """A note if all visits fall within a twentieth of the training times' range, as times in a larger unit would."""
    start, end = schema.time_range
    if cohort.visit_counts.max() == 1 or np.ptp(cohort.times) >= (end - start) / 20:
        return []
    return [
        f"All visits lie from {range_label(cohort.times.min(), cohort.times.max())}, while training times "
        f"ran from {range_label(start, end)}. Check that time is in the training file's unit."
    ]


def _values_out_of_range(schema: Schema, cohort: Cohort) -> list[str]:
    """A note for each input that lies outside its training range by more than a twentieth of that range."""
    inputs = numeric_inputs(schema.matched(cohort))
    notes = []
    for name, (low, high) in schema.value_ranges.items():
        slack = (high - low) / 20
        outside = int(is_outside(inputs[name], (low - slack, high + slack)).sum())
        if outside and name not in schema.unused:
            notes.append(
                f"{quote(name)} has {count(outside, 'value')} outside its training range, "
                f"{range_label(low, high)}. Check the unit, and trust those predictions less."
            )
    return notes


def wild_values(schema: Schema, cohort: Cohort) -> list[str]:
    """A note for each input that has values which the model reads as the nearest ordinary one."""
    if schema.safeguards is None:
        return []
    matched = schema.matched(cohort)
    notes = []
    for name, is_wild in schema.safeguards.wild_masks(matched, schema.value_ranges).items():
        if is_wild.any():
            subjects = np.unique(subject_of_values(matched, name)[is_wild])
            low, high = schema.safeguards.ordinary_ranges[name]
            ids = listing(matched.ids[subjects], 5)
            noun = "subject" if len(subjects) == 1 else "subjects"
            notes.append(f"{quote(name)} is wild for {noun} {ids}, and was {_pulled_in(low, high)}.")
    return notes


def _unknown_covariate(schema: Schema, cohort: Cohort, name: str) -> list[str]:
    """Notes on the subjects for whom a covariate is missing, or is of a category that the model does not know."""
    cells = covariate_cells(name, cohort)
    if cells is None:
        cells = np.full(len(cohort), np.nan)
    is_missing = pd.isna(cells)
    is_unknown = np.isnan(schema.covariate_as_numbers(name, cohort))
    is_unseen = is_unknown & ~is_missing

    notes = []
    if is_missing.any():
        if not is_unknown[is_missing].any():
            how = "like the training subjects for whom it was blank"
        elif name in schema.category_shares:
            how = "as the training subjects' mix of its categories"
        else:
            how = "without it"
        subjects = count(int(is_missing.sum()), "subject")
        notes.append(f"Covariate {quote(name)} is missing for {subjects}, predicted {how}.")
    if is_unseen.any():
        notes.append(
            f"Covariate {quote(name)} has categories too rare or not seen in training "
            f"({listing(pd.unique(cells[is_unseen]), 4)}), which count as unknown."
        )
    if schema.safeguards is None and schema.covariates[name] and is_unknown.any():
        notes.append(f"A model saved by IDAT Lab 0.1 can be biased where {quote(name)} is unknown. Fit it again.")
    return notes


# Notes on new subjects' outcomes and predictions


def far_outcomes(schema: Schema, tested: Target) -> list[str]:
    """A note on the test subjects whose outcomes are wild beside the training outcomes."""
    if schema.outcome_range is None:
        return []
    low, high = schema.outcome_range
    far = tested.ids[is_far_from(tested.values, low, high)]
    if len(far) == 0:
        return []
    note = Doubt(
        f"The outcome of {count(len(far), 'test subject')} ({listing(far, 5)}) is far from all training outcomes, "
        "and can decide every method's error. If it is a slip, correct it in the file."
    )
    return [note]


def far_predictions(schema: Schema, ids: np.ndarray, predictions: np.ndarray) -> list[str]:
    """A note that names the subjects whose predictions lie far outside the training outcomes."""
    if schema.outcome_range is None:
        return []
    low, high = schema.outcome_range
    slack = _FAR_PREDICTION_MARGIN * (high - low)
    far = pd.unique(ids[is_outside(predictions, (low - slack, high + slack))])
    if len(far) == 0:
        return []
    note = Doubt(
        f"The prediction for {count(len(far), 'subject')} ({listing(far, 5)}) is far outside the training "
        f"outcomes, which ran from {range_label(low, high)}. Check the inputs, and do not rely on it."
    )
    return [note]
