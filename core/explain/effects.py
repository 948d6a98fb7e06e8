"""What moves the predictions: hide some inputs, predict again, and measure the change.

A *part* is what is hidden at once: a window of time, a variable, or a covariate. Its *effect* is the mean distance by
which the outputs then move. The attention that each part receives is given beside it, since the two need not agree.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ..cohort.ragged import group_mean
from ..support.estimate import Estimate
from .attention import cohort_attention
from .inspected import Inspected

_MOST_WINDOWS = 12
_FEWEST_FOR_AN_INTERVAL = 5
_RESAMPLES = 1_000
_NO_PART = -1
"""The part number of a column or token that is never hidden."""

Part = TypeVar("Part", float, str)


@dataclass(frozen=True, eq=False)
class Importance(Generic[Part]):
    """Each part's attention and effect, as means over the subjects who have it. They are NaN if nobody has."""

    parts: list[Part]
    """The windows' centres, or the inputs' names. The other fields have an entry for each."""
    attention: list[Estimate]
    effect: list[Estimate]
    attention_subjects: np.ndarray
    """The number of subjects behind each mean of the attention."""
    effect_subjects: np.ndarray
    """The number of subjects behind each mean of the effect."""


def time_importance(inspected: Inspected) -> Importance[float]:
    """The importance of each of up to 12 windows of time, with all variables hidden together."""
    attention = cohort_attention(inspected, _MOST_WINDOWS)
    windows = attention.windows
    n_windows = len(windows.times)

    columns = np.arange(windows.n_columns)
    part_of_column = np.where(columns < windows.n_visit_columns, columns % n_windows, _NO_PART)
    column_of_token = windows.column_of_slot[inspected.tokens.slot]
    part_of_token = part_of_column[column_of_token]
    movements = [_movements(inspected, part_of_token == part) for part in range(n_windows)]
    return _importance(windows.times.tolist(), attention.received, part_of_column, movements)


def input_importance(inspected: Inspected) -> Importance[str]:
    """The importance of each covariate that the model uses and, if it uses several variables, of each as a whole."""
    schema = inspected.model.schema
    names = [name for name in schema.covariates if name not in schema.unused]
    variables = [name for name in schema.variables if name not in schema.unused]
    if len(variables) > 1:
        names = variables + names

    # With a single window there is one column for each input, and then the outcome token's.
    attention = cohort_attention(inspected, most_windows=1)
    inputs = [*schema.variables, *schema.covariates]
    part_of_input = [names.index(name) if name in names else _NO_PART for name in inputs]
    part_of_column = np.array([*part_of_input, _NO_PART])
    column_of_token = attention.windows.column_of_slot[inspected.tokens.slot]
    part_of_token = part_of_column[column_of_token]

    movements = []
    for part, name in enumerate(names):
        is_hidden = part_of_token == part
        has_categories = bool(schema.covariates.get(name))
        if has_categories and is_hidden.any():
            movements.append(_movements_without_category(inspected, name, is_hidden))
        else:
            movements.append(_movements(inspected, is_hidden))
    return _importance(names, attention.received, part_of_column, movements)


def clear_peak(estimates: list[Estimate]) -> int | None:
    """The position of the highest estimate, if at least half of the others are clearly below its whole interval.

    Only estimates that have an interval count.
    """
    candidates = [position for position, estimate in enumerate(estimates) if estimate.has_interval]
    n_others = len(candidates) - 1
    if n_others < 1:
        return None
    peak = max(candidates, key=lambda position: estimates[position].value)
    n_below = sum(estimate.is_clearly_below(estimates[peak].low) for estimate in estimates)
    return peak if n_below >= n_others / 2 else None


def mean_of_known(values: np.ndarray) -> Estimate:
    """The mean of the values that are not NaN, with a percentile bootstrap interval if they are five or more."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return Estimate(np.nan, np.nan, np.nan)
    mean = float(known.mean())
    if len(known) < _FEWEST_FOR_AN_INTERVAL:
        return Estimate(mean, np.nan, np.nan)
    resamples = np.random.default_rng(0).choice(known, (_RESAMPLES, len(known)))
    low, high = np.quantile(resamples.mean(axis=1), [0.025, 0.975])
    return Estimate(mean, float(low), float(high))


def _movements(inspected: Inspected, is_hidden: np.ndarray) -> np.ndarray:
    """How far each subject's output moves without the tokens in this mask.

    It is NaN for a subject who has none of them, so that a rarely observed input does not look weak. It is also NaN
    for a subject who would be left without a visit.
    """
    is_visit = inspected.tokens.slot < inspected.tokenizer.visit_slots
    loses_a_token = _has_any(inspected, is_hidden)
    keeps_a_visit = _has_any(inspected, is_visit & ~is_hidden)
    affected = np.flatnonzero(loses_a_token & keeps_a_visit)

    movements = np.full(len(inspected.cohort), np.nan)
    if len(affected) > 0:
        remaining = inspected.tokens.where(~is_hidden).of_subjects(affected)
        outputs = inspected.predict(remaining)
        movements[affected] = inspected.model.kind.distances(outputs, inspected.outputs[affected])
    return movements


def _movements_without_category(inspected: Inspected, name: str, is_hidden: np.ndarray) -> np.ndarray:
    """How far each subject's output moves when this categorical covariate, whose tokens are the mask, is unknown.

    It is NaN for a subject whose category is unknown already.
    """
    distances = inspected.model.kind.distances(inspected.without_category(name), inspected.outputs)
    return np.where(_has_any(inspected, is_hidden), distances, np.nan)


def _has_any(inspected: Inspected, token_mask: np.ndarray) -> np.ndarray:
    """A mask of the subjects who have a token in this mask."""
    return np.bincount(inspected.tokens.subject[token_mask], minlength=len(inspected.cohort)) > 0


def _importance(
    parts: list[Part], received: np.ndarray, part_of_column: np.ndarray, movements: list[np.ndarray]
) -> Importance[Part]:
    """Average over subjects. ``received`` is subjects × columns, and ``movements`` has an array for each part."""
    attention = [_row_means(received[:, part_of_column == part]) for part in range(len(parts))]
    return Importance(
        parts=parts,
        attention=[mean_of_known(of_part) for of_part in attention],
        effect=[mean_of_known(of_part) for of_part in movements],
        attention_subjects=np.array([_count_known(of_part) for of_part in attention]),
        effect_subjects=np.array([_count_known(of_part) for of_part in movements]),
    )


def _row_means(table: np.ndarray) -> np.ndarray:
    """Each row's mean, leaving out NaN. Unlike ``np.nanmean``, it does not warn of a row that is all NaN."""
    n_rows, n_columns = table.shape
    return group_mean(np.arange(n_rows).repeat(n_columns), table.ravel(), n_rows)


def _count_known(values: np.ndarray) -> int:
    return int(np.sum(~np.isnan(values)))
