"""The functional linear model, against known truths and against regressions on the true curves' integrals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from core import read_cohort, simulate
from core.cohort.cohort import cohort_from_array
from core.estimator.schema import Schema
from core.explain.coefficients.columns import Term
from core.explain.coefficients.model import Coefficients, FunctionalRegression, NotEstimable, Stretch
from core.simulation import cases
from core.support.estimate import NORMAL_QUANTILE, Estimate

DAYS = np.arange(0, 201, 40)


def regression_of(cohort):
    target = cohort.target()
    return FunctionalRegression(Schema.of(cohort, target), cohort, target)


def ends(estimates):
    """Estimates × (value, low, high)."""
    return np.array([[estimate.value, estimate.low, estimate.high] for estimate in estimates])


@pytest.fixture(scope="module")
def subjects():
    """Each subject's weight is constant, so ∫β(t)X(t)dt is that weight times β's integral."""
    rng = np.random.default_rng(0)
    n = 500
    table = pd.DataFrame({"id": range(n), "level": rng.normal(70, 10, n), "age": rng.normal(50, 8, n)})
    table["arm"] = rng.choice(["a", "b", "c"], n, p=[0.25, 0.5, 0.25])
    score = 0.08 * (table["level"] - 70) - 0.05 * (table["age"] - 50) + 0.7 * (table["arm"] == "c")
    table["number"] = score + rng.normal(size=n)
    table["three"] = pd.cut(score + rng.logistic(size=n), [-np.inf, -1, 1, np.inf], labels=["low", "mid", "top"])
    wait = 300 * rng.exponential(size=n) * np.exp(-score)
    table["end"] = 200 + np.minimum(wait, 400)
    table["status"] = (wait < 400).astype(int)
    return table


@pytest.fixture(scope="module")
def visits(subjects):
    frame = subjects.merge(pd.DataFrame({"time": DAYS}), how="cross")
    return frame.assign(weight=frame["level"] + np.random.default_rng(1).normal(0, 0.1, len(frame)))


def read(visits, outcome="number", value="weight", **task):
    return read_cohort(visits, id="id", time="time", value=value, covariate=["age", "arm"], outcome=outcome, **task)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["number", "class", "event"])
def test_the_coefficients_are_those_of_statsmodels_in_the_datas_units(subjects, visits, kind):
    x = np.column_stack([subjects["level"], subjects["age"], subjects["arm"] == "a", subjects["arm"] == "c"])
    if kind == "number":
        cohort = read(visits)
        reference = sm.OLS(subjects["number"].to_numpy(), sm.add_constant(x, prepend=False)).fit()
    elif kind == "class":
        cohort = read(visits, "three")
        reference = sm.Logit((subjects["three"] == "top").to_numpy(), sm.add_constant(x, prepend=False)).fit(disp=0)
    else:
        cohort = read(
            visits, None, rule="event", of="status", event=1, follow_up="end", inputs=(0, 200), later=(200, 600)
        )
        reference = sm.PHReg(subjects["end"], x, subjects["status"], ties="efron").fit()

    fit = regression_of(cohort).coefficients(0, class_code=2)
    assert list(fit.gamma) == [Term("age"), Term("arm", "a", "b"), Term("arm", "c", "b")]
    assert np.trapezoid(ends(fit.beta)[:, 0], fit.times) == pytest.approx(reference.params[0], rel=0.02)
    values, _, highs = ends([fit.integral, *fit.gamma.values()]).T
    np.testing.assert_allclose((values - reference.params[:4]) / reference.bse[:4], 0, atol=0.15)
    np.testing.assert_allclose(highs - values, NORMAL_QUANTILE * reference.bse[:4], rtol=0.3)


def test_curves_without_shape_leave_the_times_unknown(visits):
    """The weight's effect is beyond doubt, but no data say when it acts. The bootstrap alone would not show that."""
    fit = regression_of(read(visits)).coefficients(0)
    assert fit.integral.is_clearly_above(0)
    assert fit.clear_stretches() == []


def test_a_beta_that_changes_sign_is_found_for_the_right_variable():
    cohort = simulate("I", n=400, observed=0.2, seed=200)
    other = np.random.default_rng(0).normal(size=(len(cohort.times), 1))
    other[cohort.subject_of_visit % 5 == 0] = np.nan
    outcome = cohort.curves @ (cases.TRAPEZOID * (1 - 2 * cases.TIMES))
    both = replace(cohort, values=np.hstack([other, cohort.values]), variables=("other", "value"), outcome=outcome)
    fit = regression_of(both).coefficients(1)
    np.testing.assert_allclose(ends(fit.beta)[:, 0], 1 - 2 * fit.times, atol=0.25)
    above, below = fit.clear_stretches()
    assert above == Stretch(0, pytest.approx(0.43, abs=0.07), is_above=True)
    assert below == Stretch(pytest.approx(0.57, abs=0.07), 1, is_above=False)


def test_other_units_rescale_beta_and_its_band():
    cohort = simulate("I", n=100, seed=200)
    converted = replace(
        cohort, times=2000 + 10 * cohort.times, values=5 + 4 * cohort.values, outcome=-3 * cohort.outcome
    )
    fit = regression_of(cohort).coefficients(0)
    converted_fit = regression_of(converted).coefficients(0)
    np.testing.assert_allclose(converted_fit.times, 2000 + 10 * fit.times)
    np.testing.assert_allclose(ends(converted_fit.beta), ends(-each for each in fit.beta) * 3 / 40, atol=1e-6)


def test_the_band_holds_case_is_beta_and_is_narrow_enough_to_show_its_fall():
    fit = regression_of(simulate("I", n=500, seed=200)).coefficients(0)
    _, lows, highs = ends(fit.beta).T
    truth = cases.beta1(fit.times)
    assert np.mean((lows < truth) & (truth < highs)) > 0.85
    assert lows[10] > highs[90]


def test_a_large_cohort_is_sampled(monkeypatch):
    monkeypatch.setattr("core.explain.coefficients.model._MOST_SAMPLED", 80)
    cohort = simulate("I", n=200, seed=200)
    regression = regression_of(cohort)
    assert len(regression.encoded) == 80
    np.testing.assert_array_equal(regression.target.values, cohort.outcome[np.isin(cohort.ids, regression.encoded.ids)])


def test_missing_and_constant_covariates(visits, subjects):
    age = visits["age"].where(visits["id"] % 4 > 0)
    regression = regression_of(
        replace(read(visits.assign(age=age)), covariates={"age": age[::6].to_numpy(), "one": np.ones(500)})
    )
    assert regression.covariates_left_out == ["one"]
    estimate = regression.coefficients(0).gamma[Term("age")]
    assert estimate.low < -0.05 < estimate.high < 0


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"n": 12}, "at least 20 subjects, and has 12"),
        ({"n": 100, "observed": 0.01}, "more than once in 0 subjects"),
        ({"n": 100, "prevalence": 0.04}, "at least 10 subjects in this class"),
        ({"n": 30, "censored": 0.85}, "at least 10 events"),
    ],
)
def test_too_little_data_is_refused_with_the_reason(settings, reason):
    with pytest.raises(NotEstimable, match=reason):
        regression_of(simulate("I", seed=200, **settings)).coefficients(0, class_code=1)


def test_a_constant_variable_is_refused_and_does_not_hinder_another(visits):
    regression = regression_of(read(visits.assign(dose=1.0), value=["dose", "weight"]))
    with pytest.raises(NotEstimable, match="'dose' is constant"):
        regression.coefficients(0)
    assert (
        regression.coefficients(1)
        .table()
        .drop(columns="input")
        .equals(regression_of(read(visits)).coefficients(0).table().drop(columns="input"))
    )


def test_the_stretches_and_the_table():
    beta = [Estimate(value, value - 1, value + 1) for value in (2, 3, 0.5, -2, 4)]
    fit = Coefficients("x", np.arange(5.0), beta, Estimate(7, 6, 8), {Term("arm", "a", "b"): Estimate(1, 0, 2)})
    assert fit.clear_stretches() == [Stretch(0, 1, True), Stretch(3, 3, False), Stretch(4, 4, True)]
    lines = fit.table().to_csv(index=False).splitlines()
    assert lines[1] == "x,0.0,,,2.0,1.0,3.0"
    assert lines[-2] == "x,,,,7.0,6.0,8.0"
    assert lines[-1] == "arm,,a,b,1.0,0.0,2.0"


def lines_seen_at(times):
    """Straight lines, whose mean over the span is the outcome, but for noise. So ∫β is 1."""
    rng = np.random.default_rng(0)
    level, rise = rng.normal(size=(2, 400, 1))
    values = level + rise * np.array(times) / max(times) + 0.2 * rng.normal(size=(400, len(times)))
    cohort = cohort_from_array(values)
    outcome = (level + rise / 2)[:, 0] + 0.3 * rng.normal(size=400)
    return replace(cohort, times=np.tile(times, 400).astype(float), outcome=outcome)


@pytest.mark.parametrize("times", [[0, 5, 10], [0, 1, 2, 4, 12, 24, 52], [0, 1, 2, 3, 100]])
def test_an_uneven_schedule_does_not_bias_the_integral(times):
    assert regression_of(lines_seen_at(times)).coefficients(0).integral.value == pytest.approx(1, abs=0.05)


def test_two_times_give_no_coefficient_function():
    with pytest.raises(NotEstimable, match="only two times"):
        regression_of(lines_seen_at([0, 10])).coefficients(0)


def test_a_sample_holds_enough_of_a_rare_class():
    regression = regression_of(simulate(n=3_000, observed=1, prevalence=0.02))
    assert regression.target.values.sum() == 30
    assert len(regression.target) < 3_000
