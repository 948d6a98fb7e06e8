"""A variable's curves as a Gaussian process, which says how sure a subject's reconstructed curve is.

The curve model (``curve_model``) calls noise whatever its few splines cannot follow. That serves for prediction, but
a band from it is far too narrow wherever curves have finer *detail*. So here the covariance between two times is

    K(s, t) = a B(s)ᵀΣB(t) + τ² exp(−(s − t)² / 2ℓ²),

and a visit adds noise of variance σ². The four numbers a, τ², ℓ and σ² maximise the likelihood of subjects whom the
curve model has not seen. So they also allow for that model's own errors, which are large in a small cohort.

Variation that is faster than a subject's closest visits cannot be told from noise, and is taken for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from ..cohort.cohort import Cohort
from ..cohort.grid import unit_times
from ..cohort.ragged import group_mean, offsets_of, rank_within
from ..cohort.wild import clip_wild
from ..support.errors import IDATLabError
from ..support.text import listing, quote
from .curve_model import CurveModel, fit_curves_to_draw
from .mixed_model import LEAST_VARIANCE
from .shared_fits import shared_fit

FEWEST_FOLLOWED = 5
"""The fewest subjects with two or more values of a variable from whom its covariance is estimated."""

_FOLDS = 3
_MOST_SUBJECTS = 1_000
_MOST_SAMPLED_VISITS = 8_000
"""The four numbers are estimated from a sample of at most this many subjects and visits."""
_LONGEST_STRETCH = 16
"""The number of consecutive visits that each of those subjects gives. The likelihood costs its cube."""
_CLOSE_PAIRS = 10
"""The detail's range ℓ is no shorter than the gap within which this many pairs of visits lie."""
_LEAST_NOISE_PER_DETAIL = 0.05
"""σ² is at least this share of τ². Less would rest on the kernel's shape alone, and close the band at each visit."""
_MOST_VISITS = 128
"""A subject with more visits than this has neighbouring ones averaged, which keeps the work linear."""
_NUMBERS_AT_ONCE = 2_000_000


class Variances(NamedTuple):
    """The four numbers of the covariance, for standardised values at times rescaled to [0, 1]."""

    smooth: float
    """a, the factor on the curve model's covariance."""
    detail: float
    """τ², the variance of the detail."""
    detail_range: float
    """ℓ, the distance in time over which the detail is correlated."""
    noise: float
    """σ², the variance of a visit about its subject's curve."""

    def covariance(self, of_splines: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """K, from the curve model's covariance between some times and the gaps between them."""
        return self.smooth * of_splines + self.detail * np.exp(-0.5 * (gaps / self.detail_range) ** 2)


@dataclass(frozen=True, eq=False)
class Visits:
    """One variable's values for some subjects who have equally many. The tables are subjects × visits."""

    subjects: np.ndarray
    """Their positions among the subjects who were asked for."""
    times: np.ndarray
    values: np.ndarray
    n_averaged: np.ndarray
    """The number of recorded visits that each stands for. It is 1 unless the subject has very many."""


@dataclass(frozen=True, eq=False)
class CurveProcess:
    """The distribution of one variable's curves. Its methods take and give the data's own units."""

    model: CurveModel
    variances: Variances
    closest_gap: float
    """The time within which only a few pairs of a subject's visits lie. Faster variation is taken for noise."""

    @property
    def noise_variance(self) -> float:
        return self.variances.noise * self._scale**2

    @property
    def _scale(self) -> float:
        return float(self.model.scaling[1])

    def mean(self, times: np.ndarray) -> np.ndarray:
        """The mean curve at times of any shape."""
        centre, scale = self.model.scaling
        return centre + scale * self.model.basis(times) @ self.model.mean

    def covariance(self, times: np.ndarray, other_times: np.ndarray) -> np.ndarray:
        """K, as times × other times. Either may have an axis of subjects in front."""
        of_splines = _spline_covariance(self.model, times, other_times)
        gaps = _gaps(self.model, times, other_times)
        return self._scale**2 * self.variances.covariance(of_splines, gaps)

    def weights(self, visits: Visits, with_target: np.ndarray) -> np.ndarray:
        """Subjects × visits × targets: the weights by which the visits' residuals best predict some targets.

        ``with_target``, of the same shape, is the covariance of each visit with each target.
        """
        noise = np.eye(visits.times.shape[1]) * self.noise_variance / visits.n_averaged[:, None]
        return np.linalg.solve(self.covariance(visits.times, visits.times) + noise, with_target)

    def expected_deviations(self, visits: Visits, weights: np.ndarray) -> np.ndarray:
        """Subjects × targets: each target's expected distance from its mean, given the subject's visits."""
        return np.einsum("sv,svt->st", visits.values - self.mean(visits.times), weights)


def _spline_covariance(model: CurveModel, times: np.ndarray, other_times: np.ndarray) -> np.ndarray:
    """B(s)ᵀΣB(t), as times × other times."""
    return model.basis(times) @ model.covariance @ np.swapaxes(model.basis(other_times), -1, -2)


def _gaps(model: CurveModel, times: np.ndarray, other_times: np.ndarray) -> np.ndarray:
    """s − t as a share of the model's span, as times × other times."""
    return unit_times(times, model.span)[..., :, None] - unit_times(other_times, model.span)[..., None, :]


def visits_in_batches(cohort: Cohort, variable: int, n_targets: int, positions: np.ndarray) -> Iterator[Visits]:
    """The visits of those subjects at these positions who have the variable, in batches that need little memory."""
    subject, times, values = _measured(cohort, variable)
    counts = np.bincount(subject, minlength=len(cohort))
    kept_counts = counts.clip(max=_MOST_VISITS)
    offsets = offsets_of(kept_counts)
    kept_visit = offsets[subject] + rank_within(subject) * kept_counts[subject] // counts[subject]
    n_averaged = np.bincount(kept_visit)
    times = group_mean(kept_visit, times, len(n_averaged))
    values = group_mean(kept_visit, values, len(n_averaged))

    chosen_counts = kept_counts[positions]
    for n_visits in np.unique(chosen_counts[chosen_counts > 0]):
        with_that_many = np.flatnonzero(chosen_counts == n_visits)
        batch_size = max(1, _NUMBERS_AT_ONCE // (n_visits * (n_visits + n_targets)))
        for start in range(0, len(with_that_many), batch_size):
            subjects = with_that_many[start : start + batch_size]
            rows = offsets[positions[subjects], None] + np.arange(n_visits)
            yield Visits(subjects, times[rows], values[rows], n_averaged[rows])


def _measured(cohort: Cohort, variable: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The subject, time and value of each visit that has the variable. Wild values are clipped, as for any method."""
    values = clip_wild(cohort.values[:, variable])
    is_measured = ~np.isnan(values)
    return cohort.subject_of_visit[is_measured], cohort.times[is_measured], values[is_measured]


# Fitting


def has_curves(cohort: Cohort, variable: int) -> bool:
    """Whether the variable varies, and was measured twice in enough subjects."""
    subject, _, values = _measured(cohort, variable)
    n_followed = np.count_nonzero(np.bincount(subject) > 1)
    return bool(n_followed >= FEWEST_FOLLOWED and np.ptp(values) > 0)


def closest_gap(subject: np.ndarray, times: np.ndarray) -> float:
    """The time within which only a few of these visits follow the same subject's last."""
    gaps = np.sort(np.diff(times)[np.diff(subject) == 0])
    return float(gaps[:_CLOSE_PAIRS][-1])


def notes_on_left_out(cohort: Cohort, variables: list[int]) -> list[str]:
    """A note that names the variables that are not at these positions, for want of curves; or no note."""
    left_out = [name for variable, name in enumerate(cohort.variables) if variable not in variables]
    if not left_out:
        return []
    return [f"Left out, for too few repeated values or none that vary: {listing(left_out)}."]


def fit_process(cohort: Cohort, variable: int) -> CurveProcess:
    """The process of the variable at this position. Calls with equal visits share one fit."""
    if not has_curves(cohort, variable):
        raise IDATLabError(
            f"No curves can be fitted to {quote(cohort.variables[variable])}. "
            f"That needs values that vary, and at least {FEWEST_FOLLOWED} subjects with two or more of them."
        )
    return shared_fit(_fit_process, *_measured(cohort, variable))


@dataclass(frozen=True, eq=False)
class _Stretches:
    """Equally long stretches of some held-out subjects' visits, on the scale of the whole cohort's curve model."""

    of_splines: np.ndarray
    """Subjects × visits × visits: their covariance in a curve model that was fitted to other subjects."""
    gaps: np.ndarray
    """Subjects × visits × visits."""
    residuals: np.ndarray
    """Subjects × visits: their distances from that model's mean curve."""

    def deviance(self, variances: Variances) -> float:
        """−2 log likelihood, without its constant."""
        noise = variances.noise * np.eye(self.residuals.shape[1])
        root = np.linalg.cholesky(variances.covariance(self.of_splines, self.gaps) + noise)
        whitened = np.linalg.solve(root, self.residuals[..., None])
        return float(2 * np.log(np.einsum("svv->sv", root)).sum() + np.sum(whitened**2))


def _fit_process(subject: np.ndarray, times: np.ndarray, values: np.ndarray) -> CurveProcess:
    model = fit_curves_to_draw(subject, times, values)
    stretches = list(_held_out_stretches(model, subject, times, values))
    n_visits = sum(part.residuals.size for part in stretches)
    shortest_range = min(closest_gap(subject, unit_times(times, model.span)), 1.0)

    def variances_of(logarithms: np.ndarray) -> Variances:
        smooth, detail, detail_range, noise = np.exp(logarithms).tolist()
        return Variances(smooth, detail, detail_range, noise + _LEAST_NOISE_PER_DETAIL * detail)

    def mean_deviance(logarithms: np.ndarray) -> float:
        return sum(part.deviance(variances_of(logarithms)) for part in stretches) / n_visits

    # The likelihood can have two peaks, so there is a search from the finest detail and one from the coarsest.
    half_of_noise = max(model.noise[0] / 2, LEAST_VARIANCE)
    range_of_a_spline = max(0.25 / len(model.mean), shortest_range)
    bounds = np.log([(0.05, 5), (LEAST_VARIANCE, 10), (shortest_range, 1), (LEAST_VARIANCE, 10)])
    peaks = []
    for detail_range in sorted({shortest_range, range_of_a_spline}):
        start = np.log([1, half_of_noise, detail_range, half_of_noise])
        peaks.append(minimize(mean_deviance, start, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-6}))
    highest = min(peaks, key=lambda peak: peak.fun)
    return CurveProcess(model, variances_of(highest.x), closest_gap=float(shortest_range * np.ptp(model.span)))


def _held_out_stretches(
    model: CurveModel, subject: np.ndarray, times: np.ndarray, values: np.ndarray
) -> Iterator[_Stretches]:
    """A stretch for each of a sample of subjects, as a curve model of the other folds sees it."""
    rng = np.random.default_rng(0)
    counts = np.bincount(subject)
    offsets = offsets_of(counts)
    lengths = counts.clip(max=_LONGEST_STRETCH)
    sample = rng.permutation(np.flatnonzero(counts))[:_MOST_SUBJECTS]
    sample = sample[np.cumsum(lengths[sample]) <= _MOST_SAMPLED_VISITS]

    for fold in range(_FOLDS):
        held_out = sample[fold::_FOLDS]
        is_fitted = ~np.isin(subject, held_out)
        of_others = fit_curves_to_draw(subject[is_fitted], times[is_fitted], values[is_fitted])
        rescaling = of_others.scaling[1] / model.scaling[1]
        for length in np.unique(lengths[held_out]):
            subjects = held_out[lengths[held_out] == length]
            first_visits = offsets[subjects] + rng.integers(counts[subjects] - length + 1)
            rows = first_visits[:, None] + np.arange(length)  # subjects × visits
            of_splines = _spline_covariance(of_others, times[rows], times[rows])
            gaps = _gaps(model, times[rows], times[rows])
            residuals = of_others.residuals(times[rows], values[rows])
            yield _Stretches(rescaling**2 * of_splines, gaps, rescaling * residuals)
