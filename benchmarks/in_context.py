"""In-context regression against its targets: rates, training, real data and speed.

    python -m benchmarks.in_context

It takes about three minutes, on an otherwise idle machine. Exits 1 if a target is missed.
"""

import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
from sklearn.model_selection import KFold, cross_val_predict
from statsmodels.nonparametric.kernel_regression import KernelReg

from benchmarks.harness.output import print_table, report
from core import InContextRegressor, LocalPolynomialRegressor
from core.methods.in_context.constructed.construction import construct
from core.methods.in_context.points import EXAMPLES
from core.methods.in_context.problems import Problem
from core.methods.in_context.risk import LABELS, compare
from core.methods.in_context.trained.plan import Plan
from core.methods.in_context.trained.pretraining import pretrain_on
from core.studies.rates import Study, risk_rows, slope

Targets = dict[str, bool]


def fastest(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def slopes() -> Targets:
    rows, targets = [], {}
    for d, alpha in ((1, 1.0), (1, 2.0), (2, 2.0)):
        study = Study(d, alpha, repetitions=600, seed=1)
        fitted = slope([row for n in study.sizes for row in risk_rows(study, "exact", n)])
        measured = f"{fitted.value:.2f} ({fitted.low:.2f} to {fitted.high:.2f})"
        rows.append(
            [f"{d}, {alpha:g}", f"{study.sizes[0]}–{study.sizes[-1]:,}", measured, f"{study.minimax_slope:.2f}"]
        )
        if d == 1:
            targets[f"α = {alpha:g}: slope within 0.1 of theory"] = abs(fitted.value - study.minimax_slope) <= 0.1
    print_table(["d, α", "n", "Slope (95% CI)", "Minimax slope"], rows)
    return targets


def training() -> Targets:
    rows, targets, shown = [], {}, ("own", "theorem", "local-linear", "gp", "mean")
    for family in ("holder", "gp", "jumps"):
        problem, start = Problem(family=family), time.perf_counter()
        trained, _ = pretrain_on(Plan(problem, steps=4_000, device="cpu"))
        seconds = time.perf_counter() - start
        risks, _ = compare(trained.predict, problem, seed=0)
        rows.append(
            [family, f"{seconds:.0f}", *(f"{risks[name].value:.4f}" if name in risks else "" for name in shown)]
        )
        targets[f"{family}: trained within 60 s, beats the theorem's estimator"] = (
            seconds <= 60 and risks["own"].value < risks["theorem"].value
        )
    print_table(["Family", "Training, s", "Trained", *(LABELS[name] for name in shown[1:])], rows)
    return targets


def real_data() -> Targets:
    """Where local linear has a gap, it predicts the overall mean; so does the transformer."""
    rows, ratios = [], {}
    models = (InContextRegressor("trained", device="cpu"), LocalPolynomialRegressor(degree=1, bandwidth="cv"))
    for name, example in EXAMPLES.items():
        points, errors, gaps = example.points(), [], []
        for model in models:
            folds = (KFold(10, shuffle=True, random_state=seed) for seed in range(5))
            predicted = np.array([cross_val_predict(model, points.x, points.y, cv=cv) for cv in folds])
            errors.append(np.sqrt(np.mean((np.nan_to_num(predicted, nan=points.y.mean()) - points.y) ** 2)))
            gaps.append(f"{np.isnan(predicted).mean():.1%}")
        ratios[name] = errors[0] / errors[1]
        rows.append([name, *(f"{error:#.3g}" for error in errors), f"{ratios[name]:.2f}", ", ".join(gaps)])
    print_table(["Data", "Shipped transformer's RMSE", "Cross-validated local linear's", "Ratio", "Gaps"], rows)
    return {"mcycle: RMSE at most 1.25 times local linear's": ratios["mcycle"] <= 1.25}


def speed() -> Targets:
    rng = np.random.default_rng(0)
    x, grid = rng.random((100_000, 1)), np.linspace(0, 1, 1_000)[:, None]
    y = np.sin(6 * x[:, 0]) + 0.2 * rng.normal(size=len(x))

    def constructed_curve() -> None:
        construct.cache_clear()
        InContextRegressor(alpha=2).fit(x[:128], y[:128]).predict(grid[::5])

    curve, ours = fastest(constructed_curve, 5), LocalPolynomialRegressor(alpha=1)
    exact = fastest(lambda: ours.fit(x, y).predict(grid), 5)
    # Its Gaussian kernel is given our kernel's standard deviation, h/√10, so that it need not search for one.
    theirs = fastest(lambda: KernelReg(y, x, "c", "ll", bw=[ours.bandwidth_ / 10**0.5]).fit(grid), 2)
    rows = [
        ["Constructed transformer, built and run: n = 128, α = 2, 200 queries", f"{curve:.2f}"],
        ["Exact local linear: n = 100,000, 1,000 queries", f"{exact:.3f}"],
        [f"statsmodels' KernelReg on the same, {theirs / exact:.0f} times as long", f"{theirs:.2f}"],
    ]
    print_table(["Work", "Seconds"], rows)
    return {"constructed curve within 0.5 s": curve <= 0.5, "10 times as fast as KernelReg": theirs / exact >= 10}


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Take care|No estimate")
    sys.exit(report(slopes() | training() | real_data() | speed()))
