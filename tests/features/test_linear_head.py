"""The penalties that are chosen: ridge's against its likelihood in full, and the logistic against a grid search."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, StratifiedKFold

from core.cohort.outcomes import Classes, Numeric, Target
from core.features.linear_head import fit_linear, fit_linear_by_evidence


@pytest.mark.parametrize(("n_features", "noise"), [(5, 0.1), (5, 3), (60, 10)])
def test_the_penalty_maximises_the_restricted_likelihood(n_features, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, n_features))
    y = 7 + x @ rng.normal(size=n_features) + noise * rng.normal(size=40)
    contrasts = null_space(np.ones((1, 40))).T

    def log_likelihood(penalty):
        shape = contrasts @ (np.eye(40) + x @ x.T / penalty) @ contrasts.T
        variance = contrasts @ y @ np.linalg.solve(shape, contrasts @ y) / 39
        return multivariate_normal(cov=variance * shape).logpdf(contrasts @ y)

    expected = Ridge(alpha=max(np.logspace(-6, 4, 21), key=log_likelihood)).fit(x, y)
    fit = fit_linear_by_evidence(x, Target(np.arange(40), y, Numeric()))
    np.testing.assert_allclose(fit.arrays["slopes"][0], expected.coef_, rtol=1e-6)


@pytest.mark.parametrize(("cuts", "noise"), [([0], 0.01), ([0], 1), ([-0.5, 0.5], 0.3), ([-4, 4], 10)])
def test_the_logistic_regression_is_that_of_a_grid_search(cuts, noise):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(63, 4))
    y = np.digitize(x[:, 0] + noise * rng.normal(size=63), cuts)
    grid = {"C": np.logspace(-3, 2, 6)}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    search = GridSearchCV(LogisticRegression(max_iter=1000), grid, scoring="neg_log_loss", cv=folds).fit(x, y)

    fit = fit_linear(x, Target(np.arange(63), y, Classes(np.unique(y))))
    np.testing.assert_array_equal(fit.arrays["slopes"][-1], search.best_estimator_.coef_[-1])
