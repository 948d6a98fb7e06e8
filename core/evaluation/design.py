"""The *design* of a validation: which subjects are tested by which fit. A bad one is refused before any fit."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..cohort.cohort import Cohort
from ..cohort.groups import group_codes, subject_column
from ..cohort.outcomes import Classes, Numeric, Target, TimeToEvent
from ..cohort.outcomes.intervals import check_level
from ..cohort.splits import folds_of
from ..estimator.model import FEWEST_SUBJECTS
from ..support.errors import SEEDS, IDATLabError, Range
from ..support.estimate import FEW_CLUSTERS
from ..support.text import count, listing, quote
from .splits import USUAL_TEST_FRACTION, check_can_be_split, choose_test_subjects, split_stream

USUAL_FOLDS = 5
FOLDS = Range(2, 100, whole=True)
REPEATS = Range(1, 100, whole=True)
UNTESTED = -1
"""The fold of a subject who is always among the fitted ones."""
ENOUGH_TESTED = 200
"""Where one split would test fewer subjects than this, the Train page cross-validates."""
_FEWEST_FITTED_OF_A_CLASS = 2


@dataclass(frozen=True, eq=False)
class Folds:
    """A design, applied to a cohort whose outcomes are all known."""

    of_subject: np.ndarray
    """Repeats × subjects: the fold in which each subject is tested, from 0, or ``UNTESTED``."""
    group: str | None = None
    """The covariate or grouping whose subjects stay together."""
    notes: list[str] = field(default_factory=list)

    @property
    def per_repeat(self) -> int:
        return int(self.of_subject.max()) + 1

    def __len__(self) -> int:
        return len(self.of_subject) * self.per_repeat

    def test_masks(self) -> list[tuple[int, int, np.ndarray]]:
        """For each fit in turn: its repeat, its fold, and a mask of the subjects that it is tested on."""
        masks = []
        for repeat, fold_of_subject in enumerate(self.of_subject):
            masks += [(repeat, fold, fold_of_subject == fold) for fold in range(self.per_repeat)]
        return masks

    def name_of(self, repeat: int, fold: int) -> str:
        """One fit's name, such as "fold 2 of 5, in repeat 3". It is empty if there is only one fit."""
        if len(self) == 1:
            return ""
        name = f"fold {fold + 1} of {self.per_repeat}"
        return name if len(self.of_subject) == 1 else f"{name}, in repeat {repeat + 1}"

    @property
    def fewest_fitted(self) -> int:
        """The number of subjects in the smallest fit."""
        return min(int(np.sum(~is_test)) for _repeat, _fold, is_test in self.test_masks())

    def check_level(self, level: float, cohort: Cohort) -> None:
        """Refuse a level of the prediction intervals for which the smallest fit has too few subjects."""
        check_level(level)
        if isinstance(cohort.outcome_kind, Numeric):
            check_level(level, self.fewest_fitted)


@dataclass(frozen=True)
class Design:
    """Cross-validation or, without ``folds``, one split."""

    folds: int | None = None
    repeats: int = 1
    group: str | None = None
    """The covariate or grouping whose subjects stay together, in one fold."""
    test_fraction: float = USUAL_TEST_FRACTION
    """The share that one split tests."""

    def describe(self) -> str:
        """The design as a phrase, such as "5-fold cross-validation, grouped by centre"."""
        if self.folds is None:
            return f"{self.test_fraction:.0%} set aside to test"
        phrase = f"{self.folds}-fold cross-validation"
        if self.repeats > 1:
            phrase = f"{self.repeats} repeats of {phrase}"
        if self.group is not None:
            phrase += f", grouped by {self.group}"
        return phrase

    def apply(self, cohort: Cohort, seed: int) -> Folds:
        """The folds of the cohort's subjects who have an outcome."""
        check_can_be_split(cohort)
        cohort = cohort[cohort.has_outcome]
        if self.folds is None:
            if self.group is not None or self.repeats != 1:
                raise IDATLabError("One split can be neither grouped nor repeated. Cross-validate instead.")
            is_test = choose_test_subjects(cohort, self.test_fraction, seed)
            return Folds(np.where(is_test, 0, UNTESTED)[None])

        FOLDS.check("The number of folds", self.folds)
        REPEATS.check("The number of repeats", self.repeats)
        SEEDS.check("The seed", seed)
        _check_each_subject_is_there_once(cohort)
        target = cohort.target()
        _check_enough_for_every_fold(target, self.folds)
        rng = split_stream(seed)  # so the first repeat has the folds of a sweep with this seed
        if self.group is None:
            folds = Folds(
                np.array([folds_of(len(target), self.folds, rng, target.strata) for _ in range(self.repeats)])
            )
        else:
            folds = _grouped_folds(cohort, self.group, self.folds, self.repeats, rng)
        _check_every_fit(folds, target)
        return folds


def usual_folds(cohort: Cohort, group: str | None = None) -> int:
    """``USUAL_FOLDS``, or fewer if a class, the events or the groups are too few for that many."""
    most = [USUAL_FOLDS]
    target = cohort.target()
    if target.strata is not None and len(target):
        most.append(target.scarcest)
    if group is not None:
        most.append(pd.Series(subject_column(cohort, group)[cohort.has_outcome]).nunique())
    return max(min(most), math.ceil(FOLDS.low))


def _check_each_subject_is_there_once(cohort: Cohort) -> None:
    repeated = pd.unique(cohort.ids[pd.Index(cohort.ids).duplicated()])
    if len(repeated):
        raise IDATLabError(
            f"The cohort holds {count(len(repeated), 'subject')} more than once ({listing(repeated, 3)}), so a fit "
            "would be tested on subjects that it has seen. Keep each once."
        )


def _check_enough_for_every_fold(target: Target, folds: int) -> None:
    if len(target) < folds:
        raise IDATLabError(f"{count(len(target), 'subject')} cannot fill {folds} folds. Use fewer (--folds).")
    if isinstance(target.kind, TimeToEvent):
        target.kind.check_enough(target.values, folds, f"to fill {folds} folds")
    if not isinstance(target.kind, Classes):
        return
    class_sizes = np.bincount(target.values)
    smallest = int(class_sizes.min())
    if smallest < folds:
        raise IDATLabError(
            f"The class {quote(target.kind.labels[class_sizes.argmin()])} has {count(smallest, 'subject')}, so it "
            f"would be missing from some of the {folds} folds. Use at most {smallest} (--folds), or merge rare classes."
        )


def _grouped_folds(cohort: Cohort, group: str, n_folds: int, repeats: int, rng: np.random.Generator) -> Folds:
    """Folds of whole groups, as even in their sizes and their classes as the groups allow."""
    from sklearn.model_selection import StratifiedGroupKFold  # the app starts without scikit-learn

    groups = group_codes(cohort, group)
    n_groups = groups.max() + 1
    _check_enough_groups(group, n_groups, n_folds)
    target = cohort.target()
    strata = np.zeros(len(target), dtype=int) if target.strata is None else target.strata
    strata = np.where(np.bincount(strata)[strata] < n_folds, 0, strata)  # a few censored subjects are no stratum
    of_subject = np.zeros((repeats, len(target)), dtype=int)
    for repeat in range(repeats):
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=int(rng.integers(2**31)))
        for fold, (_fitted, tested) in enumerate(splitter.split(strata, strata, groups)):
            if len(tested) == 0:
                raise IDATLabError(f"The groups of {quote(group)} cannot fill {n_folds} folds. Use fewer (--folds).")
            of_subject[repeat, tested] = fold

    notes = _notes_on_missing_classes(Folds(of_subject), target)
    if n_groups < FEW_CLUSTERS:
        notes.append(f"{quote(group)} has only {n_groups} groups, so the confidence intervals over them are rough.")
    if n_groups == n_folds and repeats > 1:
        notes.append("Each fold is one group, so every repeat has the same folds, and adds nothing.")
    return Folds(of_subject, group, notes)


def _check_enough_groups(group: str, n_groups: int, n_folds: int) -> None:
    if n_groups < n_folds:
        remedy = "Group by another column (--group)." if n_groups == 1 else f"Use at most {n_groups} (--folds)."
        raise IDATLabError(
            f"Too few groups: {quote(group)} has {count(n_groups, 'group')}, and each of the {n_folds} folds needs "
            f"one. {remedy}"
        )


def _notes_on_missing_classes(folds: Folds, target: Target) -> list[str]:
    """A note for each class that some fold does not test. The metrics pool the folds, so they can still be had."""
    if not isinstance(target.kind, Classes):
        return []
    notes = []
    for code, label in enumerate(target.kind.labels):
        n_without = sum(code not in target.values[is_test] for _repeat, _fold, is_test in folds.test_masks())
        if n_without:
            notes.append(
                f"The class {quote(label)} is missing from {n_without} of the {len(folds)} folds, since no group in "
                "them has it. The metrics pool all folds."
            )
    return notes


def _check_every_fit(folds: Folds, target: Target) -> None:
    """Refuse folds that leave a fit with too few subjects, or too few of a class."""
    for repeat, fold, is_test in folds.test_masks():
        fitted = target[~is_test]
        without_it = f"Without {folds.name_of(repeat, fold)},"
        if len(fitted) < FEWEST_SUBJECTS:
            remedy = (
                "Use more folds (--folds)." if folds.group is None else "One group holds nearly everyone (--group)."
            )
            raise IDATLabError(
                f"{without_it} only {count(len(fitted), 'subject')} would be left to fit to, and at least "
                f"{FEWEST_SUBJECTS} are needed. {remedy}"
            )
        if isinstance(target.kind, TimeToEvent):
            purpose = f"in the fit without {folds.name_of(repeat, fold)}"
            target.kind.check_enough(fitted.values, _FEWEST_FITTED_OF_A_CLASS, purpose)
        if isinstance(target.kind, Classes):
            class_sizes = np.bincount(fitted.values, minlength=target.kind.n_scores)
            if class_sizes.min() < _FEWEST_FITTED_OF_A_CLASS:
                remedy = "Use more folds (--folds)" if folds.group is None else "Group by another column (--group)"
                raise IDATLabError(
                    f"{without_it} the class {quote(target.kind.labels[class_sizes.argmin()])} would be missing from "
                    f"the fit, or nearly: {count(class_sizes.min(), 'subject')} of it would be left, and "
                    f"{_FEWEST_FITTED_OF_A_CLASS} are needed. {remedy}, or merge rare classes."
                )
