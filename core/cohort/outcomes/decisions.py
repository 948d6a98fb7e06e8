"""From probabilities to classes. Where one of two classes is rare, it is called well before it is the likelier."""

import numpy as np

_IMAGINED, _USUAL_F1 = 4, 0.4


def choose_threshold(is_positive: np.ndarray, probability: np.ndarray) -> float:
    """Half the best F1 on these subjects. For calibrated probabilities, that threshold gives the best F1.

    It is steadier than the threshold at which the best F1 fell. With one or two positives the best F1 is often 1 by
    luck, so they are joined by a few imagined ones.
    """
    order = np.argsort(-probability, kind="stable")
    hits = np.cumsum(is_positive[order]) + _USUAL_F1 * _IMAGINED
    f1 = 2 * hits / (np.arange(1, len(order) + 1) + is_positive.sum() + 2 * _IMAGINED)
    ends_a_tie = np.diff(probability[order], append=-1) < 0
    return float(f1[ends_a_tie].max() / 2)


def decide(probabilities: np.ndarray, positive: int, threshold: float | None) -> np.ndarray:
    """Class codes. Without a threshold, the most probable."""
    if threshold is None:
        return np.asarray(probabilities.argmax(axis=1))
    return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
