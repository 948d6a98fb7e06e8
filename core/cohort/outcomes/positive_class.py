"""Which of two classes is the positive one: the one that precision, recall, F1 and the threshold refer to."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...support.text import folded
from ..labels import YES_OR_NO

RARE = 0.2
"""One of two classes is rare below this share. One of k is rare below 2/k times it."""
_SOUGHT = (
    "cases?|events?|patients?|pos|positive|present|abnormal|dead|death|died|deceased|ill|sick|diseased?|affected"
    "|malignant|relapsed?|recurrence|progress(ed|ion|or)|responders?|.+[+]"
)
_BACKGROUND = (
    "controls?|ctrl|none|neg|negative|absent|normal|alive|survived|survivors?|censored|healthy|well|unaffected"
    "|benign|stable|cn|hc|.+[-−]|(no|not)[ _-].+|non.+"
)


def has_rare_class(shares: np.ndarray) -> bool:
    """Whether any of the classes with these shares of the subjects is rare."""
    return bool(shares.min() * len(shares) < 2 * RARE)


def positive_code(classes: Sequence[Any], shares: np.ndarray, chosen: str | None = None) -> int:
    """The position of the positive class among two sorted ones.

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
    first_means_yes = YES_OR_NO.get(folded(labels[0]))
    return 0 if first_means_yes else 1


def _leaning(label: str) -> int:
    """1 for a word such as "case", −1 for one such as "control", and 0 for any other."""
    word = folded(label)
    is_sought = re.fullmatch(_SOUGHT, word) is not None
    is_background = re.fullmatch(_BACKGROUND, word) is not None
    return int(is_sought) - int(is_background)
