"""Predicting a subject whose category is unknown: as each category in turn, weighted by its share of the population."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..cohort.cohort import Cohort

_MOST_COMBINATIONS = 64
"""Of one subject's unknown categories. Past this, the likeliest stand for all."""
_ROWS_AT_ONCE = 20_000

Predictor = Callable[[Cohort], np.ndarray]


def predict_mixture(predict: Predictor, encoded: Cohort, shares: dict[str, list[float]]) -> np.ndarray:
    """``shares`` are those of each categorical covariate's codes. NaN marks a code that is unknown."""
    names = [name for name in shares if np.isnan(encoded.covariates[name]).any()]
    if not names:
        return predict(encoded)
    is_unknown = np.stack([np.isnan(encoded.covariates[name]) for name in names], axis=1)
    patterns, pattern_of = np.unique(is_unknown, axis=0, return_inverse=True)
    positions, outputs = [], []
    for number, pattern in enumerate(patterns):
        unknown = {name: shares[name] for name, is_blank in zip(names, pattern, strict=True) if is_blank}
        codes, weights = _combinations(unknown)
        subjects = np.flatnonzero(pattern_of.ravel() == number)
        at_once = _ROWS_AT_ONCE // len(weights)
        for part in np.split(subjects, range(at_once, len(subjects), at_once)):
            positions.append(part)
            outputs.append(_averaged(predict, encoded[part], codes, weights))
    return np.concatenate(outputs)[np.argsort(np.concatenate(positions))]


def _combinations(shares: dict[str, list[float]]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each covariate's code in every combination, and the combinations' weights, as if they were independent."""
    codes: dict[str, np.ndarray] = {}
    weights = np.ones(1)
    for name, own in shares.items():
        joint = np.outer(weights, own).ravel()
        likeliest = np.argsort(-joint, kind="stable")[:_MOST_COMBINATIONS]
        earlier, code = np.divmod(likeliest, len(own))
        codes = {other: column[earlier] for other, column in codes.items()} | {name: code.astype(float)}
        weights = joint[likeliest]
    return codes, weights / weights.sum()


def _averaged(predict: Predictor, subjects: Cohort, codes: dict[str, np.ndarray], weights: np.ndarray) -> np.ndarray:
    n = len(subjects)
    copies = subjects[np.tile(np.arange(n), len(weights))]
    filled = {name: column.repeat(n) for name, column in codes.items()}
    outputs = predict(replace(copies, covariates=copies.covariates | filled))
    return np.tensordot(weights, outputs.reshape(len(weights), n, *outputs.shape[1:]), axes=1)
