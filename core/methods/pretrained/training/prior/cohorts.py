"""One made-up cohort: its curves, how they were measured, and several outcomes."""

from dataclasses import dataclass

import numpy as np

from ...series import Series
from .curves import WINDOW, draw_curves
from .draws import Draws
from .measurement import draw_measurements, draw_visits
from .outcomes import draw_outcome

OUTCOMES = 8
"""The network never sees an outcome, so one pass over a cohort serves this many of them."""
_SUBJECTS = (30, 700)
_MOST_VISITS = 3_000
"""A cohort with more visits than this keeps only its first subjects, so that no step of pretraining is very slow."""


@dataclass(frozen=True, eq=False)
class MadeUpCohort:
    """A cohort with one variable."""

    series: Series
    outcomes: np.ndarray
    """Subjects × ``OUTCOMES``."""


def draw_cohort(*seed: int) -> MadeUpCohort:
    """The cohort of this seed, which may be several numbers."""
    draw = Draws(np.random.PCG64(seed))
    curves = draw_curves(round(draw.scale(*_SUBJECTS)), draw)
    measured = draw_measurements(curves, draw)
    is_visit = draw_visits(curves, draw)
    outcomes = np.column_stack([draw_outcome(curves, measured, draw) for _ in range(OUTCOMES)])

    n = int((np.cumsum(is_visit.sum(axis=1)) <= _MOST_VISITS).sum())
    subject, position = np.nonzero(is_visit[:n])
    series = Series(subject, WINDOW[position], measured.noisy[subject, position], n)
    return MadeUpCohort(series, outcomes[:n])
