"""How often the 95% band of Inspect's coefficient function holds the true β(t), and how long it takes.

    python -m benchmarks.studies.coefficients [coverage | shapes | speed]

It takes about four minutes. The method's settings were chosen on other seeds than these.
Exits 1 if a target is missed.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from benchmarks.harness.output import Targets, print_table, run_parts
from core import Cohort, simulate
from core.estimator.schema import Schema
from core.explain.coefficients.model import Coefficients, FunctionalRegression
from core.simulation import cases

SEEDS = range(400, 420)
DESIGNS = [(100, 0.05), (100, 0.2), (300, 0.03), (300, 0.1), (300, 0.5), (1_000, 0.03), (1_000, 0.1)]
"""Each has the number of subjects, and the fraction of the 101 times at which one is seen."""
LEAST_COVERAGE = 0.9

Beta = Callable[[np.ndarray], np.ndarray]
OTHER_SHAPES: dict[str, Beta] = {
    "Zero": np.zeros_like,
    "A triangle": cases.beta2,
    "Only the first quarter": cases.beta3,
    "A wave": lambda times: np.sin(2 * np.pi * times),
}
OUTCOME_NOISE = 0.3


def coverage() -> Targets:
    """Case I, with the curve model fitted again to each resample, as on the page, and with it held fixed."""
    rows = []
    means = []
    for n, observed in DESIGNS:
        regressions = [_regression(simulate("I", n=n, observed=observed, seed=seed)) for seed in SEEDS]
        fits = [regression.coefficients(0) for regression in regressions]
        held_fixed = [regression.coefficients(0, em_rounds=0) for regression in regressions]
        rows.append([f"{n:,}", f"{observed:.0%}", *_cells(fits, cases.beta1), _cells(held_fixed, cases.beta1)[0]])
        means.append(float(np.mean([_share_held(fit, cases.beta1) for fit in fits])))
    print_table(["Subjects", "Observed", *_HEADINGS, "Held, with the curve model fixed"], rows)
    return {f"Case I: the band holds {LEAST_COVERAGE:.0%} of the times, in each design": min(means) >= LEAST_COVERAGE}


def shapes() -> Targets:
    """Case I's curves in 300 subjects, with noisy outcomes that follow other coefficient functions."""
    rows = []
    for name, beta in OTHER_SHAPES.items():
        for observed in (0.05, 0.2):
            fits = [_regression(_cohort_with(beta, observed, seed)).coefficients(0) for seed in SEEDS]
            n_clear = sum(bool(fit.clear_stretches()) for fit in fits)
            rows.append([name, f"{observed:.0%}", *_cells(fits, beta), f"{n_clear} of {len(fits)}"])
    print_table(["β(t)", "Observed", *_HEADINGS, "Seeds with a clear stretch"], rows)
    return {}


def speed() -> Targets:
    """The processor time for 1,000 subjects, for each kind of outcome."""
    cohorts = {
        "A number, 10 visits": simulate("I"),
        "Two classes, 10 visits": simulate("I", prevalence=0.3),
        "An event, 10 visits": simulate("I", censored=0.3),
        "A number, 3 visits": simulate("I", observed=0.03),
        "A number, 30 visits": simulate("I", observed=0.3),
        "A number, 101 visits": simulate("I", observed=1.0),
    }
    seconds = {}
    for name, cohort in cohorts.items():
        start = time.process_time()
        _regression(cohort).coefficients(0, class_code=1)
        seconds[name] = time.process_time() - start
    print_table(["1,000 subjects", "Seconds"], [[name, f"{taken:.1f}"] for name, taken in seconds.items()])
    return {"1,000 subjects within 2 s": max(seconds.values()) <= 2}


def _regression(cohort: Cohort) -> FunctionalRegression:
    target = cohort.target()
    return FunctionalRegression(Schema.of(cohort, target), cohort, target)


def _cohort_with(beta: Beta, observed: float, seed: int) -> Cohort:
    cohort = simulate("I", n=300, observed=observed, seed=seed)
    assert cohort.curves is not None
    noise = OUTCOME_NOISE * np.random.default_rng(seed).standard_normal(len(cohort))
    return replace(cohort, outcome=cohort.curves @ (cases.TRAPEZOID * beta(cases.TIMES)) + noise)


_HEADINGS = ["Times held", "In the worst seed", "Half-width", "RMSE"]


def _cells(fits: list[Coefficients], beta: Beta) -> list[str]:
    """The entries under ``_HEADINGS``, for one fit from each seed."""
    shares = [_share_held(fit, beta) for fit in fits]
    half_widths = [estimate.high - estimate.value for fit in fits for estimate in fit.beta]
    errors = np.array([[estimate.value for estimate in fit.beta] - beta(fit.times) for fit in fits])
    rmse = np.sqrt(np.mean(errors**2))
    return [f"{np.mean(shares):.0%}", f"{min(shares):.0%}", f"{np.mean(half_widths):.2f}", f"{rmse:.2f}"]


def _share_held(fit: Coefficients, beta: Beta) -> float:
    """The share of the times at which the band holds the truth."""
    pairs = zip(fit.beta, beta(fit.times), strict=True)
    return float(np.mean([not estimate.clearly_differs_from(truth) for estimate, truth in pairs]))


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, {"coverage": [coverage], "shapes": [shapes], "speed": [speed]}))
