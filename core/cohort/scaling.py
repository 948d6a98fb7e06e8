"""Centring and scaling that tolerates missing values, constant columns and rare values."""

import numpy as np

ENOUGH_SUBJECTS = 10
"""The fewest subjects from which the effect of a variable, a covariate or a blank cell can be learned."""


def centre_and_scale(values: np.ndarray) -> tuple[float, float]:
    """The mean and sd of the values that are not NaN. The scale is 1 where they do not vary."""
    known = values[~np.isnan(values)]
    if len(known) == 0:
        return 0.0, 1.0
    scale = float(known.std()) if np.ptp(known) > 0 else 1.0
    return float(known.mean()), scale


def subject_scaling(column: np.ndarray) -> tuple[float, float]:
    """The centre and scale of an input with one value per subject.

    Where only a few subjects differ from the rest, as in a rare category, the sd is tiny, and dividing by it would
    make their values so large that a regression's penalty would not restrain their effect. Such a column is scaled
    by half its range instead, which is the sd that it would have if half of the subjects differed.
    """
    centre, scale = centre_and_scale(column)
    if 0 < is_unusual(column).sum() < ENOUGH_SUBJECTS:
        scale = float(np.nanmax(column) - np.nanmin(column)) / 2
    return centre, scale


def is_unusual(values: np.ndarray) -> np.ndarray:
    """A mask of the known values that differ from the median. For a rare 0/1 flag, these are the ones."""
    is_known = ~np.isnan(values)
    if not is_known.any():
        return is_known
    return is_known & (values != np.median(values[is_known]))
