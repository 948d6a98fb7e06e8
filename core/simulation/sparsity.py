"""Sparsity mechanisms: which of the possible visits are observed.

The same mechanisms thin the simulated grid and a real cohort. They see time rescaled to [0, 1].
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from ..cohort.cohort import Cohort
from ..cohort.grid import time_span, unit_times
from ..cohort.ragged import offsets_of, rank_within
from ..cohort.wild import pulled_in
from ..support.errors import SEEDS, Range, check_choice
from ..support.text import count
from .cases import beta2, beta3

GAMMA = 3.0
FRACTIONS = Range(0.005, 1)
_ATTENDANCE = 0.8
_JITTER = 0.15
"""The sd of a scheduled visit's time, in gaps between planned visits."""


def reachable_share(possible: np.ndarray, fraction: float) -> float:
    """The share of visits that thinning keeps: the fraction, unless one visit for each subject is already more."""
    return max(fraction, len(possible) / possible.sum())


def random_quota(possible: np.ndarray, fraction: float, seed: int) -> np.ndarray:
    """How many visits each subject keeps: at least one, and in all the fraction, to within one visit."""
    wanted = fraction * possible.sum()
    if wanted <= len(possible):
        return np.ones(len(possible))
    # Subjects with few visits keep more than their share, so the others keep less.
    low, high = 0.0, fraction
    for _ in range(50):
        share = (low + high) / 2
        low, high = (share, high) if np.maximum(share * possible, 1).sum() < wanted else (low, share)
    expected = np.maximum(high * possible, 1)

    # Rounding a running total, in random order, gives each subject its expectation and the cohort its sum.
    rng = np.random.default_rng([seed, 1])
    order = rng.permutation(len(possible))
    running_total = np.floor(np.cumsum(expected[order]) + rng.random())
    quota = np.empty(len(possible))
    quota[order] = np.diff(running_total, prepend=0)
    return quota.clip(1, possible)


@dataclass(frozen=True)
class Candidates:
    """Possible visits, subject after subject, in order of time."""

    subject: np.ndarray
    time: np.ndarray
    value: np.ndarray
    group: np.ndarray
    rounding_seed: int | None = None
    """Subjects with few possible visits need their quotas rounded at random. None rounds to the nearest."""

    def quota(self, fraction: float) -> np.ndarray:
        """How many visits each subject keeps: never none."""
        possible = np.bincount(self.subject)
        if self.rounding_seed is None:
            return np.maximum(np.rint(fraction * possible), 1)
        return random_quota(possible, fraction, self.rounding_seed)

    def lowest(self, key: np.ndarray, fraction: float) -> np.ndarray:
        return rank_within(self.subject, key) < self.quota(fraction)[self.subject]


@dataclass(frozen=True)
class Profile:
    """A mechanism's weights, for drawing."""

    x: np.ndarray
    curves: dict[str, np.ndarray]
    over_time: bool = True
    """If not, x is the last observed value in standard deviations, and the curve the odds of leaving."""


@dataclass(frozen=True)
class Mechanism:
    label: str
    description: str
    keep: Callable[[Candidates, float, np.random.Generator], np.ndarray]
    profile: Callable[[float], Profile]
    """From the mean number of visits that a subject keeps."""


def _weighted(label: str, description: str, weight: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Mechanism:
    def keep(visits: Candidates, fraction: float, rng: np.random.Generator) -> np.ndarray:
        # The lowest Exp(1)/weight are successive weighted draws without replacement (Efraimidis–Spirakis).
        return visits.lowest(rng.exponential(size=len(visits.time)) / weight(visits.time, visits.group), fraction)

    def profile(_: float) -> Profile:
        t = np.linspace(0, 1, 401)
        first, second = (weight(t, np.full(len(t), group)) for group in (1, 2))
        same = np.array_equal(first, second)
        return Profile(t, {"All subjects": first} if same else {"Group 1": first, "Group 2": second})

    return Mechanism(label, description, keep, profile)


def _keep_until_dropout(visits: Candidates, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Twice the fraction is planned. After each visit the subject leaves with log odds level + z(value)."""
    kept = visits.lowest(rng.random(len(visits.time)), min(1.0, 2 * fraction))
    subject, value = visits.subject[kept], visits.value[kept]
    z = np.nan_to_num((value - np.nanmean(visits.value)) / (np.nanstd(visits.value) or 1.0))
    luck = rng.random(len(subject))
    first_visit = offsets_of(np.bincount(subject))[subject]

    def attended(level: float) -> np.ndarray:
        leaves = luck < expit(level + z)
        left_before = np.cumsum(leaves) - leaves
        return left_before == left_before[first_visit]

    # Bisect for the level at which the cohort as a whole keeps the fraction asked for.
    target, low, high = visits.quota(fraction).sum(), -40.0, 40.0
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (middle, high) if attended(middle).sum() >= target else (low, middle)
    kept[kept] = attended(low)
    return kept


def _dropout_profile(_: float) -> Profile:
    z = np.linspace(-2, 2, 81)
    return Profile(z, {"All subjects": np.exp(z)}, over_time=False)


def _planned_visits(mean_kept: float) -> int:
    return max(2, round(mean_kept / _ATTENDANCE))


def _keep_scheduled(visits: Candidates, fraction: float, rng: np.random.Generator) -> np.ndarray:
    """Each planned visit takes the candidate nearest its jittered time; a subject misses some of them."""
    planned = _planned_visits(visits.quota(fraction).mean())
    position = visits.time * (planned - 1)
    slot = np.rint(position).astype(np.int64)
    appointments, appointment = np.unique(visits.subject * planned + slot, return_inverse=True)
    jitter = rng.normal(0, _JITTER, len(appointments))[appointment]
    closeness = rank_within(appointment, np.abs(position - slot - jitter))
    return visits.lowest(closeness + rng.random(len(appointments))[appointment], fraction)


def _scheduled_profile(mean_kept: float) -> Profile:
    t = np.linspace(0, 1, 2001)
    position = t * (_planned_visits(mean_kept) - 1)
    return Profile(t, {"All subjects": np.exp(-0.5 * ((position - np.rint(position)) / _JITTER) ** 2)})


MECHANISMS = {
    "uniform": _weighted("Uniform", "Every time is equally likely to be observed.", lambda t, _: np.ones_like(t)),
    "informative": _weighted(
        "Informative",
        "Visits favour the start and the middle of follow-up, where Case II's outcome is decided.",
        lambda t, _: 1 + GAMMA * (beta2(t) + beta3(t)),
    ),
    "cluster": _weighted(
        "By group",
        "Group 1 is seen mostly in the second half of follow-up, group 2 mostly in the first.",
        lambda t, group: 1 + GAMMA * ((t >= 0.5) == (group == 1)),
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
    FRACTIONS.check("The observed fraction", fraction)
    return MECHANISMS[mechanism].keep(visits, fraction, rng)


def thin(cohort: Cohort, mechanism: str, fraction: float, seed: int = 0) -> Cohort:
    """The cohort with a fraction of its visits. Every subject stays, with the same outcome.

    Groups are drawn at random unless the cohort has true ones, and dropout follows the first variable.
    Bayes predictions rest on the visits that were removed, so they go.
    """
    SEEDS.check("The seed", seed)
    rng = np.random.default_rng(seed)
    group = rng.integers(1, 3, len(cohort))
    if cohort.group is not None and np.ptp(cohort.group) > 0:
        group = cohort.group
    subject = cohort.subject_of_visit
    time = unit_times(cohort.times.clip(*time_span(cohort)))
    candidates = Candidates(subject, time, pulled_in(cohort.values[:, 0]), group[subject], rounding_seed=seed)
    kept = keep_visits(candidates, mechanism, fraction, rng)
    note = f"Thinning kept {kept.sum():,} of {count(len(kept), 'visit')}, which is {kept.mean():.0%}."
    if reachable_share(cohort.visit_counts, fraction) > fraction:
        note += f" It cannot reach {fraction:.0%}, since every subject keeps one."
    return replace(
        cohort,
        times=cohort.times[kept],
        values=cohort.values[kept],
        offsets=offsets_of(np.bincount(subject[kept])),
        bayes=None,
        notes=(*cohort.notes, note),
    )
