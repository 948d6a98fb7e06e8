"""The one form in which data reach models and charts."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..support import limits
from ..support.errors import IDATLabError
from ..support.text import quote
from .labels import holds_labels
from .outcomes import OutcomeKind, Target, kind_of_outcome
from .outcomes.follow_up import is_known, outcome_columns
from .ragged import gather, offsets_of
from .recipe import Recipe


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Cohort:
    """Subjects, each with a few visits, baseline covariates and one outcome.

    Make one with ``read_cohort`` or ``simulate``. ``len(cohort)`` counts the subjects. Indexing with positions, a slice
    or a mask gives the cohort of those subjects, which is how scikit-learn's cross-validation splits it.

    Subjects have different numbers of visits, so all visits are held in flat arrays, subject after subject.

    Attributes
    ----------
    ids : ndarray of shape (n_subjects,)
        Each subject's label, as text.
    times : ndarray of shape (n_visits,)
        Each visit's time. Times increase within a subject.
    values : ndarray of shape (n_visits, n_variables)
        The measurements, with NaN where a variable was not measured at a visit.
    offsets : ndarray of shape (n_subjects + 1,)
        Subject ``i`` owns the visits from ``offsets[i]`` up to ``offsets[i + 1]``.
    outcome : ndarray of shape (n_subjects,), or None
        Floats with NaN for unknown, or class labels (objects) with None for unknown. A time to an event is records of
        ``event`` (a bool) and ``time``, which counts from time zero, and is NaN for unknown.
    covariates : dict from str to ndarray of shape (n_subjects,)
        The baseline covariates, each as floats or as labels, like the outcome.
    covariate_times : dict from str to ndarray of shape (n_subjects,)
        When each subject's covariate was recorded, where the file says so. A model ignores any after its window.
    groupings : dict from str to ndarray of shape (n_subjects,)
        Columns such as a centre or a family, held like the covariates. No model sees them, but ``validate`` can.
    variables : tuple of str
        The names of the columns of ``values``.
    time_name, outcome_name : str
        What charts and messages call the time and the outcome.
    notes : tuple of str
        What reading merged, assumed or left out.
    recipe : Recipe
        How the cohort was made from its table. A model keeps it, to read new files in the same way.
    bayes : ndarray of shape (n_subjects,), or None
        E[outcome | visits] under a simulation's true model. For classes, it is the probability of the second class.
        For a time to an event, it is the true risk by the horizon.
    group : ndarray of shape (n_subjects,), or None
        Each simulated subject's true group, 1 or 2.
    curves : ndarray of shape (n_subjects, n_points), or None
        A simulation's true curves, at equally spaced times on [0, 1].
    case : str or None
        A simulation's case, such as "II".

    Examples
    --------
    >>> cohort = simulate("II", n=200)
    >>> first_half = cohort[:100]
    >>> table = first_half.to_frame()
    """

    ids: np.ndarray
    times: np.ndarray
    values: np.ndarray
    offsets: np.ndarray
    outcome: np.ndarray | None = None
    covariates: dict[str, np.ndarray] = field(default_factory=dict)
    covariate_times: dict[str, np.ndarray] = field(default_factory=dict)
    groupings: dict[str, np.ndarray] = field(default_factory=dict)
    variables: tuple[str, ...] = ("value",)
    time_name: str = "time"
    outcome_name: str = "outcome"
    notes: tuple[str, ...] = ()
    recipe: Recipe = field(default_factory=Recipe)
    bayes: np.ndarray | None = None
    group: np.ndarray | None = None
    curves: np.ndarray | None = None
    case: str | None = None
    whole_follow_up: "Cohort | None" = None
    """Internal. For a time to an event, all the file's subjects and visits, from which other landmarks are cut."""

    def __post_init__(self) -> None:
        limits.check_size(len(self), limits.SUBJECTS, "subjects", "Use a sample of them.")
        self._check_shapes()
        self._check_visits()

    def _check_shapes(self) -> None:
        n = len(self.ids)
        visits = len(self.times)
        by_subject = [self.outcome, self.bayes, self.group, self.curves]
        by_subject += [*self.covariates.values(), *self.groupings.values()]
        offsets_fit = self.offsets.shape == (n + 1,) and self.offsets[0] == 0 and self.offsets[-1] == visits
        values_fit = self.values.shape == (visits, len(self.variables))
        others_fit = all(len(array) == n for array in by_subject if array is not None)
        if not (offsets_fit and values_fit and others_fit):
            raise IDATLabError(f"The cohort's arrays do not all describe {n} subjects with {visits} visits.")

    def _check_visits(self) -> None:
        unobserved = self.ids[self.visit_counts < 1]
        if len(unobserved):
            raise IDATLabError(f"Subject {quote(unobserved[0])} has no observed value. Leave that subject out.")
        if not np.isfinite(self.times).all() or np.isinf(self.values).any():
            raise IDATLabError("Times and values must be finite. Mark a missing value with NaN.")
        if np.isnan(self.values).all(axis=1).any():
            raise IDATLabError("A visit has no measured value. Leave that visit out.")
        is_within_a_subject = np.diff(self.subject_of_visit) == 0
        gaps = np.diff(self.times)[is_within_a_subject]
        if (gaps <= 0).any():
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
            groupings={name: column[index] for name, column in self.groupings.items()},
            outcome=take(self.outcome),
            bayes=take(self.bayes),
            group=take(self.group),
            curves=take(self.curves),
            whole_follow_up=None,
        )

    @property
    def shape(self) -> tuple[int]:
        """The number of subjects, in the form that scikit-learn asks for."""
        return (len(self),)

    @property
    def visit_counts(self) -> np.ndarray:
        """Each subject's number of visits."""
        return np.diff(self.offsets)

    @property
    def subject_of_visit(self) -> np.ndarray:
        """For each visit, the position of its subject."""
        return np.repeat(np.arange(len(self)), self.visit_counts)

    @property
    def has_outcome(self) -> np.ndarray:
        """A mask of the subjects whose outcome is known."""
        if self.outcome is None:
            return np.zeros(len(self), dtype=bool)
        return is_known(self.outcome)

    @cached_property
    def outcome_kind(self) -> OutcomeKind:
        """The kind of the outcome, which knows how it is split, scored and calibrated."""
        return kind_of_outcome(self.outcome, self.recipe.task.later)

    def target(self) -> Target:
        """The outcomes that are known, encoded by their kind."""
        known = self.has_outcome
        outcome = np.empty(0) if self.outcome is None else self.outcome[known]
        return Target(self.ids[known], self.outcome_kind.encode(outcome), self.outcome_kind)

    def to_frame(self) -> pd.DataFrame:
        """Give the cohort as a table with one row a visit.

        Returns
        -------
        table : DataFrame
            ``id``, ``time``, the variables, the covariates, any groupings and ``outcome``. A time to an event has
            ``follow_up`` before that, and an ``outcome`` of 1 or 0. A name that is taken gains an underscore.
        """
        subject = self.subject_of_visit
        inputs = list(zip(self.variables, self.values.T, strict=True))
        inputs += [(name, cells[subject]) for name, cells in (self.covariates | self.groupings).items()]

        outcome = np.full(len(self), np.nan) if self.outcome is None else self.outcome
        outcomes = outcome_columns(outcome[subject])
        columns = {"id": self.ids[subject], "time": self.times}
        for name, column in inputs:
            while name in columns or name in outcomes:
                name += "_"
            columns[name] = column
        return pd.DataFrame(columns | outcomes)


def with_values(cohort: Cohort, values: np.ndarray) -> Cohort:
    """The cohort with other values at the same visits. Visits and subjects that are left with no value are dropped."""
    has_value = ~np.isnan(values).all(axis=1)
    if has_value.all():
        return replace(cohort, values=values)
    visits_left = np.bincount(cohort.subject_of_visit[has_value], minlength=len(cohort))
    stays = visits_left > 0
    offsets = offsets_of(visits_left[stays])
    return replace(cohort[stays], times=cohort.times[has_value], values=values[has_value], offsets=offsets)


def covariate_columns(cohort: Cohort) -> int:
    """How many columns the covariates take in a regression: one for each numeric one, and one for each category."""
    return sum(len(set(cells)) if holds_labels(cells) else 1 for cells in cohort.covariates.values())


def cohort_from_array(array: Any) -> Cohort:
    """The cohort of a subjects × times array, with NaN for unobserved. Ids and times are row and column numbers."""
    if isinstance(array, pd.DataFrame):
        names = [str(name).casefold() for name in array.columns]
        if "id" in names or "time" in names:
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
