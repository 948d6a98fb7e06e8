"""Categories, and the spellings that mean the same one."""

import re
from collections import defaultdict

import numpy as np

from ...cohort.labels import YES_OR_NO
from ...support.text import folded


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
