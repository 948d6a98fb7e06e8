"""Predicting a subject whose category is unknown: as each category in turn, weighted by its share of the population."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress

import numpy as np

from ..cohort.cohort import Cohort

_MOST_COMBINATIONS = 64
"""The maximum number of combinations of a subject's unknown categories. Only the likeliest are used."""
_ROWS_AT_ONCE = 20_000

Predictor = Callable[[Cohort], np.ndarray]


def predict_mixture(predict: Predictor, encoded: Cohort, shares: dict[str, list[float]]) -> np.ndarray:
    """The outputs of ``predict``, averaged over the categories of each covariate whose code is NaN for a subject.

    ``shares`` has, for each categorical covariate, its categories' shares of the training subjects.
    """
    names = [name for name in shares if np.isnan(encoded.covariates[name]).any()]
    if not names:
        return predict(encoded)

    # Subjects who lack the same covariates have the same pattern, and are predicted together.
    is_unknown = np.stack([np.isnan(encoded.covariates[name]) for name in names], axis=1)  # subjects × covariates
    patterns, pattern_of_subject = np.unique(is_unknown, axis=0, return_inverse=True)
    positions = []
    outputs = []
    for number, pattern in enumerate(patterns):
        unknown = {name: shares[name] for name in compress(names, pattern)}
        codes, weights = _combinations(unknown)
        subjects = np.flatnonzero(pattern_of_subject.ravel() == number)
        subjects_per_batch = _ROWS_AT_ONCE // len(weights)
        for start in range(0, len(subjects), subjects_per_batch):
            part = subjects[start : start + subjects_per_batch]
            positions.append(part)
            outputs.append(_averaged(predict, encoded[part], codes, weights))

    cohort_order = np.argsort(np.concatenate(positions))
    return np.concatenate(outputs)[cohort_order]


def _combinations(shares: dict[str, list[float]]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each covariate's code in every combination, and the combinations' weights, as if they were independent."""
    codes: dict[str, np.ndarray] = {}
    weights = np.ones(1)
    for name, own_shares in shares.items():
        # Cross the combinations so far with this covariate's categories.
        joint = np.outer(weights, own_shares).ravel()
        likeliest = np.argsort(-joint, kind="stable")[:_MOST_COMBINATIONS]
        earlier_combination, own_code = np.divmod(likeliest, len(own_shares))
        codes = {other: column[earlier_combination] for other, column in codes.items()}
        codes[name] = own_code.astype(float)
        weights = joint[likeliest]
    return codes, weights / weights.sum()


def _averaged(predict: Predictor, subjects: Cohort, codes: dict[str, np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the outputs for copies of the subjects, one copy with each combination of codes."""
    n = len(subjects)
    copies = subjects[np.tile(np.arange(n), len(weights))]
    filled = {name: column.repeat(n) for name, column in codes.items()}
    outputs = predict(replace(copies, covariates=copies.covariates | filled))
    by_combination = outputs.reshape(len(weights), n, *outputs.shape[1:])
    return np.tensordot(weights, by_combination, axes=1)
