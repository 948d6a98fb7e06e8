"""The learning curve, against the error that least squares is known to have at each size."""

from dataclasses import replace

import numpy as np
import pytest

from core import IDATLabError, simulate
from core.cohort.cohort import cohort_from_array
from core.studies.planning import sentences
from core.studies.planning.learning_curve import check_study_size, measure_learning_curve
from core.studies.planning.summary import learning_curve_table

N_COVARIATES = 10


def regression_cohort(n, signal=3.0):
    """The outcome is linear in ten covariates, with noise of sd 1. The two visits say nothing."""
    rng = np.random.default_rng(0)
    covariates = rng.normal(size=(N_COVARIATES, n))
    noise = rng.normal(size=n)
    outcome = signal * covariates.sum(axis=0) + noise / noise.std()
    named = {f"x{number}": column for number, column in enumerate(covariates)}
    return replace(cohort_from_array(rng.normal(size=(n, 2))), outcome=outcome, covariates=named)


def least_squares_rmse(n):
    n_slopes = N_COVARIATES + 2
    return np.sqrt((1 + 1 / n) * (1 + n_slopes / (n - n_slopes - 2)))


@pytest.mark.slow
def test_the_curve_and_its_extension_follow_the_closed_form():
    curve = measure_learning_curve(regression_cohort(300), "summary")
    assert curve.sizes.tolist() == [30, 50, 85, 143, 240]
    np.testing.assert_allclose([error.value for error in curve.measured], least_squares_rmse(curve.sizes), rtol=0.08)
    extended = curve.extended(1_200)
    assert extended.value == pytest.approx(least_squares_rmse(1_200), rel=0.05)
    assert extended.low < least_squares_rmse(1_200) < extended.high

    assert "By extrapolation, 1,200 subjects" in sentences.how_many(curve, 1_200)
    sources = learning_curve_table(curve, [100, 1_200])["source"].tolist()
    assert sources == [*["measured"] * 5, "interpolated", "extrapolated"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("outcome", "metric"), [({"prevalence": 0.15}, "log loss"), ({"censored": 0.4}, "Brier score")]
)
def test_other_kinds_of_outcome_have_their_own_metric(outcome, metric):
    curve = measure_learning_curve(simulate(n=600, observed=0.2, **outcome), "summary")
    assert f"measured {metric}" in sentences.how_many(curve, 2_000)
    assert curve.measured[-1].value < curve.measured[0].value


@pytest.mark.slow
def test_a_pilot_that_shows_no_prediction_has_no_curve():
    with pytest.raises(IDATLabError, match="cannot say how many"):
        measure_learning_curve(regression_cohort(100, signal=0), "summary")


def test_a_pilot_too_small_for_several_sizes_has_no_curve():
    with pytest.raises(IDATLabError, match="too small for a learning curve"):
        measure_learning_curve(regression_cohort(35), "summary")


def test_the_curve_is_not_extended_without_limit():
    with pytest.raises(IDATLabError, match="cannot speak for 1,001 subjects"):
        check_study_size(1_001, pilot_size=100)
