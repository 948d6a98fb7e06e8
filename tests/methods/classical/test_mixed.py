"""``mixed``. The curve model under it is tested in tests/features."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from core import read_cohort, simulate
from core.estimator.scikit_learn import fitted_model
from core.methods.factory import make_estimator


@pytest.mark.filterwarnings("ignore:The prediction for")
def test_it_allows_for_when_each_subject_was_seen():
    """Everyone grows alike from a level of their own, which is the outcome. Each is seen at three random times."""
    rng = np.random.default_rng(0)
    level = np.repeat(rng.normal(size=400), 3)
    time = rng.random(1200)
    value = level + 10 * time**2 + 0.1 * rng.normal(size=1200)
    cohort = read_cohort(pd.DataFrame({"id": np.arange(1200) // 3, "time": time, "value": value, "outcome": level}))
    assert make_estimator("mixed").fit(cohort[:200]).score(cohort[200:]) > 0.99
    assert make_estimator("summary").fit(cohort[:200]).score(cohort[200:]) < 0.5


def test_on_common_times_its_residuals_are_the_centred_mean_and_last_value():
    cohort = simulate(n=60, observed=1.0)
    values = cohort.values.reshape(60, -1)
    method = fitted_model(make_estimator("mixed").fit(cohort)).method
    mean_residual, last_residual, _ = method.features(cohort).T[-3:] * values.std()
    np.testing.assert_allclose(np.diff(mean_residual), np.diff(values.mean(axis=1)), atol=1e-9)
    np.testing.assert_allclose(np.diff(last_residual), np.diff(values[:, -1]), atol=1e-9)


def test_an_outcome_that_is_the_last_value_is_predicted_exactly():
    cohort = simulate(n=100, observed=1.0, noise=0.5)
    cohort = replace(cohort, outcome=cohort.values[cohort.offsets[1:] - 1, 0])
    predicted = make_estimator("mixed").fit(cohort[:60]).predict(cohort[60:])
    np.testing.assert_allclose(predicted, cohort.outcome[60:], atol=1e-4)
