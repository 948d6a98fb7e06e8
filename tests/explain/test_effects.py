from dataclasses import astuple, replace

import numpy as np
import pytest

from core import simulate
from core.explain.effects import input_importance, mean_of_known, time_importance
from core.simulation import cases


@pytest.fixture(scope="module")
def by_time(inspected):
    return time_importance(inspected)


@pytest.fixture(scope="module")
def by_input(inspected):
    return input_importance(inspected)


@pytest.mark.parametrize("window", [0, 6])
def test_a_windows_effect_is_the_change_on_deleting_its_rows_from_the_file(
    by_time, regressor, clinic, clinic_frame, window
):
    distances = np.abs(clinic_frame["time"].to_numpy()[:, None] - by_time.parts)  # rows × windows
    is_deleted = distances.argmin(axis=1) == window
    remaining = clinic(frame=clinic_frame[~is_deleted])
    after = remaining[np.isin(remaining.ids, clinic_frame["id"][is_deleted])]
    everyone = clinic()
    before = everyone[np.isin(everyone.ids, after.ids)]
    change = np.abs(regressor.predict(after) - regressor.predict(before))

    assert by_time.effect_subjects[window] == len(after)
    assert by_time.effect[window].value == pytest.approx(change.mean(), rel=1e-3)


def test_every_variable_and_covariate_has_its_attention(by_input):
    assert by_input.parts == ["weight", "pressure", "age", "arm"]
    assert np.isfinite([astuple(estimate) for estimate in by_input.attention]).all()


def test_a_covariates_effect_is_the_change_on_leaving_it_out(by_input, inspected):
    cohort = inspected.cohort
    without_age = replace(cohort, covariates={"arm": cohort.covariates["arm"]})
    change = np.abs(inspected.model.outputs(without_age) - inspected.outputs)
    assert by_input.effect[by_input.parts.index("age")].value == pytest.approx(change.mean(), rel=1e-3)


def test_the_bootstrap_band_is_near_the_normal_one():
    values = np.random.default_rng(0).normal(size=900)
    mean = values.mean()
    margin = 1.96 * values.std() / np.sqrt(len(values))
    estimate = mean_of_known(np.append(values, np.nan))
    np.testing.assert_allclose(astuple(estimate), [mean, mean - margin, mean + margin], atol=0.008)


def test_the_true_beta_of_case_ii_is_the_outcomes_numerical_derivative():
    curves = simulate("II", n=50).curves
    step = 1e-6

    def outcome(x):
        return cases.expected_outcome("II", np.ones(50), (x - cases.MEAN_CURVE) @ cases.FUNCTIONALS)

    slopes = [np.abs(outcome(curves + step * bump) - outcome(curves)).mean() / step for bump in np.eye(101)]
    np.testing.assert_allclose(cases.sensitivity("II", curves), slopes / cases.TRAPEZOID, atol=1e-4)
