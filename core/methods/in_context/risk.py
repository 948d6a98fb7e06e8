"""Excess risk by simulation: a transformer beside the classical estimators, on the same prompts.

An estimator's *excess risk* is its mean squared distance from the true function: its MSE minus the noise variance.
The *baselines* are the classical estimators. The page's "Train your own" section and the rate study use this module.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from ...support.estimate import Estimate, mean_with_interval
from ...support.text import rounded
from .exact.bandwidth import theorem_bandwidth
from .exact.polynomial import solve_at
from .problems import GP_LENGTH, GP_SD, Problem, Prompt

Predictor = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""A function from a prompt's x, y and queries to an estimate at each query."""

LABELS = {
    "truth": "True function",
    "exact": "Exact",
    "constructed": "Constructed",
    "trained": "Trained",
    "own": "Your transformer",
    "theorem": "Theorem's local polynomial",
    "local-linear": "Best local linear",
    "gp": "Gaussian process",
    "mean": "Context mean",
}
TEST_PROMPTS = 128
_QUERIES_PER_PROMPT = 16

# A seed has several independent streams of random numbers. Training draws from streams 0 and 1.
_TEST_STREAM = 2
_TUNING_STREAM = 3

_TUNING_PROMPTS = 48
_TUNING_BANDWIDTHS = 14
_WIDEST_BANDWIDTH = 2
_MIN_NOISE_VARIANCE = 1e-8
"""The noise variance that keeps the Gaussian process's covariance matrix invertible when there is no noise."""


def validation_prompts(
    problem: Problem, seed: int, count: int = TEST_PROMPTS, stream: int = _TEST_STREAM
) -> list[Prompt]:
    """Draw prompts that are new to a transformer trained with this seed."""
    rng = np.random.default_rng([seed, stream])
    return [problem.prompt(rng, _QUERIES_PER_PROMPT) for _ in range(count)]


def prompt_losses(predictor: Predictor, prompts: Sequence[Prompt], bound: float) -> np.ndarray:
    """Return each prompt's mean squared distance from the true function. Estimates are truncated, and NaN is 0."""
    errors = []
    for prompt in prompts:
        estimates = predictor(prompt.x, prompt.y, prompt.queries)
        truncated = np.nan_to_num(estimates).clip(-bound, bound)
        errors.append(truncated - prompt.truth)
    return np.mean(np.square(errors), axis=1)


@lru_cache(maxsize=16)
def baseline_losses(problem: Problem, seed: int) -> dict[str, np.ndarray]:
    """Return each baseline's losses on ``validation_prompts(problem, seed)``, by its key in ``LABELS``."""
    degree = math.ceil(problem.alpha)
    bandwidth = theorem_bandwidth(problem.n, problem.d, problem.alpha)
    baselines: dict[str, Predictor] = {
        "mean": _context_mean,
        "theorem": partial(_local_polynomial, degree=degree, bandwidth=bandwidth),
        "local-linear": _best_local_linear(problem, seed),
    }
    if problem.family == "gp":
        baselines["gp"] = partial(_posterior_mean, noise=problem.noise)
    prompts = validation_prompts(problem, seed)
    return {name: prompt_losses(predictor, prompts, problem.bound) for name, predictor in baselines.items()}


def compare_with_baselines(predictor: Predictor, problem: Problem, seed: int) -> tuple[dict[str, Estimate], str]:
    """Return each method's excess risk, and a sentence that compares ``predictor`` with the best baseline.

    The risk of ``predictor`` has the key "own".
    """
    baselines = baseline_losses(problem, seed)
    losses = prompt_losses(predictor, validation_prompts(problem, seed), problem.bound)
    best = min(baselines, key=lambda name: baselines[name].mean())

    paired_difference = mean_with_interval(losses - baselines[best])
    if paired_difference.is_clearly_below(0):
        verdict = "clearly below"
    elif paired_difference.is_clearly_above(0):
        verdict = "clearly above"
    else:
        verdict = "not clearly different from"
    sentence = (
        f"Your transformer's excess risk is {rounded(losses.mean())}, {verdict} that of the best classical method "
        f"here, {LABELS[best]} ({rounded(baselines[best].mean())})."
    )

    losses_by_method = {"own": losses, **baselines}
    risks = {name: mean_with_interval(values, at_least=0) for name, values in losses_by_method.items()}
    return risks, sentence


def _context_mean(x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    return np.full(len(queries), y.mean())


def _local_polynomial(x: np.ndarray, y: np.ndarray, queries: np.ndarray, degree: int, bandwidth: float) -> np.ndarray:
    solution = solve_at(x, y, queries, degree, bandwidth, len(x))
    return solution.coefficients[:, 0]  # the intercepts


def _best_local_linear(problem: Problem, seed: int) -> Predictor:
    """Return the local linear estimator with the bandwidth that does best on other prompts of the problem."""
    tuning_prompts = validation_prompts(problem, seed, count=_TUNING_PROMPTS, stream=_TUNING_STREAM)
    narrowest = (2 / problem.n) ** (1 / problem.d)  # its windows hold about four points
    bandwidths = np.geomspace(narrowest, _WIDEST_BANDWIDTH, _TUNING_BANDWIDTHS)
    candidates = [partial(_local_polynomial, degree=1, bandwidth=bandwidth) for bandwidth in bandwidths]
    risks = [prompt_losses(candidate, tuning_prompts, problem.bound).mean() for candidate in candidates]
    return candidates[int(np.argmin(risks))]


def _posterior_mean(x: np.ndarray, y: np.ndarray, queries: np.ndarray, noise: float) -> np.ndarray:
    """Return the Gaussian process's posterior mean, given the "gp" family's true kernel and the noise's true sd."""
    noise_variance = max(noise**2, _MIN_NOISE_VARIANCE)
    covariance_of_y = _gp_kernel(x, x) + noise_variance * np.eye(len(x))
    return _gp_kernel(queries, x) @ np.linalg.solve(covariance_of_y, y)


def _gp_kernel(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the squared-exponential covariance between two sets of points."""
    squared_distances = np.sum((rows[:, None] - columns) ** 2, axis=2)
    return GP_SD**2 * np.exp(-0.5 * squared_distances / GP_LENGTH**2)
