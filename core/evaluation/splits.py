"""Choosing the test subjects of a cohort. Each function returns a mask that keeps the strata in proportion."""

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.splits import folds_of, hold_out
from ..estimator.model import FEWEST_SUBJECTS, check_enough_subjects
from ..support.errors import SEEDS, IDATLabError, Range

TEST_FRACTIONS = Range(0.05, 0.5)
USUAL_TEST_FRACTION = 0.2
FEWEST_TESTED = 2


def check_can_be_split(cohort: Cohort) -> None:
    """Refuse a cohort whose outcomes are too few, or too alike, to train on some subjects and test on others."""
    if cohort.outcome is None:
        raise IDATLabError("This cohort has no outcome. Choose or define one on the Data page.")
    known = cohort.has_outcome
    check_enough_subjects(int(known.sum()), FEWEST_SUBJECTS + FEWEST_TESTED)
    parts = 3  # training, validation and test
    cohort.outcome_kind.checked_target(cohort.ids[known], cohort.outcome[known], parts, cohort.recipe.task.later)


def choose_test_subjects(cohort: Cohort, test_fraction: float = USUAL_TEST_FRACTION, seed: int = 0) -> np.ndarray:
    """The test subjects of a run on a user's cohort. Whatever would stop the run is refused here, before it starts."""
    TEST_FRACTIONS.check("The test share", test_fraction)
    SEEDS.check("The seed", seed)
    check_can_be_split(cohort)

    n = int(cohort.has_outcome.sum())
    size = max(round(test_fraction * n), FEWEST_TESTED)
    is_test = random_test_set(cohort, min(size, n - FEWEST_SUBJECTS), seed)
    check_enough_subjects(n - int(is_test.sum()), FEWEST_SUBJECTS)
    return is_test


def random_test_set(cohort: Cohort, size: int, seed: int) -> np.ndarray:
    """About ``size`` of the subjects with an outcome. Two of each stratum are left, to train and to validate on."""
    target = cohort.target()
    is_test = np.zeros(len(cohort), dtype=bool)
    is_test[cohort.has_outcome] = hold_out(len(target), size, split_stream(seed), target.strata, spare=2)
    return is_test


def fold_as_test_set(cohort: Cohort, fold: int, folds: int, rng: np.random.Generator) -> np.ndarray:
    """One fold of a cross-validation of the subjects with an outcome. Seed ``rng`` identically for every fold."""
    target = cohort.target()
    is_test = np.zeros(len(cohort), dtype=bool)
    is_test[cohort.has_outcome] = folds_of(len(target), folds, rng, target.strata) == fold
    return is_test


def split_stream(seed: int) -> np.random.Generator:
    """The random numbers of a seed's test split. They are unrelated to those of a method's validation split."""
    return np.random.default_rng([seed, 1])
