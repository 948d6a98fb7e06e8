"""The error and interval coverage of ``idat`` and ``auto`` with default settings. Part of ``benchmarks.idat``.

The *floor* is the error of the method ``bayes``, the best possible prediction, which only a simulation has. The star
in "Case I*" marks our reconstruction of a case in the IDAT paper. ``auto`` is a weighted mean of its *members*.
"""

from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.harness.cache import cached
from benchmarks.harness.cohorts import FAMILIES, OTHER_TASKS, family_cohort, real_cohort
from benchmarks.harness.output import Targets, print_table
from core import Cohort, simulate
from core.estimator.method import Method
from core.evaluation.fold import fit_and_test
from core.evaluation.splits import fold_as_test_set
from core.methods.auto import MEMBERS
from core.methods.factory import make_method
from core.methods.registry import FLOOR
from core.reading.examples import EXAMPLES
from core.simulation.cases import CASES
from core.studies.sweeps.workers import local_workers

FITTED = 900
TESTED = 2_000
FOLDS = 5
SPARSE_FRACTIONS = (0.1, 0.2)
DENSE_FRACTIONS = (0.5, 0.8, 1.0)
CLASSICAL_MEMBERS = [name for name in MEMBERS if name != "idat"]
WITHOUT_LINEAR_PATH = "idat, no linear path"

Scores = dict[str, float]
"""Each method's test MSE, or AUC for classes, by its name. ``<name> covers`` is the coverage of its intervals."""


# Fitting and scoring


def _method(name: str, seed: int) -> Method:
    if name == WITHOUT_LINEAR_PATH:
        return make_method("idat", seed, {"device": "cpu", "linear_path": False})
    if name in ("idat", "auto"):
        return make_method(name, seed, {"device": "cpu"})
    return make_method(name, seed)


def _scores(names: Iterable[str], fitting: Cohort, test: Cohort, seed: int) -> Scores:
    scores = {}
    for name in names:
        with threadpool_limits(1):
            result = fit_and_test(_method(name, seed), fitting, test)
        kind = result.model.kind
        metric = kind.pick(regression="mse", classification="auc")
        scores[name] = kind.sweep_metrics(result.test)[metric]
        is_covered = result.model.calibration.coverage(result.test)
        if is_covered is not None:
            scores[f"{name} covers"] = float(is_covered.mean())
    return scores


def score_case(case: str, observed: float, seed: int) -> Scores:
    """The scores on one draw from the app's simulator."""
    names = ["idat", "linear", FLOOR]
    if observed in SPARSE_FRACTIONS:
        names += ["auto", WITHOUT_LINEAR_PATH, "pace-kernel"]
    cohort = simulate(case, n=FITTED + TESTED, observed=observed, seed=seed)
    return _scores(names, cohort[:FITTED], cohort[FITTED:], seed)


def score_family(family: str, seed: int) -> Scores:
    """The scores on one draw from a family of curves that the app does not have."""
    cohort = family_cohort(family, FITTED + TESTED, seed)
    return _scores(["auto", WITHOUT_LINEAR_PATH, "mean", *MEMBERS], cohort[:FITTED], cohort[FITTED:], seed)


def score_task(task: str, fold: int) -> Scores:
    """The scores on one fold of a real task's cross-validation."""
    cohort = real_cohort(task)
    is_test = fold_as_test_set(cohort, fold, FOLDS, np.random.default_rng(0))
    return _scores(["auto", *MEMBERS], cohort[~is_test], cohort[is_test], seed=fold)


def _score_all(score: Callable[..., Scores], **values: Iterable[Any]) -> pd.DataFrame:
    """A row of scores for each combination of these values of its arguments, which are the levels of the index."""
    combinations = list(product(*values.values()))
    in_parallel = Parallel(local_workers(), batch_size=1)
    rows = in_parallel(delayed(cached)(score, *arguments) for arguments in combinations)
    return pd.DataFrame(rows, index=pd.MultiIndex.from_tuples(combinations, names=list(values)))


def _geometric_mean(values: Any) -> Any:
    """The geometric mean of a series, or of each column of a data frame."""
    return np.exp(np.log(values).mean())


# The tables


def sparse() -> Targets:
    """How far above the floor each method is when few times are observed, and how often the intervals cover."""
    names = ["idat", "auto", WITHOUT_LINEAR_PATH, "pace-kernel", "linear"]
    scores = _score_all(score_case, case=CASES, observed=SPARSE_FRACTIONS, seed=range(5))
    ratios = scores[names].div(scores[FLOOR], axis="index")

    rows = []
    targets = {}
    for (case, observed), by_seed in ratios.groupby(level=["case", "observed"]):
        setting = f"{case}*, {observed:.0%}"
        figures = {name: f"{mean:.2f}" for name, mean in _geometric_mean(by_seed).items()}
        figures["idat"] += f" ({by_seed['idat'].min():.2f}–{by_seed['idat'].max():.2f})"
        idat_covers = scores.loc[by_seed.index, "idat covers"].mean()
        auto_covers = scores.loc[by_seed.index, "auto covers"].mean()
        rows.append([setting, *figures.values(), f"{idat_covers:.1%}", f"{auto_covers:.1%}"])
        targets[f"{setting}: idat covers {idat_covers:.1%}; 86–94%"] = 0.86 <= idat_covers <= 0.94
    overall = _geometric_mean(ratios)
    rows.append(["Geometric mean", *(f"{mean:.3f}" for mean in overall), "", ""])
    print_table(["MSE ÷ floor", *(f"`{name}`" for name in names), "`idat` covers", "`auto` covers"], rows)

    for name, most in (("idat", 1.25), ("auto", 1.15)):
        targets[f"{name}: {overall[name]:.3f} times the floor; at most {most}"] = overall[name] <= most
    worst = ratios["idat"].max()
    targets[f"idat's worst fit: {worst:.2f} times the floor; at most 1.6"] = worst <= 1.6
    return targets


def dense() -> Targets:
    """IDAT against ridge regression when most times are observed. Case I is linear, so ridge is hard to beat there."""
    largest_ratios = {"I": 1.15, "II": 1, "III": 1}
    scores = _score_all(score_case, case=CASES, observed=DENSE_FRACTIONS, seed=range(3))
    by_seed = scores["idat"] / scores["linear"]
    ratios = by_seed.groupby(level=["case", "observed"]).agg(_geometric_mean)

    rows = []
    for case in CASES:
        rows.append([f"{case}*", *(f"{ratio:.2f}" for ratio in ratios[case])])
    print_table(["MSE of `idat` ÷ `linear`", *(f"{observed:.0%} observed" for observed in DENSE_FRACTIONS)], rows)

    targets = {}
    for (case, observed), ratio in ratios.items():
        limit = largest_ratios[case]
        targets[f"{case}*, {observed:.0%}: idat has {ratio:.2f} times ridge's MSE; under {limit}"] = ratio < limit
    return targets


def other_families() -> Targets:
    """The errors on curves unlike the simulator's, as shares of a constant prediction's. They have no targets."""
    scores = _score_all(score_family, family=FAMILIES, seed=range(2))
    ratios = scores.div(scores["mean"], axis="index")
    rows = []
    for family in FAMILIES:
        mean_ratios = _geometric_mean(ratios.loc[family])
        best = mean_ratios[CLASSICAL_MEMBERS].idxmin()
        figures = [f"{mean_ratios[name]:.3f}" for name in ("idat", "auto", WITHOUT_LINEAR_PATH)]
        rows.append([family, *figures, f"{mean_ratios[best]:.3f}, `{best}`"])
    print_table(["MSE ÷ that of `mean`", "`idat`", "`auto`", f"`{WITHOUT_LINEAR_PATH}`", "Best classical"], rows)
    return {}


def real_tasks() -> Targets:
    """Cross-validated scores on real data. ``auto`` should be about as good as the best of its members."""
    tasks = [*EXAMPLES, *OTHER_TASKS]
    scores = _score_all(score_task, task=tasks, fold=range(FOLDS))
    rows = []
    targets: Targets = {}
    for task in tasks:
        cohort = real_cohort(task)
        judge = cohort.outcome_kind.pick(regression=_judge_by_rmse, classification=_judge_by_auc)
        row, task_targets = judge(task, len(cohort), scores.loc[task].mean())
        rows.append(row)
        targets |= task_targets
    print_table(["Task", "Subjects", "`idat`", "`auto`", "`summary`", "Best single method", "`idat` covers"], rows)
    return targets


def _judge_by_rmse(task: str, subjects: int, mean_scores: pd.Series) -> tuple[list[str], Targets]:
    """The table's row and the targets for a numeric outcome."""
    rmse = np.sqrt(mean_scores[["auto", *MEMBERS]])
    best = rmse[list(MEMBERS)].idxmin()
    row = [f"{task}, RMSE", f"{subjects:,}", *_task_figures(rmse, best), f"{mean_scores['idat covers']:.1%}"]

    def at_most(most: float, name: str, rival: str) -> Targets:
        ratio = rmse[name] / rmse[rival]
        return {f"{task}: {name} has {ratio:.3f} times {rival}'s RMSE; at most {most}": ratio <= most}

    targets = at_most(1.02, "auto", rival=best)
    if task in EXAMPLES:
        targets |= at_most(1.05, "idat", rival="summary")
    return row, targets


def _judge_by_auc(task: str, subjects: int, auc: pd.Series) -> tuple[list[str], Targets]:
    """The table's row and the target for an outcome of classes."""
    best = auc[list(MEMBERS)].idxmax()
    row = [f"{task}, AUC", f"{subjects:,}", *_task_figures(auc, best), ""]
    gap = auc[best] - auc["auto"]
    return row, {f"{task}: auto's AUC is {gap:.3f} below the best; at most 0.01": gap <= 0.01}


def _task_figures(scores: pd.Series, best: str) -> list[str]:
    figures = [f"{scores[name]:#.4g}" for name in ("idat", "auto", "summary")]
    return [*figures, f"{scores[best]:#.4g}, `{best}`"]
