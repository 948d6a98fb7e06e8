"""Drawing a simulated cohort: first every subject's whole curve and outcome, then the visits at which it is seen."""

from functools import partial

import numpy as np

from ..cohort.cohort import Cohort
from ..cohort.ragged import offsets_of
from ..cohort.recipe import Recipe
from ..support import limits
from ..support.errors import SEEDS, IDATLabError, check_choice
from . import cases, event_times, parameters
from .bayes_floor import Expectation, bayes_prediction, expected_number
from .candidates import Candidates
from .parameters import DEFAULTS, FULL_MESH
from .prevalence import chance_above, cut_point
from .sparsity import MECHANISMS, keep_visits


def simulate(
    case: str = DEFAULTS.case,
    *,
    n: int = DEFAULTS.n,
    observed: float = DEFAULTS.observed,
    noise: float = DEFAULTS.noise,
    mechanism: str | None = DEFAULTS.mechanism,
    seed: int = DEFAULTS.seed,
    prevalence: float | None = DEFAULTS.prevalence,
    censored: float | None = DEFAULTS.censored,
) -> Cohort:
    """Simulate a cohort whose subjects each have a random curve, seen at a few visits, and one outcome.

    Parameters
    ----------
    case : {"I", "II", "III"}, default="I"
        How the outcome follows from the curve: linearly (I), nonlinearly (II), or with opposite signs in two
        groups (III).
    n : int, default=1000
        The number of subjects, from 1 to 200,000. Together they can have at most 5,000,000 visits.
    observed : float, default=0.1
        The fraction of 101 equally spaced times on [0, 1] at which a subject is seen, from 0.005 to 1.
    noise : float, default=0.3
        The standard deviation of the measurement error, from 0 to 100. The curves' own is about 1.
    mechanism : {"uniform", "informative", "cluster", "dropout", "scheduled"} or None, default=None
        What decides the times of the visits. None takes the IDAT paper's for the case: "uniform" for I,
        "informative" for II and "cluster" for III.
    seed : int, default=0
        One seed gives the same subjects whatever the noise, the fraction and the mechanism.
    prevalence : float or None, default=None
        If given, from 0.005 to 0.995, the outcome is "1" for that share of the population with the highest
        numeric outcomes, and otherwise "0".
    censored : float or None, default=None
        If given, from 0 to 0.9, the outcome is a time to an event, and that share of the population is censored
        before it. The hazard rises with the numeric outcome. The landmark is 1, and the horizon 2.

    Returns
    -------
    cohort : Cohort
        The visits and outcomes, and three arrays that only a simulation has. ``bayes``, of shape (n,), is the
        best possible prediction from each subject's visits; with a ``prevalence`` it is the probability of "1",
        and with ``censored`` the true risk by the horizon.
        ``group``, of shape (n,), is 1 or 2. ``curves``, of shape (n, 101), has the true curves without noise.

    Raises
    ------
    IDATLabError
        If an argument is not one of its allowed values.

    Examples
    --------
    >>> from idatlab.core import simulate
    >>> cohort = simulate("II", n=200, observed=0.05)
    >>> len(cohort)
    200
    >>> cohort.visit_counts[:3].tolist()
    [5, 5, 5]
    >>> sorted(set(simulate(n=200, prevalence=0.2).outcome))
    ['0', '1']
    """
    return draw_cohort(case, n, observed, noise, mechanism, seed, prevalence=prevalence, censored=censored)


def simulated_kind(prevalence: float | None, censored: float | None) -> str:
    """The name of the kind of outcome that these parameters give."""
    if censored is not None:
        return "survival"
    return "regression" if prevalence is None else "classification"


def check_simulation(
    case: str,
    n: int,
    observed: float,
    noise: float,
    mechanism: str | None,
    mesh: int,
    prevalence: float | None,
    censored: float | None,
) -> None:
    """Refuse parameters that ``draw_cohort`` cannot take, without drawing anything."""
    check_choice("The case", case, cases.CASES)
    parameters.SUBJECT_COUNTS.check("The number of subjects", n)
    parameters.OBSERVED_FRACTIONS.check("The observed fraction", observed)
    parameters.NOISE_LEVELS.check("The noise", noise)
    if prevalence is not None:
        parameters.PREVALENCES.check("The prevalence", prevalence)
    if censored is not None:
        parameters.CENSORED_SHARES.check("The share censored", censored)
    if prevalence is not None and censored is not None:
        raise IDATLabError(
            "The outcome is either yes or no (--prevalence) or a time to an event (--censored), not both."
        )
    if mechanism is not None:
        check_choice("The mechanism", mechanism, MECHANISMS)
    parameters.MESH_SIZES.check("The mesh of a simulation's possible visits", mesh)
    n_visits = n * round(observed * mesh)
    limits.check_size(n_visits, limits.ROWS, "visits", "Lower n or the observed fraction.")


def draw_cohort(
    case: str,
    n: int,
    observed: float,
    noise: float,
    mechanism: str | None,
    seed: int,
    mesh: int = FULL_MESH,
    with_bayes: bool = True,
    prevalence: float | None = None,
    censored: float | None = None,
) -> Cohort:
    """The cohort that ``simulate`` describes, with two more options for sweeps and benchmarks.

    Visits can fall on ``mesh`` of the 101 times, evenly spread. Bayes predictions are most of the cost, and
    ``with_bayes=False`` leaves them out.
    """
    check_simulation(case, n, observed, noise, mechanism, mesh, prevalence, censored)
    SEEDS.check("The seed", seed)
    if mechanism is None:
        mechanism = cases.CASES[case].mechanism
    # Each step has a stream of its own, so that changing one leaves the draws of the others as they were.
    score_rng, group_rng, outcome_rng, noise_rng, visit_rng, event_rng = np.random.default_rng(seed).spawn(6)

    group = np.ones(n, dtype=int)
    if case == "III" or mechanism == "cluster":
        group[group_rng.random(n) < 0.5] = 2
    curves, outcome = _draw_curves_and_outcomes(case, group, score_rng, outcome_rng)
    measured = curves + noise * noise_rng.standard_normal(curves.shape)  # subjects × times

    possible = np.linspace(0, FULL_MESH - 1, num=mesh).round().astype(int)  # indices of the times
    candidates = _candidates(measured, group, possible, seed)
    is_kept = keep_visits(candidates, mechanism, observed, visit_rng)
    seen = np.zeros(curves.shape, dtype=bool)  # subjects × times
    seen[:, possible] = is_kept.reshape(n, mesh)

    expectation: Expectation = expected_number
    recipe = Recipe()
    outcome_name = "outcome"
    if prevalence is not None:
        cut = cut_point(case, prevalence)
        outcome = np.where(outcome > cut, "1", "0").astype(object)
        expectation = partial(chance_above, cut=cut)
    if censored is not None:
        outcome = event_times.draw_follow_up(case, outcome, censored, event_rng)
        expectation = event_times.true_risk
        recipe = Recipe(task=event_times.TASK)
        outcome_name = f"the event{event_times.TASK.later_label}"
    bayes = None
    if with_bayes:
        bayes = bayes_prediction(case, mechanism, noise, measured, seen, possible, expectation)
    return Cohort(
        ids=np.arange(1, n + 1).astype(str).astype(object),
        times=candidates.time[is_kept],
        values=measured[seen][:, None],  # visits × one variable
        offsets=offsets_of(seen.sum(axis=1)),
        outcome=outcome,
        outcome_name=outcome_name,
        recipe=recipe,
        bayes=bayes,
        group=group,
        curves=curves,
        case=case,
    )


def _draw_curves_and_outcomes(
    case: str, group: np.ndarray, score_rng: np.random.Generator, outcome_rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The true curves, subjects × times, and the numeric outcomes of subjects in these groups."""
    n = len(group)
    sign = np.where(group == 1, 1.0, -1.0)
    scores = score_rng.standard_normal((n, len(cases.VARIANCES))) * np.sqrt(cases.VARIANCES)
    deviation = scores @ cases.BASIS
    curves = cases.mean_curve(case, sign) + deviation
    outcome = cases.expected_outcome(case, sign, integrals=deviation @ cases.FUNCTIONALS)
    outcome += cases.OUTCOME_NOISE * outcome_rng.standard_normal(n)
    return curves, outcome


def _candidates(measured: np.ndarray, group: np.ndarray, possible: np.ndarray, seed: int) -> Candidates:
    """A possible visit for every subject, at each of the times whose indices are in ``possible``."""
    n = len(measured)
    mesh = len(possible)
    subject = np.repeat(np.arange(n), mesh)
    # On the full mesh the nearest whole number of visits is within half a percent. On a coarse one it can be far off.
    rounding_seed = None if mesh == FULL_MESH else seed
    return Candidates(
        subject=subject,
        time=np.tile(cases.TIMES[possible], n),
        value=measured[:, possible].ravel(),
        group=group[subject],
        rounding_seed=rounding_seed,
    )
