"""Cross-validation: every subject is predicted by fits to the other folds, and all methods get the same folds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.outcomes import HeldOut
from ..cohort.positive import with_positive_settled
from ..cohort.splits import folds_of
from ..estimator.cautions import far_outcomes
from ..methods.factory import make_method
from ..support.errors import IDATLabError
from ..support.progress import Progress, Watcher
from .fold import fit_and_test
from .splits import split_stream

UNTESTED = -1
"""The fold of a subject who is always among the fitted ones."""


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Some methods' outputs for the same subjects, each from a fit that did not see that subject."""

    held_out: dict[str, HeldOut]
    """Each method's outputs, one fold after another."""
    doubts: list[str]
    """Warnings of outcomes that are wild beside those of the other folds."""


def deal_folds(cohort: Cohort, folds: int, seed: int) -> np.ndarray:
    """Each subject's fold, from 0, with any classes in proportion. These are the folds of a sweep with this seed."""
    return folds_of(len(cohort), folds, split_stream(seed), cohort.target().strata)


def cross_validate(
    cohort: Cohort,
    methods: Mapping[str, dict[str, Any]],
    fold_of_subject: np.ndarray,
    seed: int = 0,
    watch: Watcher | None = None,
) -> CrossValidation:
    """Test these methods, given by name with their settings, on each fold of a cohort whose outcomes are all known.

    ``watch`` is called after each fold. If it stops the work, the result is that of the folds so far.
    """
    cohort = with_positive_settled(cohort)
    n_folds = int(fold_of_subject.max()) + 1
    by_fold: dict[str, list[HeldOut]] = {name: [] for name in methods}
    doubts: list[str] = []
    for fold in range(n_folds):
        is_test = fold_of_subject == fold
        fitting = cohort[~is_test]
        test = cohort[is_test]
        for name, settings in methods.items():
            method = make_method(name, seed, settings)
            try:
                result = fit_and_test(method, fitting, test)
            except IDATLabError as error:
                raise IDATLabError(f"The fit that leaves out fold {fold + 1} failed. {error}") from None
            by_fold[name].append(result.test)
        doubts += far_outcomes(result.model.schema, result.test.target)  # all methods have the same schema
        if watch is not None and watch(Progress(fold + 1, n_folds, history=[])):
            break
    return CrossValidation({name: HeldOut.pooled(folds) for name, folds in by_fold.items()}, doubts)
