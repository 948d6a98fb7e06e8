"""The packed network against a plain one on the dense subjects × slots grid, built from torch's own attention."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from core.cohort.cohort import cohort_from_array
from core.cohort.outcomes import Classes, Numeric, Target, TimeToEvent
from core.estimator.schema import Schema
from core.features.network_loss import training_values
from core.methods.idat import packing
from core.methods.idat.network import Network, sinusoids
from core.methods.idat.settings import IDATSettings
from core.methods.idat.tokens import Tokenizer


def dense_attention(module, x, allowed):
    """x is groups × members × width; allowed is groups × members × members."""
    _, members, width = x.shape
    normed = module.norm(x).transpose(0, 1)
    allowed = allowed | torch.eye(members, dtype=torch.bool)  # an unobserved token's row must not be empty
    update, _ = F.multi_head_attention_forward(
        query=normed,
        key=normed,
        value=normed,
        embed_dim_to_check=width,
        num_heads=module.heads,
        in_proj_weight=module.project.weight,
        in_proj_bias=module.project.bias,
        bias_k=None,
        bias_v=None,
        add_zero_attn=False,
        dropout_p=0.0,
        out_proj_weight=module.merge.weight,
        out_proj_bias=module.merge.bias,
        attn_mask=~allowed.repeat_interleave(module.heads, dim=0),
    )
    return x + update.transpose(0, 1)


def dense_forward(network, tokens, may_see=None):
    """may_see[i, j] says whether subject i attends to subject j."""
    n = tokens.n_subjects
    slots = network.tokenizer.n_slots
    visits = network.tokenizer.visit_slots
    if may_see is None:
        may_see = torch.ones(n, n, dtype=torch.bool)

    present = torch.zeros(n, slots, dtype=torch.bool)
    value = torch.zeros(n, slots, dtype=torch.float64)
    embedding = torch.zeros(n, slots, dtype=torch.long)
    embedding[:, :visits] = torch.arange(visits) // len(network.tokenizer.grid)
    present[tokens.subject, tokens.slot] = True
    value[tokens.subject, tokens.slot] = torch.tensor(tokens.value, dtype=torch.float64)
    embedding[tokens.subject, tokens.slot] = torch.tensor(tokens.embedding)
    if network.settings.unobserved == "zero":
        present[:, :visits] = True

    x = value[..., None] * network.slope[embedding] + network.intercept[embedding] + network.position
    for block in network.blocks:
        x = dense_attention(block.over_time, x, present[:, None, :].expand(n, slots, slots))
        x = block.first(x)
        if network.settings.inter_sample:
            by_slot = dense_attention(block.over_subjects, x.transpose(0, 1), present.T[:, None, :] & may_see)
            x = by_slot.transpose(0, 1)
        x = block.second(x)
    score = network.pool_score(x)[..., 0] if network.pool_score else torch.zeros_like(value)
    weight = score[:, :visits].masked_fill(~present[:, :visits], -torch.inf).softmax(dim=1)
    return network.head((weight[..., None] * x[:, :visits]).sum(dim=1))


def numeric_target(cohort, values=None):
    return Target(cohort.ids, cohort.outcome if values is None else values, Numeric())


def prepare(cohort, target, **settings):
    """A small untrained network in double precision, and the cohort's tokens."""
    schema = Schema.of(cohort, target)
    encoded = schema.encode(cohort)
    tokenizer = Tokenizer.fit(encoded, target, schema, grid_points=9)
    torch.manual_seed(0)
    network = Network(IDATSettings(width=8, hidden=12, **settings), tokenizer)
    return network.double(), tokenizer.tokenize(encoded)


def assert_same_outputs_and_gradients(network, tokens):
    def with_gradients(outputs):
        direction = torch.linspace(-1, 2, outputs.numel(), dtype=torch.float64).view_as(outputs)
        return outputs, torch.autograd.grad((outputs * direction).sum(), list(network.parameters()))

    packed = with_gradients(network(network.prepare(tokens)))
    dense = with_gradients(dense_forward(network, tokens))
    torch.testing.assert_close(packed, dense, rtol=1e-8, atol=1e-9)


VARIANTS = [{}, {"inter_sample": False}, {"pooling": "attention"}, {"unobserved": "zero"}, {"heads": 4, "blocks": 3}]


@pytest.mark.slow
@pytest.mark.parametrize("bucket_cost", [0, 10**9], ids=["many buckets", "one bucket"])
@pytest.mark.parametrize("settings", VARIANTS, ids=str)
@pytest.mark.parametrize("kind", ["regression", "classification"])
def test_packed_equals_dense(clinic, monkeypatch, kind, settings, bucket_cost):
    monkeypatch.setattr(packing, "_BUCKET_COST", bucket_cost)
    cohort = clinic()[:15]
    cohort.covariates["age"][3] = np.nan
    target = numeric_target(cohort)
    if kind == "classification":
        target = Target(cohort.ids, np.arange(15) % 3, Classes(np.arange(3)))
    network, tokens = prepare(cohort, target, **settings)
    tokens = network.tokenizer.show_outcomes(tokens, training_values(target), shown=np.arange(15) < 6)
    assert_same_outputs_and_gradients(network, tokens)


def test_a_shown_time_to_an_event_is_the_event_less_the_exposure(clinic):
    cohort = clinic()[:4]
    target = Target(cohort.ids, np.array([[1.0, 1], [2, 0], [3, 1], [4, 0]]), TimeToEvent(0, 4))
    network, tokens = prepare(cohort, target)
    shown = network.tokenizer.show_outcomes(tokens, training_values(target), shown=np.arange(4) < 3)
    # The baseline hazard rises by 1/4 and then by 1/2, so the exposure is 1/3 after the first event.
    np.testing.assert_allclose(shown.value[tokens.offsets[1:] - 1], [1 - 1 / 3, -1 / 3, 1 - 1, 0], atol=1e-6)


@given(st.integers(1, 9), st.integers(1, 9), st.floats(0, 1), st.integers(0, 999))
def test_packed_equals_dense_for_any_pattern(n, times, density, seed):
    rng = np.random.default_rng(seed)
    seen = rng.random((n, times)) < density
    seen[np.arange(n), rng.integers(times, size=n)] = True
    cohort = cohort_from_array(np.where(seen, rng.normal(size=seen.shape), np.nan))
    assert_same_outputs_and_gradients(*prepare(cohort, numeric_target(cohort, rng.normal(size=n))))


@pytest.mark.parametrize("settings", [v for v in VARIANTS if "inter_sample" not in v], ids=str)
def test_at_prediction_a_subject_sees_itself_and_the_reference_only(clinic, monkeypatch, settings):
    monkeypatch.setattr(packing, "_BUCKET_COST", 0)
    cohort = clinic()[:12]
    network, tokens = prepare(cohort, numeric_target(cohort), **settings)
    reference = tokens.of_subjects(np.arange(3))
    new = tokens.of_subjects(np.arange(3, 12))
    assert set(new.slot) - set(reference.slot), "some token must meet no reference token"
    expected = dense_forward(network, tokens, may_see=(torch.arange(12) < 3).expand(12, 12))[3:]
    remembered = network.as_reference(reference)
    torch.testing.assert_close(network(network.prepare(new, remembered), remembered), expected)


def test_position_is_the_same_on_every_mesh():
    torch.testing.assert_close(sinusoids(np.linspace(0, 1, 11), 8), sinusoids(np.linspace(0, 1, 101), 8)[::10])


def test_values_in_one_bin_are_averaged_and_standardised():
    cohort = cohort_from_array([[1, 3, np.nan, 8], [np.nan, np.nan, 4, np.nan]])
    target = numeric_target(cohort, np.array([0.0, 1.0]))
    tokenizer = Tokenizer.fit(cohort, target, Schema.of(cohort, target), grid_points=2)
    tokens = tokenizer.tokenize(cohort)
    assert tokens.subject.tolist() == [0, 0, 0, 1, 1]
    assert tokens.slot.tolist() == [0, 1, 2, 1, 2]
    np.testing.assert_allclose(tokens.value, np.array([2 - 4, 8 - 4, 0, 4 - 4, 0]) / np.std([1, 3, 8, 4]), rtol=1e-6)


def test_hiding_leaves_every_subject_a_visit_and_its_outcome_token(clinic):
    cohort = clinic()
    network, tokens = prepare(cohort, numeric_target(cohort))
    left = network.tokenizer.hide_inputs(tokens, 0.9, np.random.default_rng(0))
    assert len(left.slot) < 0.5 * len(tokens.slot)
    assert set(left.subject[left.slot < network.tokenizer.visit_slots]) == set(range(240))
    assert set(left.subject[left.slot == network.tokenizer.outcome_slot]) == set(range(240))
