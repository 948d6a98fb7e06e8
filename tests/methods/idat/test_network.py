"""The packed network against a plain one on the dense subjects × slots grid, built from torch's own attention."""

import numpy as np
import pytest
import torch
from core.estimator.base import Target
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from core.cohort.cohort import cohort_from_array
from core.estimator.schema import Schema
from core.methods.idat import packing
from core.methods.idat.network import Network, sinusoids
from core.methods.idat.settings import IDATSettings
from core.methods.idat.tokens import Tokenizer


def dense_attention(module, x, allowed):
    """x is groups × members × width; allowed is groups × members × members."""
    z = module.norm(x).transpose(0, 1)
    allowed = allowed | torch.eye(x.shape[1], dtype=torch.bool)  # an unobserved token's row must not be empty
    update, _ = F.multi_head_attention_forward(
        *(z, z, z, x.shape[2], module.heads, module.project.weight, module.project.bias, None, None, False, 0.0),
        *(module.merge.weight, module.merge.bias),
        attn_mask=~allowed.repeat_interleave(module.heads, dim=0),
    )
    return x + update.transpose(0, 1)


def dense_forward(network, tokens, may_see=None):
    """may_see[i, j] says whether subject i attends to subject j."""
    n, slots, visits = tokens.n_subjects, network.tokenizer.outcome_slot + 1, network.tokenizer.visit_slots
    present, value = torch.zeros(n, slots, dtype=torch.bool), torch.zeros(n, slots, dtype=torch.float64)
    kind = torch.zeros(n, slots, dtype=torch.long)
    kind[:, :visits] = torch.arange(visits) // len(network.tokenizer.grid)
    for i, slot, k, v in zip(tokens.subject, tokens.slot, tokens.kind, tokens.value, strict=True):
        present[i, slot], kind[i, slot], value[i, slot] = True, int(k), float(v)
    if network.settings.unobserved == "zero":
        present[:, :visits] = True
    may_see = torch.ones(n, n, dtype=torch.bool) if may_see is None else may_see

    x = value[..., None] * network.slope[kind] + network.intercept[kind] + network.position
    for block in network.blocks:
        x = block.first(dense_attention(block.over_time, x, present[:, None, :].expand(n, slots, slots)))
        if network.settings.inter_sample:
            x = dense_attention(block.over_subjects, x.transpose(0, 1), present.T[:, None, :] & may_see).transpose(0, 1)
        x = block.second(x)
    score = network.pool_score(x)[..., 0] if network.pool_score else torch.zeros_like(value)
    weight = score[:, :visits].masked_fill(~present[:, :visits], -torch.inf).softmax(dim=1)
    return network.head((weight[..., None] * x[:, :visits]).sum(dim=1))


def prepare(cohort, target, **settings):
    schema = Schema.of(cohort, target.values, is_numeric=not target.n_classes)
    encoded = schema.encode(cohort)
    tokenizer = Tokenizer.fit(encoded, target, schema, 9)
    torch.manual_seed(0)
    return Network(IDATSettings(width=8, hidden=12, **settings), tokenizer).double(), tokenizer.tokenize(encoded)


def assert_same_outputs_and_gradients(network, tokens):
    results = []
    for outputs in (network(network.prepare(tokens)), dense_forward(network, tokens)):
        direction = torch.linspace(-1, 2, outputs.numel(), dtype=torch.float64).view_as(outputs)
        results.append((outputs, *torch.autograd.grad((outputs * direction).sum(), list(network.parameters()))))
    torch.testing.assert_close(*results, rtol=1e-8, atol=1e-9)


VARIANTS = [{}, {"inter_sample": False}, {"pooling": "attention"}, {"unobserved": "zero"}, {"heads": 4, "blocks": 3}]


@pytest.mark.parametrize("bucket_cost", [0, 10**9], ids=["many buckets", "one bucket"])
@pytest.mark.parametrize("settings", VARIANTS, ids=str)
@pytest.mark.parametrize("n_classes", [0, 3])
def test_packed_equals_dense(clinic, monkeypatch, n_classes, settings, bucket_cost):
    monkeypatch.setattr(packing, "_BUCKET_COST", bucket_cost)
    cohort = clinic()[:15]
    cohort.covariates["age"][3] = np.nan
    target = Target(np.arange(15) % 3, 3) if n_classes else Target(cohort.outcome)
    network, tokens = prepare(cohort, target, **settings)
    tokens = network.tokenizer.show_outcomes(tokens, network.tokenizer.scale_outcome(target), np.arange(15) < 6)
    assert_same_outputs_and_gradients(network, tokens)


@given(st.integers(1, 9), st.integers(1, 9), st.floats(0, 1), st.integers(0, 999))
def test_packed_equals_dense_for_any_pattern(n, times, density, seed):
    rng = np.random.default_rng(seed)
    seen = rng.random((n, times)) < density
    seen[np.arange(n), rng.integers(times, size=n)] = True
    cohort = cohort_from_array(np.where(seen, rng.normal(size=seen.shape), np.nan))
    assert_same_outputs_and_gradients(*prepare(cohort, Target(rng.normal(size=n))))


@pytest.mark.parametrize("settings", [v for v in VARIANTS if "inter_sample" not in v], ids=str)
def test_at_prediction_a_subject_sees_itself_and_the_reference_only(clinic, monkeypatch, settings):
    monkeypatch.setattr(packing, "_BUCKET_COST", 0)
    cohort = clinic()[:12]
    network, tokens = prepare(cohort, Target(cohort.outcome), **settings)
    reference, new = tokens.of_subjects(np.arange(3)), tokens.of_subjects(np.arange(3, 12))
    assert set(new.slot) - set(reference.slot), "some token must meet no reference token"
    expected = dense_forward(network, tokens, may_see=(torch.arange(12) < 3).expand(12, 12))[3:]
    remembered = network.as_reference(reference)
    torch.testing.assert_close(network(network.prepare(new, remembered), remembered), expected)


def test_position_is_the_same_on_every_mesh():
    torch.testing.assert_close(sinusoids(np.linspace(0, 1, 11), 8), sinusoids(np.linspace(0, 1, 101), 8)[::10])


def test_values_in_one_bin_are_averaged_and_standardised():
    cohort = cohort_from_array([[1, 3, np.nan, 8], [np.nan, np.nan, 4, np.nan]])
    target = Target(np.array([0.0, 1.0]))
    tokenizer = Tokenizer.fit(cohort, target, Schema.of(cohort, target.values, is_numeric=True), 2)
    tokens = tokenizer.tokenize(cohort)
    assert (tokens.subject.tolist(), tokens.slot.tolist()) == ([0, 0, 0, 1, 1], [0, 1, 2, 1, 2])
    np.testing.assert_allclose(tokens.value, np.array([2 - 4, 8 - 4, 0, 4 - 4, 0]) / np.std([1, 3, 8, 4]), rtol=1e-6)


def test_hiding_leaves_every_subject_a_visit_and_its_outcome_token(clinic):
    cohort = clinic()
    network, tokens = prepare(cohort, Target(cohort.outcome))
    left = network.tokenizer.hide_inputs(tokens, 0.9, np.random.default_rng(0))
    assert len(left.slot) < 0.5 * len(tokens.slot)
    for kind in (left.slot < network.tokenizer.visit_slots, left.slot == network.tokenizer.outcome_slot):
        assert set(left.subject[kind]) == set(range(240))
