"""How a made-up cohort's curves are observed: with what noise, on what scale, and at which visits."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .curves import WINDOW, Curves, smooth_functions
from .draws import Draws


@dataclass(frozen=True, eq=False)
class Measurements:
    """What would be recorded at every time, as subjects × times."""

    noisy: np.ndarray
    exact: np.ndarray
    """The same without noise."""


def draw_measurements(curves: Curves, draw: Draws) -> Measurements:
    """The curves with noise, on a scale that may be skewed, bounded or discrete."""
    exact = curves.values
    noisy = exact + _noise(exact.shape, draw)
    rate = draw.uniform(0.15, 0.8)
    limit = float(np.quantile(exact[:, : len(WINDOW)], draw.uniform(0.05, 0.6)))
    sign = draw.one_of({1: 0.8, -1: 0.2})

    def exponential(values: np.ndarray) -> np.ndarray:
        return np.exp(rate * _softly_bounded(values))

    scales = {"plain": 0.58, "exponential": 0.22, "floor": 0.05, "saturation": 0.07, "count": 0.06, "yes or no": 0.02}
    match draw.one_of(scales):
        case "plain":
            return Measurements(noisy, exact)
        case "exponential":
            return Measurements(sign * exponential(noisy), sign * exponential(exact))
        case "floor":
            return Measurements(sign * noisy.clip(min=limit), sign * exact.clip(min=limit))
        case "saturation":
            return Measurements(sign * np.tanh(rate * (noisy - limit)), sign * np.tanh(rate * (exact - limit)))
        case "count":
            typical = draw.scale(0.5, 15)
            return Measurements(draw.poisson(typical * exponential(noisy)).astype(float), typical * exponential(exact))
        case _:
            return Measurements((noisy > limit).astype(float), expit(2 * (exact - limit)))


def _softly_bounded(values: np.ndarray) -> np.ndarray:
    """Values that stay within ±8, so that their exponentials are skewed but not absurd."""
    return 8 * np.tanh(values / 8)


def _noise(shape: tuple[int, ...], draw: Draws) -> np.ndarray:
    """Independent errors. They may have heavy tails, a size of their own for each subject, and gross outliers."""
    noise = draw.standard_t(draw.uniform(2.5, 7), size=shape) if draw.chance(0.35) else draw.normal(size=shape)
    if draw.chance(0.3):
        noise *= draw.lognormal(0, draw.uniform(0.2, 0.8), size=(shape[0], 1))
    if draw.chance(0.15):
        is_outlier = draw.random(shape) < draw.scale(0.005, 0.06)
        noise += is_outlier * draw.choice([-1, 1]) * draw.exponential(draw.uniform(2, 6), size=shape)
    size = draw.scale(0.15, 1.3) if draw.chance(0.65) else draw.scale(0.015, 0.15)
    return size * noise / noise.std()


def draw_visits(curves: Curves, draw: Draws) -> np.ndarray:
    """A mask of subjects × the times of ``WINDOW``, which marks the visits. Everyone has at least one."""
    n = len(curves.group)
    is_visit = _waves(n, draw) if draw.chance(0.55) else _random_visits(curves.group, draw)
    is_unseen = ~is_visit.any(axis=1)
    is_visit[is_unseen, draw.choice(np.nonzero(is_visit)[1], size=is_unseen.sum())] = True

    if draw.chance(0.2):  # dropout after the first visit, at a hazard that depends on the curve's level
        level = curves.values[:, : len(WINDOW)]
        hazard = draw.scale(0.2, 1.5) / len(WINDOW) * np.exp(draw.normal(0, 0.7) * level.clip(-3, 3))
        has_left = np.cumsum(hazard, axis=1) > draw.exponential(size=(n, 1))
        is_first = np.cumsum(is_visit, axis=1) == 1
        is_visit &= is_first | ~has_left
    return is_visit


def _waves(n: int, draw: Draws) -> np.ndarray:
    """Visits on a common schedule, which may be late, early or missed."""
    n_waves = round(draw.scale(2, 14) if draw.chance(0.93) else draw.scale(14, len(WINDOW)))
    schedule = np.linspace(0, 1, n_waves)
    if draw.chance(0.3):
        schedule **= draw.uniform(0.8, 1.8)
    times = np.tile(schedule, (n, 1))
    if draw.chance(0.35):
        times[:, 1:] += draw.uniform(0.03, 0.3) / n_waves * draw.normal(size=(n, n_waves - 1))

    attendance = draw.uniform(0.35, 1) if draw.chance(0.65) else 1.0
    attends = draw.random((n, n_waves)) < attendance
    attends[:, 0] |= draw.chance(0.5)  # a baseline visit that nobody misses
    subject, wave = np.nonzero(attends)
    position = np.rint(times[subject, wave].clip(0, 1) * (len(WINDOW) - 1)).astype(np.int64)
    is_visit = np.zeros((n, len(WINDOW)), dtype=bool)
    is_visit[subject, position] = True
    return is_visit


def _random_visits(group: np.ndarray, draw: Draws) -> np.ndarray:
    """Visits at random times. Their rate may differ between times, hidden groups and subjects."""
    n = len(group)
    rate = np.ones((n, len(WINDOW)))
    if draw.chance(0.5):
        rate *= np.exp(draw.uniform(0.2, 1.2) * smooth_functions(1, WINDOW, draw))
    if draw.chance(0.3):
        rate *= np.exp(draw.uniform(0.2, 1.2) * smooth_functions(group.max() + 1, WINDOW, draw))[group]
    if draw.chance(0.4):
        rate *= draw.lognormal(0, draw.uniform(0.2, 0.7), size=(n, 1))
    mean_visits = draw.scale(1.5, 14) if draw.chance(0.9) else draw.scale(14, 50)
    return draw.random(rate.shape) < mean_visits / len(WINDOW) * rate / rate.mean()
