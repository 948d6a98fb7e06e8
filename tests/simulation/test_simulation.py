import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2, multivariate_normal

from core import IDATLabError, simulate
from core.cohort.ragged import rank_within
from core.simulation.bayes_floor import _pattern_log_odds
from core.simulation.candidates import random_quota
from core.simulation.simulator import draw_cohort
from core.simulation.sparsity import MECHANISMS, thin

# The model, written out again from its definition in docs/methods.md.
T = np.linspace(0, 1, 101)
PHI = np.array([np.ones(101)] + [np.sqrt(2) * np.cos(k * np.pi * T) for k in range(1, 50)])
LAMBDA = 1 / np.arange(1, 51) / np.sum(1 / np.arange(1, 51))
MU = np.sin(2 * np.pi * T) / 2
B1 = 0.45 + 0.35 * np.cos(np.pi * T)
B2 = (1 - 4 * abs(T - 0.5)).clip(0)
B3 = (1 - 4 * T).clip(0)


def shift(sign):
    return 2.5 * (-sign * np.sin(2 * np.pi * T)).clip(0)


def outcome_of(case, curves, sign=None):
    if case == "I":
        return np.trapezoid(B1 * curves, T)
    if case == "II":
        return np.trapezoid(B2 * curves, T) / 2 + 4 * np.trapezoid(B3 * curves, T) ** 2
    return sign * (0.45 + np.trapezoid(B1 * (curves - MU - shift(np.asarray(sign)[..., None])), T))


def grid_index(cohort):
    return np.rint(cohort.times * 100).astype(int)


@pytest.mark.parametrize(("case", "variance"), [("I", 0.049), ("II", 0.009), ("III", 0.255)])
def test_outcomes_and_visits_follow_the_definition(case, variance):
    cohort = simulate(case, n=4000, noise=0.3)
    noise_free = outcome_of(case, cohort.curves, sign=3 - 2 * cohort.group)
    assert np.std(cohort.outcome - noise_free) == pytest.approx(0.01, rel=0.05)
    assert cohort.outcome.var() == pytest.approx(variance, rel=0.12)
    error = cohort.values[:, 0] - cohort.curves[cohort.subject_of_visit, grid_index(cohort)]
    assert error.std() == pytest.approx(0.3, rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("case", ["I", "II", "III"])
def test_bayes_equals_the_mean_over_posterior_draws_of_the_scores(case):
    cohort = simulate(case, n=4, observed=0.05, mechanism="uniform", seed=3)
    rng = np.random.default_rng(0)
    for i in range(4):
        at = grid_index(cohort[i])
        values = cohort[i].values[:, 0]
        covariance = np.linalg.inv(np.diag(1 / LAMBDA) + PHI[:, at] @ PHI[:, at].T / 0.09)
        means = []
        weights = []
        for sign in (1, -1):
            centre = MU + (shift(sign) if case == "III" else 0)
            mean_scores = covariance @ PHI[:, at] @ (values - centre[at]) / 0.09
            scores = rng.multivariate_normal(mean_scores, covariance, size=20_000)
            means.append(outcome_of(case, centre + scores @ PHI, sign).mean())
            marginal = (PHI[:, at].T * LAMBDA) @ PHI[:, at] + 0.09 * np.eye(len(at))
            weights.append(multivariate_normal(centre[at], marginal).pdf(values))
        assert cohort.bayes[i] == pytest.approx(np.average(means, weights=weights), abs=0.005)


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("case", ["I", "II", "III"])
def test_bayes_is_calibrated_under_every_mechanism(case, mechanism):
    cohort = simulate(case, n=4000, observed=0.05, mechanism=mechanism, seed=1)
    residual = cohort.outcome - cohort.bayes
    for signal in (1, cohort.bayes, cohort.visit_counts, cohort.times[cohort.offsets[1:] - 1] - 0.8):
        product = residual * signal
        assert abs(product.mean()) < 4 * product.std() / np.sqrt(4000)


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("case", ["I", "II", "III"])
def test_on_a_small_grid_bayes_is_the_average_outcome_of_lookalikes(case, mechanism):
    """Plain Monte Carlo, with no model: group the subjects by when they were seen, and roughly at what values."""
    cohort = draw_cohort(case, 12_000, 0.4, 0.3, mechanism, seed=2, mesh=5)
    assert set(cohort.times) == {0, 0.25, 0.5, 0.75, 1}
    level = 1 + np.digitize(cohort.values[:, 0], [-0.5, 0.5])
    look = np.bincount(cohort.subject_of_visit, level * 4 ** (4 * cohort.times))
    groups = pd.Series(cohort.outcome - cohort.bayes).groupby(look).agg(["mean", "sem", "size"]).query("size >= 100")
    assert len(groups) >= 10
    assert chi2.sf(np.sum((groups["mean"] / groups["sem"]) ** 2), len(groups)) > 1e-4


def test_the_evidence_in_the_visit_pattern_matches_the_draws_one_by_one():
    def chance(late_weight, early_weight):  # of one early and one late visit, in either order
        total = 51 * late_weight + 50 * early_weight
        return late_weight * early_weight / total * (1 / (total - late_weight) + 1 / (total - early_weight))

    both_late = np.log((4 / 254 * 4 / 250) / (1 / 251 * 1 / 250))
    expected = [np.log(chance(4, 1) / chance(1, 4)), both_late]
    np.testing.assert_allclose(_pattern_log_odds(np.array([[3, 70], [50, 99]]), np.arange(101)), expected, atol=1e-6)


@pytest.mark.parametrize("case", ["I", "II", "III"])
def test_a_fully_observed_clean_curve_leaves_only_the_outcome_noise(case):
    cohort = simulate(case, n=50, observed=1, noise=0)
    np.testing.assert_allclose(cohort.bayes, outcome_of(case, cohort.curves, 3 - 2 * cohort.group), atol=1e-5)


@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("observed", [0.1, 0.5, 1])
def test_a_mechanism_keeps_the_fraction_and_the_same_subjects(mechanism, observed):
    cohort = simulate("II", n=300, observed=observed, mechanism=mechanism)
    assert cohort.visit_counts.mean() == pytest.approx(round(observed * 101), rel=0.02)
    if mechanism != "dropout":
        assert np.ptp(cohort.visit_counts) == 0
    np.testing.assert_array_equal(cohort.outcome, simulate("II", n=300, noise=0).outcome)


@pytest.mark.parametrize(
    ("mechanism", "weights"),
    [("uniform", np.ones(101)), ("informative", 1 + 3 * (B2 + B3)), ("cluster", 1 + 3 * (T >= 0.5))],
)
def test_single_visits_are_drawn_in_proportion_to_the_weights(mechanism, weights):
    cohort = simulate(n=8000, observed=0.01, mechanism=mechanism)
    drawn = grid_index(cohort[cohort.group == 1])
    share = np.cumsum(np.bincount(drawn, minlength=101)) / len(drawn)
    np.testing.assert_allclose(share, np.cumsum(weights) / weights.sum(), atol=0.025)


def test_dropout_follows_high_values():
    cohort = simulate(n=1000, mechanism="dropout")
    last = cohort.offsets[1:] - 1
    left_early = last[cohort.times[last] < 0.7]
    assert cohort.values[left_early].mean() > cohort.values.mean() + 0.5


def test_scheduled_visits_stay_near_their_plan():
    times = simulate(n=500, observed=0.04, mechanism="scheduled").times
    from_plan = times * 4 - np.rint(times * 4)  # five planned visits, four attended
    assert 0.08 < from_plan.std() < 0.16


@pytest.mark.parametrize("mechanism", MECHANISMS)
def test_thinning_a_real_cohort_keeps_subjects_outcomes_and_a_subset_of_visits(clinic, mechanism):
    cohort = clinic()
    thinned = thin(cohort, mechanism, 0.5)
    np.testing.assert_array_equal(thinned.outcome, cohort.outcome)
    assert len(thinned.times) == pytest.approx(len(cohort.times) / 2, abs=3)
    assert len(thinned.to_frame().merge(cohort.to_frame())) == len(thinned.times)


@pytest.mark.slow
@pytest.mark.parametrize("mechanism", MECHANISMS)
@pytest.mark.parametrize("fraction", [0.35, 0.6, 0.9])
def test_thinning_meets_its_share_though_subjects_have_few_visits(clinic, mechanism, fraction):
    cohort = clinic()
    thinned = thin(cohort, mechanism, fraction)
    assert len(thinned.times) == pytest.approx(fraction * len(cohort.times), abs=3)
    assert f"which is {fraction:.0%}." in thinned.notes[-1]


def test_thinning_states_a_share_that_it_cannot_reach(clinic):
    cohort = clinic()
    thinned = thin(cohort, "uniform", 0.1)
    assert set(thinned.visit_counts) == {1}
    assert f"which is {len(cohort) / len(cohort.times):.0%}. It cannot reach 10%" in thinned.notes[-1]


def test_rounding_at_random_favours_no_subject():
    possible = np.array([2, 3, 4, 9])
    quotas = [random_quota(possible, 0.7, seed) for seed in range(2_000)]
    np.testing.assert_allclose(np.mean(quotas, axis=0), 0.7 * possible, atol=0.04)


def test_a_coarse_mesh_is_observed_at_the_fraction_asked_for():
    cohort = draw_cohort("I", 500, 0.25, 0.3, None, 0, mesh=6, with_bayes=False)
    assert len(cohort.times) == pytest.approx(0.25 * 6 * 500, abs=1)


def test_thinning_a_simulation_drops_its_now_wrong_floor():
    assert thin(simulate(n=20), "uniform", 0.5).bayes is None


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"case": "IV"}, "'I', 'II', 'III'"),
        ({"observed": 10}, "observed fraction"),
        ({"noise": float("nan")}, "noise"),
        ({"n": 0}, "number of subjects"),
        ({"seed": -1}, "seed"),
        ({"mechanism": "random"}, "'dropout'"),
        ({"n": 100_000, "observed": 1}, "limit of 5,000,000"),
    ],
)
def test_bad_settings_are_refused(setting, message):
    with pytest.raises(IDATLabError, match=message):
        simulate(**setting)


@pytest.mark.parametrize(
    "group", [np.repeat(np.arange(4), 6), np.tile(np.arange(4), 6), np.repeat([0, 1, 2], [3, 20, 1])]
)
def test_ranks_within_groups_are_those_of_pandas(group):
    key = np.random.default_rng(0).integers(5, size=24)
    np.testing.assert_array_equal(rank_within(group, key) + 1, pd.Series(key).groupby(group).rank(method="first"))
