"""Which window of time stands out, and how to name it."""

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.grid import nearest_point
from ..support.estimate import Estimate
from ..support.text import moment, on_scale

_FEWEST_SUBJECTS = 10


def clear_peak(estimates: list[Estimate]) -> int | None:
    """The position of the highest estimate, if at least half of the others are clearly below its whole interval.

    Only estimates that have an interval count.
    """
    candidates = [position for position, estimate in enumerate(estimates) if estimate.has_interval]
    n_others = len(candidates) - 1
    if n_others < 1:
        return None
    peak = max(candidates, key=lambda position: estimates[position].value)
    n_below = sum(estimate.is_clearly_below(estimates[peak].low) for estimate in estimates)
    return peak if n_below >= n_others / 2 else None


def highest_window(means: np.ndarray, n_subjects: np.ndarray) -> int:
    """The window with the highest mean, among those in which ten subjects were seen, if there are any such."""
    least = _FEWEST_SUBJECTS if n_subjects.max() >= _FEWEST_SUBJECTS else 1
    return int(np.argmax(np.where(n_subjects >= least, means, -np.inf)))


def when_seen(cohort: Cohort, centres: np.ndarray, window: int) -> str:
    """The times of the visits in one of the windows with these centres: ``at 0 (years)``, ``from 2 to 2.2 (years)``."""
    span = np.ptp(centres)
    times = cohort.times[nearest_point(centres, cohort.times) == window]
    if len(times) == 0:  # a model that fills in unobserved times attends to them too
        return f"near {moment(centres[window], span, cohort.time_name)}"
    first, last = on_scale(times.min(), span), on_scale(times.max(), span)
    if first == last:
        return f"at {moment(times.min(), span, cohort.time_name)}"
    if cohort.time_name == "time":
        return f"from time {first} to {last}"
    return f"from {first} to {last} ({cohort.time_name})"
