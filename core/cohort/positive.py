"""Which of two classes is the positive one: the one that precision, recall, F1 and the threshold refer to."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..support.errors import IDATLabError
from ..support.text import folded, listing, quote
from .cohort import Cohort
from .labels import YES_OR_NO, plain_label

RARE = 0.2
"""Of two classes. With k, a class is rare below 2/k times this share."""
_SOUGHT = (
    "cases?|events?|patients?|pos|positive|present|abnormal|dead|death|died|deceased|ill|sick|diseased?|affected"
    "|malignant|relapsed?|recurrence|progress(ed|ion|or)|responders?|.+[+]"
)
_BACKGROUND = (
    "controls?|ctrl|none|neg|negative|absent|normal|alive|survived|survivors?|censored|healthy|well|unaffected"
    "|benign|stable|cn|hc|.+[-−]|(no|not)[ _-].+|non.+"
)


def has_rare_class(shares: np.ndarray) -> bool:
    return bool(shares.min() * len(shares) < 2 * RARE)


def positive_code(classes: Sequence[Any], shares: np.ndarray, chosen: str | None = None) -> int:
    """The place of the positive class among two sorted ones.

    It is the ``chosen`` one; or else the one that a study looks for, such as "case" beside "control"; or else a rare
    one; or else the one that means yes; or else the second.
    """
    labels = [str(label) for label in classes]
    if chosen in labels:
        return labels.index(chosen)
    first, second = map(_leaning, labels)
    if first != second:
        return int(second > first)
    if has_rare_class(shares):
        return int(shares.argmin())
    return 0 if YES_OR_NO.get(folded(labels[0])) else 1


def positive_label(cohort: Cohort) -> str | None:
    """The cohort's positive class, or None unless its outcome has two classes."""
    classes, members = classes_of(cohort)
    if len(classes) != 2:
        return None
    return classes[positive_code(classes, members / members.sum(), cohort.recipe.task.positive)]


def with_positive(cohort: Cohort, label: Any) -> Cohort:
    """The cohort, with this class as its positive one."""
    classes = classes_of(cohort)[0]
    if len(classes) != 2:
        raise IDATLabError("Only an outcome of two classes has a positive one. Name none (--positive).")
    written = plain_label(str(label))
    found = [written] if written in classes else [name for name in classes if folded(name) == folded(written)]
    if len(found) != 1:
        raise IDATLabError(f"There is no class {quote(label)}. Choose {listing(classes, word='or')} (--positive).")
    return _with_task_positive(cohort, found[0])


def with_positive_settled(cohort: Cohort) -> Cohort:
    """The cohort, naming its positive class, so that a part of it in which no class is rare has the same one."""
    label = positive_label(cohort)
    return cohort if label is None else _with_task_positive(cohort, str(label))


def _with_task_positive(cohort: Cohort, label: str) -> Cohort:
    task = replace(cohort.recipe.task, positive=label)
    return replace(cohort, recipe=replace(cohort.recipe, task=task))


def classes_of(cohort: Cohort) -> tuple[list[str], np.ndarray]:
    """The sorted classes, and each one's number of subjects. There are none for a numeric outcome."""
    known = np.asarray(cohort.outcome)[cohort.has_outcome] if cohort.has_classes else np.empty(0)
    classes, members = np.unique(known, return_counts=True)
    return list(classes), members


def _leaning(label: str) -> int:
    """1 for a word such as "case", −1 for one such as "control", and 0 for any other."""
    word = folded(label)
    return bool(re.fullmatch(_SOUGHT, word)) - bool(re.fullmatch(_BACKGROUND, word))
