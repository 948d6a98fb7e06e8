"""Prediction intervals from the errors on subjects that the model was not fitted to."""

import math

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.9
FEWEST_SUBJECTS = 9
"""With fewer, the conformal 90% interval is the whole line."""


def half_width(residuals: np.ndarray) -> float:
    """The ⌈0.9(m + 1)⌉-th smallest of m absolute residuals; for too few, Student's t prediction interval."""
    m = len(residuals)
    if m < FEWEST_SUBJECTS:
        return float(stdtrit(m, (1 + LEVEL) / 2) * np.sqrt(np.mean(residuals**2)))
    return float(np.sort(np.abs(residuals))[math.ceil(round(LEVEL * (m + 1), 9)) - 1])
