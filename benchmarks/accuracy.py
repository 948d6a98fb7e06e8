"""Errors on simulated cohorts, with default settings. Part of ``benchmarks.idat`` and ``benchmarks.pretrained``.

The *floor* is the error of the method ``bayes``, the best possible prediction, which only a simulation has. The star
in "Case I*" marks our reconstruction of a case in the IDAT paper.
"""

from functools import cache
from itertools import product

from benchmarks.harness.cohorts import FAMILIES, family_cohort
from benchmarks.harness.output import Targets, print_table
from benchmarks.harness.scoring import (
    TUNED,
    UNTRAINED,
    WITHOUT_LINEAR_PATH,
    Scores,
    geometric_mean,
    label,
    score_all,
    scores_of,
)
from core import Cohort, simulate
from core.methods.registry import FLOOR
from core.simulation.cases import CASES

FITTED = 900
TESTED = 2_000
SPARSE_FRACTIONS = (0.1, 0.2)
SPARSE_SEEDS = range(5)
DENSE_FRACTIONS = (0.5, 0.8, 1.0)
CLASSICAL = ["mixed", "pace-linear", "pace-kernel", "pace-nn", "summary", "linear", "boosting"]
IDAT_OF_RELEASE_1 = 1.166
"""The MSE ÷ floor that ``idat`` had on the same sparse cells and seeds, at commit 61ebf16."""


# Fitting and scoring


def score_case(method: str, case: str, observed: float, seed: int) -> Scores:
    """A method's scores on one draw from the app's simulator."""
    cohort = _simulated(case, observed, seed)
    return scores_of(method, cohort[:FITTED], cohort[FITTED:], seed)


@cache
def _simulated(case: str, observed: float, seed: int) -> Cohort:
    return simulate(case, n=FITTED + TESTED, observed=observed, seed=seed)


def score_family(method: str, family: str, seed: int) -> Scores:
    """A method's scores on one draw from a family of curves that the app does not have."""
    cohort = family_cohort(family, FITTED + TESTED, seed)
    return scores_of(method, cohort[:FITTED], cohort[FITTED:], seed)


# The tables


def sparse() -> Targets:
    """How far above the floor each method is when few times are observed."""
    names = ["idat", "idat-pretrained", TUNED, UNTRAINED, "auto", WITHOUT_LINEAR_PATH, "mixed", "pace-kernel", "linear"]
    scores = score_all(score_case, [*names, FLOOR], case=CASES, observed=SPARSE_FRACTIONS, seed=SPARSE_SEEDS)
    ratios = scores["loss"][names].div(scores["loss"][FLOOR], axis="index")
    by_cell = ratios.groupby(level=["case", "observed"]).agg(geometric_mean)
    overall = geometric_mean(ratios)

    rows = []
    for name in names:
        rows.append([label(name), *(f"{ratio:.2f}" for ratio in by_cell[name]), f"{overall[name]:.3f}"])
    cells = [f"{case}*, {observed:.0%}" for case, observed in by_cell.index]
    print_table(["MSE ÷ floor", *cells, "Geometric mean"], rows)

    targets = {}
    for name, most in ((TUNED, 1.15), ("auto", 1.10), ("idat", IDAT_OF_RELEASE_1)):
        targets[f"Sparse cells, {name}: {overall[name]:.3f} times the floor; at most {most}"] = overall[name] <= most
    worst = ratios["idat"].max()
    targets[f"Sparse cells, idat's worst fit: {worst:.2f} times the floor; at most 1.6"] = worst <= 1.6
    return targets


def dense() -> Targets:
    """IDAT against ridge regression when most times are observed. Case I is linear, so ridge is hard to beat there."""
    largest_ratios = {"I": 1.15, "II": 1, "III": 1}
    names = ["idat", "idat-pretrained"]
    losses = score_all(score_case, [*names, "linear"], case=CASES, observed=DENSE_FRACTIONS, seed=range(3))["loss"]
    by_seed = losses[names].div(losses["linear"], axis="index")
    ratios = by_seed.groupby(level=["case", "observed"]).agg(geometric_mean)

    rows = []
    for name, case in product(names, CASES):
        rows.append([f"{label(name)}, Case {case}*", *(f"{ratio:.2f}" for ratio in ratios[name][case])])
    print_table(["MSE ÷ that of `linear`", *(f"{observed:.0%} observed" for observed in DENSE_FRACTIONS)], rows)

    targets = {}
    for (case, observed), ratio in ratios["idat"].items():
        limit = largest_ratios[case]
        targets[f"{case}*, {observed:.0%}: idat has {ratio:.2f} times ridge's MSE; under {limit}"] = ratio < limit
    return targets


def other_families() -> Targets:
    """The errors on curves unlike the simulator's, as shares of a constant prediction's. They have no targets."""
    names = ["idat", "idat-pretrained", "auto", WITHOUT_LINEAR_PATH]
    losses = score_all(score_family, [*names, *CLASSICAL, "mean"], family=FAMILIES, seed=range(2))["loss"]
    ratios = losses.div(losses["mean"], axis="index")
    rows = []
    for family in FAMILIES:
        mean_ratios = geometric_mean(ratios.loc[family])
        best = mean_ratios[CLASSICAL].idxmin()
        figures = [f"{mean_ratios[name]:.3f}" for name in names]
        rows.append([family, *figures, f"{mean_ratios[best]:.3f}, `{best}`"])
    print_table(["MSE ÷ that of `mean`", *map(label, names), "Best classical"], rows)
    return {}
