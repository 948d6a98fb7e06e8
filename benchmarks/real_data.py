"""Five-fold errors on the real tasks of ``harness.forecasts``. Part of ``benchmarks.pretrained``.

A seed draws the folds, and the visits and subjects that a task keeps. A task's figure is the geometric mean over seeds.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from benchmarks.harness.forecasts import CLASSES, ONE_VARIABLE, SEVERAL_INPUTS, UNSEEN, forecast_cohort, meats
from benchmarks.harness.output import Targets, print_table
from benchmarks.harness.scoring import (
    UNTRAINED,
    WITHOUT_CURVE_SCORES,
    Scores,
    geometric_mean,
    label,
    score_all,
    scores_of,
)
from core.evaluation.splits import fold_as_test_set

FOLDS = 5
SEEDS = range(3)
PRETRAINED = "idat-pretrained"


def cross_validate(method: str, task: str, seed: int) -> Scores:
    """A method's scores over all subjects of a task, each predicted in its fold."""
    cohort = meats() if task == "meats" else forecast_cohort(task, seed)
    by_fold = []
    sizes = []
    for fold in range(FOLDS):
        is_test = fold_as_test_set(cohort, fold, FOLDS, np.random.default_rng(seed))
        by_fold.append(scores_of(method, cohort[~is_test], cohort[is_test], seed))
        sizes.append(is_test.sum())
    return {name: float(np.average([fold[name] for fold in by_fold], weights=sizes)) for name in by_fold[0]}


def _compare(title: str, tasks: Iterable[str], names: list[str], rival: str) -> pd.DataFrame:
    """Print and return tasks × methods of the loss ÷ the rival's."""
    tasks = list(tasks)
    scores = score_all(cross_validate, [*names, rival], task=tasks, seed=SEEDS)
    by_seed = scores["loss"][names].div(scores["loss"][rival], axis="index")
    ratios = by_seed.groupby(level="task").agg(geometric_mean).loc[tasks]

    rows = []
    for task in tasks:
        subjects = len(forecast_cohort(task, SEEDS[0]))
        rows.append([task, f"{subjects:,}", *(f"{ratio:.2f}" for ratio in ratios.loc[task])])
    rows.append(["**Geometric mean**", "", *(f"**{mean:.3f}**" for mean in geometric_mean(ratios))])
    seed_means = by_seed.groupby(level="seed").agg(geometric_mean)
    ranges = [f"{seed_means[name].min():.3f}–{seed_means[name].max():.3f}" for name in names]
    rows.append(["Its range over the seeds", "", *ranges])
    print_table([f"{title} ÷ `{rival}`", "Subjects", *map(label, names)], rows)
    return ratios


def one_variable() -> Targets:
    """The 14 tasks with one variable and a numeric outcome."""
    most = {PRETRAINED: 0.915, WITHOUT_CURVE_SCORES: 0.93, "auto": 0.91, "mixed": 0.94, "idat": 0.96}
    ratios = _compare("MSE", ONE_VARIABLE, [*most, UNTRAINED], rival="summary")
    targets = {}
    for name, most_mean in most.items():
        mean = geometric_mean(ratios[name])
        targets[f"14 tasks, {name}: {mean:.3f} times summary's MSE; at most {most_mean}"] = mean <= most_mean
        worst = ratios[name].max()
        most_worst = 1.2 if name == "idat" else 1.1
        targets[f"14 tasks, {name}: {worst:.2f} on its worst; at most {most_worst}"] = worst <= most_worst
    return targets


def unseen() -> Targets:
    """Tasks that had no part in any choice of design. They have no targets."""
    _compare("MSE", UNSEEN, [PRETRAINED, WITHOUT_CURVE_SCORES, "mixed", UNTRAINED], rival="summary")
    return {}


def several_inputs_and_classes() -> Targets:
    """Tasks with several variables and covariates, and tasks with classes."""
    targets = {}
    for sort, tasks, loss in (("Several inputs", SEVERAL_INPUTS, "MSE"), ("Classes", CLASSES, "Log loss")):
        ratios = _compare(loss, tasks, [PRETRAINED, UNTRAINED, "summary"], rival="mixed")
        mean = geometric_mean(ratios[PRETRAINED])
        targets[f"{sort}, {PRETRAINED}: {mean:.3f} times the loss of mixed; at most 1"] = mean <= 1
    return targets


def spectra() -> Targets:
    """The fat content of meat, from dense spectra whose signal is in their smallest components."""
    judged = ["idat", PRETRAINED, "pace-linear"]
    names = ["linear", *judged, "mixed", UNTRAINED]
    losses = score_all(cross_validate, names, task=["meats"], seed=SEEDS)["loss"]
    rmse = np.sqrt(geometric_mean(losses))
    print_table(["meats", *map(label, names)], [["RMSE", *(f"{rmse[name]:.2f}" for name in names)]])
    ratios = rmse[judged] / rmse["linear"]
    return {
        f"meats, {name}: {ratio:.2f} times ridge's RMSE; at most 1.2": ratio <= 1.2 for name, ratio in ratios.items()
    }
