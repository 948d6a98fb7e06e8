"""Both kinds of attention as they are summarised: among a subject's tokens, and towards the reference subjects."""

from dataclasses import replace

import numpy as np
import pytest

from core import IDATRegressor, simulate
from core.estimator.scikit_learn import fitted_model
from core.explain.attention import cohort_attention, subject_attention
from core.explain.borrowing import borrowing, reference_subjects
from core.explain.inspected import AttentionHead
from core.explain.members import members_of
from core.methods.idat.tracing import SELF


@pytest.fixture(params=["one visit", "most visits"])
def subject(request, inspected):
    visits = inspected.cohort.visit_counts
    wanted = {"one visit": 1, "most visits": visits.max()}[request.param]
    return inspected.only(int(np.flatnonzero(visits == wanted)[0]))


@pytest.fixture(scope="module")
def even():
    """A model whose attention is even, with subjects who drop out, so that early times are seen far more often."""
    cohort = simulate("II", n=200, mechanism="dropout", observed=0.2)
    assert np.mean(cohort.times < 0.25) > 0.4
    model = fitted_model(IDATRegressor(epochs=1, device="cpu").fit(cohort))
    network = model.method.network
    for block in network.blocks:
        for layer in (block.over_time, block.over_subjects):
            for parameter in layer.project.parameters():
                parameter.data[: network.settings.width] = 0  # the queries
    return members_of(model)[0].inspected(cohort)


def test_a_subjects_rows_sum_to_one_and_its_unobserved_times_are_empty(subject):
    attention = subject_attention(subject)
    windows = attention.windows
    is_seen = np.isin(np.arange(windows.n_columns), subject.columns_of(subject.tokens, windows))
    assert (np.isfinite(attention.matrices) == np.outer(is_seen, is_seen)).all()
    np.testing.assert_allclose(np.nansum(attention.matrices, axis=-1)[..., is_seen], 1, atol=1e-5)
    assert np.isfinite(attention.received[0, is_seen]).all()


def test_a_subject_has_finite_embeddings(subject):
    assert np.isfinite(subject.embeddings()).all()


def test_a_subjects_borrowed_weights_sum_to_one(subject):
    np.testing.assert_allclose(np.nansum(borrowing(subject, 0).weights, axis=-1), 1, atol=1e-5)


def test_even_attention_looks_even_whatever_the_sampling_plan(even):
    attention = cohort_attention(even)
    for shares in (attention.matrices, attention.received):
        np.testing.assert_allclose(shares[~np.isnan(shares)], 1, atol=1e-5)


@pytest.mark.parametrize("position", range(3))
def test_visits_that_share_a_window_still_give_rows_of_sum_one(even, position):
    sums = np.nansum(subject_attention(even.only(position)).matrices, axis=-1)
    np.testing.assert_allclose(sums[sums > 0], 1, atol=1e-5)


def test_even_weights_use_every_subject_in_reach(even):
    borrowed = borrowing(even.only(0), 0)
    np.testing.assert_allclose(borrowed.effective_number(AttentionHead(1, 0)), borrowed.available, rtol=1e-5)


def test_the_reference_subjects_are_found_whatever_the_order_of_the_fitted_ones(inspected):
    reference = reference_subjects(inspected, inspected.cohort[179::-1])
    tokens = replace(inspected, cohort=reference).tokens
    np.testing.assert_array_equal(tokens.value, inspected.idat.reference.value)


def test_a_subject_borrows_from_itself_and_the_reference_subjects_seen_at_that_time(inspected):
    reference = inspected.idat.reference
    subject = inspected.only(200)
    to_reference = borrowing(subject, 0).weights[0, 0, :, 1:]
    # The first variable's tokens come first.
    for weights, slot in zip(to_reference, subject.tokens.slot, strict=False):
        assert set(np.flatnonzero(~np.isnan(weights))) == set(reference.subject[reference.slot == slot])

    (trace,) = subject.traces()
    assert np.sum(trace.over_subjects(0).key == SELF) == len(subject.tokens.slot)
