"""From a series to its profile, its tokens and its features."""

import numpy as np
import pytest
import torch

from core.methods.pretrained import encoder as encoder_module
from core.methods.pretrained.encoder import Encoder
from core.methods.pretrained.network import HEADS, WIDTH
from core.methods.pretrained.profile import Profile
from core.methods.pretrained.series import Series
from core.methods.pretrained.tokens import MOST_TOKENS, make_tokens, token_of_visit
from core.methods.pretrained.training.prior.cohorts import draw_cohort
from core.methods.pretrained.weights import shipped_network

CPU = torch.device("cpu")


def series_of(table, is_visit):
    subject, position = np.nonzero(is_visit)
    times = np.linspace(0, 1, table.shape[1])
    return Series(subject, times[position], table[subject, position], len(table))


def test_the_mean_curve_is_not_misled_by_who_is_seen_when():
    rng = np.random.default_rng(0)
    times = np.linspace(0, 1, 7)
    levels = rng.normal(0, 5, (300, 1))
    table = np.sin(3 * times) + levels + rng.normal(0, 0.1, (300, 7))
    is_visit = (times < 0.5) | (levels > 0)  # those with low levels drop out
    profile = Profile.of(series_of(table, is_visit), curve_model=None)

    centre, scale = profile.scaling
    np.testing.assert_allclose(centre + scale * profile.mean_at(times), np.sin(3 * times) + levels.mean(), atol=0.05)
    assert scale * profile.spreads[1] == pytest.approx(0.1, rel=0.1)


def test_a_long_series_is_averaged_into_even_tokens_and_keeps_its_last_visit():
    is_visit = np.arange(1_000) < np.array([[1], [MOST_TOKENS], [1_000]])
    visits_in_token = np.bincount(token_of_visit(series_of(np.zeros((3, 1_000)), is_visit)))
    short, long = np.split(visits_in_token, [1 + MOST_TOKENS])
    assert (short == 1).all()
    assert len(long) == MOST_TOKENS
    assert np.ptp(long[:-1]) <= 1
    assert long[-1] == 1


def test_attention_weights_are_those_of_torchs_own_layer():
    series = draw_cohort(0).series
    tokens = make_tokens(series, Profile.of(series, None), CPU)
    network = shipped_network(CPU)
    block = network.blocks[1]
    state = network(tokens).states[1]

    reference = torch.nn.MultiheadAttention(WIDTH, HEADS).requires_grad_(False)
    reference.in_proj_weight.copy_(block.query_key_value.weight)
    reference.in_proj_bias.copy_(block.query_key_value.bias)
    weights = block.attention_weights(state, tokens)
    for subject in range(5):
        own = block.attention_norm(state[tokens.subject == subject])
        _, expected = reference(own, own, own, average_attn_weights=False)
        torch.testing.assert_close(weights[subject, :, : len(own), : len(own)], expected, atol=1e-4, rtol=0)


def test_training_subjects_get_the_same_features_as_new_subjects_in_small_passes(monkeypatch):
    series = draw_cohort(1).series
    encoder, in_training = Encoder.fit(shipped_network(CPU), series, curve_model=None)
    monkeypatch.setattr(encoder_module, "TOKENS_AT_ONCE", 50)
    assert len(list(encoder.passes(series))) > 2
    np.testing.assert_allclose(encoder.encode(series).features, in_training.features, atol=1e-3)
