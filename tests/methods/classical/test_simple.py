"""The methods ``mean`` and ``summary``, against pandas and unpenalised regressions."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from core import simulate
from core.methods.factory import make_estimator


@pytest.fixture(scope="module")
def cohort():
    return simulate(n=1500)


@pytest.fixture(scope="module")
def mean_and_last(cohort):
    return cohort.to_frame().groupby("id", sort=False)["value"].agg(["mean", "last"]).to_numpy()


def test_mean_predicts_the_mean(cohort):
    model = make_estimator("mean").fit(cohort[:10], np.arange(10.0))
    np.testing.assert_allclose(model.predict(cohort[:10]), 4.5)


def test_mean_predicts_the_classes_shares(cohort):
    model = make_estimator("mean", kind="classification").fit(cohort[:10], list("aaabbbbbbb"))
    np.testing.assert_allclose(model.predict_proba(cohort[0]), [[0.3, 0.7]])


def test_summary_is_least_squares_on_the_mean_and_last_value(cohort, mean_and_last):
    expected = LinearRegression().fit(mean_and_last, cohort.outcome).predict(mean_and_last)
    np.testing.assert_allclose(make_estimator("summary").fit(cohort).predict(cohort), expected, atol=0.005)


def test_summarys_intervals_come_from_leaving_one_out(cohort, mean_and_last):
    design = np.column_stack([np.ones(len(cohort)), mean_and_last])
    hat = design @ np.linalg.pinv(design)
    left_out_residuals = (cohort.outcome - hat @ cohort.outcome) / (1 - np.diag(hat))
    low, high = make_estimator("summary").fit(cohort).predict_interval(cohort).T
    assert np.mean(abs(left_out_residuals) <= (high - low) / 2) == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("cuts", [[0.1], [0.0, 0.2]])
def test_summary_is_logistic_regression_for_classes(cohort, mean_and_last, cuts):
    y = np.digitize(cohort.outcome, cuts)
    expected = LogisticRegression(C=1e6).fit(mean_and_last, y).predict_proba(mean_and_last)
    model = make_estimator("summary", kind="classification").fit(cohort, y)
    np.testing.assert_allclose(model.predict_proba(cohort), expected, atol=0.03)
