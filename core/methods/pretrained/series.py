"""One variable's measurements, which is all that the network reads at a time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...cohort.cohort import Cohort
from ...cohort.ragged import gather, offsets_of


@dataclass(frozen=True, eq=False)
class Series:
    """The visits at which one variable was measured, subject after subject and in order of time."""

    subject: np.ndarray
    """Each visit's subject, numbered from 0. Every subject has a visit."""
    times: np.ndarray
    values: np.ndarray
    n_subjects: int

    @classmethod
    def of(cls, cohort: Cohort, variable: int) -> tuple["Series", np.ndarray]:
        """A variable's series, and the positions in the cohort of the subjects who have it."""
        values = cohort.values[:, variable]
        is_measured = ~np.isnan(values)
        measured_subjects, subject = np.unique(cohort.subject_of_visit[is_measured], return_inverse=True)
        return cls(subject, cohort.times[is_measured], values[is_measured], len(measured_subjects)), measured_subjects

    def __getitem__(self, subjects: np.ndarray) -> "Series":
        visits, counts = gather(self.offsets, subjects)
        subject = np.repeat(np.arange(len(subjects)), counts)
        return Series(subject, self.times[visits], self.values[visits], len(subjects))

    @cached_property
    def visit_counts(self) -> np.ndarray:
        return np.bincount(self.subject, minlength=self.n_subjects)

    @cached_property
    def offsets(self) -> np.ndarray:
        """Where each subject's visits start, and last where they all end."""
        return offsets_of(self.visit_counts)

    @cached_property
    def ranks(self) -> np.ndarray:
        """Each visit's number among its subject's visits, from 0."""
        return np.arange(len(self.subject)) - self.offsets[self.subject]

    @cached_property
    def has_changes(self) -> bool:
        """Whether any subject's value differs between two visits."""
        follows_a_visit = self.ranks[1:] > 0
        return bool(np.diff(self.values)[follows_a_visit].any())

    def subject_means(self, by_visit: np.ndarray) -> np.ndarray:
        """Each subject's mean of an array that has a row for each visit."""
        totals = np.add.reduceat(by_visit, self.offsets[:-1])
        return (totals.T / self.visit_counts).T
