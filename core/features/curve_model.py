"""Functional principal components of sparse curves, for PACE (Yao, Müller and Wang, 2005).

A curve is B(t)ᵀc with c ~ N(mean, covariance), on a B-spline basis B, and is seen with independent noise.
That mixed-effects model is fitted by EM. Unlike a smoothed sample covariance, it is never indefinite.
"""

import math
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline
from scipy.sparse import csr_array

from ..cohort.grid import unit_times
from ..cohort.scaling import centre_and_scale
from ..cohort.wild import ordinary_times
from ..support.archive import Arrays

VARIANCE_KEPT = 0.99
SIZES = (2, 4, 6, 10, 16, 24)
"""Of the bases that are tried, smallest first, until AIC has twice failed to improve."""
_MOST_SUBJECTS = 3_000
_VISITS_A_SPLINE = 5
_ROUNDS, _TOLERANCE = 40, 1e-3
_LEAST_NOISE = 1e-6
_FINE = np.linspace(0, 1, 201)
_SUBJECTS_AT_ONCE = 5_000


def spline_basis(t: np.ndarray, size: int) -> np.ndarray:
    """Times on [0, 1] × B-splines, cubic where there are enough, with even knots."""
    degree = min(3, size - 1)
    knots = np.r_[[0.0] * degree, np.linspace(0, 1, size - degree + 1), [1.0] * degree]
    return np.asarray(BSpline.design_matrix(t.clip(0, 1), knots, degree).toarray())


@dataclass(frozen=True, eq=False)
class CurveModel:
    """For time rescaled from ``span`` to [0, 1], and values standardised by ``scaling``."""

    span: np.ndarray
    scaling: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray
    noise: np.ndarray
    """One number: its variance."""

    def to_arrays(self, prefix: str) -> Arrays:
        return {prefix + field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "CurveModel":
        return cls(*(arrays[prefix + field.name] for field in fields(cls)))

    def basis(self, times: np.ndarray) -> np.ndarray:
        return spline_basis(unit_times(times, self.span), len(self.mean))

    @cached_property
    def components(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The kept components' shares of the variance, their eigenfunctions' coefficients, and c → their scores."""
        basis, weights = (
            spline_basis(_FINE, len(self.mean)),
            np.r_[0.5, np.ones(len(_FINE) - 2), 0.5] / (len(_FINE) - 1),
        )
        root = np.linalg.cholesky(basis.T @ (weights[:, None] * basis))
        values, vectors = np.linalg.eigh(root.T @ self.covariance @ root)
        shares = values[::-1] / values.sum()
        vectors = vectors[:, ::-1][:, : 1 + np.searchsorted(np.cumsum(shares), VARIANCE_KEPT)]
        functions = np.linalg.solve(root.T, vectors)
        on_fine = basis @ functions
        sign = np.sign(on_fine[np.abs(on_fine).argmax(axis=0), np.arange(on_fine.shape[1])])
        return shares[: len(sign)], functions * sign, root @ vectors * sign

    def scores(self, subject: np.ndarray, times: np.ndarray, values: np.ndarray, n: int) -> np.ndarray:
        """Subjects × components: each score's expectation given the subject's visits, and 0 without any."""
        scores = []
        for start in range(0, n, _SUBJECTS_AT_ONCE):
            part = (subject >= start) & (subject < start + _SUBJECTS_AT_ONCE) & ~np.isnan(values)
            basis = self.basis(times[part]) if part.any() else np.empty((0, len(self.mean)))
            residuals = (values[part] - self.scaling[0]) / self.scaling[1] - basis @ self.mean
            gram, moment = _sums(subject[part] - start, basis, residuals, min(_SUBJECTS_AT_ONCE, n - start))
            precision = self.noise * np.linalg.inv(self.covariance) + gram
            scores.append(np.linalg.solve(precision, moment[..., None])[..., 0] @ self.components[2])
        return np.concatenate(scores)


def fit_curves(subject: np.ndarray, times: np.ndarray, values: np.ndarray) -> CurveModel:
    """To the visits whose value is not NaN, of up to 3,000 subjects."""
    span, scaling = np.array(ordinary_times(times, subject)), np.array(centre_and_scale(values))
    chosen = np.random.default_rng(0).permutation(np.unique(subject[~np.isnan(values)]))[:_MOST_SUBJECTS]
    used = np.isin(subject, chosen) & ~np.isnan(values)
    subject = np.unique(subject[used], return_inverse=True)[1]
    t, y = unit_times(times[used], span), (values[used] - scaling[0]) / scaling[1]

    last = best = (np.zeros(1), np.array([[0.5]]), 0.5)
    least, failures = np.inf, 0
    # EM crawls where the basis is far richer than a subject's visits, so the largest waits for dense data.
    most = min(len(np.unique(t)), SIZES[-1] if len(t) > SIZES[-1] * len(chosen) else SIZES[-2])
    # A mean curve that passes through every visit leaves no residual, beside which a new subject's would be huge.
    most = min(most, math.ceil(len(t) / _VISITS_A_SPLINE))
    for size in dict.fromkeys(min(size, most) for size in SIZES if most):
        basis = spline_basis(t, size)
        # Each basis starts from the last one's fit, with room to move in its new directions.
        carry = np.linalg.lstsq(spline_basis(_FINE, size), spline_basis(_FINE, len(last[0])))[0]
        start = carry @ last[1] @ carry.T + 0.5 * last[2] * np.eye(size)
        last, deviance = _expectation_maximisation(subject, basis, y, carry @ last[0], start, last[2])
        if (aic := deviance + size * (size + 3)) < least:
            best, least, failures = last, aic, 0
        elif (failures := failures + 1) == 2:
            break
    return CurveModel(span, scaling, best[0], best[1], np.array([best[2]]))


def _sums(subject: np.ndarray, basis: np.ndarray, y: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's BᵀB and Bᵀy."""
    total = csr_array((np.ones(len(y)), (subject, np.arange(len(y)))), shape=(n, len(y)))
    return np.stack([total @ (basis * column[:, None]) for column in basis.T], axis=1), total @ (basis * y[:, None])


def _expectation_maximisation(
    subject: np.ndarray, basis: np.ndarray, y: np.ndarray, mean: np.ndarray, covariance: np.ndarray, noise: float
) -> tuple[tuple[np.ndarray, np.ndarray, float], float]:
    """The fitted mean, covariance and noise variance, and −2 log likelihood up to a constant."""
    n, identity, last = subject.max() + 1, np.eye(len(mean)), np.inf
    gram, moment = _sums(subject, basis, y, n)
    for number in range(_ROUNDS):
        precision = np.linalg.inv(covariance) + gram / noise
        posterior, pull = np.linalg.inv(precision), (moment - gram @ mean) / noise
        deviation = (posterior @ pull[..., None])[..., 0]
        if number % 4 == 3:  # the determinants cost as much as a round
            volume = np.linalg.slogdet(precision)[1].sum() + n * np.linalg.slogdet(covariance)[1]
            deviance = (
                volume + len(y) * np.log(noise) + np.sum((y - basis @ mean) ** 2) / noise - np.sum(pull * deviation)
            )
            if last - deviance < 4 * _TOLERANCE * n:
                break
            last = deviance
        coefficients = mean + deviation
        squares = y @ y - np.sum(coefficients * (2 * moment - (gram @ coefficients[..., None])[..., 0]))
        noise = max((squares + np.vdot(gram, posterior)) / len(y), _LEAST_NOISE)
        mean = coefficients.mean(axis=0)
        spread = (coefficients - mean).T @ (coefficients - mean) / n
        covariance = spread + posterior.mean(axis=0) + _LEAST_NOISE * identity
    return (mean, covariance, noise), float(deviance)
