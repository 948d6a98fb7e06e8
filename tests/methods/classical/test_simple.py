import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from core import simulate
from core.methods.factory import make_estimator


@pytest.fixture(scope="module")
def data():
    cohort = simulate(n=1500)
    return cohort, cohort.to_frame().groupby("id", sort=False)["value"].agg(["mean", "last"]).to_numpy()


def test_mean_predicts_the_mean_or_the_shares(data):
    cohort = data[0][:10]
    np.testing.assert_allclose(make_estimator("mean").fit(cohort, np.arange(10.0)).predict(cohort), 4.5)
    np.testing.assert_allclose(
        make_estimator("mean", kind="classification").fit(cohort, list("aaabbbbbbb")).predict_proba(cohort[0]),
        [[0.3, 0.7]],
    )


def test_summary_is_least_squares_on_the_mean_and_last_value_with_leave_one_out_intervals(data):
    cohort, features = data
    model, fitted = (
        make_estimator("summary").fit(cohort),
        LinearRegression().fit(features, cohort.outcome).predict(features),
    )
    np.testing.assert_allclose(model.predict(cohort), fitted, atol=0.005)
    design = np.c_[np.ones(1500), features]
    left_out = (cohort.outcome - fitted) / (1 - np.diag(design @ np.linalg.pinv(design)))
    assert np.diff(model.predict_interval(cohort[0])).item() / 2 == pytest.approx(np.quantile(abs(left_out), 0.9), 0.01)


@pytest.mark.parametrize("cuts", [[0.1], [0.0, 0.2]])
def test_summary_is_logistic_regression_for_classes(data, cuts):
    cohort, features = data
    y = np.digitize(cohort.outcome, cuts)
    expected = LogisticRegression(C=1e6).fit(features, y).predict_proba(features)
    np.testing.assert_allclose(
        make_estimator("summary", kind="classification").fit(cohort, y).predict_proba(cohort), expected, atol=0.03
    )
