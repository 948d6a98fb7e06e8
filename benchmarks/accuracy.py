"""The error and interval coverage of ``idat`` and ``auto`` with default settings. Part of ``benchmarks.idat``."""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.harness.cache import cached
from benchmarks.harness.cohorts import FAMILIES, OTHER_TASKS, family_cohort, real_cohort
from benchmarks.harness.output import print_table
from core import Cohort, simulate
from core.evaluation.fold import fit_and_test
from core.evaluation.splits import fold_as_test_set
from core.methods.auto import MEMBERS
from core.methods.factory import make_method
from core.reading.examples import EXAMPLES
from core.studies.sweeps.local import local_workers

CASES = ("I", "II", "III")
FITTED, TESTED, FOLDS = 900, 2_000, 5
STACKED = tuple(MEMBERS)
PATHLESS = "idat, no linear path"
Targets = dict[str, bool]


def scores(fitting: Cohort, test: Cohort, seed: int, names: Iterable[str]) -> dict[str, float]:
    """Each method's MSE, or AUC for classes, and as ``<name> covers`` its intervals' coverage."""
    found: dict[str, float] = {}
    for name in names:
        settings: dict[str, Any] = {"device": "cpu"} if name in ("idat", "auto", PATHLESS) else {}
        settings |= {"linear_path": False} if name == PATHLESS else {}
        method = make_method(name.partition(",")[0], seed, settings)
        with threadpool_limits(1):
            result = fit_and_test(method, fitting, test)
        kind = result.model.kind
        found[name] = kind.sweep_metrics(result.test)[kind.pick(regression="mse", classification="auc")]
        is_covered = result.model.calibration.coverage(result.test)
        if is_covered is not None:
            found[f"{name} covers"] = float(is_covered.mean())
    return found


def simulated(case: str, observed: float, seed: int) -> dict[str, float]:
    cohort = simulate(case, n=FITTED + TESTED, observed=observed, noise=0.3, seed=seed)
    names = ("idat", "linear", "bayes", *(("auto", PATHLESS, "pace-kernel") if observed <= 0.2 else ()))
    return scores(cohort[:FITTED], cohort[FITTED:], seed, names)


def family(name: str, seed: int) -> dict[str, float]:
    cohort = family_cohort(name, FITTED + TESTED, seed)
    return scores(cohort[:FITTED], cohort[FITTED:], seed, ("auto", PATHLESS, "mean", *STACKED))


def real(name: str, fold: int) -> dict[str, float]:
    cohort = real_cohort(name)
    is_test = fold_as_test_set(cohort, fold, FOLDS, np.random.default_rng(0))
    return scores(cohort[~is_test], cohort[is_test], fold, ("auto", *STACKED)) | {"subjects": len(cohort)}


def _all(measure: Callable[..., dict[str, float]], *values: Iterable[Any]) -> pd.DataFrame:
    cells = list(product(*values))
    rows = Parallel(local_workers(), batch_size=1)(delayed(cached)(measure, *cell) for cell in cells)
    return pd.DataFrame(rows, pd.MultiIndex.from_tuples(cells))


def _geometric(values: Any) -> Any:
    return np.exp(np.log(values).mean())


def sparse() -> Targets:
    fits, names = _all(simulated, CASES, (0.1, 0.2), range(5)), ["idat", "auto", PATHLESS, "pace-kernel", "linear"]
    ratios = fits[names].div(fits["bayes"], axis=0)
    rows, targets = [], {}
    for (case, observed), own in ratios.groupby(level=[0, 1]):
        covered = fits.loc[own.index, ["idat covers", "auto covers"]].mean()
        means = [f"{value:.2f}" for value in _geometric(own)]
        means[0] += f" ({own['idat'].min():.2f}–{own['idat'].max():.2f})"
        rows.append([f"{case}*, {observed:.0%}", *means, *(f"{share:.1%}" for share in covered)])
        targets[f"{case}*, {observed:.0%}: idat covers {covered.iloc[0]:.1%}; 86–94%"] = 0.86 <= covered.iloc[0] <= 0.94
    overall = _geometric(ratios)
    rows.append(["Geometric mean", *(f"{value:.3f}" for value in overall), "", ""])
    print_table(["MSE ÷ floor", *(f"`{name}`" for name in names), "`idat` covers", "`auto` covers"], rows)
    for name, most in (("idat", 1.25), ("auto", 1.15)):
        targets[f"{name}: {overall[name]:.3f} times the floor; at most {most}"] = overall[name] <= most
    worst = ratios["idat"].max()
    return targets | {f"idat's worst fit: {worst:.2f} times the floor; at most 1.6": worst <= 1.6}


def dense() -> Targets:
    shares = (0.5, 0.8, 1.0)
    fits = _all(simulated, CASES, shares, range(3))
    ratios = (fits["idat"] / fits["linear"]).groupby(level=[0, 1]).agg(_geometric)
    rows = [[f"{case}*", *(f"{ratios[case, share]:.2f}" for share in shares)] for case in CASES]
    print_table(["MSE of `idat` ÷ `linear`", *(f"{share:.0%} observed" for share in shares)], rows)
    limits = {"I": 1.15, "II": 1, "III": 1}
    return {
        f"{case}*, {share:.0%}: idat has {ratio:.2f} times ridge's MSE; under {limits[case]}": ratio < limits[case]
        for (case, share), ratio in ratios.items()
    }


def other_families() -> Targets:
    fits, rows = _all(family, FAMILIES, range(2)), []
    for name in FAMILIES:
        shares = _geometric(fits.loc[name].div(fits.loc[name, "mean"], axis=0))
        best = shares[list(STACKED[1:])].idxmin()
        figures = [f"{shares[method]:.3f}" for method in ("idat", "auto", PATHLESS, best)]
        rows.append([name, *figures[:-1], f"{figures[-1]}, `{best}`"])
    print_table(["MSE ÷ that of `mean`", "`idat`", "`auto`", f"`{PATHLESS}`", "Best classical"], rows)
    return {}


def real_tasks() -> Targets:
    fits, rows, targets = _all(real, [*EXAMPLES, *OTHER_TASKS], range(FOLDS)), [], {}
    for name, mean in fits.groupby(level=0, sort=False).mean().iterrows():
        is_auc = np.isnan(mean["idat covers"])
        score = mean[["auto", *STACKED]] ** (1 if is_auc else 0.5)
        best = score[list(STACKED)].idxmax() if is_auc else score[list(STACKED)].idxmin()
        figures = [f"{score[method]:#.4g}" for method in ("idat", "auto", "summary", best)]
        task = f"{name}, {'AUC' if is_auc else 'RMSE'}"
        covers = "" if is_auc else f"{mean['idat covers']:.1%}"
        rows.append([task, f"{mean['subjects']:,.0f}", *figures[:-1], f"{figures[-1]}, `{best}`", covers])
        if is_auc:
            gap = score[best] - score["auto"]
            targets[f"{name}: auto's AUC is {gap:.3f} below the best; at most 0.01"] = gap <= 0.01
            continue
        for method, rival, most in [("auto", best, 1.02), *[("idat", "summary", 1.05)] * (name in EXAMPLES)]:
            ratio = score[method] / score[rival]
            targets[f"{name}: {method} has {ratio:.3f} times {rival}'s RMSE; at most {most}"] = ratio <= most
    print_table(["Task", "Subjects", "`idat`", "`auto`", "`summary`", "Best single method", "`idat` covers"], rows)
    return targets
