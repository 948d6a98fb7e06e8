"""Subjects' curves, against Gaussian conditioning written out in full, and against simulations' true curves."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from core import IDATLabError, simulate
from core.cohort.cohort import cohort_from_array, with_values
from core.features.curve_process import fit_process
from core.simulation.cases import TIMES
from core.studies.subject_curves import curves_table, notes_on_curves, reconstruct, scores_table


@pytest.fixture(scope="module")
def cohort():
    return simulate(n=300, mechanism="dropout", seed=1)


@pytest.fixture(scope="module")
def process(cohort):
    return fit_process(cohort, 0)


def lines(n, n_times, seed=0):
    """Straight lines, seen at the times 0, 1, 2, … with noise of sd 0.1; and each line's intercept and slope."""
    rng = np.random.default_rng(seed)
    intercepts = rng.normal(10, 2, (n, 1))
    slopes = rng.normal(1, 0.5, (n, 1)) * 10 / n_times
    values = intercepts + slopes * np.arange(n_times) + 0.1 * rng.normal(size=(n, n_times))
    return cohort_from_array(values), intercepts, slopes


def covered(curves, truth):
    return np.mean((curves.lower <= truth) & (truth <= curves.upper))


def test_a_curve_is_the_normal_distribution_given_the_subjects_visits(cohort, process):
    times = np.array([0.0, 0.333, 0.9])
    chosen = np.array([17, 2, 250])
    curves = reconstruct(process, cohort, 0, times, 0.8, chosen)
    assert curves.ids.tolist() == ["18", "3", "251"]
    for row, position in enumerate(chosen):
        subject = cohort[position]
        of_visits = process.covariance(subject.times, subject.times)
        inverse = np.linalg.inv(of_visits + process.noise_variance * np.eye(len(subject.times)))
        between = process.covariance(times, subject.times)
        mean = process.mean(times) + between @ inverse @ (subject.values[:, 0] - process.mean(subject.times))
        sd = np.sqrt(np.diag(process.covariance(times, times) - between @ inverse @ between.T))
        np.testing.assert_allclose(curves.estimate[row], mean)
        np.testing.assert_allclose(curves.upper[row], norm.ppf(0.9, mean, sd))
        np.testing.assert_allclose(curves.lower[row], norm.ppf(0.1, mean, sd))


def test_the_band_holds_curves_that_are_rougher_than_the_splines(cohort, process):
    assert covered(reconstruct(process, cohort, 0, TIMES), cohort.curves) == pytest.approx(0.9, abs=0.04)
    assert process.model.noise[0] * process.model.scaling[1] ** 2 > 2 * process.noise_variance


@pytest.mark.slow
def test_other_units_give_the_same_curves(cohort, process):
    other = replace(cohort, times=2000 + 365 * cohort.times, values=50 + 1_000 * cohort.values)
    times = np.array([0.2, 1.1])
    expected = reconstruct(process, cohort, 0, times)
    found = reconstruct(fit_process(other, 0), other, 0, 2000 + 365 * times)
    np.testing.assert_allclose((found.upper - 50) / 1_000, expected.upper, atol=0.01)


@pytest.mark.parametrize("time", [-4.0, 13.0])
def test_a_forecast_carries_on_each_subjects_own_line_and_is_less_sure(time):
    cohort, intercepts, slopes = lines(200, 10)
    curves = reconstruct(fit_process(cohort, 0), cohort, 0, np.array([np.clip(time, 0, 9), time]))
    truth = (intercepts + slopes * time)[:, 0]
    held_flat = np.abs(curves.estimate[:, 0] - truth).mean()
    assert np.abs(curves.estimate[:, 1] - truth).mean() < held_flat / 4
    assert np.mean((curves.lower[:, 1] <= truth) & (truth <= curves.upper[:, 1])) > 0.8
    widths = curves.upper - curves.lower
    assert (widths[:, 1] > widths[:, 0]).all()


def test_a_subject_with_hundreds_of_visits_is_known_far_better_than_from_one():
    cohort, intercepts, slopes = lines(30, 300)
    curves = reconstruct(fit_process(cohort, 0), cohort, 0, np.array([149.5]))
    errors = curves.estimate - (intercepts + slopes * 149.5)
    assert np.sqrt(np.mean(errors**2)) < 0.1 / 4


def test_scores_are_the_curves_projections_in_the_variables_unit():
    cohort, intercepts, slopes = lines(200, 10)
    scores = scores_table(fit_process(cohort, 0), cohort, 0).filter(like="score_").to_numpy()
    curves = intercepts + slopes * np.linspace(0, 9, 1_001)
    mean_squares = np.mean((curves - curves.mean(axis=0)) ** 2, axis=1)
    np.testing.assert_allclose(np.sqrt(np.sum(scores**2, axis=1)), np.sqrt(mean_squares), atol=0.15)


def test_every_variable_with_curves_is_listed_and_the_rest_are_named():
    cohort, _, _ = lines(40, 6)
    second = np.where(cohort.subject_of_visit[:, None] == 0, np.nan, -cohort.values)
    values = np.hstack([cohort.values, np.ones_like(second), second])
    cohort = replace(cohort, values=values, variables=("up", "flat", "down"))
    times = np.array([1.0, 6.0])
    table = curves_table(cohort, times, 0.9)
    assert table[["id", "variable", "time"]].to_numpy().tolist()[:5] == [
        ["0", "up", 1],
        ["0", "up", 6],
        ["0", "down", 1],
        ["0", "down", 6],
        ["1", "up", 1],
    ]
    assert table["estimate"].iloc[2] == pytest.approx(np.nanmean(second[cohort.times == 1]), abs=0.1)
    notes = " ".join(notes_on_curves(cohort, times))
    assert "none that vary: 'flat'" in notes
    assert "For 1 subject without 'down'" in notes
    assert "run from 0 to 5" in notes


def test_a_time_far_outside_the_visits_is_refused(cohort):
    with pytest.raises(IDATLabError, match=r"time 2 is too far outside .* from -0.5 to 1.5"):
        curves_table(cohort, np.array([0.5, 2]), 0.9)


def test_one_visit_a_subject_is_refused(cohort):
    is_first = np.isin(np.arange(len(cohort.times)), cohort.offsets)
    with pytest.raises(IDATLabError, match="two or more"):
        curves_table(with_values(cohort, np.where(is_first[:, None], cohort.values, np.nan)), np.array([0.1]), 0.9)


def test_curves_do_not_swing_between_the_times_of_a_complete_table():
    """Each time has a spread of its own, for which AIC would choose nearly a spline a time."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 25)) * rng.uniform(0.1, 3, 25)
    cohort = cohort_from_array(values)
    halfway = reconstruct(fit_process(cohort, 0), cohort, 0, np.arange(24) + 0.5).estimate
    assert np.abs(halfway).max() < np.abs(values).max()
