"""The ridge penalty that is chosen by evidence, against the likelihood written out in full."""

import numpy as np
import pytest
from scipy.linalg import null_space
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge

from core.cohort.outcomes import Numeric, Target
from core.features.linear_head import fit_linear_by_evidence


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
