import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression

from core import simulate
from core.cohort.grid import on_grid
from core.cohort.outcomes import Classes, Numeric, Target
from core.features import heads, trees
from core.features.imputation import impute, learn_imputation, mice_imputer
from core.methods.factory import make_estimator


@pytest.fixture(scope="module")
def tables():
    """Training and new subjects, with two variables at three times."""
    rng = np.random.default_rng(0)
    table = 5 + rng.normal(size=(260, 1)) + 0.4 * rng.normal(size=(260, 6))
    table[rng.random(table.shape) < 0.4] = np.nan
    return table[:200], table[200:]


def test_the_grid_is_pandas_pivot(clinic, clinic_frame):
    grid = np.array([50.0, 150, 250, 350])
    expected = clinic_frame.pivot_table(["weight", "pressure"], "id", clinic_frame["time"] // 100, dropna=False)
    np.testing.assert_allclose(on_grid(clinic(), grid), expected[["weight", "pressure"]])


@pytest.mark.parametrize("method", ["mean", "locf"])
def test_simple_imputations_equal_pandas_and_use_training_means(tables, method):
    training, new = tables
    frame = pd.DataFrame(new)
    if method == "locf":
        frame = pd.concat([frame.iloc[:, :3].ffill(axis=1), frame.iloc[:, 3:].ffill(axis=1)], axis=1)
    found = impute(learn_imputation(training, 3, method), new, 3, method)
    np.testing.assert_allclose(found, frame.fillna(pd.DataFrame(training).mean()))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_stored_chain_equals_scikit_learns_mice(tables):
    training, new = tables
    centre, scale = np.nanmean(training, axis=0), np.nanstd(training, axis=0)
    expected = centre + scale * mice_imputer(6).fit((training - centre) / scale).transform((new - centre) / scale)
    np.testing.assert_allclose(impute(learn_imputation(training, 3, "mice"), new, 3, "mice"), expected, atol=1e-8)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_stored_trees_equal_scikit_learns(tables, classes):
    training, new = (np.c_[np.full(len(table), np.nan), table] for table in tables)
    y = np.nansum(training, axis=1)
    y = pd.qcut(y, classes, labels=False) if classes else y
    model, columns = trees.fit_trees(
        training, Target(np.arange(len(y)), y, Classes(np.arange(classes)) if classes else Numeric()), 25, 0
    )
    scores = trees.TREES.scores(trees.as_arrays(model, columns), new)
    expected = (model.predict_proba if classes else model.predict)(new[:, 1:])
    np.testing.assert_allclose(softmax(scores, axis=1) if classes else scores[:, 0], expected, atol=1e-10)


def test_the_kernel_head_is_kernel_ridge_regression(monkeypatch):
    ridge = heads._ridge_with_errors
    monkeypatch.setattr(heads, "_ridge_with_errors", lambda x, y, _: ridge(x, y, np.array([0.1, 1e9])))
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(80, 2)), rng.normal(size=(9, 2))
    y = np.sin(2 * x[:, 0]) + 0.1 * rng.normal(size=80)
    state, _ = heads.KERNEL.fit(x, Target(np.arange(80), y, Numeric()), 0)
    reference = KernelRidge(0.1, kernel="rbf", gamma=0.5 / state["length"][0] ** 2).fit(x, y - state["intercepts"])
    np.testing.assert_allclose(
        heads.KERNEL.scores(state, new)[:, 0], reference.predict(new) + state["intercepts"], atol=1e-4
    )


def test_linear_is_as_good_as_least_squares_on_complete_linear_data():
    cohort = simulate("I", n=1200, observed=1, noise=0)
    table = cohort.values.reshape(1200, 101)
    expected = LinearRegression().fit(table[:600], cohort.outcome[:600]).score(table[600:], cohort.outcome[600:])
    assert make_estimator("linear").fit(cohort[:600]).score(cohort[600:]) > expected - 1e-4 > 0.99


def test_boosting_coarsens_its_grid_where_visits_are_few(clinic):
    chosen, finest = (make_estimator("boosting", **s).fit(clinic()[:180]) for s in ({}, {"grid": 64}))
    assert chosen.score(clinic()[180:]) > finest.score(clinic()[180:]) + 0.1
