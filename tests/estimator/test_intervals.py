"""Prediction intervals: their conformal quantile, their widths, and the errors that they are learned from."""

from dataclasses import replace

import numpy as np
import pytest
from crepes import ConformalRegressor
from scipy import stats
from scipy.stats import t as student
from sklearn.linear_model import GammaRegressor

from core import IDATLabError, load_model, make_estimator, simulate
from core.cohort.cohort import cohort_from_array
from core.cohort.outcomes import HeldOut, Numeric, Target, spread
from core.cohort.outcomes.intervals import FittedIntervals, conformal_quantile
from core.cohort.outcomes.spread import Spread, Traits
from core.estimator.model import fit_model
from core.methods.classical.simple import Mean
from core.methods.factory import make_method


@pytest.mark.parametrize("level", [0.5, 0.9, 0.95])
def test_the_conformal_quantile_covers_its_level(level):
    errors = np.abs(np.random.default_rng(0).standard_t(3, (10_000, 20)))
    assert np.mean([row[0] <= conformal_quantile(row[1:], level) for row in errors]) == pytest.approx(level, abs=0.012)


def test_two_errors_give_students_interval():
    assert conformal_quantile(np.array([3.0, 4.0]), 0.9) == pytest.approx(student.ppf(0.95, 2) * np.sqrt(12.5))


def unequal_errors(n, seed):
    """Predictions, errors whose size follows the one trait, and the traits."""
    rng = np.random.default_rng(seed)
    trait = rng.normal(size=(n, 1))
    return rng.normal(size=n), np.exp(0.5 * trait[:, 0]) * rng.normal(size=n), Traits(trait, np.empty((n, 0)))


@pytest.mark.parametrize("level", [0.8, 0.9, 0.99])
def test_the_intervals_are_those_of_crepes_for_the_same_spreads(level):
    predictions, errors, traits = unequal_errors(250, seed=0)
    held_out = HeldOut(Target(np.arange(250), predictions + errors, Numeric()), predictions)
    intervals = FittedIntervals.of(held_out, traits)
    fitted_spread, left_out_spreads = Spread.fit(np.abs(errors), predictions, traits)

    new_predictions, _, new_traits = unequal_errors(20, seed=1)
    reference = ConformalRegressor().fit(errors, sigmas=left_out_spreads)
    expected = reference.predict_int(
        new_predictions, sigmas=fitted_spread(new_predictions, new_traits), confidence=level
    )
    np.testing.assert_allclose(intervals.decisions(new_predictions, new_traits, level), expected)


def test_the_spread_is_scikit_learns_gamma_regression_and_its_left_out_values_those_of_refits(monkeypatch):
    monkeypatch.setattr(spread, "_PENALTIES", np.array([30.0]))
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 3))
    x -= x.mean(axis=0)
    y = np.exp(0.3 * x[:, 0]) * rng.gamma(4, 1 / 4, 80)
    fit = spread._best_gamma_regression(x, y)

    def reference(rows):
        return GammaRegressor(alpha=30 / len(rows), tol=1e-9).fit(x[rows], y[rows])

    np.testing.assert_allclose(fit.slopes, reference(np.arange(80)).coef_, atol=1e-4)
    refits = [reference(np.delete(np.arange(80), row)).predict(x[[row]])[0] for row in range(10)]
    np.testing.assert_allclose(fit.left_out[:10], refits, rtol=0.02)


def noisy_levels(n, seed):
    """Subjects with 1 or 9 noisy looks at their level, which is the outcome. In one arm, that is noisy too."""
    rng = np.random.default_rng(seed)
    level = 3 * rng.normal(size=n)
    visits = level[:, None] + rng.normal(size=(n, 9))
    visits[: n // 2, 1:] = np.nan
    arm = np.where(np.arange(n) % 2, "noisy", "quiet").astype(object)
    outcome = level + np.where(arm == "noisy", rng.normal(size=n), 0)
    return replace(cohort_from_array(visits), outcome=outcome, covariates={"arm": arm})


def test_widths_follow_the_visits_and_the_covariates_so_that_every_group_is_covered():
    new = noisy_levels(4_000, seed=1)
    lower, upper = make_estimator("summary").fit(noisy_levels(1_000, seed=0)).predict_interval(new).T
    is_covered = (lower <= new.outcome) & (new.outcome <= upper)
    has_one_visit = new.visit_counts == 1
    is_noisy = new.covariates["arm"] == "noisy"
    for group in (has_one_visit, ~has_one_visit, is_noisy, ~is_noisy):
        assert is_covered[group].mean() == pytest.approx(0.9, abs=0.03)
    widths = upper - lower
    assert widths[has_one_visit & is_noisy].mean() > 2.5 * widths[~has_one_visit & ~is_noisy].mean()


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("mean", {}),
        ("summary", {}),
        ("mixed", {}),
        ("linear", {}),
        *(pytest.param(name, {}, marks=pytest.mark.slow) for name in ("idat-pretrained", "pace-kernel", "boosting")),
        pytest.param("idat", {"epochs": 2}, marks=pytest.mark.slow),
    ],
)
def test_an_outcome_of_pure_noise_gets_the_width_of_that_noise(name, settings, few_trees):
    cohort = replace(simulate(n=700, observed=0.04), outcome=np.random.default_rng(0).normal(size=700))
    lower, upper = make_estimator(name, **settings).fit(cohort[:200]).predict_interval(cohort[200:]).T
    assert np.mean(stats.norm.cdf(upper) - stats.norm.cdf(lower)) == pytest.approx(0.9, abs=0.04)


def test_a_width_is_not_extrapolated():
    predictions, errors, traits = unequal_errors(300, seed=0)
    fitted, _ = Spread.fit(np.abs(errors), predictions, traits)
    far, farther = fitted(np.zeros(2), Traits(np.array([[10.0], [1e6]]), np.empty((2, 0))))
    assert far == farther


def test_a_saved_model_serves_every_level_that_its_subjects_allow(tmp_path):
    cohort = simulate(n=50, mechanism="dropout")
    model = make_estimator("mixed").fit(cohort)
    model.save(tmp_path / "model.idat")
    loaded = load_model(tmp_path / "model.idat")
    widths = [np.ptp(loaded.predict_interval(cohort, level), axis=1) for level in (0.5, 0.9, 0.98)]
    assert (np.diff(widths, axis=0) > 0).all()
    np.testing.assert_array_equal(loaded.predict_interval(cohort, 0.8), model.predict_interval(cohort, 0.8))
    with pytest.raises(IDATLabError, match=r"needs the errors of 99 subjects.*only 50.*at most 98%"):
        loaded.predict_interval(cohort, 0.99)


def test_a_model_of_format_1_has_only_its_own_level(root, idatlab):
    samples = root / "tests/fixtures/format-1"
    status, _, error = idatlab("predict", samples / "summary-outcome.idat", samples / "new.csv", "--level=0.8")
    assert status == 2
    assert "kept only its 90% interval" in error


class Flattered(Mean):
    """A method whose ten validation subjects look perfectly predicted."""

    def fit(self, cohort, target, watch):
        super().fit(cohort, target, watch)
        return HeldOut(target[:10], target.values[:10])


def test_a_few_validation_subjects_do_not_calibrate():
    cohort = simulate(n=200)
    expected = np.quantile(np.abs(cohort.outcome - cohort.outcome.mean()), 0.9)
    assert fit_model(Flattered(), cohort).calibration.half_width == pytest.approx(expected, rel=0.1)
    assert fit_model(Flattered(), cohort, for_intervals=False).calibration.half_width == 0


def test_a_stop_while_calibrating_keeps_the_model_and_says_what_its_intervals_rest_on():
    model = fit_model(Flattered(), simulate(n=50), watch=lambda progress: "fit 2 of 4" in progress.stage)
    assert "may be too narrow" in model.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("linear_path", [True, False])
def test_idat_is_calibrated_on_every_subject_and_predicts_the_same_as_without(linear_path):
    cohort = simulate(n=40)
    settings = {"epochs": 2, "linear_path": linear_path}
    model = fit_model(make_method("idat", settings=settings), cohort)
    assert len(model.calibration.scores) == 40
    uncalibrated = fit_model(make_method("idat", settings=settings), cohort, for_intervals=False)
    np.testing.assert_array_equal(model.outputs(cohort), uncalibrated.outputs(cohort))
