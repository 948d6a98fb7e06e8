"""Cox's regression and its risk curves, against statsmodels and scikit-survival."""

import numpy as np
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.linear_model.coxph import BreslowEstimator
from sksurv.util import Surv
from statsmodels.duration.hazard_regression import PHReg

from core.cohort.outcomes import HeldOut, Target, TimeToEvent
from core.cohort.outcomes.hazards import RiskSets
from core.features.cox import fit_cox, fit_cox_by_evidence
from core.features.linear_head import linear_scores

SLOPES = np.array([0.8, -0.5, 0.0])


def sample(n=200, ties=False, slopes=SLOPES):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, len(slopes)))
    to_event = rng.exponential(np.exp(-x @ slopes))
    to_censoring = np.minimum(rng.exponential(2, n), 2)
    time = np.minimum(to_event, to_censoring)
    return x, np.ceil(4 * time) / 4 if ties else time, to_event <= to_censoring


def target_of(time, is_event):
    return Target(np.arange(len(time)), np.column_stack([time, is_event]), TimeToEvent(0, 2))


@pytest.mark.parametrize("ties", [False, True])
def test_coefficients_and_likelihood_are_those_of_statsmodels(ties):
    x, time, is_event = sample(ties=ties)
    library = PHReg(time, x, is_event, ties="efron").fit()
    events = RiskSets(time, is_event)
    slopes = fit_cox(x, events, penalty=1e-9, start=np.zeros(3)).slopes
    np.testing.assert_allclose(slopes, library.params, atol=1e-6)
    assert events.log_likelihood(x @ slopes) == pytest.approx(library.llf)


@pytest.mark.parametrize("ties", [False, True])
def test_penalised_coefficients_are_those_of_scikit_survival(ties):
    x, time, is_event = sample(ties=ties)
    library = CoxPHSurvivalAnalysis(alpha=20, ties="efron").fit(x, Surv.from_arrays(is_event, time))
    slopes = fit_cox(x, RiskSets(time, is_event), penalty=20, start=np.zeros(3)).slopes
    np.testing.assert_allclose(slopes, library.coef_, atol=1e-6)


def test_the_evidence_is_the_integral_of_the_likelihood_over_the_prior():
    x, time, is_event = sample(ties=True, slopes=np.array([0.4]))
    library = PHReg(time, x, is_event, ties="efron")
    grid, step = np.linspace(-0.5, 1.5, 201, retstep=True)
    log_posterior = [library.loglike(np.array([slope])) - 2 * slope**2 + np.log(4 / (2 * np.pi)) / 2 for slope in grid]
    integral = np.logaddexp.reduce(log_posterior) + np.log(step)
    assert fit_cox(x, RiskSets(time, is_event), 4, np.zeros(1)).log_evidence == pytest.approx(integral, abs=0.01)


def test_risk_curves_are_those_of_scikit_survival_at_the_same_coefficients():
    x, time, is_event = sample()
    target = target_of(time, is_event)
    scores = linear_scores(fit_cox_by_evidence(x, target).arrays, x)
    risks = target.kind.outputs_from_scores(scores)
    curves, _ = target.kind.calibrate(target, HeldOut(target, risks), None, None, None)

    library = BreslowEstimator().fit(scores[:, 0], is_event, time)
    survival = [curve([0.1, 0.77, 2]) for curve in library.get_survival_function(scores[:, 0])]
    np.testing.assert_allclose(curves.risks(risks, [0.1, 0.77, 2]), 1 - np.array(survival), atol=1e-5)


def test_heavy_ties_leave_the_mean_risk_right():
    x, time, is_event = sample(n=20_000)
    yearly = target_of(np.ceil(time), is_event)[is_event | (time == 2)]
    x = x[is_event | (time == 2)]
    risks = yearly.kind.outputs_from_scores(linear_scores(fit_cox_by_evidence(x, yearly).arrays, x))
    assert risks.mean() == pytest.approx(yearly.values[:, 1].mean(), abs=0.02)


def test_the_penalty_keeps_a_signal_and_shrinks_noise():
    x, time, is_event = sample(n=2_000)
    np.testing.assert_allclose(fit_cox_by_evidence(x, target_of(time, is_event)).arrays["slopes"][0], SLOPES, atol=0.1)
    x, time, is_event = sample(n=100, slopes=np.zeros(30))
    assert np.abs(fit_cox_by_evidence(x, target_of(time, is_event)).arrays["slopes"]).max() < 0.05


@pytest.mark.slow
def test_a_feature_that_orders_the_events_perfectly_gives_finite_risks():
    time = np.linspace(0.1, 2, 40)
    target = target_of(time, time < 1.5)
    x = -100 * time[:, None]
    risks = target.kind.outputs_from_scores(linear_scores(fit_cox_by_evidence(x, target).arrays, x))
    assert (np.diff(risks) <= 0).all()
    assert risks[-1] < 0.01
    assert risks[0] > 0.99
