import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

from core import IDATLabError, read_cohort, simulate
from core.charts.curves import covariance_of
from core.features import curve_model
from core.methods.factory import make_estimator

VARIANCES = np.array([4.0, 1.0])


def functions(t):
    return np.sqrt(2) * np.c_[np.sin(np.pi * t), np.sin(2 * np.pi * t)]


@pytest.fixture(scope="module")
def sparse():
    """Five visits a subject, on days 100 to 200, from two known components."""
    rng = np.random.default_rng(0)
    subject, t = np.repeat(np.arange(1500), 5), rng.random(7500)
    scores = rng.normal(size=(1500, 2)) * np.sqrt(VARIANCES)
    values = 10 + 3 * t + np.sum(functions(t) * scores[subject], axis=1) + 0.5 * rng.normal(size=7500)
    return subject, t, values, curve_model.fit_curves(subject, 100 + 100 * t, values)


def test_it_recovers_the_mean_covariance_noise_and_eigenfunctions(sparse):
    model, t = sparse[3], np.linspace(0.05, 0.95, 25)
    basis, (shares, coefficients, _) = model.basis(100 + 100 * t), model.components
    np.testing.assert_allclose(model.scaling[0] + model.scaling[1] * basis @ model.mean, 10 + 3 * t, atol=0.2)
    np.testing.assert_allclose(covariance_of(model, 100 + 100 * t), functions(t) * VARIANCES @ functions(t).T, atol=0.6)
    assert model.scaling[1] * np.sqrt(model.noise[0]) == pytest.approx(0.5, rel=0.05)
    np.testing.assert_allclose(shares[:2], [0.8, 0.2], atol=0.03)
    np.testing.assert_allclose(np.abs(basis @ coefficients[:, :2]), np.abs(functions(t)), atol=0.12)


def test_scores_are_the_conditional_expectations_of_yao_muller_and_wang(sparse):
    subject, t, values, model = sparse
    days, (centre, scale), (shares, coefficients, _) = 100 + 100 * t[:5], model.scaling, model.components
    basis, fine = model.basis(days), model.basis(np.linspace(*model.span, 2001))
    total = np.trapezoid(np.einsum("tk,kl,tl->t", fine, model.covariance, fine), dx=1 / 2000)
    covariance = basis @ model.covariance @ basis.T + model.noise * np.eye(5)
    residual = (values[:5] - centre) / scale - basis @ model.mean
    expected = total * shares * ((basis @ coefficients).T @ np.linalg.solve(covariance, residual))
    np.testing.assert_allclose(model.scores(subject[:5], days, values[:5], 2), [expected, 0 * expected], atol=1e-3)


def test_em_reaches_the_maximum_of_the_likelihood(monkeypatch):
    monkeypatch.setattr(curve_model, "_TOLERANCE", 1e-9)
    monkeypatch.setattr(curve_model, "_ROUNDS", 2000)
    rng = np.random.default_rng(1)
    basis = curve_model.spline_basis(np.array([0, 0.3, 0.6, 1]), 2)
    y = rng.multivariate_normal([1, 2], [[1, 0.3], [0.3, 2]], 80) @ basis.T + 0.7 * rng.normal(size=(80, 4))

    def deviance(p):
        root = np.array([[p[2], 0], [p[3], p[4]]])
        covariance = basis @ root @ root.T @ basis.T + p[5] ** 2 * np.eye(4)
        return -2 * multivariate_normal(basis @ p[:2], covariance).logpdf(y).sum() - y.size * np.log(2 * np.pi)

    best = minimize(deviance, [0, 0, 1, 0, 1, 1])
    subject, rows = np.repeat(np.arange(80), 4), np.tile(basis, (80, 1))
    (mean, _, noise), found = curve_model._expectation_maximisation(
        subject, rows, y.ravel(), np.zeros(2), np.eye(2), 1.0
    )
    np.testing.assert_allclose([found, *mean, noise], [best.fun, *best.x[:2], best.x[5] ** 2], atol=1e-3)


@pytest.mark.parametrize("name", ["pace-kernel", "pace-nn"])
def test_the_nonlinear_heads_find_what_the_linear_one_cannot(name):
    cohort = simulate("II", n=1300, observed=0.2, seed=5)
    linear, other = (make_estimator(m).fit(cohort[:300]).score(cohort[300:]) for m in ("pace-linear", name))
    assert 1 - other < 0.7 * (1 - linear)


def test_bayes_is_the_simulators_prediction_and_needs_one():
    cohort = simulate(n=30)
    model = make_estimator("bayes").fit(cohort[:20])
    np.testing.assert_array_equal(model.predict(cohort[20:]), cohort.bayes[20:])
    with pytest.raises(IDATLabError, match="simulations only"):
        model.predict(read_cohort(cohort.to_frame()))
