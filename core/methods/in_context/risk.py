"""Excess risk by simulation: transformers beside the classical estimators, on the same prompts."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import numpy as np

from ...support.estimate import Estimate, mean_with_interval
from ...support.text import figure
from .exact.bandwidth import theorem_bandwidth
from .exact.polynomial import solve_at
from .problems import GP_LENGTH, GP_SD, Problem, Prompt

Predictor = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From x, y and the queries to the estimates."""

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


def validation_prompts(problem: Problem, seed: int, count: int = TEST_PROMPTS, stream: int = 2) -> list[Prompt]:
    """Training draws from streams 0 and 1, so these prompts are new to it."""
    rng = np.random.default_rng([seed, stream])
    return [problem.prompt(rng, 16) for _ in range(count)]


def prompt_losses(predictor: Predictor, prompts: Sequence[Prompt], bound: float) -> np.ndarray:
    """Each prompt's mean squared distance from the true function, after truncation."""
    errors = [np.nan_to_num(predictor(p.x, p.y, p.queries)).clip(-bound, bound) - p.truth for p in prompts]
    return np.mean(np.square(errors), axis=1)


@lru_cache(maxsize=16)
def baseline_losses(problem: Problem, seed: int) -> dict[str, np.ndarray]:
    """On ``held_out(problem, seed)``. Local linear's bandwidth is the best on other prompts of the problem."""
    tuning = validation_prompts(problem, seed, 48, stream=3)
    candidates = [partial(_polynomial, 1, h) for h in np.geomspace((2 / problem.n) ** (1 / problem.d), 2, 14)]
    h = theorem_bandwidth(problem.n, problem.d, problem.alpha)
    predictors: dict[str, Predictor] = {
        "mean": lambda x, y, queries: np.full(len(queries), y.mean()),
        "theorem": partial(_polynomial, int(np.ceil(problem.alpha)), h),
        "local-linear": min(candidates, key=lambda c: prompt_losses(c, tuning, problem.bound).mean()),
    }
    if problem.family == "gp":
        predictors["gp"] = partial(_posterior_mean, problem.noise)
    prompts = validation_prompts(problem, seed)
    return {name: prompt_losses(predictor, prompts, problem.bound) for name, predictor in predictors.items()}


def compare(predictor: Predictor, problem: Problem, seed: int) -> tuple[dict[str, Estimate], str]:
    """Everyone's excess risk, and a sentence on how ``predictor`` fares against the best classical method."""
    rivals = baseline_losses(problem, seed)
    own = prompt_losses(predictor, validation_prompts(problem, seed), problem.bound)
    best = min(rivals, key=lambda name: rivals[name].mean())
    paired = mean_with_interval(own - rivals[best])
    verdict = (
        "clearly below" if paired.high < 0 else "clearly above" if paired.low > 0 else "not clearly different from"
    )
    sentence = (
        f"Your transformer's excess risk is {figure(own.mean())}, {verdict} that of the best classical method here, "
        f"{LABELS[best]} ({figure(rivals[best].mean())})."
    )
    return {name: mean_with_interval(loss, 0) for name, loss in {"own": own, **rivals}.items()}, sentence


def _polynomial(degree: int, bandwidth: float, x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    return solve_at(x, y, queries, degree, bandwidth, len(x)).coefficients[:, 0]


def _posterior_mean(noise: float, x: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """With the family's true kernel and noise variance."""

    def kernel(a: np.ndarray) -> np.ndarray:
        return GP_SD**2 * np.exp(-0.5 * np.sum((a[:, None] - x) ** 2, axis=2) / GP_LENGTH**2)

    return kernel(queries) @ np.linalg.solve(kernel(x) + max(noise**2, 1e-8) * np.eye(len(x)), y)
