"""The loss of each subject."""

import numpy as np


def subject_losses(truth: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Squared errors, or for subjects × classes of probabilities and class codes, log losses."""
    if outputs.ndim == 1:
        return (truth - outputs) ** 2
    return -np.log(np.maximum(outputs[np.arange(len(truth)), truth], 1e-15))
