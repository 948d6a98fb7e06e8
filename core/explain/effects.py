"""What moves the predictions: hide some inputs, predict again, and measure the change."""

from dataclasses import dataclass

import numpy as np

from ..cohort.ragged import group_mean
from .attention import cohort_attention
from .subjects import Inspected

WINDOWS = 12
FEWEST_FOR_BANDS = 5
_RESAMPLES = 1_000


@dataclass(frozen=True, eq=False)
class Importance:
    """Each array is things × (mean, low, high), with a 95% bootstrap interval over subjects; NaN if nobody counts."""

    attention: np.ndarray
    effect: np.ndarray
    subjects: np.ndarray
    """How many each effect was measured on."""
    seen: np.ndarray
    """And each attention."""


def time_importance(inspected: Inspected) -> tuple[np.ndarray, Importance]:
    """The centres of up to 12 windows, and each one's importance, over all variables."""
    windows = (attention := cohort_attention(inspected, WINDOWS)).windows
    column = np.arange(windows.columns)
    thing = np.where(column < windows.visit_columns, column % len(windows.times), -1)
    of_token = thing[windows.column_of_slot][inspected.tokens.slot]
    moves = [movements(inspected, of_token == k) for k in range(len(windows.times))]
    return windows.times, _importance(attention.received, thing, moves)


def input_importance(inspected: Inspected) -> tuple[list[str], Importance]:
    """Of each covariate that the model uses and, where it uses several, each variable as a whole."""
    attention, schema = cohort_attention(inspected, 1), inspected.model.schema
    variables = [name for name in schema.variables if name not in schema.unused]
    names = [name for name in schema.covariates if name not in schema.unused]
    if len(variables) > 1:
        names = variables + names
    inputs = [*schema.variables, *schema.covariates]
    # The last column is the outcome token's.
    thing = np.array([names.index(name) if name in names else -1 for name in inputs] + [-1])
    of_token = thing[attention.windows.column_of_slot][inspected.tokens.slot]
    moves = []
    for k, name in enumerate(names):
        hidden = of_token == k
        if schema.covariates.get(name) and hidden.any():
            moved = inspected.model.kind.distances(inspected.without_category(name), inspected.outputs)
            moves.append(np.where(np.bincount(inspected.tokens.subject, hidden) > 0, moved, np.nan))
        else:
            moves.append(movements(inspected, hidden))
    return names, _importance(attention.received, thing, moves)


def with_interval(values: np.ndarray) -> np.ndarray:
    """The mean of those that are not NaN, and its percentile bootstrap interval."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return np.full(3, np.nan)
    if len(known) < FEWEST_FOR_BANDS:
        return np.array([known.mean(), np.nan, np.nan])
    means = np.random.default_rng(0).choice(known, (_RESAMPLES, len(known))).mean(axis=1)
    return np.r_[known.mean(), np.quantile(means, [0.025, 0.975])]


def clear_peak(values: np.ndarray) -> int | None:
    """The highest row of (mean, low, high), if its band lies above those of at least half of the others."""
    banded = np.flatnonzero(~np.isnan(values[:, 1]))
    if len(banded) < 2:
        return None
    peak = int(banded[values[banded, 0].argmax()])
    return peak if 2 * np.sum(values[banded, 2] < values[peak, 1]) >= len(banded) - 1 else None


def _importance(received: np.ndarray, thing: np.ndarray, moves: list[np.ndarray]) -> Importance:
    """``thing`` says, for each column, what it belongs to; −1 for nothing. ``moves`` has each thing's movements."""
    n, things = len(received), range(len(moves))
    attention = [
        group_mean(np.arange(n).repeat(np.sum(thing == k)), received[:, thing == k].ravel(), n) for k in things
    ]
    attended, effect = (np.reshape([with_interval(v) for v in rows], (-1, 3)) for rows in (attention, moves))
    seen, measured = (np.array([np.sum(~np.isnan(v)) for v in rows]) for rows in (attention, moves))
    return Importance(attended, effect, measured, seen)


def movements(inspected: Inspected, hidden: np.ndarray) -> np.ndarray:
    """How far each subject's prediction moves without these tokens; for classes, the probability that shifts.

    NaN for a subject who has none of them, so that rarely observed inputs do not look weak, and for one
    who would be left without a visit.
    """
    tokens, n = inspected.tokens, len(inspected.cohort)
    remains = ~hidden & (tokens.slot < inspected.tokenizer.visit_slots)
    affected = np.flatnonzero(np.bincount(tokens.subject, hidden, n) * np.bincount(tokens.subject, remains, n))
    moved = np.full(n, np.nan)
    if len(affected):
        without = inspected.predict(tokens.where(~hidden).of_subjects(affected))
        moved[affected] = inspected.model.kind.distances(without, inspected.outputs[affected])
    return moved
