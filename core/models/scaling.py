"""Centring and scaling that tolerates missing values and constant columns."""

import numpy as np


def centre_and_scale(values: np.ndarray) -> tuple[float, float]:
    """The mean and sd of the values that are not NaN. The scale is 1 where they do not vary."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return 0.0, 1.0
    return float(known.mean()), float(known.std()) if np.ptp(known) > 0 else 1.0
