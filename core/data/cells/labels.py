"""Categories, and the spellings that mean the same one."""

import re
import unicodedata
from collections import defaultdict

import numpy as np

from ...text import folded

YES_OR_NO = dict.fromkeys(["yes", "y", "true", "t", "1"], True) | dict.fromkeys(["no", "n", "false", "f", "0"], False)


def plain_label(text: str) -> str:
    """``1`` and ``1.0`` are one category."""
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", " ".join(unicodedata.normalize("NFC", text).split()))


def spellings(labels: np.ndarray, uses: np.ndarray, synonyms: bool) -> list[list[str]]:
    """The groups of labels that differ only in letter case, each with its commonest spelling first.

    With ``synonyms``, in a column of nothing but ways to say yes and no, those are two groups.
    """
    total: dict[str, int] = defaultdict(int)
    for label, n in zip(labels[uses > 0], uses[uses > 0], strict=True):
        total[label] += n
    is_yes_or_no = synonyms and all(label.casefold() in YES_OR_NO for label in total)
    is_yes_or_no = is_yes_or_no and len({YES_OR_NO[label.casefold()] for label in total}) == 2
    groups = defaultdict(list)
    for label in total:
        groups[YES_OR_NO[label.casefold()] if is_yes_or_no else folded(label)].append(label)
    return [sorted(group, key=lambda label: (-total[label], label)) for group in groups.values() if len(group) > 1]


def is_genotype(label: str) -> bool:
    """In AA, Aa and aa, the case is the meaning."""
    return bool(re.fullmatch(r"(?:([a-z])/?\1)+", label.casefold()))
