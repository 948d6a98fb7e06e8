"""Categories, and the spellings that mean the same one. ``values`` merges them, or asks whether to."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ...cohort.labels import YES_OR_NO
from ...support.text import folded


def spellings(labels: np.ndarray, uses: np.ndarray, synonyms: bool) -> list[list[str]]:
    """The groups of labels that differ only in letter case, each with its commonest spelling first.

    ``uses`` counts the rows that have each label. With ``synonyms``, if every label is a way to say yes or no,
    the labels for yes form one group and those for no another.
    """
    in_use = uses > 0
    rows_with: dict[str, int] = defaultdict(int)
    for label, n_rows in zip(labels[in_use], uses[in_use], strict=True):
        rows_with[label] += n_rows

    is_yes_or_no = synonyms and _are_yes_and_no(rows_with)
    by_meaning: dict[bool | str, list[str]] = defaultdict(list)
    for label in rows_with:
        meaning = YES_OR_NO[label.casefold()] if is_yes_or_no else folded(label)
        by_meaning[meaning].append(label)

    def commonest_first(label: str) -> tuple[int, str]:
        return -rows_with[label], label

    return [sorted(group, key=commonest_first) for group in by_meaning.values() if len(group) > 1]


def _are_yes_and_no(labels: Iterable[str]) -> bool:
    """Whether every label is a way to say yes or no, and both occur."""
    meanings = set()
    for label in labels:
        if label.casefold() not in YES_OR_NO:
            return False
        meanings.add(YES_OR_NO[label.casefold()])
    return meanings == {True, False}


def is_genotype(label: str) -> bool:
    """Whether a label is pairs of one letter, as AA, Aa and a/a are. In those, the letter case is the meaning."""
    return bool(re.fullmatch(r"(?:([a-z])/?\1)+", label.casefold()))
