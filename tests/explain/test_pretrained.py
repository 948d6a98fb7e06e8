"""The pretrained IDAT, opened up. Nothing here depends on how good its weights are."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from core import simulate
from core.estimator.model import fit_model
from core.estimator.storage import model_to_bytes
from core.evaluation.report import Request
from core.explain.attention import cohort_attention, subject_attention
from core.explain.effects import input_importance, time_importance
from core.explain.members import members_of
from core.explain.prompt import CohortPrompt
from core.explain.visit_weights import visit_weights
from core.jobs.opened_run import open_members
from core.jobs.store import RunStore
from core.jobs.training import Run
from core.methods.factory import make_method
from core.methods.loading import load_cohort_model
from core.methods.pretrained.network import WIDTH
from core.methods.pretrained.series import Series


def saved_and_loaded(cohort, **settings):
    model = fit_model(make_method("idat-pretrained", 0, {"device": "cpu", **settings}), cohort)
    return load_cohort_model(model_to_bytes(model), "cpu")


def inspect(model, cohort):
    return members_of(model)[0].inspected(cohort)


def with_slopes(inspected, slopes):
    """The same model and subjects, with other slopes in the head."""
    model = copy.deepcopy(inspected.model)
    model.method.fitted.head.regressions[0].coefficients[1:] = slopes
    return inspect(model, inspected.cohort)


@pytest.fixture(scope="module")
def pretrained(clinic):
    """Fitted to the first 180 of the clinic's 240 subjects, and inspected on all."""
    return inspect(saved_and_loaded(clinic()[:180]), clinic())


@pytest.fixture(scope="module")
def dense():
    """Every subject has 101 visits, so that a token averages several, which are often in two windows."""
    cohort = simulate("I", n=40, observed=1.0, seed=100)
    return inspect(saved_and_loaded(cohort), cohort)


# Weights on the training subjects


@pytest.mark.slow
@pytest.mark.parametrize("tune", [False, True])
def test_in_a_stored_run_weights_times_outcomes_give_every_prediction(tmp_path, any_tuning_is_kept, tune):
    cohort = simulate("III", n=150, seed=100)[::-1]
    request = Request("idat-pretrained", {"device": "cpu", "tune": tune})
    run, _ = RunStore(tmp_path).find_or_create(Run.order(cohort, request, "a run"))
    run.finish(run.execute(lambda progress: False), stopped=False)
    assert run.report().facts.get("tuned", False) == tune

    (opened,) = open_members(run)
    sums = CohortPrompt(opened.everyone, opened.training).weighted_sums(opened.everyone)
    weights = np.array([weighted_sum.weights for weighted_sum in sums])
    outcome_by_id = dict(zip(cohort.ids, cohort.outcome, strict=True))
    outcomes = [outcome_by_id[lender] for lender in sums[0].lenders.ids]
    assert len(outcomes) == 150
    np.testing.assert_allclose(weights.sum(axis=1), 1, rtol=0, atol=1e-9)
    np.testing.assert_allclose(
        weights @ outcomes, run.predictions()["prediction"], rtol=0, atol=1e-6 * cohort.outcome.std()
    )


def test_the_sum_is_exact_with_covariates_an_unknown_category_and_a_wild_outcome(clinic):
    cohort = clinic()
    outcome = cohort.outcome.copy()
    outcome[3] = 1e6
    arm = cohort.covariates["arm"].copy()
    arm[200] = None
    cohort = replace(cohort, outcome=outcome, covariates=cohort.covariates | {"arm": arm})
    inspected = inspect(saved_and_loaded(cohort[:180]), cohort[180:])

    sums = CohortPrompt(inspected, cohort[:180]).weighted_sums(inspected)
    totals = [weighted_sum.table()["term"].sum() for weighted_sum in sums]
    expected = inspected.model.outputs(cohort[180:])
    np.testing.assert_allclose(totals, expected, rtol=0, atol=1e-6 * clinic().outcome.std())


@pytest.mark.slow
@pytest.mark.parametrize("outcome", ["two", "three"])
def test_for_classes_the_sums_are_the_log_odds_behind_the_probabilities(clinic, outcome):
    cohort = clinic(outcome)
    inspected = inspect(saved_and_loaded(cohort[:180]), cohort[180:])
    prompt = CohortPrompt(inspected, cohort[:180])
    codes = range(len(inspected.model.kind.labels))
    log_odds = np.array([[each.total for each in prompt.weighted_sums(inspected, code)] for code in codes]).T
    against_the_rest = expit(log_odds)
    probabilities = against_the_rest / against_the_rest.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(probabilities, inspected.model.outputs(cohort[180:]), atol=1e-6)


# Weights on visits


def test_a_visits_weight_is_the_change_in_the_prediction_on_editing_it(pretrained):
    subject = pretrained.only(int(pretrained.cohort.visit_counts.argmax()))
    weights = visit_weights(subject, variable=0)
    window = np.abs(subject.cohort.times[:, None] - weights.times).argmin(axis=1)
    edit = np.outer(window == window[0], [0.05, 0])
    higher = pretrained.model.outputs(replace(subject.cohort, values=subject.cohort.values + edit))
    lower = pretrained.model.outputs(replace(subject.cohort, values=subject.cohort.values - edit))
    slope = (higher - lower)[0] / (2 * edit.sum())
    assert weights.weights[0, window[0]] == pytest.approx(slope, abs=1e-3)
    assert set(np.flatnonzero(~np.isnan(weights.weights[0]))) == set(window)


def test_the_two_classes_have_opposite_weights(clinic):
    cohort = clinic("two")
    subjects = inspect(saved_and_loaded(cohort), cohort[:3])
    of_high, of_low = (visit_weights(subjects, 0, code).weights for code in (0, 1))
    np.testing.assert_allclose(of_high, -of_low)
    assert np.nansum(of_high) > 0  # heavier subjects have higher outcomes


# Attention, effects and embeddings


def test_a_subjects_attention_is_that_of_the_networks_first_block(pretrained):
    cohort = pretrained.cohort
    subject = pretrained.only(int(np.flatnonzero(cohort.visit_counts == 2)[0]))
    windows = subject.windows(most=400)  # each day has a window of its own
    pairs, *_ = subject.token_pairs(windows)
    reading = pretrained.fitted.design.readings[0]
    series, _ = Series.of(subject.encoded, reading.variable)
    ((_, tokens, encoding),) = reading.encoder.passes(series)
    weights = pretrained.fitted.network.blocks[0].attention_weights(encoding.states[0], tokens)[0]

    np.testing.assert_allclose(pairs.shares[0], 2 * weights.flatten(1), rtol=1e-6)
    np.testing.assert_array_equal(windows.times[pairs.query_column], subject.cohort.times.repeat(2))
    np.testing.assert_array_equal(windows.times[pairs.key_column], np.tile(subject.cohort.times, 2))


@pytest.mark.parametrize("name", ["pretrained", "dense"])
def test_a_subjects_rows_sum_to_one_wherever_it_has_a_visit(request, name):
    subject = request.getfixturevalue(name).only(7)
    attention = subject_attention(subject)
    n_visit_columns = attention.windows.n_visit_columns
    is_seen = subject.columns_seen(attention.windows)[0, :n_visit_columns]
    sums = np.nansum(attention.matrices, axis=-1)[..., :n_visit_columns]
    np.testing.assert_allclose(sums, np.broadcast_to(is_seen, sums.shape), atol=1e-5)


@pytest.mark.parametrize("name", ["pretrained", "dense"])
def test_even_attention_looks_even(request, name):
    inspected = request.getfixturevalue(name)
    model = copy.deepcopy(inspected.model)
    for block in model.method.fitted.network.blocks:
        for parameter in block.query_key_value.parameters():
            parameter.data[:WIDTH] = 0  # the queries
    attention = cohort_attention(inspect(model, inspected.cohort))
    for shares in (attention.matrices, attention.received):
        np.testing.assert_allclose(shares[~np.isnan(shares)], 1, atol=1e-5)


def test_a_windows_effect_is_the_change_on_deleting_its_rows_from_the_file(pretrained, clinic, clinic_frame):
    by_time = time_importance(pretrained)
    is_deleted = np.abs(clinic_frame["time"].to_numpy()[:, None] - by_time.parts).argmin(axis=1) == 6
    remaining = clinic(frame=clinic_frame[~is_deleted])
    after = remaining[np.isin(remaining.ids, clinic_frame["id"][is_deleted])]
    before = clinic()[np.isin(clinic().ids, after.ids)]
    change = np.abs(pretrained.model.outputs(after) - pretrained.model.outputs(before))
    assert by_time.effect_subjects[6] == len(after)
    assert by_time.effect[6].value == pytest.approx(change.mean(), rel=1e-3)


@pytest.mark.parametrize(("hidden", "kept"), [("age", "arm"), ("arm", "age")])
def test_a_covariates_effect_is_the_change_on_leaving_it_out(pretrained, hidden, kept):
    by_input = input_importance(pretrained)
    cohort = pretrained.cohort
    without = replace(cohort, covariates={kept: cohort.covariates[kept]})
    change = np.abs(pretrained.model.outputs(without) - pretrained.outputs)
    assert by_input.effect[by_input.parts.index(hidden)].value == pytest.approx(change.mean(), rel=1e-3)


def test_the_last_embeddings_add_up_to_the_prediction(pretrained):
    terms = pretrained.embeddings()[-1] * np.sign(pretrained.slopes[:, 0])
    intercept = pretrained.fitted.head.regressions[0].coefficients[0]
    np.testing.assert_allclose(intercept + terms.sum(axis=1), pretrained.model.outputs(pretrained.cohort), atol=1e-6)


def test_a_subjects_embeddings_are_the_same_alone(pretrained):
    for together, alone in zip(pretrained.embeddings(), pretrained.only(9).embeddings(), strict=True):
        np.testing.assert_allclose(alone[0], together[9], atol=1e-4)


@pytest.mark.parametrize(
    ("columns", "share"),
    [
        pytest.param(slice(0, 2), 0, id="the mean and last residual"),
        pytest.param(slice(-6, None), 0, id="the covariates"),
        pytest.param(slice(2, 6), 1, id="the means that attention weights"),
    ],
)
def test_the_share_is_none_or_all_when_the_head_uses_only(pretrained, columns, share):
    slopes = np.zeros(len(pretrained.slopes))
    slopes[columns] = 1
    assert with_slopes(pretrained, slopes).attention_share() == share


def test_subjects_with_one_visit_have_attention_but_no_effect_of_time():
    cohort = simulate("I", n=30, observed=0.01, seed=100)
    assert cohort.visit_counts.max() == 1
    by_time = time_importance(inspect(saved_and_loaded(cohort), cohort))
    assert by_time.attention_subjects.sum() == 30
    assert by_time.effect_subjects.sum() == 0
