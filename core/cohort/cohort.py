"""The one form in which data reach models and charts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..support import limits
from ..support.errors import IDATLabError
from ..support.text import quote
from .outcomes import OutcomeKind, Target, kind_of_outcome
from .ragged import gather, offsets_of
from .recipe import Recipe


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Cohort:
    """Subjects, each with a few visits, baseline covariates and one outcome.

    Make one with ``read_cohort`` or ``simulate``. Indexing with positions, a slice or a mask gives the
    cohort of those subjects, which is how scikit-learn's cross-validation splits it.
    """

    ids: np.ndarray
    """One text label a subject."""
    times: np.ndarray
    """The time of every visit, subject after subject, increasing within a subject."""
    values: np.ndarray
    """Visits × variables; NaN where a variable was not measured at a visit."""
    offsets: np.ndarray
    """Subject i owns the visits from ``offsets[i]`` up to ``offsets[i + 1]``."""
    outcome: np.ndarray | None = None
    """Floats with NaN for unknown, or class labels (objects) with None for unknown."""
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    """One entry a subject, typed like the outcome."""
    covariate_times: dict[str, np.ndarray] = field(default_factory=dict)
    """When each subject's covariate was recorded, where the file says so. A model's window hides a later one."""
    variables: tuple[str, ...] = ("value",)
    time_name: str = "time"
    outcome_name: str = "outcome"
    notes: tuple[str, ...] = ()
    """What reading merged, assumed or left out."""
    recipe: Recipe = field(default_factory=Recipe)
    bayes: np.ndarray | None = None
    """Simulations only: E[outcome | visits] under the true model; for classes, the probability of the second."""
    group: np.ndarray | None = None
    """Simulations only: the true group, 1 or 2."""
    curves: np.ndarray | None = None
    """Simulations only: the true curves, subjects × equally spaced times on [0, 1]."""
    case: str | None = None
    """Simulations only."""

    def __post_init__(self) -> None:
        n, visits = len(self.ids), len(self.times)
        limits.check_size(n, limits.SUBJECTS, "subjects", "Use a sample of them.")
        per_subject = [self.outcome, self.bayes, self.group, self.curves, *self.covariates.values()]
        if (
            self.offsets.shape != (n + 1,)
            or (self.offsets[0], self.offsets[-1]) != (0, visits)
            or self.values.shape != (visits, len(self.variables))
            or any(array is not None and len(array) != n for array in per_subject)
        ):
            raise IDATLabError(f"The cohort's arrays do not all describe {n} subjects with {visits} visits.")
        if (self.visit_counts < 1).any():
            subject = self.ids[np.argmax(self.visit_counts < 1)]
            raise IDATLabError(f"Subject {quote(subject)} has no observed value. Leave that subject out.")
        if not np.isfinite(self.times).all() or np.isinf(self.values).any():
            raise IDATLabError("Times and values must be finite. Mark a missing value with NaN.")
        if np.isnan(self.values).all(axis=1).any():
            raise IDATLabError("A visit has no measured value. Leave that visit out.")
        if (np.diff(self.times)[np.diff(self.subject_of_visit) == 0] <= 0).any():
            raise IDATLabError("Each subject's visits must be in order of time, with no time repeated.")

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Cohort({len(self)} subjects, {len(self.times)} visits, variables={self.variables})"

    def __getitem__(self, subjects: Any) -> "Cohort":
        index = np.atleast_1d(np.arange(len(self))[subjects])
        visits, sizes = gather(self.offsets, index)

        def take(array: np.ndarray | None) -> np.ndarray | None:
            return None if array is None else array[index]

        return replace(
            self,
            ids=self.ids[index],
            times=self.times[visits],
            values=self.values[visits],
            offsets=offsets_of(sizes),
            covariates={name: column[index] for name, column in self.covariates.items()},
            covariate_times={name: times[index] for name, times in self.covariate_times.items()},
            outcome=take(self.outcome),
            bayes=take(self.bayes),
            group=take(self.group),
            curves=take(self.curves),
        )

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def visit_counts(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def subject_of_visit(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.visit_counts)

    @property
    def has_outcome(self) -> np.ndarray:
        """A mask of the subjects whose outcome is known."""
        return np.zeros(len(self), dtype=bool) if self.outcome is None else ~pd.isna(self.outcome)

    @cached_property
    def outcome_kind(self) -> OutcomeKind:
        """The kind of the outcome, which knows how it is split, scored and calibrated."""
        return kind_of_outcome(self.outcome)

    def target(self) -> Target:
        """The outcomes that are known, encoded by their kind."""
        known = self.has_outcome
        outcome = np.empty(0) if self.outcome is None else self.outcome[known]
        return Target(self.ids[known], self.outcome_kind.encode(outcome), self.outcome_kind)

    def to_frame(self) -> pd.DataFrame:
        """One row a visit: id, time, the variables, the covariates and the outcome."""
        subject = self.subject_of_visit
        outcome = np.full(len(self), np.nan) if self.outcome is None else self.outcome
        middle = [
            *zip(self.variables, self.values.T, strict=True),
            *((name, column[subject]) for name, column in self.covariates.items()),
        ]
        columns = {"id": self.ids[subject], "time": self.times}
        for name, column in middle:
            while name in columns or name == "outcome":
                name += "_"
            columns[name] = column
        return pd.DataFrame({**columns, "outcome": outcome[subject]})


def with_values(cohort: Cohort, values: np.ndarray) -> Cohort:
    """The cohort with other values at the same visits. A visit with none left goes, as does a subject without one."""
    has_value = ~np.isnan(values).all(axis=1)
    if has_value.all():
        return replace(cohort, values=values)
    visits_left = np.bincount(cohort.subject_of_visit[has_value], minlength=len(cohort))
    stays = visits_left > 0
    return replace(
        cohort[stays], times=cohort.times[has_value], values=values[has_value], offsets=offsets_of(visits_left[stays])
    )


def covariate_columns(cohort: Cohort) -> int:
    """How many columns the covariates take in a regression: one for each numeric one, and one for each category."""
    return sum(len(set(cells)) if cells.dtype == object else 1 for cells in cohort.covariates.values())


def cohort_from_array(array: Any) -> Cohort:
    """A subjects × times array, with NaN for unobserved. Ids and times are row and column numbers."""
    if isinstance(array, pd.DataFrame) and {"id", "time"} & {str(name).casefold() for name in array.columns}:
        raise IDATLabError("X has an id or time column, but each column must be one time. Use read_cohort.")
    try:
        grid = np.asarray(array, dtype=float)
    except (TypeError, ValueError):
        raise IDATLabError(
            "X must be a Cohort, or a subjects × times array of numbers with NaN for unobserved. "
            "For a table with one row a visit, use read_cohort."
        ) from None
    if grid.ndim != 2 or 0 in grid.shape:
        raise IDATLabError(f"X must be a subjects × times array, but its shape is {grid.shape}.")
    seen = ~np.isnan(grid)
    return Cohort(
        ids=np.arange(len(grid)).astype(str).astype(object),
        times=np.nonzero(seen)[1].astype(float),
        values=grid[seen][:, None],
        offsets=offsets_of(seen.sum(axis=1)),
    )
