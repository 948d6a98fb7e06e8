"""The methods that see a subject on a grid of times."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from core import simulate
from core.cohort.grid import on_grid
from core.estimator.model import fit_model
from core.methods.factory import make_estimator, make_method


def test_the_grid_is_pandas_pivot(clinic, clinic_frame):
    grid = np.array([50.0, 150, 250, 350])
    expected = clinic_frame.pivot_table(["weight", "pressure"], "id", clinic_frame["time"] // 100, dropna=False)
    np.testing.assert_allclose(on_grid(clinic(), grid), expected[["weight", "pressure"]])


def test_linear_is_as_good_as_least_squares_on_complete_linear_data():
    cohort = simulate("I", n=1200, observed=1, noise=0)
    table = cohort.values.reshape(1200, 101)
    least_squares = LinearRegression().fit(table[:600], cohort.outcome[:600])
    score_to_match = least_squares.score(table[600:], cohort.outcome[600:]) - 1e-4
    assert score_to_match > 0.99
    assert make_estimator("linear").fit(cohort[:600]).score(cohort[600:]) > score_to_match


@pytest.mark.slow
def test_boosting_coarsens_its_grid_where_visits_are_few(clinic, without_cross_fitting):
    fitting = clinic()[:180]
    test = clinic()[180:]
    chosen = make_estimator("boosting").fit(fitting)
    finest = make_estimator("boosting", grid=64).fit(fitting)
    assert chosen.score(test) > finest.score(test) + 0.1


@pytest.mark.slow
def test_choosing_a_grid_leaves_the_setting_as_it_was(few_trees):
    method = make_method("boosting")
    fit_model(method, simulate(n=20))
    assert method.settings()["grid"] is None
