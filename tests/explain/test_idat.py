import copy

import numpy as np
import pytest
import torch

from core import IDATClassifier
from core.estimator.scikit_learn import fitted_model
from core.explain.members import members_of
from core.methods.idat.inference import infer

VARIANTS = {
    "default": {},
    "time only": {"inter_sample": False, "pooling": "attention"},
    "zero-filled": {"unobserved": "zero"},
}


@pytest.fixture(scope="module", params=VARIANTS)
def variant(request, clinic):
    cohort = clinic("three")
    classifier = IDATClassifier(epochs=2, grid=8, device="cpu", **VARIANTS[request.param]).fit(cohort)
    return members_of(fitted_model(classifier))[0].inspected(cohort)


def fused_scores(inspected):
    return infer(inspected.idat.network, inspected.tokens, inspected.idat.reference)


def assert_each_querys_weights_sum_to_one(pairs):
    for weights_of_head in pairs.weight.T:
        np.testing.assert_allclose(np.bincount(pairs.query, weights_of_head), 1, atol=1e-5)


@pytest.mark.slow
def test_the_traced_pass_predicts_what_the_fused_one_does(variant):
    traced = np.concatenate([trace.outputs for trace in variant.traces()])
    np.testing.assert_allclose(traced, fused_scores(variant), atol=1e-5)


@pytest.mark.slow
def test_the_prediction_is_made_from_the_last_embeddings(variant):
    network = variant.idat.network
    with torch.no_grad():
        scores = network.read_out(torch.tensor(variant.embeddings()[-1]), network.prepare(variant.tokens).features)
    np.testing.assert_allclose(scores, fused_scores(variant), atol=1e-5)


def test_time_point_attention_joins_every_two_tokens_of_a_subject_and_no_others(variant):
    for trace in variant.traces():
        pairs = trace.over_time(1)
        np.testing.assert_array_equal(trace.tokens.subject[pairs.query], trace.tokens.subject[pairs.key])
        assert len(pairs.query) == np.sum(np.diff(trace.tokens.offsets) ** 2)


def test_traced_weights_sum_to_one(variant):
    for trace in variant.traces():
        assert_each_querys_weights_sum_to_one(trace.over_time(1))
        if variant.idat.reference is not None:
            assert_each_querys_weights_sum_to_one(trace.over_subjects(1))


def test_traced_weights_are_those_of_torchs_own_attention(inspected):
    network = inspected.idat.network
    layer = network.blocks[0].over_time
    (trace,) = inspected.only(5).traces()
    tokens = trace.tokens

    stock = torch.nn.MultiheadAttention(embed_dim=32, num_heads=2)
    with torch.no_grad():
        stock.in_proj_weight.copy_(layer.project.weight)
        stock.in_proj_bias.copy_(layer.project.bias)
        x = torch.tensor(tokens.value)[:, None] * network.slope[tokens.embedding] + network.intercept[tokens.embedding]
        x = layer.norm(x + network.position[tokens.slot])
        _, expected = stock(x, x, x, average_attn_weights=False)

    pairs = trace.over_time(0)
    np.testing.assert_allclose(pairs.weight.T, expected[:, pairs.query, pairs.key], atol=1e-6)


@pytest.mark.parametrize(("cut", "share"), [(["from_tokens.weight"], 0), (["from_features.weight", "regression"], 1)])
def test_attentions_share_is_none_of_the_variance_or_all_when_a_path_is_cut(inspected, cut, share):
    model = copy.deepcopy(inspected.model)
    weights = model.method.network.head.state_dict()
    for name in cut:
        weights[name].zero_()
    assert members_of(model)[0].inspected(inspected.cohort).attention_share() == pytest.approx(share, abs=1e-4)
