"""How often the 90% band of a subject's curve holds the truth.

    python -m benchmarks.studies.curves

Simulations have true curves. Real cohorts have none, so there a hidden visit must fall in the band, once that is
widened by the noise. It takes about three minutes. Exits 1 if a target is missed.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from benchmarks.harness.output import Targets, print_table, report
from core.cohort.cohort import Cohort, cohort_from_array, with_values
from core.features.curve_process import fit_process
from core.reading.assembly.cohort_builder import build_cohort
from core.reading.examples import EXAMPLES, example_table
from core.simulation.cases import TIMES
from core.simulation.simulator import simulate
from core.studies.subject_curves import reconstruct

SEEDS = range(5)
LEVEL = 0.9
TARGET = (0.86, 0.94)
FORECAST_FROM = 0.8
"""For forecasts, the visits after this time are removed."""


def _seen_at_random(curves: np.ndarray, n_visits: int, rng: np.random.Generator) -> Cohort:
    """A cohort with these true curves, each seen at a few random times with noise of sd 0.3."""
    is_seen = rng.random(curves.shape).argsort(axis=1) < n_visits
    cohort = cohort_from_array(np.where(is_seen, curves + 0.3 * rng.standard_normal(curves.shape), np.nan))
    return replace(cohort, times=TIMES[cohort.times.astype(int)], curves=curves)


def straight_lines(n: int, seed: int) -> Cohort:
    """Curves with no detail at all: a random intercept and slope about a rising mean."""
    rng = np.random.default_rng(seed)
    intercepts, slopes = rng.standard_normal((2, n, 1))
    return _seen_at_random(intercepts + (2 + slopes) * TIMES, 5, rng)


def random_walks(n: int, seed: int) -> Cohort:
    """Curves that are rough on every scale."""
    rng = np.random.default_rng(seed)
    steps = rng.standard_normal((n, len(TIMES))) / np.sqrt(len(TIMES))
    return _seen_at_random(rng.standard_normal((n, 1)) + steps.cumsum(axis=1), 5, rng)


SIMULATIONS: dict[str, Callable[..., Cohort]] = {
    "Case I, 1,000 subjects, 10% observed": partial(simulate, "I"),
    "Case II, the same": partial(simulate, "II"),
    "Case III, the same": partial(simulate, "III"),
    "Case I, 50 subjects": partial(simulate, n=50),
    "Case I, 300 subjects, 3% observed": partial(simulate, n=300, observed=0.03),
    "Case I, 300 subjects, 50% observed": partial(simulate, n=300, observed=0.5),
    "Case I, 300 subjects, noise 0.1": partial(simulate, n=300, noise=0.1),
    "Case I, 300 subjects, noise 1": partial(simulate, n=300, noise=1),
    "Case I, 300 subjects, dropout": partial(simulate, n=300, mechanism="dropout"),
    "Case I, 300 subjects, scheduled": partial(simulate, n=300, mechanism="scheduled"),
    "Straight lines, 300 subjects, 5 visits": partial(straight_lines, 300),
    "Straight lines, 40 subjects, 5 visits": partial(straight_lines, 40),
    "Random walks, 300 subjects, 5 visits": partial(random_walks, 300),
}


def _coverage(cohort: Cohort, is_judged: np.ndarray) -> float:
    """The share of the true curves, at the times in this mask, that their bands hold."""
    assert cohort.curves is not None
    curves = reconstruct(fit_process(cohort, 0), cohort, 0, TIMES[is_judged], LEVEL)
    truth = cohort.curves[:, is_judged]
    return float(np.mean((curves.lower <= truth) & (truth <= curves.upper)))


def simulated() -> Targets:
    rows = []
    targets = {}
    for name, draw in SIMULATIONS.items():
        within = []
        forecast = []
        for seed in SEEDS:
            cohort = draw(seed=seed)
            within.append(_coverage(cohort, np.ones(len(TIMES), dtype=bool)))
            early = with_values(cohort, np.where(cohort.times[:, None] <= FORECAST_FROM, cohort.values, np.nan))
            forecast.append(_coverage(early, TIMES > FORECAST_FROM))
        rows.append(
            [name, f"{np.mean(within):.1%}", f"{min(within):.0%}–{max(within):.0%}", f"{np.mean(forecast):.1%}"]
        )
        targets[f"{name}: 86–94%"] = bool(TARGET[0] <= np.mean(within) <= TARGET[1])
    print_table(["Simulation", "Covered", "By seed", "Forecast"], rows)
    return targets


def _hidden_visits_covered(cohort: Cohort, seed: int) -> float:
    """Hide one random visit of each subject who has three, and give the share that the widened bands hold."""
    subjects = np.flatnonzero(cohort.visit_counts >= 3)[:500]
    hidden = cohort.offsets[subjects] + np.random.default_rng(seed).integers(cohort.visit_counts[subjects])
    values = cohort.values.copy()
    values[hidden] = np.nan
    rest = with_values(cohort, values)

    process = fit_process(rest, 0)
    curves = reconstruct(process, rest, 0, cohort.times[hidden], LEVEL, subjects)
    estimates = np.diag(curves.estimate)
    noise_margin = ndtri((1 + LEVEL) / 2) * np.sqrt(process.noise_variance)
    margins = np.hypot(np.diag(curves.upper) - estimates, noise_margin)
    return float(np.mean(np.abs(cohort.values[hidden, 0] - estimates) <= margins))


def real() -> None:
    rows = []
    for name, example in EXAMPLES.items():
        cohort, _ = build_cohort(example_table(name), example.recipe)
        rows.append([example.label, f"{np.mean([_hidden_visits_covered(cohort, seed) for seed in SEEDS]):.1%}"])
    print_table(["Example", "Hidden visits covered"], rows)


if __name__ == "__main__":
    met = simulated()
    real()
    sys.exit(report(met))
