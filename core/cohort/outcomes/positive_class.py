"""Which of two classes is the positive one: the one that precision, recall, F1 and the threshold refer to."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...support.text import folded
from ..labels import YES_OR_NO

RARE = 0.2
"""The share of the subjects below which one of two classes is rare.

With k classes the limit is RARE · 2/k, so 10% for four. Besides the choice of the positive class, a rare class decides
whether a decision threshold is tuned (``classes``), whether the linear head computes the held-out probabilities for
that (``features.linear_head``), and whether IDAT balances its batches (``methods.idat.imbalance``).
"""
# Regular expressions for the labels of the class that a study looks for, and of the class that it is compared with.
# ".+[+]" and ".+[-−]" match labels that end in a sign, such as "HIV+" and "HIV-". "cn" stands for cognitively normal,
# and "hc" for healthy control.
_CASE_LABELS = (
    "cases?|events?|patients?|pos|positive|present|abnormal|dead|death|died|deceased|ill|sick|diseased?|affected"
    "|malignant|relapsed?|recurrence|progress(ed|ion|or)|responders?|.+[+]"
)
_CONTROL_LABELS = (
    "controls?|ctrl|none|neg|negative|absent|normal|alive|survived|survivors?|censored|healthy|well|unaffected"
    "|benign|stable|cn|hc|.+[-−]|(no|not)[ _-].+|non.+"
)


def has_rare_class(shares: np.ndarray) -> bool:
    """Whether any of the classes with these shares of the subjects is rare."""
    return bool(shares.min() * len(shares) < 2 * RARE)


def positive_code(classes: Sequence[Any], shares: np.ndarray, chosen: str | None = None) -> int:
    """The position of the positive class among two sorted ones.

    The first of these rules that applies decides:

    1. The ``chosen`` class.
    2. The class that a study looks for, such as "case" beside "control".
    3. A rare class.
    4. The class whose label means yes.
    5. The second class.
    """
    labels = [str(label) for label in classes]
    if chosen in labels:
        return labels.index(chosen)
    first_score, second_score = map(_case_score, labels)
    if first_score != second_score:
        return int(second_score > first_score)
    if has_rare_class(shares):
        return int(shares.argmin())
    first_means_yes = YES_OR_NO.get(folded(labels[0]))
    return 0 if first_means_yes else 1


def _case_score(label: str) -> int:
    """A label's score: 1 for a word such as "case", −1 for one such as "control", and 0 for any other."""
    word = folded(label)
    is_case = re.fullmatch(_CASE_LABELS, word) is not None
    is_control = re.fullmatch(_CONTROL_LABELS, word) is not None
    return int(is_case) - int(is_control)
