"""Kaplan–Meier, the AUC, the Brier score and concordance, against statsmodels and scikit-survival."""

import numpy as np
import pytest
from sksurv import metrics
from sksurv.util import Surv
from statsmodels.duration.survfunc import SurvfuncRight

from core.cohort.outcomes import HeldOut, Target, TimeToEvent
from core.cohort.outcomes.censoring import AtHorizon, KaplanMeier
from core.cohort.outcomes.event_metrics import concordance, weighted_auc
from core.cohort.outcomes.follow_up import follow_up_records

HORIZON = 6.0


@pytest.fixture(params=["no ties", "ties"])
def sample(request):
    """Times, events and risks. With ties, events, censorings and the horizon share whole times, and risks are few."""
    rng = np.random.default_rng(0)
    risks = rng.random(150)
    to_event = rng.exponential(3 / risks)
    to_censoring = rng.exponential(10, 150)
    time = np.minimum(to_event, to_censoring)
    if request.param == "ties":
        return np.ceil(time), to_event <= to_censoring, risks.round(1)
    return time, to_event <= to_censoring, risks


def for_the_library(time, is_event):
    """The outcomes with censoring a little later, which makes scikit-survival put it after any event at its time."""
    return Surv.from_arrays(is_event, time + 1e-5 * ~is_event)


def held_out(time, is_event, risks, clusters=None):
    kind = TimeToEvent(0, HORIZON)
    target = Target(np.arange(len(time)), kind.encode(follow_up_records(is_event, time)), kind)
    return HeldOut(target, risks, clusters=clusters)


def test_kaplan_meier_and_its_band_are_those_of_statsmodels(sample):
    time, is_event, _ = sample
    library = SurvfuncRight(time, is_event)
    is_inner = library.surv_prob > 0
    survival = library.surv_prob[is_inner]
    curve = KaplanMeier.of(time, is_event).at(library.surv_times[is_inner])
    np.testing.assert_allclose(curve.risk, 1 - survival)
    spread = np.exp(1.959964 * library.surv_prob_se[is_inner] / (survival * np.log(survival)))
    np.testing.assert_allclose([curve.low, curve.high], [1 - survival**spread, 1 - survival ** (1 / spread)], rtol=1e-5)


def test_the_risk_by_a_horizon_is_kaplan_meiers_with_greenwoods_interval(sample):
    time, is_event, _ = sample
    risk = AtHorizon(time, is_event, HORIZON).risk()
    curve = KaplanMeier.of(time, is_event).at(np.array([HORIZON]))
    assert risk.value == pytest.approx(curve.risk[0])
    assert [risk.low, risk.high] == pytest.approx([curve.low[0], curve.high[0]], abs=0.002)  # Student's t is wider


def test_pseudo_values_are_nearly_those_of_the_jackknife(sample):
    time, is_event, _ = sample
    n = len(time)

    def risk(kept):
        library = SurvfuncRight(time[kept], is_event[kept])
        return 1 - library.surv_prob[library.surv_times <= HORIZON][-1]

    jackknife = [n * risk(np.arange(n)) - (n - 1) * risk(np.arange(n) != left_out) for left_out in range(n)]
    np.testing.assert_allclose(AtHorizon(time, is_event, HORIZON).pseudo_values, jackknife, atol=0.03)


def test_the_scores_are_those_of_scikit_survival(sample):
    time, is_event, risks = sample
    outcomes = for_the_library(time, is_event)
    scores = held_out(time, is_event, risks).metrics()
    brier_score = metrics.brier_score(outcomes, outcomes, 1 - risks, HORIZON)[1][0]
    auc = metrics.cumulative_dynamic_auc(outcomes, outcomes, risks, HORIZON)[0][0]
    harrell = metrics.concordance_index_censored(is_event & (time <= HORIZON), np.minimum(time, HORIZON), risks)[0]
    assert scores["Brier score"].value == pytest.approx(brier_score)
    assert scores["AUC"].value == pytest.approx(auc)
    assert scores["Concordance"].value == pytest.approx(harrell)


def test_scores_by_horizon_are_those_of_scikit_survival(sample):
    time, is_event, risks = sample
    tested = held_out(time, is_event, risks)
    horizons = tested.target.kind.horizons
    curves = 1 - (1 - risks[:, None]) ** (horizons / HORIZON)
    found = tested.target.kind.by_horizon(HeldOut(tested.target, risks, curves))
    outcomes = for_the_library(time, is_event)
    brier_scores = metrics.brier_score(outcomes, outcomes, 1 - curves, horizons)[1]
    areas = metrics.cumulative_dynamic_auc(outcomes, outcomes, curves, horizons)[0]
    assert [estimate.value for estimate in found["Brier score"]] == pytest.approx(brier_scores)
    assert [estimate.value for estimate in found["AUC"]] == pytest.approx(areas)


@pytest.mark.parametrize("name", ["AUC", "concordance"])
def test_a_subjects_influence_is_what_leaving_it_out_does(sample, name):
    time, is_event, risks = sample

    def ranking(kept):
        if name == "AUC":
            return weighted_auc(AtHorizon(time[kept], is_event[kept], HORIZON), risks[kept])
        return concordance(time[kept], is_event[kept], risks[kept])

    everyone = np.arange(len(time))
    whole = ranking(everyone)
    changes = [whole.share - ranking(everyone != left_out).share for left_out in everyone]
    np.testing.assert_allclose(whole.influences, changes, rtol=0.08, atol=1e-4)


def test_repeating_every_subject_changes_no_score_and_no_interval(sample):
    once = held_out(*sample).metrics()
    twice = held_out(*(np.tile(array, 2) for array in sample), clusters=np.tile(np.arange(150), 2)).metrics()
    for name, estimate in once.items():
        assert vars(twice[name]) == pytest.approx(vars(estimate))


def test_without_censoring_the_brier_score_is_the_mean_squared_error():
    tested = held_out(np.array([1.0, 6, 6, 9]), np.array([True, True, False, True]), np.array([0.9, 0.6, 0.5, 0.1]))
    np.testing.assert_allclose(tested.losses, [0.01, 0.16, 0.25, 0.01])


def test_subjects_of_whom_none_reaches_the_horizon_have_no_score():
    tested = held_out(np.array([1.0, 2, 3, 4]), np.array([True, False, True, False]), np.array([0.9, 0.6, 0.5, 0.1]))
    scores = tested.metrics()
    assert np.isnan(scores["Brier score"].value)
    assert np.isnan(scores["AUC"].value)
    assert np.isnan(tested.loss_minus(tested).value)


@pytest.mark.parametrize(
    ("landmark", "horizon", "expected"),
    [
        (2, 7, [3, 4, 5, 6, 7]),
        (1, 2, [1.2, 1.4, 1.6, 1.8, 2]),
        (730, 2555, [1230, 1730, 2230, 2555]),
        (-1, 2, [0, 1, 2]),
    ],
)
def test_results_are_reported_at_round_steps_after_the_landmark(landmark, horizon, expected):
    assert TimeToEvent(landmark, horizon).horizons.tolist() == expected
