import numpy as np
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

from core import IDATLabError, simulate


@pytest.mark.slow
@pytest.mark.parametrize(("case", "censored"), [("I", 0.2), ("II", 0.5), ("III", 0.7)])
def test_the_chosen_share_is_censored_and_the_true_risks_come_true(case, censored):
    cohort = simulate(case, n=12_000, censored=censored)
    assert 1 - cohort.outcome["event"].mean() == pytest.approx(censored, abs=0.015)
    for half in np.array_split(np.argsort(cohort.bayes), 2):
        curve = SurvfuncRight(cohort.outcome["time"][half], cohort.outcome["event"][half])
        assert 1 - curve.surv_prob[curve.surv_times <= 2][-1] == pytest.approx(cohort.bayes[half].mean(), abs=0.03)


def test_with_every_visit_and_no_noise_the_true_risk_follows_the_numeric_outcome():
    numbers = simulate("II", n=300, observed=1, noise=0).bayes
    risks = simulate("II", n=300, observed=1, noise=0, censored=0.5).bayes
    is_below_one = risks < 0.999
    assert np.corrcoef(numbers[is_below_one], np.log(-np.log1p(-risks[is_below_one])))[0, 1] > 0.999


def test_censoring_only_hides_events_of_the_same_subjects():
    whole = simulate(n=200, censored=0)
    half = simulate(n=200, censored=0.5)
    is_seen = half.outcome["event"]
    assert whole.outcome["event"].all()
    np.testing.assert_array_equal(half.values, simulate(n=200).values)
    np.testing.assert_array_equal(half.outcome[is_seen], whole.outcome[is_seen])
    assert (half.outcome["time"][~is_seen] < whole.outcome["time"][~is_seen]).all()


@pytest.mark.parametrize(
    ("arguments", "message"), [({"censored": 1}, "0 to 0.9"), ({"censored": 0.5, "prevalence": 0.1}, "not both")]
)
def test_a_bad_share_is_refused(arguments, message):
    with pytest.raises(IDATLabError, match=message):
        simulate(**arguments)
