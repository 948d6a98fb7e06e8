"""The outcomes of a made-up cohort: forecasts, functionals of the curve, and summaries of it."""

from collections.abc import Callable

import numpy as np

from .curves import LATER_TIMES, WINDOW, Curves, smooth_functions
from .draws import Draws
from .measurement import Measurements


def draw_outcome(curves: Curves, measured: Measurements, draw: Draws) -> np.ndarray:
    """One standardised outcome for each subject."""
    sort = draw.one_of({"forecast": 0.5, "linear": 0.14, "nonlinear": 0.24, "summary": 0.12})
    if sort == "forecast":
        outcome = _later_measurement(measured, draw)
    else:
        source = measured.exact if draw.chance(0.6) else curves.values
        signal = {"linear": _functional, "nonlinear": _nonlinear, "summary": _summary}[sort]
        outcome = signal(source[:, : len(WINDOW)], draw)
        outcome = _by_group(outcome, curves.group, draw)
        outcome = _standardised(outcome) + draw.scale(0.05, 1.5) * draw.normal(size=len(outcome))

    if draw.chance(0.06):
        outcome = (outcome > np.quantile(outcome, draw.uniform(0.2, 0.8))).astype(float)
    # A trace of noise keeps an outcome from being constant, or from being known exactly.
    return _standardised(_standardised(outcome) + 0.02 * draw.normal(size=len(outcome)))


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() or 1.0)


def _later_measurement(measured: Measurements, draw: Draws) -> np.ndarray:
    """A measurement after the window, or the mean of a few."""
    count = draw.one_of({1: 0.4, 2: 0.2, 3: 0.25, 5: 0.15})
    first = len(WINDOW) + int(draw.integers(LATER_TIMES - count + 1))
    return measured.noisy[:, first : first + count].mean(axis=1)


def _functional(curves: np.ndarray, draw: Draws) -> np.ndarray:
    """∫ β(t) X(t) dt, standardised, where β is a smooth function or one bump."""
    if draw.chance(0.6):
        beta = draw.normal(0, 0.7) + smooth_functions(1, WINDOW, draw)[0]
    else:
        beta = np.exp(-(((WINDOW - draw.uniform(-0.05, 1.05)) / draw.scale(0.05, 0.4)) ** 2))
    return _standardised(curves @ beta)


def _nonlinear(curves: np.ndarray, draw: Draws) -> np.ndarray:
    """A product of functionals, or a small random network of up to three."""
    functionals = np.column_stack([_functional(curves, draw) for _ in range(draw.integers(1, 4))])
    if draw.chance(0.4):
        first, second = draw.choice(functionals.shape[1], size=2)
        product = functionals[:, first] * (functionals[:, second] + draw.normal(0, 0.7))
        return product + functionals @ draw.normal(0, 0.4, size=functionals.shape[1])

    n_units = int(draw.integers(1, 6))
    slopes = draw.scale(0.5, 2) * draw.normal(size=(functionals.shape[1], n_units))
    units = functionals @ slopes + draw.normal(0, 0.7, size=n_units)
    activations: dict[Callable[..., np.ndarray], float] = {np.tanh: 0.4, np.abs: 0.2, _softplus: 0.3, np.sin: 0.1}
    activation = draw.one_of(activations)
    return activation(units) @ draw.normal(size=n_units)


def _softplus(values: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, values)


def _summary(curves: np.ndarray, draw: Draws) -> np.ndarray:
    """The curve's maximum, minimum, spread, time above a limit, or the time of its peak."""
    match draw.one_of({"maximum": 0.2, "minimum": 0.15, "spread": 0.25, "time above": 0.25, "time of peak": 0.15}):
        case "maximum":
            return curves.max(axis=1)
        case "minimum":
            return curves.min(axis=1)
        case "spread":
            return np.sqrt(curves.std(axis=1))
        case "time above":
            return (curves > np.quantile(curves, draw.uniform(0.15, 0.85))).mean(axis=1)
        case _:
            return WINDOW[curves.argmax(axis=1)]


def _by_group(signal: np.ndarray, group: np.ndarray, draw: Draws) -> np.ndarray:
    """The signal, which hidden groups may shift, and whose slope they may change."""
    n_groups = group.max() + 1
    if n_groups == 1 or draw.chance(0.3):
        return signal
    shifts = draw.scale(0.3, 2) * draw.normal(size=n_groups)
    slopes = 1 + draw.uniform(0, 1.5) * draw.normal(size=n_groups)
    return shifts[group] + slopes[group] * _standardised(signal)
