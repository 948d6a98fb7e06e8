"""From probabilities to classes. Where one of two classes is rare, it is called well before it is the likelier."""

import numpy as np

RARE = 0.2
"""Of two classes. With k, a class is rare below 2/k times this share."""


def has_rare_class(shares: np.ndarray) -> bool:
    return bool(shares.min() * len(shares) < 2 * RARE)


def positive_class(shares: np.ndarray) -> int:
    """Of two: the rare one, or else the second."""
    return int(shares.argmin()) if has_rare_class(shares) else 1


def choose_threshold(is_positive: np.ndarray, probability: np.ndarray) -> float:
    """Half the best F1 on these subjects, which is the best threshold for calibrated probabilities.

    That result is Lipton, Elkan and Naryanaswamy's (2014). It is steadier than the threshold at which the best F1 fell.
    """
    order = np.argsort(-probability, kind="stable")
    f1 = 2 * np.cumsum(is_positive[order]) / (np.arange(1, len(order) + 1) + is_positive.sum())
    ends_a_tie = np.diff(probability[order], append=-1) < 0
    return float(f1[ends_a_tie].max() / 2)


def decide(probabilities: np.ndarray, positive: int, threshold: float | None) -> np.ndarray:
    """Class codes. Without a threshold, the most probable."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
