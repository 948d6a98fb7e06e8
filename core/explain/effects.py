"""What moves the predictions: hide some inputs, predict again, and measure the change.

A *part* is what is hidden at once: a window of time, a variable, or a covariate. Its *effect* is the mean distance by
which the outputs then move. The attention that each part receives is given beside it, since the two need not agree.

A ``watch`` is told of each part before it is hidden, and cannot stop the work.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ..cohort.ragged import group_mean
from ..support.estimate import Estimate
from ..support.progress import Progress, Watcher
from .inspected import Inspected, Windows

_MOST_WINDOWS = 12
_FEWEST_FOR_AN_INTERVAL = 5
_RESAMPLES = 1_000
_NO_PART = -1
"""The part number of a column that is never hidden."""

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
    subject_limit: int | None = None
    """The number of subjects to which some part's effect was limited, to bound the work, or None if none was."""

    def note_on_limit(self) -> str:
        """A sentence on the ``subject_limit``, or nothing if there was none."""
        if self.subject_limit is None:
            return ""
        return (
            f"With {len(self.parts):,} inputs, each is hidden in at most {self.subject_limit:,} random subjects, "
            "so the inputs' effects are less precise."
        )


def time_importance(inspected: Inspected, watch: Watcher | None = None) -> Importance[float]:
    """The importance of each of up to 12 windows of time, with all variables hidden together."""
    windows = inspected.windows(_MOST_WINDOWS)
    n_windows = len(windows.times)

    columns = np.arange(windows.n_columns)
    part_of_column = np.where(columns < windows.n_visit_columns, columns % n_windows, _NO_PART)
    masks = _masks(part_of_column, n_windows, "Hiding each window of time", watch)
    return _importance(inspected, windows, windows.times.tolist(), masks, len(inspected.cohort))


def input_importance(inspected: Inspected, watch: Watcher | None = None) -> Importance[str]:
    """The importance of each covariate that the model uses and, if it uses several variables, of each as a whole."""
    schema = inspected.model.schema
    names = [name for name in schema.covariates if name not in schema.unused]
    variables = [name for name in schema.variables if name not in schema.unused]
    if len(variables) > 1:
        names = variables + names

    # With a single window there is one column for each input, and then that of any outcome token.
    windows = inspected.windows(most=1)
    part_of_column = np.full(windows.n_columns, _NO_PART)
    for column, name in enumerate([*schema.variables, *schema.covariates]):
        if name in names:
            part_of_column[column] = names.index(name)
    masks = _masks(part_of_column, len(names), "Hiding each input", watch)
    return _importance(inspected, windows, names, masks, inspected.subjects_per_input(len(names)))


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


def _masks(part_of_column: np.ndarray, n_parts: int, stage: str, watch: Watcher | None) -> Iterator[np.ndarray]:
    """Each part's mask of the columns. As one is taken, the watcher is told how many are done."""
    for part in range(n_parts):
        if watch is not None:
            watch(Progress(part, n_parts, history=[], stage=stage))
        yield part_of_column == part


def _importance(
    inspected: Inspected, windows: Windows, parts: list[Part], masks: Iterator[np.ndarray], most_subjects: int
) -> Importance[Part]:
    """Hide each part's columns in turn, in at most this many subjects, and average over those."""
    is_seen = inspected.columns_seen(windows)
    # All parts take their subjects in one random order, so that their effects are compared on much the same ones.
    shuffled = np.random.default_rng(0).permutation(len(inspected.cohort))
    is_limited = False
    hidden = []
    movements = []
    for is_hidden in masks:
        affected = shuffled[_is_affected(windows, is_seen, is_hidden)[shuffled]]
        is_limited |= len(affected) > most_subjects
        hidden.append(is_hidden)
        movements.append(_movements(inspected, windows, is_hidden, np.sort(affected[:most_subjects])))

    attention = []
    if parts:
        received = inspected.attention_received(windows)
        attention = [_row_means(received[:, is_in_part]) for is_in_part in hidden]
    return Importance(
        parts=parts,
        attention=[mean_of_known(of_part) for of_part in attention],
        effect=[mean_of_known(of_part) for of_part in movements],
        attention_subjects=np.array([_count_known(of_part) for of_part in attention]),
        effect_subjects=np.array([_count_known(of_part) for of_part in movements]),
        subject_limit=most_subjects if is_limited else None,
    )


def _is_affected(windows: Windows, is_seen: np.ndarray, is_hidden: np.ndarray) -> np.ndarray:
    """A mask of the subjects who can show the effect of the columns ``is_hidden``. ``is_seen`` is subjects × columns.

    It leaves out those who have none of them, so that a rarely observed input does not look weak, and those who would
    be left without a visit.
    """
    is_visit = np.arange(windows.n_columns) < windows.n_visit_columns
    loses_an_input = is_seen[:, is_hidden].any(axis=1)
    keeps_a_visit = is_seen[:, is_visit & ~is_hidden].any(axis=1)
    return np.asarray(loses_an_input & keeps_a_visit)


def _movements(inspected: Inspected, windows: Windows, is_hidden: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """How far each output moves without the columns in ``is_hidden``. It is NaN for all but these ``subjects``."""
    movements = np.full(len(inspected.cohort), np.nan)
    if len(subjects) > 0:
        outputs = inspected.outputs_without(windows, is_hidden, subjects)
        movements[subjects] = inspected.model.kind.distances(outputs, inspected.outputs[subjects])
    return movements


def _row_means(table: np.ndarray) -> np.ndarray:
    """Each row's mean, leaving out NaN. Unlike ``np.nanmean``, it does not warn of a row that is all NaN."""
    n_rows, n_columns = table.shape
    return group_mean(np.arange(n_rows).repeat(n_columns), table.ravel(), n_rows)


def _count_known(values: np.ndarray) -> int:
    return int(np.sum(~np.isnan(values)))
