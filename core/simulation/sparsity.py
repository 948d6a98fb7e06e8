"""Sparsity mechanisms: which of the possible visits, or candidates, are observed.

The same mechanisms choose a simulation's visits (``keep_visits``) and thin a real cohort (``thin``). They see time
rescaled to [0, 1]. To add one, write its two functions and list it in ``MECHANISMS``.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..cohort.cohort import Cohort
from ..cohort.grid import time_span, unit_times
from ..cohort.ragged import offsets_of, rank_within
from ..cohort.wild import clip_wild
from ..support.errors import SEEDS, check_choice
from ..support.text import count
from .candidates import Candidates
from .cases import beta2, beta3
from .parameters import OBSERVED_FRACTIONS

GAMMA = 3.0
"""The IDAT paper's γ: the most favoured times have 1 + γ times the weight of the least."""
_DROPOUT_LEVELS = (-40.0, 40.0)
"""Log odds at which nobody leaves, and at which everybody does."""
_DROPOUT_BISECTIONS = 24
_ATTENDANCE = 0.8
"""The share of scheduled visits that take place."""
_JITTER = 0.15
"""The sd of a scheduled visit's time, in gaps between planned visits."""

_Weight = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""The sampling weights of visits, from their times and their subjects' groups."""


@dataclass(frozen=True)
class Profile:
    """A mechanism's weights, for plotting: labelled curves over ``x``."""

    x: np.ndarray
    curves: dict[str, np.ndarray]
    over_time: bool = True
    """Whether x is time. If not, x is the last observed value in sds, and the curve is the odds of leaving."""


@dataclass(frozen=True)
class Mechanism:
    """One way in which visits come to be observed."""

    label: str
    description: str
    keep: Callable[[Candidates, float, np.random.Generator], np.ndarray]
    """The function that gives a mask of the candidates that are observed, from the fraction to keep."""
    profile: Callable[[float], Profile]
    """The function that gives the weights to plot, from the mean number of visits that a subject keeps."""


def is_late(time: np.ndarray) -> np.ndarray:
    """Whether each time is in the second half of follow-up, which cluster sampling favours for group 1."""
    return time >= 0.5


def _uniform_weight(time: np.ndarray, _group: np.ndarray) -> np.ndarray:
    return np.ones_like(time)


def _informative_weight(time: np.ndarray, _group: np.ndarray) -> np.ndarray:
    return 1 + GAMMA * (beta2(time) + beta3(time))


def _cluster_weight(time: np.ndarray, group: np.ndarray) -> np.ndarray:
    is_favoured = np.where(group == 1, is_late(time), ~is_late(time))
    return np.where(is_favoured, 1 + GAMMA, 1.0)


def _weighted_mechanism(label: str, description: str, weight: _Weight) -> Mechanism:
    """The mechanism that draws each subject's visits without replacement, in proportion to ``weight``."""

    def keep(visits: Candidates, fraction: float, rng: np.random.Generator) -> np.ndarray:
        # The lowest Exp(1)/weight are successive weighted draws without replacement (Efraimidis–Spirakis).
        key = rng.exponential(size=len(visits)) / weight(visits.time, visits.group)
        return visits.keep_lowest(key, fraction)

    def profile(_mean_kept: float) -> Profile:
        time = np.linspace(0, 1, num=401)
        group1 = weight(time, np.full(len(time), 1))
        group2 = weight(time, np.full(len(time), 2))
        if np.array_equal(group1, group2):
            return Profile(time, {"All subjects": group1})
        return Profile(time, {"Group 1": group1, "Group 2": group2})

    return Mechanism(label, description, keep, profile)


def _keep_until_dropout(visits: Candidates, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Plan twice the fraction of visits. After each, the subject leaves with log odds level + standardised value."""
    is_planned = visits.keep_lowest(rng.random(len(visits)), min(1.0, 2 * fraction))
    # From here on, arrays have one entry for each planned visit.
    subject = visits.subject[is_planned]
    sd = np.nanstd(visits.value) or 1.0
    z = np.nan_to_num((visits.value[is_planned] - np.nanmean(visits.value)) / sd)
    luck = rng.random(len(subject))
    first_visit = offsets_of(np.bincount(subject))[subject]

    def is_attended(level: float) -> np.ndarray:
        leaves_after = luck < expit(level + z)
        departures_before = np.cumsum(leaves_after) - leaves_after
        # The count runs over the whole cohort: a subject is present while it is unchanged since their first visit.
        return departures_before == departures_before[first_visit]

    # Bisect for the level at which the cohort as a whole keeps the fraction asked for.
    wanted = visits.quota(fraction).sum()
    low, high = _DROPOUT_LEVELS
    for _ in range(_DROPOUT_BISECTIONS):
        level = (low + high) / 2
        if is_attended(level).sum() >= wanted:
            low = level
        else:
            high = level

    is_kept = np.zeros(len(visits), dtype=bool)
    is_kept[is_planned] = is_attended(low)
    return is_kept


def _dropout_profile(_mean_kept: float) -> Profile:
    z = np.linspace(-2, 2, num=81)
    return Profile(z, {"All subjects": np.exp(z)}, over_time=False)


def _planned_visits(mean_kept: float) -> int:
    """How many visits a schedule must plan, for a subject to attend this many."""
    return max(2, round(mean_kept / _ATTENDANCE))


def _keep_scheduled(visits: Candidates, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Each planned visit takes the candidate nearest its jittered time; a subject misses some of them."""
    n_planned = _planned_visits(visits.quota(fraction).mean())
    position = visits.time * (n_planned - 1)  # planned visits are at 0, 1, 2, …
    nearest_planned = np.rint(position).astype(np.int64)
    # An appointment is one planned visit of one subject.
    appointments, appointment_of_visit = np.unique(visits.subject * n_planned + nearest_planned, return_inverse=True)

    jitter = rng.normal(0, _JITTER, size=len(appointments))
    distance = np.abs(position - nearest_planned - jitter[appointment_of_visit])
    distance_rank = rank_within(appointment_of_visit, distance)
    # Every appointment's nearest candidate comes before any second nearest. Luck decides which are missed.
    luck = rng.random(len(appointments))
    return visits.keep_lowest(distance_rank + luck[appointment_of_visit], fraction)


def _scheduled_profile(mean_kept: float) -> Profile:
    time = np.linspace(0, 1, num=2001)
    position = time * (_planned_visits(mean_kept) - 1)
    z = (position - np.rint(position)) / _JITTER
    return Profile(time, {"All subjects": np.exp(-0.5 * z**2)})


MECHANISMS = {
    "uniform": _weighted_mechanism(
        "Uniform",
        "Every time is equally likely to be observed.",
        _uniform_weight,
    ),
    "informative": _weighted_mechanism(
        "Informative",
        "Visits favour the start and the middle of follow-up, where Case II's outcome is decided.",
        _informative_weight,
    ),
    "cluster": _weighted_mechanism(
        "By group",
        "Group 1 is seen mostly in the second half of follow-up, group 2 mostly in the first.",
        _cluster_weight,
    ),
    "dropout": Mechanism(
        "Dropout",
        "Follow-up ends early, more often after a high value.",
        _keep_until_dropout,
        _dropout_profile,
    ),
    "scheduled": Mechanism(
        "Scheduled",
        "Visits fall near planned times, and about one in five is missed.",
        _keep_scheduled,
        _scheduled_profile,
    ),
}


def keep_visits(visits: Candidates, mechanism: str, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of the candidates that are observed."""
    check_choice("The mechanism", mechanism, MECHANISMS)
    OBSERVED_FRACTIONS.check("The observed fraction", fraction)
    return MECHANISMS[mechanism].keep(visits, fraction, rng)


def thin(cohort: Cohort, mechanism: str, fraction: float, seed: int = 0) -> Cohort:
    """The cohort with a fraction of its visits. Every subject stays, with the same outcome.

    Groups are drawn at random unless the cohort has true ones, and dropout follows the first variable.
    Bayes predictions rest on the visits that were removed, so they are dropped.
    """
    SEEDS.check("The seed", seed)
    rng = np.random.default_rng(seed)
    group = rng.integers(1, 3, size=len(cohort))  # 1 or 2
    if cohort.group is not None and np.ptp(cohort.group) > 0:
        group = cohort.group

    subject = cohort.subject_of_visit
    start, end = time_span(cohort)
    candidates = Candidates(
        subject=subject,
        time=unit_times(cohort.times.clip(start, end)),
        value=clip_wild(cohort.values[:, 0]),
        group=group[subject],
        rounding_seed=seed,
    )
    is_kept = keep_visits(candidates, mechanism, fraction, rng)

    note = f"Thinning kept {is_kept.sum():,} of {count(len(is_kept), 'visit')}, which is {is_kept.mean():.0%}."
    if reachable_share(cohort.visit_counts, fraction) > fraction:
        note += f" It cannot reach {fraction:.0%}, since every subject keeps one."
    return replace(
        cohort,
        times=cohort.times[is_kept],
        values=cohort.values[is_kept],
        offsets=offsets_of(np.bincount(subject[is_kept])),
        bayes=None,
        whole_follow_up=None,
        notes=(*cohort.notes, note),
    )


def reachable_share(visit_counts: np.ndarray, fraction: float) -> float:
    """The share of visits that thinning keeps: the fraction, unless one visit for each subject is already more."""
    return max(fraction, len(visit_counts) / visit_counts.sum())
