"""Simulated cohorts."""

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.ragged import offsets_of
from ..support import limits
from ..support.errors import SEEDS, Range, check_choice
from . import cases
from .bayes_floor import bayes_prediction
from .prevalence import cut_point
from .sparsity import FRACTIONS, MECHANISMS, Candidates, keep_visits


def simulate(
    case: str = "I",
    *,
    n: int = 1000,
    observed: float = 0.1,
    noise: float = 0.3,
    mechanism: str | None = None,
    seed: int = 0,
    prevalence: float | None = None,
) -> Cohort:
    """A cohort of ``n`` subjects, each seen at the fraction ``observed`` of 101 times on [0, 1].

    ``case`` is "I", "II" or "III", and ``noise`` the sd of the measurement error. ``mechanism`` is
    "uniform", "informative", "cluster", "dropout" or "scheduled"; by default the paper's for the case.
    One seed gives the same subjects whatever the noise, the fraction and the mechanism. With a ``prevalence``,
    the outcome is "1" for that share of the population with the highest numeric outcomes, and otherwise "0".
    """
    return draw_cohort(case, n, observed, noise, mechanism, seed, prevalence=prevalence)


def check_simulation(
    case: str, n: int, observed: float, noise: float, mechanism: str | None, mesh: int, prevalence: float | None
) -> None:
    check_choice("The case", case, cases.CASES)
    Range(1, limits.SUBJECTS, whole=True).check("The number of subjects", n)
    FRACTIONS.check("The observed fraction", observed)
    Range(0, 100).check("The noise", noise)
    if prevalence is not None:
        Range(0.005, 0.995).check("The prevalence", prevalence)
    if mechanism is not None:
        check_choice("The mechanism", mechanism, MECHANISMS)
    Range(2, len(cases.TIMES), whole=True).check("The mesh of a simulation's possible visits", mesh)
    limits.check_size(n * round(observed * mesh), limits.ROWS, "visits", "Lower n or the observed fraction.")


def draw_cohort(
    case: str,
    n: int,
    observed: float,
    noise: float,
    mechanism: str | None,
    seed: int,
    mesh: int = len(cases.TIMES),
    with_bayes: bool = True,
    prevalence: float | None = None,
) -> Cohort:
    """Visits can fall on ``mesh`` of the 101 times, evenly spread. Bayes predictions are most of the cost."""
    check_simulation(case, n, observed, noise, mechanism, mesh, prevalence)
    SEEDS.check("The seed", seed)
    mechanism = cases.CASES[case].mechanism if mechanism is None else mechanism
    score_rng, group_rng, outcome_rng, noise_rng, visit_rng = np.random.default_rng(seed).spawn(5)

    has_groups = case == "III" or mechanism == "cluster"
    group = 1 + (has_groups & (group_rng.random(n) < 0.5))
    sign = 3.0 - 2 * group
    deviation = (score_rng.standard_normal((n, len(cases.VARIANCES))) * np.sqrt(cases.VARIANCES)) @ cases.BASIS
    curves = cases.mean_curve(case, sign) + deviation
    outcome = cases.expected_outcome(case, sign, deviation @ cases.FUNCTIONALS)
    outcome += cases.OUTCOME_NOISE * outcome_rng.standard_normal(n)
    cut = None if prevalence is None else cut_point(case, prevalence)
    measured = curves + noise * noise_rng.standard_normal(curves.shape)

    possible = np.linspace(0, len(cases.TIMES) - 1, mesh).round().astype(int)
    subject, time = np.repeat(np.arange(n), mesh), np.tile(cases.TIMES[possible], n)
    # On the full mesh the nearest whole number of visits is within half a percent. On a coarse one it can be far off.
    rounding_seed = None if mesh == len(cases.TIMES) else seed
    candidates = Candidates(subject, time, measured[:, possible].ravel(), group[subject], rounding_seed)
    kept, seen = keep_visits(candidates, mechanism, observed, visit_rng), np.zeros(curves.shape, dtype=bool)
    seen[:, possible] = kept.reshape(n, mesh)
    return Cohort(
        ids=np.arange(1, n + 1).astype(str).astype(object),
        times=time[kept],
        values=measured[seen][:, None],
        offsets=offsets_of(seen.sum(axis=1)),
        outcome=outcome if cut is None else np.where(outcome > cut, "1", "0").astype(object),
        bayes=bayes_prediction(case, mechanism, noise, measured, seen, possible, cut) if with_bayes else None,
        group=group,
        curves=curves,
        case=case,
    )
