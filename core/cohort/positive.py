"""Reading and setting a cohort's positive class, which its task records. ``outcomes.positive_class`` has the rule."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..support.errors import IDATLabError
from ..support.text import folded, listing, quote
from .cohort import Cohort
from .labels import plain_label
from .outcomes import Classes
from .outcomes.positive_class import positive_code


def classes_of(cohort: Cohort) -> tuple[list[str], np.ndarray]:
    """The sorted classes, and each one's number of subjects. There are none for any other kind of outcome."""
    if not isinstance(cohort.outcome_kind, Classes):
        return [], np.empty(0, dtype=int)
    target = cohort.target()
    return cohort.outcome_kind.labels.tolist(), np.bincount(target.values)


def positive_label(cohort: Cohort) -> str | None:
    """The cohort's positive class, or None unless its outcome has two classes."""
    classes, class_sizes = classes_of(cohort)
    if len(classes) != 2:
        return None
    code = positive_code(classes, class_sizes / class_sizes.sum(), cohort.recipe.task.positive)
    return classes[code]


def with_positive(cohort: Cohort, label: Any) -> Cohort:
    """The cohort, with the class that the user names as its positive one. Letter case need not match."""
    classes, _ = classes_of(cohort)
    if len(classes) != 2:
        raise IDATLabError("Only an outcome of two classes has a positive one. Name none (--positive).")
    written = plain_label(str(label))
    if written in classes:
        return _with_positive_in_task(cohort, written)
    matches_ignoring_case = [name for name in classes if folded(name) == folded(written)]
    if len(matches_ignoring_case) != 1:
        raise IDATLabError(f"There is no class {quote(label)}. Choose {listing(classes, word='or')} (--positive).")
    return _with_positive_in_task(cohort, matches_ignoring_case[0])


def with_positive_settled(cohort: Cohort) -> Cohort:
    """The cohort with its positive class recorded in its task, so that every subset has the same positive class."""
    label = positive_label(cohort)
    return cohort if label is None else _with_positive_in_task(cohort, str(label))


def _with_positive_in_task(cohort: Cohort, label: str) -> Cohort:
    task = replace(cohort.recipe.task, positive=label)
    return replace(cohort, recipe=replace(cohort.recipe, task=task))
