"""The coverage of prediction intervals, subgroup by subgroup, and the speed of cross-validation.

    python -m benchmarks.validation [coverage | small | others | speed]

The first three take five to ten minutes each on two cores, and resume if interrupted. Their seeds start at 0,
while the design was chosen on seeds from 100 up. ``speed`` needs an idle machine. Exits 1 if a target is missed.
"""

import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import FITTED
from benchmarks.harness.forecasts import ONE_VARIABLE, SEVERAL_INPUTS, UNSEEN, forecast_cohort, hdl_cohort
from benchmarks.harness.output import Targets, print_table, run_parts
from benchmarks.harness.scoring import TUNED, label, method_on_cpu, score_all
from benchmarks.real_data import FOLDS
from core import Cohort, simulate, validate
from core.cohort.outcomes import HeldOut
from core.estimator.model import fit_model
from core.evaluation.fold import fit_and_test
from core.evaluation.splits import fold_as_test_set
from core.features.shared_fits import forget_shared_fits

LEVEL = 0.9
METHODS = ["idat", "idat-pretrained", "mixed"]
INSTANT_METHODS = ["idat-pretrained", "mixed", "summary"]
HDL = "HDL"
DROPOUT = "Case I, dropout"
NOISE = "Pure noise"
TASKS = [HDL, DROPOUT]
SEEDS = range(10)
SMALL_SEEDS = range(100)
"""The coverage of a fit to 30 subjects varies widely, so its mean needs many seeds."""
OTHER_METHODS = [TUNED, "auto", "pace-kernel", "linear", "boosting"]
TESTED = 4_000
TURNS = 5
SUBGROUPS = ["All", "One visit", "Many visits", "Lowest fifth", "Highest fifth"]


def _fitting_and_test(task: str, n: int, seed: int) -> tuple[Cohort, Cohort]:
    if task == HDL:
        cohort = hdl_cohort()[np.random.default_rng(seed).permutation(len(hdl_cohort()))]
    else:
        cohort = simulate("I", n=n + TESTED, mechanism="dropout", seed=seed)
    if task == NOISE:
        cohort = replace(cohort, outcome=np.random.default_rng(seed).normal(size=len(cohort)))
    return cohort[:n], cohort[n : n + TESTED]


def _interval_score(observed: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> float:
    """The mean width, plus a penalty for how far outcomes fall outside (Gneiting and Raftery, 2007)."""
    missed_by = np.maximum(lower - observed, 0) + np.maximum(observed - upper, 0)
    return float(np.mean(upper - lower + 2 / (1 - LEVEL) * missed_by))


def _subgroups(tested: HeldOut, visits: np.ndarray) -> list[np.ndarray]:
    """Masks in the order of ``SUBGROUPS``. Many visits are those of the top fifth."""
    low, high = np.quantile(tested.outputs, [0.2, 0.8])
    has_many = visits >= np.quantile(visits, 0.8)
    return [visits > 0, visits == 1, has_many, tested.outputs <= low, tested.outputs >= high]


def intervals_of(name: str, task: str, n: int, seed: int) -> dict[str, float]:
    """The coverage in each subgroup, and the interval score, of a method's intervals and of one constant width.

    That width is the best possible: it is chosen on the test subjects, so that it covers exactly 90% of them.
    """
    fitting, test = _fitting_and_test(task, n, seed)
    with threadpool_limits(1):
        tested = fit_and_test(method_on_cpu(name, seed), fitting, test, level=LEVEL).test
    assert tested.decisions is not None
    observed = tested.target.values
    half_width = np.quantile(np.abs(observed - tested.outputs), LEVEL)
    ends = {"fitted": tested.decisions.T, "constant": tested.outputs + np.array([[-half_width], [half_width]])}

    figures = {}
    for widths, (lower, upper) in ends.items():
        is_covered = (lower <= observed) & (observed <= upper)
        for subgroup, members in zip(SUBGROUPS, _subgroups(tested, test.visit_counts), strict=True):
            figures[f"{widths} {subgroup}"] = float(is_covered[members].mean())
        figures[f"{widths} score"] = _interval_score(observed, lower, upper)
    return figures


def coverage() -> Targets:
    """Fit to 400 and to 1,000 subjects, and judge the intervals on 4,000 others."""
    figures = score_all(intervals_of, METHODS, task=TASKS, n=[400, 1_000], seed=SEEDS)
    rows = []
    targets = {}
    for (task, n), by_seed in figures.groupby(["task", "n"]):
        means = by_seed.mean()
        for method in METHODS:
            shares = [means[f"fitted {subgroup}", method] for subgroup in SUBGROUPS]
            ratio = means["fitted score", method] / means["constant score", method]
            lowest = by_seed["fitted All", method].min()
            percentages = [f"{share:.1%}" for share in (*shares, lowest)]
            rows.append([f"{task}, {n:,}", label(method), *percentages, f"{ratio:.3f}"])
            cell = f"{task}, {n:,} subjects, {method}"
            span = f"{min(shares):.1%} to {max(shares):.1%}"
            targets[f"{cell}: subgroups are covered {span}; 86% to 94%"] = min(shares) >= 0.86 and max(shares) <= 0.94
            targets[f"{cell}: {ratio:.3f} times the interval score of one width; under 1"] = ratio < 1
        constant = [f"{means[f'constant {subgroup}', 'mixed']:.1%}" for subgroup in SUBGROUPS]
        rows.append([f"{task}, {n:,}", "`mixed`, one width", *constant, "", "1"])
    print_table(["Fitted to", "Method", *SUBGROUPS, "All, worst seed", "Interval score ÷ one width's"], rows)
    return targets


def small() -> Targets:
    """Fit to 30 subjects, also with an outcome that the visits say nothing of."""
    covered = score_all(intervals_of, METHODS, task=[*TASKS, NOISE], n=[30], seed=SMALL_SEEDS)["fitted All"]
    means = covered.groupby("task").mean()
    rows = [[str(task), *(f"{shares[method]:.1%}" for method in METHODS)] for task, shares in means.iterrows()]
    print_table(["Covered, with 30 subjects", *map(label, METHODS)], rows)
    lowest = means.to_numpy().min()
    return {f"With 30 subjects, the lowest mean coverage is {lowest:.1%}; at least 88%": lowest >= 0.88}


def _coverage(name: str, fitting: Cohort, test: Cohort, seed: int) -> float:
    with threadpool_limits(1):
        covered = fit_and_test(method_on_cpu(name, seed), fitting, test, level=LEVEL).test.coverage()
    assert covered is not None
    return covered.value


def coverage_of_case(name: str, case: str, seed: int) -> dict[str, float]:
    """The coverage of a fit to 900 simulated subjects."""
    cohort = simulate(case, n=FITTED + TESTED, seed=seed)
    return {"covers": _coverage(name, cohort[:FITTED], cohort[FITTED:], seed)}


def coverage_of_forecast(name: str, task: str) -> dict[str, float]:
    """The mean coverage over the folds of a real task."""
    cohort = forecast_cohort(task, seed=0)
    masks = [fold_as_test_set(cohort, fold, FOLDS, np.random.default_rng(0)) for fold in range(FOLDS)]
    return {"covers": float(np.mean([_coverage(name, cohort[~is_test], cohort[is_test], 0) for is_test in masks]))}


def others() -> Targets:
    """More methods on the nonlinear cases, where networks are cross-fitted, and the main ones on all real tasks."""
    names = [*METHODS, *OTHER_METHODS]
    by_case = score_all(coverage_of_case, names, case=["II", "III"], seed=range(3))["covers"].groupby("case").mean()
    real = score_all(coverage_of_forecast, METHODS, task=[*ONE_VARIABLE, *SEVERAL_INPUTS, *UNSEEN])["covers"]
    rows = []
    for name in names:
        on_real = f"{real[name].mean():.1%} ({real[name].min():.0%}–{real[name].max():.0%})" if name in real else ""
        rows.append([label(name), *(f"{share:.1%}" for share in by_case[name]), on_real])
    print_table(["Covered", "Case II*", "Case III*", f"Mean of {len(real)} real tasks (range)"], rows)

    means = np.append(by_case, real.mean())
    span = f"{means.min():.1%} to {means.max():.1%}"
    return {f"Other methods and tasks are covered {span}; 86% to 94%": means.min() >= 0.86 and means.max() <= 0.94}


def speed() -> Targets:
    """Cross-validate the instant methods on 1,000 subjects, in turns with one fit of IDAT to the same subjects."""
    cohorts = {"Case I, 10%": simulate("I", n=1_000), HDL: hdl_cohort()[:1_000]}
    rows = []
    targets = {}
    for name, cohort in cohorts.items():
        turns = [_validation_and_fit_seconds(cohort) for _ in range(1 + TURNS)]
        validation, fit = np.median(turns[1:], axis=0)  # the first turn pays for imports
        rows.append([name, f"{validation:.2f}", f"{fit:.2f}", f"{validation / fit:.2f}"])
        targets[f"{name}: validation takes {validation / fit:.2f} of one fit's time; under 1"] = validation < fit
    print_table(["Seconds, 1,000 subjects", "Five folds of three methods", "One `idat` fit", "Ratio"], rows)
    return targets


def _validation_and_fit_seconds(cohort: Cohort) -> tuple[float, float]:
    """IDAT's time leaves out any further fits for its intervals."""
    methods = {name: {"device": "cpu"} if name == "idat-pretrained" else {} for name in INSTANT_METHODS}
    validation = _seconds(lambda: validate(cohort, methods))
    fit = _seconds(lambda: fit_model(method_on_cpu("idat", seed=0), cohort, for_intervals=False))
    return validation, fit


def _seconds(work: Callable[[], object]) -> float:
    forget_shared_fits()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    sys.exit(run_parts(__doc__, {"coverage": [coverage], "small": [small], "others": [others], "speed": [speed]}))
