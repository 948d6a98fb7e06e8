import copy

import numpy as np
import pytest
import torch

from core import IDATClassifier, IDATRegressor, simulate
from core.estimator.scikit_learn import fitted_model
from core.explain.attention import cohort_attention, subject_attention
from core.explain.borrowing import borrowing, reference_subjects
from core.explain.subjects import Inspected
from core.methods.idat.inference import infer
from core.methods.idat.tracing import SELF


@pytest.mark.parametrize("settings", [{}, {"inter_sample": False, "pooling": "attention"}, {"unobserved": "zero"}])
def test_the_explicit_path_predicts_what_the_fused_one_does_and_its_rows_sum_to_one(clinic, settings):
    cohort = clinic("three")
    model = IDATClassifier(epochs=2, grid=8, device="cpu", **settings).fit(cohort)
    inspected = Inspected.of(fitted_model(model), cohort)
    traces = list(inspected.traces())
    fused = infer(fitted_model(model).method.network, inspected.tokens, fitted_model(model).method.reference)
    np.testing.assert_allclose(np.concatenate([trace.outputs for trace in traces]), fused, atol=1e-5)
    with torch.no_grad():
        inputs = (
            torch.tensor(inspected.embeddings()[-1]),
            fitted_model(model).method.network.prepare(inspected.tokens).features,
        )
        np.testing.assert_allclose(fitted_model(model).method.network.read_out(*inputs), fused, atol=1e-5)
    for trace in traces:
        within = trace.over_time(1)
        assert (trace.tokens.subject[within.query] == trace.tokens.subject[within.key]).all()
        assert len(within.query) == np.sum(np.diff(trace.tokens.offsets) ** 2)
        for pairs in [within, *([trace.over_subjects(1)] if fitted_model(model).method.reference else [])]:
            np.testing.assert_allclose([np.bincount(pairs.query, head) for head in pairs.weight.T], 1, atol=1e-5)


def test_attentions_share_is_none_of_the_variance_or_all_when_a_path_is_cut(fitted):
    for cut, share in ((["from_tokens.weight"], 0), (["from_features.weight", "regression"], 1)):
        model = copy.deepcopy(fitted.model)
        for name in cut:
            fitted_model(model).method.network.head.state_dict()[name].zero_()
        assert Inspected(model, fitted.cohort).attention_share() == pytest.approx(share, abs=1e-4)


def test_the_weights_are_those_of_torchs_own_attention(fitted):
    network, (trace,) = fitted.idat.network, fitted.only(5).traces()
    layer, tokens, stock = network.blocks[0].over_time, trace.tokens, torch.nn.MultiheadAttention(32, 2)
    with torch.no_grad():
        stock.in_proj_weight.copy_(layer.project.weight)
        stock.in_proj_bias.copy_(layer.project.bias)
        x = torch.tensor(tokens.value)[:, None] * network.slope[tokens.kind] + network.intercept[tokens.kind]
        x = layer.norm(x + network.position[tokens.slot])
        expected = stock(x, x, x, average_attn_weights=False)[1]
    pairs = trace.over_time(0)
    np.testing.assert_allclose(pairs.weight.T, expected[:, pairs.query, pairs.key], atol=1e-6)


def test_what_is_drawn_for_a_subject_sums_to_one_and_leaves_unobserved_times_empty(fitted):
    alone = int(np.argmax(fitted.cohort.visit_counts == 1))
    for position in (alone, int(fitted.cohort.visit_counts.argmax())):
        subject = fitted.only(position)
        attention = subject_attention(subject)
        seen = np.isin(np.arange(attention.windows.columns), attention.windows.column_of_slot[subject.tokens.slot])
        assert (np.isfinite(attention.matrices) == np.outer(seen, seen)).all()
        np.testing.assert_allclose(np.nansum(attention.matrices, axis=-1)[..., seen], 1, atol=1e-5)
        np.testing.assert_allclose(np.nansum(borrowing(subject, 0).weights, axis=-1), 1, atol=1e-5)
        assert np.isfinite(subject.embeddings()).all() and np.isfinite(attention.received[0, seen]).all()


def test_even_attention_looks_even_whatever_the_sampling_plan():
    cohort = simulate("II", n=200, mechanism="dropout", observed=0.2)
    model = copy.deepcopy(IDATRegressor(epochs=1, device="cpu").fit(cohort))
    for block in fitted_model(model).method.network.blocks:
        for layer in (block.over_time, block.over_subjects):
            for weight in layer.project.parameters():
                weight.data[:32] = 0  # the queries
    inspected = Inspected.of(fitted_model(model), cohort)
    attention = cohort_attention(inspected)
    assert np.mean(cohort.times < 0.25) > 0.4
    for values in (attention.matrices, attention.received):
        np.testing.assert_allclose(values[~np.isnan(values)], 1, atol=1e-5)
    for position in range(3):  # visits that share a window still give rows of sum one
        sums = np.nansum(subject_attention(inspected.only(position)).matrices, axis=-1)
        np.testing.assert_allclose(sums[sums > 0], 1, atol=1e-5)
    found = borrowing(inspected.only(0), 0)
    np.testing.assert_allclose(found.effective_number(1, 0), found.available, rtol=1e-5)


def test_a_subject_borrows_from_the_reference_subjects_seen_at_that_time(fitted):
    reference = reference_subjects(fitted, fitted.cohort[179::-1])
    tokens = Inspected(fitted.model, reference).tokens
    np.testing.assert_array_equal(tokens.value, fitted.idat.reference.value)
    subject = fitted.only(200)
    found, (trace,) = borrowing(subject, 0), subject.traces()
    for row, slot in zip(found.weights[0, 0], subject.tokens.slot, strict=False):
        assert set(np.flatnonzero(~np.isnan(row[1:]))) == set(tokens.subject[tokens.slot == slot])
    assert np.sum(trace.over_subjects(0).key == SELF) == len(subject.tokens.slot)
