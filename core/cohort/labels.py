"""The text labels of subjects, categories and classes."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ..support.text import number_label

YES_OR_NO = dict.fromkeys(["yes", "y", "true", "t", "1"], True) | dict.fromkeys(["no", "n", "false", "f", "0"], False)
"""What each way of writing yes or no means, in lower case."""
_WHOLE_NUMBER_WITH_ZEROS = re.compile(r"^(-?\d+)[.,]0{1,2}$")


def holds_labels(cells: np.ndarray) -> bool:
    """Whether a column holds labels, and not numbers. A cohort keeps labels as objects, and numbers as floats."""
    return cells.dtype == object


def plain_label(text: str) -> str:
    """The label in one standard spelling: with composed accents and single spaces, and with ``1.0`` as ``1``."""
    words = unicodedata.normalize("NFC", text).split()
    return _WHOLE_NUMBER_WITH_ZEROS.sub(r"\1", " ".join(words))


def label_order(labels: np.ndarray) -> np.ndarray:
    """The order that sorts text labels: numbers by their value, then the rest alphabetically."""
    text = np.asarray(labels, dtype=object)
    alphabetical = np.argsort(text, kind="stable")
    number = np.asarray(pd.to_numeric(text[alphabetical], errors="coerce"), dtype=float)
    return alphabetical[np.argsort(number, kind="stable")]


def as_classes(outcome: np.ndarray) -> np.ndarray:
    """Numbers as the labels of classes, with None for NaN."""
    return np.array([None if np.isnan(y) else number_label(y) for y in outcome], dtype=object)


def takes_two_numbers(outcome: np.ndarray) -> bool:
    """Whether the outcome is numbers, of which just two different ones occur."""
    if holds_labels(outcome):
        return False
    known = outcome[~np.isnan(outcome)]
    return len(np.unique(known)) == 2
