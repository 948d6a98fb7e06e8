"""The text labels of subjects, categories and classes."""

import re
import unicodedata

import numpy as np
import pandas as pd

from ..support.text import number_label

YES_OR_NO = dict.fromkeys(["yes", "y", "true", "t", "1"], True) | dict.fromkeys(["no", "n", "false", "f", "0"], False)


def plain_label(text: str) -> str:
    """``1`` and ``1.0`` are one category."""
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", " ".join(unicodedata.normalize("NFC", text).split()))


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
    return outcome.dtype != object and len(np.unique(outcome[~np.isnan(outcome)])) == 2
