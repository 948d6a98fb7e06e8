"""The pretrained IDAT as users meet it. ``test_contract`` has what it shares with every method."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from core import IDATLabError, load_model, simulate
from core.cohort.cohort import cohort_from_array, with_values
from core.cohort.labels import label_order
from core.estimator.model import fit_model
from core.estimator.storage import model_to_bytes
from core.methods.factory import make_estimator, make_method
from core.methods.pretrained import encoder, evidence, head, method, relevance
from core.methods.pretrained.design import MOST_IN_FULL
from core.methods.pretrained.network import Network


def fitted(cohort, **settings):
    return fit_model(make_method("idat-pretrained", settings={"device": "cpu"} | settings), cohort)


def training_table(model, cohort):
    """The table and the target of the subjects that the model was fitted to."""
    in_order = cohort[label_order(cohort.ids)]
    return model.method.fitted.design.table(model.method.encode(in_order)), in_order.target()


def attention_and_responses(model, fitting, new, number=0):
    parts = model.method.fitted
    ridge = parts.head.ridge(*training_table(model, fitting), number)
    return ridge.attention(parts.design.table(model.method.encode(new)).x), ridge.prompt.responses


def levels_cohort(n, visits, rng):
    """Flat, noisy curves whose outcome is their level."""
    levels = rng.normal(size=n)
    return replace(cohort_from_array(levels[:, None] + rng.normal(0, 0.3, (n, visits))), outcome=levels)


# Borrowing and leave-one-out


def test_the_borrowing_weights_times_the_outcomes_are_the_prediction(clinic):
    fitting = clinic()[:180]
    model = fitted(fitting)
    weights, responses = attention_and_responses(model, fitting, clinic()[180:])
    np.testing.assert_array_equal(responses, fitting.outcome[label_order(fitting.ids)])
    np.testing.assert_allclose(weights @ responses, model.outputs(clinic()[180:]), rtol=0, atol=1e-6)


def test_for_two_classes_they_give_the_log_odds(clinic):
    fitting = clinic("two")[:180]
    model = fitted(fitting)
    weights, responses = attention_and_responses(model, fitting, clinic()[180:])
    first, second = model.outputs(clinic()[180:]).T
    np.testing.assert_allclose(weights @ responses, np.log(second / first), rtol=0, atol=1e-6)


def test_the_errors_that_calibrate_intervals_are_those_of_refitting_the_head():
    cohort = simulate("II", n=40)
    model = fitted(cohort)
    table, target = training_table(model, cohort)
    ridge = model.method.fitted.head.ridge(table, target)
    _, left_out = head.Head.fit(model.method.fitted.design, table, target)

    # The head is a Gaussian process, whose slopes have the covariance Λ⁻¹, where M⁻¹ = XᵀWX + Λ.
    prompt = ridge.prompt
    covariance = np.linalg.solve(np.eye(len(ridge.inverse)) - ridge.inverse @ prompt.gram, ridge.inverse)
    kernel = table.x @ covariance @ table.x.T
    refitted = []
    for subject in range(len(target)):
        others = np.arange(len(target)) != subject
        precision = np.linalg.inv(kernel[others][:, others] + np.diag(1 / prompt.weights[others]))
        intercept = np.average(target.values[others], weights=precision.sum(axis=0))
        refitted.append(intercept + kernel[subject, others] @ precision @ (target.values[others] - intercept))
    np.testing.assert_allclose(left_out.outputs, refitted, atol=1e-6)


def test_at_one_penalty_the_head_for_classes_is_scikit_learns_logistic_regression(monkeypatch):
    monkeypatch.setattr(evidence, "PENALTIES", np.array([20.0]))
    monkeypatch.setattr(relevance, "PENALTIES", np.array([20.0]))
    monkeypatch.setattr(head, "_SETTLED", 1e-9)
    monkeypatch.setattr(Network, "scalings", lambda self: torch.ones(1, self.log_scales.shape[1]))
    cohort = simulate("I", n=150, prevalence=0.3)
    model = fitted(cohort, curve_scores=False)
    table, target = training_table(model, cohort)
    expected = LogisticRegression(C=1 / 20, solver="newton-cholesky", tol=1e-10).fit(table.x, target.values)
    np.testing.assert_allclose(model.method.fitted.head.outputs(table), expected.predict_proba(table.x), atol=1e-6)


# What must not change a prediction


@pytest.mark.parametrize("curve_scores", [True, False])
def test_a_change_of_units_changes_only_the_units_of_the_prediction(clinic, curve_scores):
    cohort = clinic()
    converted = replace(
        cohort,
        times=2_000 + cohort.times / 365.25,
        values=cohort.values * [2.2046, 0.001] + [0, 273.15],
        covariates=cohort.covariates | {"age": 12 * cohort.covariates["age"]},
        outcome=32 + 1.8 * cohort.outcome,
    )
    before = fitted(cohort[:180], curve_scores=curve_scores).outputs(cohort[180:])
    after = fitted(converted[:180], curve_scores=curve_scores).outputs(converted[180:])
    np.testing.assert_allclose((after - 32) / 1.8, before, rtol=0, atol=1e-5 * cohort.outcome.std())


def test_a_prediction_is_the_same_alone_as_among_subjects_with_far_more_visits():
    model = fitted(simulate("III", n=100))
    dense = simulate("III", n=20, observed=1, seed=1)
    keeps_visit = (dense.subject_of_visit > 2) | (np.arange(len(dense.times)) % 40 == 0)
    new = with_values(dense, np.where(keeps_visit[:, None], dense.values, np.nan))
    alone = [model.outputs(new[subject])[0] for subject in range(5)]
    np.testing.assert_allclose(alone, model.outputs(new)[:5], rtol=0, atol=1e-5)


def test_a_saved_model_ignores_a_change_of_the_shipped_weights(monkeypatch):
    cohort = simulate("II", n=80)
    model = fitted(cohort)
    saved = model_to_bytes(model)
    monkeypatch.setattr(method, "shipped_network", lambda device: Network().requires_grad_(False))
    assert not np.allclose(fitted(cohort).outputs(cohort), model.outputs(cohort), atol=1e-3)
    np.testing.assert_array_equal(load_model(saved, device="cpu").predict(cohort), model.outputs(cohort))


def test_the_model_file_has_no_array_with_a_row_for_each_subject():
    _, arrays = fitted(simulate(n=211)).method.export()
    assert not [name for name, array in arrays.items() if 211 in array.shape]


# Cohorts of every shape


@pytest.mark.parametrize(("n", "visits"), [(20, 1), (20, 5), (20, 1_000), (200, 1)])
def test_few_subjects_and_few_or_many_visits_come_near_the_best_possible_error(n, visits):
    rng = np.random.default_rng(0)
    new = levels_cohort(100, visits, rng)
    errors = fitted(levels_cohort(n, visits, rng)).outputs(new) - new.outcome
    least_mse = 1 / (1 + visits / 0.3**2)
    assert np.mean(errors**2) < 2 * least_mse + 0.002


def test_a_large_cohort_is_profiled_on_a_sample_and_fitted_whole(monkeypatch):
    cohort = simulate("I", n=500)
    whole = fitted(cohort[:400]).outputs(cohort[400:])
    monkeypatch.setattr(encoder, "_MOST_SAMPLED_SUBJECTS", 150)
    sampled = fitted(cohort[:400]).outputs(cohort[400:])
    assert not np.array_equal(sampled, whole)
    assert np.corrcoef(sampled, whole)[0, 1] > 0.99


@pytest.mark.slow
def test_among_many_variables_the_one_whose_spread_matters_is_read_in_full():
    rng = np.random.default_rng(0)
    log_spread = rng.normal(0, 0.7, 300)
    cohort = levels_cohort(300, 8, rng)
    values = rng.normal(size=(len(cohort.times), 7))
    values[:, 5] *= np.exp(log_spread)[cohort.subject_of_visit]
    values[:80, 2] = np.nan  # ten subjects lack this variable
    cohort = replace(cohort, values=values, variables=tuple("abcdefg"), outcome=log_spread)

    model = fitted(cohort[:200])
    in_full = [reading.variable for reading in model.method.fitted.design.readings if reading.is_in_full]
    assert len(in_full) == MOST_IN_FULL
    assert 5 in in_full
    assert np.corrcoef(model.outputs(cohort[200:]), log_spread[200:])[0, 1] > 0.85


@pytest.mark.parametrize("switchers", [0, 1, 3])
@pytest.mark.parametrize("seed", range(2))
def test_a_flag_that_hardly_changed_in_training_moves_a_prediction_by_about_its_effect(switchers, seed):
    rng = np.random.default_rng(seed)
    cohort = levels_cohort(120, 6, rng)
    smokes = (rng.random(120) < 0.4).astype(float)
    last_visits = cohort.offsets[1:] - 1

    def with_switches(subjects):
        flag = smokes[cohort.subject_of_visit]
        flag[last_visits[subjects]] = 1 - smokes[subjects]
        values = np.column_stack([cohort.values[:, 0], flag])
        return replace(cohort, values=values, variables=("x", "smokes"), outcome=cohort.outcome + smokes)

    steady = with_switches(np.arange(switchers))
    model = fitted(steady[:100])
    shifts = model.outputs(with_switches(np.arange(100, 120))[100:]) - model.outputs(steady[100:])
    assert np.abs(shifts).max() < 1.2


def test_classes_that_are_perfectly_separated_get_confident_finite_probabilities():
    cohort = levels_cohort(60, 4, np.random.default_rng(0))
    is_high = np.arange(60) % 2 == 1
    apart = replace(cohort, values=cohort.values + 20 * is_high[cohort.subject_of_visit, None])
    model = make_estimator("idat-pretrained", kind="classification").fit(apart[:40], is_high[:40])
    np.testing.assert_allclose(model.predict_proba(apart[40:])[:, 1], is_high[40:], atol=0.05)


@pytest.mark.parametrize("setting", [{"tune": "yes"}, {"curve_scores": 2}, {"device": "tpu"}])
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(IDATLabError, match=next(iter(setting))):
        make_method("idat-pretrained", settings=setting)
