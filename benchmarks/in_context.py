"""In-context regression against its targets: rates, training, real data and speed.

    python -m benchmarks.in_context

It takes about three minutes, on an otherwise idle machine. Exits 1 if a target is missed.

These estimators smooth points (x, y), and have no cohort. A problem has d covariates and a regression function of
smoothness α. The *theorem's estimator* is the local polynomial whose degree and bandwidth follow from those.
"""

import sys
import time
import timeit
import warnings
from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, cross_val_predict
from statsmodels.nonparametric.kernel_regression import KernelReg

from benchmarks.harness.output import Targets, print_table, report
from core import InContextRegressor, LocalPolynomialRegressor
from core.methods.in_context.constructed.construction import construct
from core.methods.in_context.points import EXAMPLES
from core.methods.in_context.problems import Problem
from core.methods.in_context.risk import LABELS, compare_with_baselines
from core.methods.in_context.trained.plan import PretrainingPlan
from core.methods.in_context.trained.pretraining import pretrain_on
from core.studies.rates import RateSettings, risk_rows, slope

REPETITIONS = 600
TRAINING_STEPS = 4_000
FOLDS = 10
SHUFFLES = 5
MANY_POINTS = 100_000


def slopes() -> Targets:
    """The slope of the log risk of the theorem's estimator against log n, beside the slope that theory gives."""
    rows = []
    targets = {}
    for d, alpha in ((1, 1.0), (1, 2.0), (2, 2.0)):
        study = RateSettings(d, alpha, repetitions=REPETITIONS, seed=1)
        risks = []
        for n in study.sizes:
            risks += risk_rows(study, "exact", n)
        fitted = slope(risks)

        sizes = f"{study.sizes[0]}–{study.sizes[-1]:,}"
        measured = f"{fitted.value:.2f} ({fitted.low:.2f} to {fitted.high:.2f})"
        rows.append([f"{d}, {alpha:g}", sizes, measured, f"{study.minimax_slope:.2f}"])
        if d == 1:
            targets[f"α = {alpha:g}: slope within 0.1 of theory"] = abs(fitted.value - study.minimax_slope) <= 0.1
    print_table(["d, α", "n", "Slope (95% CI)", "Minimax slope"], rows)
    return targets


def training() -> Targets:
    """Train a transformer on each family of functions, and compare its excess risk with the classical methods'."""
    baselines = ("theorem", "local-linear", "gp", "mean")
    rows = []
    targets = {}
    for family in ("holder", "gp", "jumps"):
        problem = Problem(family=family)
        start = time.perf_counter()
        trained, _ = pretrain_on(PretrainingPlan(problem, steps=TRAINING_STEPS, device="cpu"))
        seconds = time.perf_counter() - start
        risks, _ = compare_with_baselines(trained.predict, problem, seed=0)

        figures = {name: f"{risk.value:.4f}" for name, risk in risks.items()}
        # Not every baseline applies to every family.
        rows.append([family, f"{seconds:.0f}", figures["own"], *(figures.get(name, "") for name in baselines)])
        is_met = seconds <= 60 and risks["own"].value < risks["theorem"].value
        targets[f"{family}: trained within 60 s, beats the theorem's estimator"] = is_met
    print_table(["Family", "Training, s", "Trained", *(LABELS[name] for name in baselines)], rows)
    return targets


def real_data() -> Targets:
    """Compare the shipped transformer with a tuned local linear estimator, by repeated cross-validation."""
    transformer = InContextRegressor("trained", device="cpu")
    local_linear = LocalPolynomialRegressor(degree=1, bandwidth="cv-each")
    rows = []
    ratios = {}
    for name, example in EXAMPLES.items():
        points = example.points()
        transformer_rmse, transformer_gaps = _rmse_and_share_of_gaps(transformer, points.x, points.y)
        local_rmse, local_gaps = _rmse_and_share_of_gaps(local_linear, points.x, points.y)
        ratios[name] = transformer_rmse / local_rmse
        gaps = f"{transformer_gaps:.1%}, {local_gaps:.1%}"
        rows.append([name, f"{transformer_rmse:#.3g}", f"{local_rmse:#.3g}", f"{ratios[name]:.2f}", gaps])
    print_table(["Data", "Shipped transformer's RMSE", "Cross-validated local linear's", "Ratio", "Gaps"], rows)
    return {"mcycle: RMSE at most 1.25 times local linear's": ratios["mcycle"] <= 1.25}


def _rmse_and_share_of_gaps(estimator: BaseEstimator, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """A *gap* is a query for which the estimator gives no estimate. It is scored as a prediction of the mean of y."""
    splits = [KFold(FOLDS, shuffle=True, random_state=seed) for seed in range(SHUFFLES)]
    predicted = np.array([cross_val_predict(estimator, x, y, cv=split) for split in splits])  # shuffles × points
    errors = np.nan_to_num(predicted, nan=y.mean()) - y
    return float(np.sqrt(np.mean(errors**2))), float(np.isnan(predicted).mean())


def speed() -> Targets:
    """Time one curve of the constructed transformer, and our local linear estimator against that of statsmodels."""
    rng = np.random.default_rng(0)
    x = rng.random((MANY_POINTS, 1))
    y = np.sin(6 * x[:, 0]) + 0.2 * rng.normal(size=len(x))
    queries = np.linspace(0, 1, 1_000)[:, None]

    def constructed_curve() -> None:
        construct.cache_clear()  # so that its weights are built anew
        InContextRegressor(alpha=2).fit(x[:128], y[:128]).predict(queries[::5])

    constructed_seconds = _fastest_seconds(constructed_curve, repeats=5)

    local_linear = LocalPolynomialRegressor(alpha=1)
    our_seconds = _fastest_seconds(lambda: local_linear.fit(x, y).predict(queries), repeats=5)
    # Its Gaussian kernel is given our kernel's standard deviation, h/√10, so that it need not search for one.
    kernel_sd = local_linear.bandwidth_ / 10**0.5
    their_seconds = _fastest_seconds(
        lambda: KernelReg(y, x, var_type="c", reg_type="ll", bw=[kernel_sd]).fit(queries), repeats=2
    )
    speed_up = their_seconds / our_seconds

    rows = [
        ["Constructed transformer, built and run: n = 128, α = 2, 200 queries", f"{constructed_seconds:.2f}"],
        [f"Exact local linear: n = {MANY_POINTS:,}, 1,000 queries", f"{our_seconds:.3f}"],
        [f"statsmodels' KernelReg on the same, {speed_up:.0f} times as long", f"{their_seconds:.2f}"],
    ]
    print_table(["Work", "Seconds"], rows)
    return {
        "constructed curve within 0.5 s": constructed_seconds <= 0.5,
        "10 times as fast as KernelReg": speed_up >= 10,
    }


def _fastest_seconds(work: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(work, setup="gc.enable()", number=1, repeat=repeats))


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Take care|No estimate")
    sys.exit(report(slopes() | training() | real_data() | speed()))
