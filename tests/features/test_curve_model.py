"""The curve model, against curves that are drawn from two known components."""

from types import SimpleNamespace

import numpy as np
import pytest

from core.charts.curves import covariance_of
from core.features.curve_model import fit_curves

VARIANCES = np.array([4.0, 1.0])
NOISE_SD = 0.5
CHECKED_TIMES = np.linspace(0.05, 0.95, 25)


def true_mean(t):
    return 10 + 3 * t


def true_eigenfunctions(t):
    return np.sqrt(2) * np.column_stack([np.sin(np.pi * t), np.sin(2 * np.pi * t)])


def as_days(t):
    return 100 + 100 * t


@pytest.fixture(scope="module")
def visits():
    """Five visits of each of 1,500 subjects, on days 100 to 200."""
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(1500), 5)
    t = rng.random(7500)
    scores = rng.normal(size=(1500, 2)) * np.sqrt(VARIANCES)
    curves = true_mean(t) + np.sum(true_eigenfunctions(t) * scores[subject], axis=1)
    return SimpleNamespace(subject=subject, days=as_days(t), values=curves + NOISE_SD * rng.normal(size=7500))


@pytest.fixture(scope="module")
def model(visits):
    return fit_curves(visits.subject, visits.days, visits.values)


def test_it_recovers_the_mean_curve(model):
    centre, scale = model.scaling
    mean = centre + scale * model.basis(as_days(CHECKED_TIMES)) @ model.mean
    np.testing.assert_allclose(mean, true_mean(CHECKED_TIMES), atol=0.2)


def test_it_recovers_the_covariance_surface_and_the_noise(model):
    _, scale = model.scaling
    functions = true_eigenfunctions(CHECKED_TIMES)
    surface = covariance_of(model, as_days(CHECKED_TIMES))
    np.testing.assert_allclose(surface, functions * VARIANCES @ functions.T, atol=0.6)
    assert scale * np.sqrt(model.noise[0]) == pytest.approx(NOISE_SD, rel=0.05)


def test_it_recovers_the_components(model):
    functions = model.basis(as_days(CHECKED_TIMES)) @ model.components.eigenfunctions[:, :2]
    np.testing.assert_allclose(model.components.shares[:2], [0.8, 0.2], atol=0.03)
    np.testing.assert_allclose(np.abs(functions), np.abs(true_eigenfunctions(CHECKED_TIMES)), atol=0.12)


def test_scores_are_the_conditional_expectations_of_yao_muller_and_wang(model, visits):
    """Theirs are λₖ φₖᵀ Cov(y)⁻¹ (y − mean), at the subject's own times."""
    days = visits.days[:5]
    values = visits.values[:5]
    centre, scale = model.scaling
    fine_basis = model.basis(np.linspace(*model.span, 2001))
    total_variance = np.trapezoid(np.einsum("tk,kl,tl->t", fine_basis, model.covariance, fine_basis), dx=1 / 2000)
    eigenvalues = total_variance * model.components.shares

    basis = model.basis(days)
    functions = basis @ model.components.eigenfunctions
    covariance = basis @ model.covariance @ basis.T + model.noise * np.eye(5)
    residuals = (values - centre) / scale - basis @ model.mean
    expected = eigenvalues * (functions.T @ np.linalg.solve(covariance, residuals))

    with_visits, without_visits = model.scores(visits.subject[:5], days, values, n=2)
    np.testing.assert_allclose(with_visits, expected, atol=1e-3)
    np.testing.assert_array_equal(without_visits, 0)


def test_all_scores_keep_a_shape_that_the_leading_components_leave_out():
    """Subjects differ a hundred times as much in level as in slope."""
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(200), 6)
    t = rng.random(1200)
    levels, slopes = rng.normal(size=(2, 200)) * [[100], [1]]
    values = levels[subject] + slopes[subject] * (t - 0.5) + 0.1 * rng.normal(size=1200)
    model = fit_curves(subject, t, values)
    leading = model.scores(subject, t, values, n=200)
    every = model.all_scores(subject, t, values, n=200)
    assert leading.shape == (200, 1)
    np.testing.assert_allclose(every[:, :1], leading)
    assert abs(np.corrcoef(every[:, 1], slopes)[0, 1]) > 0.95


def test_scores_are_the_same_in_small_batches_and_with_visits_in_any_order(model, visits, monkeypatch):
    expected = model.all_scores(visits.subject, visits.days, visits.values, n=1500)
    monkeypatch.setattr("core.features.curve_model._NUMBERS_AT_ONCE", 5_000)
    order = np.random.default_rng(1).permutation(7500)
    found = model.all_scores(visits.subject[order], visits.days[order], visits.values[order], n=1500)
    np.testing.assert_allclose(found, expected, atol=1e-9)
