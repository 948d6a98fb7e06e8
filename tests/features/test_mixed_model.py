"""EM, against a general optimiser of the marginal likelihood."""

import numpy as np
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from core.features.mixed_model import MixedModel, fit_mixed_model


def test_em_reaches_the_maximum_of_the_likelihood():
    rng = np.random.default_rng(1)
    times = np.array([0, 0.3, 0.6, 1])
    basis = np.column_stack([1 - times, times])
    coefficients = rng.multivariate_normal([1, 2], [[1, 0.3], [0.3, 2]], 80)
    y = coefficients @ basis.T + 0.7 * rng.normal(size=(80, 4))  # subjects × times

    def as_model(parameters):
        root = np.array([[parameters[2], 0], [parameters[3], parameters[4]]])
        return MixedModel(mean=parameters[:2], covariance=root @ root.T, noise=parameters[5] ** 2)

    def marginal_deviance(parameters):
        model = as_model(parameters)
        covariance = basis @ model.covariance @ basis.T + model.noise * np.eye(4)
        return -2 * multivariate_normal(basis @ model.mean, covariance).logpdf(y).sum() - y.size * np.log(2 * np.pi)

    start = np.array([0.0, 0, 1, 0, 1, 1])
    optimum = minimize(marginal_deviance, start)
    expected = as_model(optimum.x)

    subject = np.repeat(np.arange(80), 4)
    found, deviance = fit_mixed_model(
        subject, np.tile(basis, (80, 1)), y.ravel(), as_model(start), most_rounds=2000, tolerance=1e-9
    )
    np.testing.assert_allclose(deviance, optimum.fun, atol=1e-3)
    np.testing.assert_allclose(found.mean, expected.mean, atol=1e-3)
    np.testing.assert_allclose(found.covariance, expected.covariance, atol=1e-3)
    np.testing.assert_allclose(found.noise, expected.noise, atol=1e-3)
